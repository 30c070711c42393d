"""Open one model or several, and give them a backend."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from dragoman.errors import DragomanError, need_extra
from dragoman.inference.requests import Backend
from dragoman.interop.locate import model_folder, stable_name
from dragoman.runtime.files import PathLike
from dragoman.storage.calibration import Calibration, read_calibration
from dragoman.storage.manifest import Direction, Manifest, read_manifest
from dragoman.storage.tokenizers import Vocabularies, read_vocabularies

if TYPE_CHECKING:
    from dragoman.inference.live import Model
    from dragoman.storage.folder import StoredModel

AnyModel: TypeAlias = "PathLike | Model"
"""A model folder, a hub name, or what `dragoman.load` returns."""

ModelOrEnsemble: TypeAlias = "AnyModel | Sequence[AnyModel]"


@dataclass(frozen=True)
class LoadedModel:
    """A model, or an ensemble, that is ready to translate in one direction."""

    manifest: Manifest
    direction: Direction
    vocabularies: Vocabularies
    backend: Backend
    calibration: Calibration = Calibration()  # noqa: RUF009


def load(
    model: ModelOrEnsemble,
    source: str | None,
    target: str | None,
    device: str,
    fast: bool,
    float32: bool = False,
) -> LoadedModel:
    """Open a model, or an ensemble with the defaults of its first model.

    Only the backend that will run is imported. With `fast`, the weights are in int8: on CTranslate2 where that can run
    the model, and otherwise on PyTorch.
    """
    models = as_model_list(model)
    _check_arguments(models, device, fast=fast, float32=float32)
    names = [name for name in models if isinstance(name, str | os.PathLike)]
    if len(names) < len(models):
        return _load_live(models, source, target, device, fast)
    folders = [model_folder(name) for name in names]
    manifest = read_manifest(folders[0])
    direction = manifest.direction(source, target)
    calibration = read_calibration(folders[0]).for_direction(manifest, direction)

    architecture = manifest.model
    suits_ctranslate2 = len(names) == 1 and architecture.d_k == architecture.d_v and not architecture.plugins
    if fast and suits_ctranslate2:
        need_extra("--fast", "fast", "ctranslate2")
        from dragoman.inference.backends.ctranslate2 import CTranslate2Backend

        vocabularies = read_vocabularies(folders[0], manifest)
        locate = partial(model_folder, stable_name(names[0]))
        backend: Backend = CTranslate2Backend(locate, direction, vocabularies)
    else:
        from dragoman.inference.backends.cuda import make_backend

        members = _load_members(folders, "cpu" if fast else device)
        _check_ensemble(names, members, direction)
        manifest = _with_tightest_limits([member.manifest for member in members])
        vocabularies = members[0].vocabularies
        networks = [member.network for member in members]
        backend = make_backend(networks, vocabularies.target, int8=fast, float32=float32)
    return LoadedModel(manifest, direction, vocabularies, backend, calibration)


def as_model_list(model: ModelOrEnsemble) -> list[AnyModel]:
    """Return one model, or an ensemble's models, as a list."""
    if isinstance(model, Iterable) and not isinstance(model, str):
        return list(model)
    return [model]


def model_name(model: AnyModel) -> str:
    """Return what messages and tables call a model."""
    if isinstance(model, str | os.PathLike):
        return os.fspath(model)
    return f"{_checked_live(model).name} (live)"


def _checked_live(model: object) -> "Model":
    from dragoman.inference.live import Model

    if not isinstance(model, Model):
        raise TypeError(f"a model is a path, a hub name or the result of dragoman.load, not {type(model).__name__}")
    return model


def _load_live(
    models: Sequence[AnyModel], source: str | None, target: str | None, device: str, fast: bool
) -> LoadedModel:
    """Give a backend to models of which some are live. The others are opened on the device of the first of those."""
    from dragoman.inference import live
    from dragoman.inference.backends.live import LiveBackend

    given = [_checked_live(model) for model in models if not isinstance(model, str | os.PathLike)]
    if fast:
        raise DragomanError("`fast` runs a copy, which would miss changes to a live model. Save it, and give the path.")
    for model in given:
        model.check_device(device)
    members = [
        model if isinstance(model, live.Model) else live.load(model, device=str(given[0].device)) for model in models
    ]
    first = members[0]
    direction = first.direction(source, target)
    _check_ensemble(list(map(model_name, models)), [member.stored for member in members], direction)
    manifest = _with_tightest_limits([member.manifest for member in members])
    backend = LiveBackend(lambda: [member.network for member in members], first.vocabularies.target)
    calibration = first.calibration.for_direction(manifest, direction)
    return LoadedModel(manifest, direction, first.vocabularies, backend, calibration)


def in_direction(model: LoadedModel, name: PathLike, source: str, target: str) -> LoadedModel:
    """Return a model that `load` gave without `fast`, turned to another of its directions. The weights are shared."""
    direction = model.manifest.direction(source, target)
    calibration = read_calibration(model_folder(name)).for_direction(model.manifest, direction)
    return replace(model, direction=direction, calibration=calibration)


def _check_arguments(models: Sequence[AnyModel], device: str, *, fast: bool, float32: bool) -> None:
    if not models:
        raise DragomanError("There is no model to load. Name at least one.")
    if fast and device.lower() not in ("auto", "cpu"):
        raise DragomanError(f"--fast runs on the CPU, not on --device {device}. Leave out one of them.")
    if fast and float32:
        raise DragomanError("--fast runs in int8, not in --float32. Leave out one of them.")


def _load_members(folders: Sequence[Path], device: str) -> list["StoredModel"]:
    """Load each model of an ensemble into PyTorch."""
    from dragoman.runtime.devices import choose_device
    from dragoman.storage.folder import load_model

    return [load_model(folder, choose_device(device)) for folder in folders]


def _check_ensemble(names: Sequence[PathLike], members: Sequence["StoredModel"], direction: Direction) -> None:
    """Refuse models that differ from the first model in their vocabulary or in their prefix for the direction."""
    for name, member in zip(names[1:], members[1:], strict=True):
        if member.vocabularies.fingerprint != members[0].vocabularies.fingerprint:
            raise DragomanError(
                f"{name} has another vocabulary than {names[0]}, so they can't be an ensemble. Train both on one "
                "corpus with the same vocabulary.size and corpus.stand_ins, or from one --init with "
                "vocabulary.extend=false."
            )
        if direction not in member.manifest.matching_directions(direction.source, direction.target):
            raise DragomanError(
                f"{name} doesn't translate {direction.source} to {direction.target} as {names[0]} does."
            )


def _with_tightest_limits(manifests: Sequence[Manifest]) -> Manifest:
    """Return the first manifest, with the lowest length limits that any of the manifests has."""
    tightest = min(manifests, key=lambda manifest: manifest.max_scored_tokens)
    max_source_tokens = min(manifest.max_source_tokens for manifest in manifests)
    return manifests[0].model_copy(update={"model": tightest.model, "max_source_tokens": max_source_tokens})
