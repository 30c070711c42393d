"""Make what the fast engine runs."""

from pathlib import Path

import torch

from dragoman.files import write_whole
from dragoman.interop.to_ctranslate2 import export_ctranslate2
from dragoman.storage.folder import load_model
from dragoman.storage.manifest import Direction


def convert(model: Path, direction: Direction, folder: Path) -> None:
    stored = load_model(model, torch.device("cpu"))
    export_ctranslate2(stored, folder, "int8")
    target = stored.vocabularies.target
    ids = sorted(set(range(len(target))) - set(target.unspeakable))
    write_whole(folder / "vmap.txt", "\t" + " ".join(target.pieces[index] for index in ids) + "\n")
