"""Open one model or several, and give them a backend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dragoman.errors import DragomanError, need_extra
from dragoman.inference.requests import Backend
from dragoman.interop.locate import model_folder, stable_name
from dragoman.runtime.files import PathLike, as_path_list
from dragoman.storage.calibration import Calibration, read_calibration
from dragoman.storage.manifest import Direction, Manifest, read_manifest
from dragoman.storage.tokenizers import Vocabularies, read_vocabularies

if TYPE_CHECKING:
    from dragoman.storage.folder import StoredModel


@dataclass(frozen=True)
class LoadedModel:
    """A model, or an ensemble, that is ready to translate in one direction."""

    manifest: Manifest
    direction: Direction
    vocabularies: Vocabularies
    backend: Backend
    calibration: Calibration = Calibration()  # noqa: RUF009


def load(
    model: PathLike | Sequence[PathLike],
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
    names = as_path_list(model)
    _check_arguments(names, device, fast=fast, float32=float32)
    folders = [model_folder(name) for name in names]
    manifest = read_manifest(folders[0])
    direction = manifest.direction(source, target)
    calibration = read_calibration(folders[0]).for_direction(manifest, direction)

    suits_ctranslate2 = len(names) == 1 and manifest.model.d_k == manifest.model.d_v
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


def in_direction(model: LoadedModel, name: PathLike, source: str, target: str) -> LoadedModel:
    """Return a model that `load` gave without `fast`, turned to another of its directions. The weights are shared."""
    direction = model.manifest.direction(source, target)
    calibration = read_calibration(model_folder(name)).for_direction(model.manifest, direction)
    return replace(model, direction=direction, calibration=calibration)


def _check_arguments(names: Sequence[PathLike], device: str, *, fast: bool, float32: bool) -> None:
    if not names:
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
