"""What lets a run go on from where it stopped. The last two are kept, so that a damaged one costs one interval."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import ValidationError

from dragoman.config import explain
from dragoman.errors import DragomanError
from dragoman.storage.tensors import Tensors, read_tensors, write_tensors
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.run import CHECKPOINT_VERSION, Run, Versioned

log = logging.getLogger(__name__)

RESUME = "resume"
CHECKPOINTS = f"{RESUME}/checkpoint*.safetensors"


@dataclass
class Checkpoint:
    """All in one file, so that its parts can't be of different ages."""

    run: Run
    vocabulary: Vocabulary
    tensors: Tensors  # The learner's state, and the best weights so far under `best.`.

    def write(self, folder: Path) -> None:
        """The oldest goes first, so that there need never be room for three."""
        earlier = _newest_first(folder)
        for path in earlier[1:]:
            path.unlink()
        path = folder / RESUME / f"checkpoint-{_number(earlier[0]) + 1 if earlier else 1}.safetensors"
        vocabulary = torch.frombuffer(bytearray(self.vocabulary.serialized), dtype=torch.uint8)
        write_tensors(path, self.tensors | {"vocabulary": vocabulary}, self.run.model_dump_json())


def has_checkpoint(folder: Path) -> bool:
    return any(folder.glob(CHECKPOINTS))


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """The newest that is whole. A newer one is set aside, lest it be kept in place of a good one."""
    damaged: dict[Path, object] = {}
    for path in _newest_first(folder):
        try:
            checkpoint = _read(path)
        except ValueError as error:
            damaged[path] = explain(error) if isinstance(error, ValidationError) else error
            continue
        for newer, reason in damaged.items():
            log.warning(f"{newer} is damaged: {reason}. Going back to step {checkpoint.run.clock.steps:,}.")
            newer.replace(newer.with_name("damaged.safetensors"))
        return checkpoint
    for path, reason in damaged.items():
        raise DragomanError(
            f"Can't resume from {path}: {reason}. Restore the file, or train afresh into another --out."
        )
    return None


def _read(path: Path) -> Checkpoint:
    tensors, note = read_tensors(path)
    if Versioned.model_validate_json(note).version > CHECKPOINT_VERSION:
        raise DragomanError(f"{path} was written by a later Dragoman. Upgrade this one to resume it.")
    return Checkpoint(Run.model_validate_json(note), Vocabulary(tensors.pop("vocabulary").numpy().tobytes()), tensors)


def _newest_first(folder: Path) -> list[Path]:
    ours = (path for path in folder.glob(CHECKPOINTS) if re.fullmatch(r"checkpoint(-\d+)?", path.stem))
    return sorted(ours, key=_number, reverse=True)


def _number(path: Path) -> int:
    return int(path.stem.partition("-")[2] or 0)
