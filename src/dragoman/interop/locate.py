"""Resolve a MODEL argument to a model folder. A published model is converted into one once, in the cache."""

import logging
import os
import re
from functools import partial
from pathlib import Path

from dragoman.interop.repository import Repository
from dragoman.runtime.cache import cached_folder
from dragoman.runtime.files import PathLike, user_path
from dragoman.storage.calibration import CALIBRATION, write_calibration
from dragoman.storage.manifest import (
    ANY_LANGUAGE,
    MANIFEST,
    NON_COMMERCIAL,
    WEIGHTS,
    Manifest,
    read_manifest,
)

log = logging.getLogger(__name__)

CONVERSION = "2.2"  # Raise this when an import would come out differently.
_MODEL_SUFFIXES = (".json", ".model", ".spm", ".safetensors", ".bin")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)  # OWNER/NAME


def model_folder(model: PathLike) -> Path:
    """Return a folder in our own format. A name whose first part is a local folder is never looked up on the hub."""
    name = os.fspath(model)
    repository = Repository(name, on_hub=_is_on_hub(name))
    if not repository.on_hub and not repository.find(MANIFEST):
        return user_path(name)  # Reading it will say what is wrong.
    config = repository.json(MANIFEST)
    folder = repository.require(MANIFEST).parent
    is_from_transformers = "model_type" in config
    if is_from_transformers:
        return _converted_folder(repository, folder)
    if repository.on_hub:
        _download_our_format(repository, read_manifest(folder))
    return folder


def warn_of_limits(name: PathLike, manifest: Manifest, is_to_be_tuned: bool = False) -> None:
    """Say what a user must know before using a model."""
    is_only_pretrained = manifest.model.gated and manifest.directions[0].target == ANY_LANGUAGE
    if is_only_pretrained and not is_to_be_tuned:
        log.warning(f"{name} names no direction. As published, mT5 and T5 v1.1 can't translate: tune them with --init.")
    if manifest.non_commercial:
        log.warning(f"{name}: {NON_COMMERCIAL}")


def stable_name(model: PathLike) -> str:
    """Return a name for a model that holds in any working directory, and after the cache is cleared."""
    name = os.fspath(model)
    if _is_on_hub(name):
        return name
    return str(user_path(name).absolute())


def _is_on_hub(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and not Path(name).parent.exists()


def _download_our_format(repository: Repository, manifest: Manifest) -> None:
    """Fetch the other files of a model that is on the hub in our own format."""
    for tokenizer in (manifest.source_tokenizer, manifest.target_tokenizer):
        repository.require(tokenizer.file)
        if tokenizer.pieces:
            repository.require(tokenizer.pieces.file)
    repository.require(WEIGHTS)
    repository.find(CALIBRATION)


def _converted_folder(repository: Repository, published_folder: Path) -> Path:
    """Return the cached conversion of a published model, which is made anew if the model's files have changed."""
    watched_files = []
    if not repository.on_hub:  # On the hub, the folder is named for a commit, whose files never change.
        watched_files = sorted(path for path in published_folder.iterdir() if path.suffix in _MODEL_SUFFIXES)
    recipe = f"{CONVERSION} {published_folder.resolve()}"
    return cached_folder("imported", watched_files, recipe, partial(_convert, repository))


def _convert(repository: Repository, folder: Path) -> None:
    from dragoman.interop.families import import_model  # These load torch, which a converted model may never need.
    from dragoman.storage.folder import save_model

    model, calibration = import_model(repository)
    write_calibration(folder, calibration)
    save_model(folder, model, model.network.state_dict())
    log.info(f"Converted {repository.name}. The result is kept for next time.")
