"""Open one model or several, and give them a backend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from dragoman.errors import DragomanError, need_extra
from dragoman.inference.requests import Backend
from dragoman.interop.locate import lasting_name, model_folder
from dragoman.runtime.files import PathLike, listed
from dragoman.storage.calibration import Calibration, read_calibration
from dragoman.storage.manifest import Direction, Manifest, read_manifest
from dragoman.storage.tokenizers import Vocabularies, read_vocabularies


@dataclass(frozen=True)
class LoadedModel:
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
    """Open a model, or an ensemble with the defaults of its first. Only the backend that will run is imported.

    With `fast`, the weights are in int8: on CTranslate2 where that can run the model, and otherwise on PyTorch.
    """
    names = listed(model)
    if not names:
        raise DragomanError("There is no model to load. Name at least one.")
    if fast and device.lower() not in ("auto", "cpu"):
        raise DragomanError(f"--fast runs on the CPU, not on --device {device}. Leave out one of them.")
    if fast and float32:
        raise DragomanError("--fast runs in int8, not in --float32. Leave out one of them.")
    folders = list(map(model_folder, names))
    manifest = read_manifest(folders[0])
    direction = manifest.direction(source, target)
    calibration = read_calibration(folders[0]).of(manifest, direction)
    if fast and len(names) == 1 and manifest.model.d_k == manifest.model.d_v:
        need_extra("--fast", "fast", "ctranslate2")
        from dragoman.inference.backends.ctranslate2 import CTranslate2Backend

        vocabularies = read_vocabularies(folders[0], manifest)
        converted = CTranslate2Backend(partial(model_folder, lasting_name(names[0])), direction, vocabularies)
        return LoadedModel(manifest, direction, vocabularies, converted, calibration)

    from dragoman.inference.backends.cuda import backend_for
    from dragoman.runtime.devices import choose_device
    from dragoman.storage.folder import load_model

    models = [load_model(folder, choose_device("cpu" if fast else device)) for folder in folders]
    vocabularies = models[0].vocabularies
    for name, other in zip(names[1:], models[1:], strict=True):
        if other.vocabularies.fingerprint != vocabularies.fingerprint:
            raise DragomanError(
                f"{name} has another vocabulary than {names[0]}, so they can't be an ensemble. Train both on one "
                "corpus with the same vocabulary.size and corpus.stand_ins, or from one --init with "
                "vocabulary.extend=false."
            )
        if direction not in other.manifest.matching(direction.source, direction.target):
            raise DragomanError(
                f"{name} doesn't translate {direction.source} to {direction.target} as {names[0]} does."
            )
    backend = backend_for([each.network for each in models], vocabularies.target, int8=fast, float32=float32)
    return LoadedModel(_within_all([each.manifest for each in models]), direction, vocabularies, backend, calibration)


def _within_all(manifests: Sequence[Manifest]) -> Manifest:
    """Return the first manifest, with the tightest limits on length of them all."""
    shape = min(manifests, key=lambda each: each.longest_scored).model
    longest = min(each.max_source_tokens for each in manifests)
    return manifests[0].model_copy(update={"model": shape, "max_source_tokens": longest})
