"""Write, read and average checkpoints.

Two are kept to resume from, so a damaged checkpoint loses only the steps since the previous one.
"""

import logging
import re
import tempfile
import weakref
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import torch
from pydantic import ValidationError
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from dragoman.config import describe_validation_error
from dragoman.errors import DragomanError
from dragoman.storage.tensors import Tensors, read_tensors, write_tensors
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.run import CHECKPOINT_VERSION, Run, Versioned

log = logging.getLogger(__name__)

RESUME = "resume"
CHECKPOINTS = f"{RESUME}/checkpoint*.safetensors"

_CHECKPOINT_STEM = re.compile(r"checkpoint(-\d+)?")


@dataclass
class Checkpoint:
    """All that a run resumes from. It is one file, so that its parts can't be of different ages."""

    run: Run
    vocabulary: Vocabulary
    tensors: Tensors  # The training step's state, and the best weights so far under `best.`.

    def write(self, folder: Path) -> None:
        """Write the checkpoint. The oldest is deleted first, so that there need never be room for three."""
        earlier = _newest_first(folder)
        for path in earlier[1:]:
            path.unlink()
        number = max(map(_number, earlier), default=0) + 1
        path = folder / RESUME / f"checkpoint-{number}.safetensors"
        vocabulary = torch.frombuffer(bytearray(self.vocabulary.serialized), dtype=torch.uint8)
        write_tensors(path, self.tensors | {"vocabulary": vocabulary}, self.run.model_dump_json())


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """Read the newest undamaged checkpoint.

    Newer, damaged files are renamed, so that they aren't kept instead of a good checkpoint.
    """
    damaged: dict[Path, str] = {}
    for path in _newest_first(folder):
        try:
            checkpoint = _read(path)
        except ValidationError as error:
            damaged[path] = describe_validation_error(error)
        except ValueError as error:
            damaged[path] = str(error)
        else:
            for newer, reason in damaged.items():
                log.warning(f"{newer} is damaged: {reason}. Going back to step {checkpoint.run.clock.steps:,}.")
                newer.replace(newer.with_name("damaged.safetensors"))
            return checkpoint
    if not damaged:
        return None
    newest = max(damaged, key=_number)
    raise DragomanError(
        f"Can't resume from {newest}: {damaged[newest]}. Restore the file, or train afresh into another --out."
    )


class Snapshots:
    """The weights to average (section 6.1). They wait on disk: twenty copies of the big model are 17 GB."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / RESUME

    def add(self, step: int, weights: Tensors) -> None:
        write_tensors(self._path(step), weights)

    def keep_only(self, steps: Collection[int]) -> None:
        kept = {self._path(step) for step in steps}
        for path in list(self._folder.glob("weights-*.safetensors")):
            if path not in kept:
                path.unlink()

    def saved_steps(self, steps: Sequence[int]) -> list[int]:
        """Return the steps that have a snapshot."""
        return [step for step in steps if self._path(step).exists()]

    def mean(self, steps: Sequence[int]) -> Tensors:
        mean: Tensors = {}
        for path in map(self._path, steps):
            try:
                weights, _ = read_tensors(path)
            except ValueError as error:
                raise DragomanError(f"Can't average {path}: {error}. Delete it and repeat the command.") from error
            for name, tensor in weights.items():
                mean[name] = mean.get(name, 0) + tensor / len(steps)
        return mean

    def _path(self, step: int) -> Path:
        return self._folder / f"weights-{step}.safetensors"


class BestWeights:
    """The best weights so far. Only saving needs them, so they wait in a temporary file, and not in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / RESUME
        self._names: list[str] = []
        self._file: IO[bytes] | None = None

    def keep(self, weights: Tensors) -> None:
        self._names = list(weights)
        if not self._file:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.seek(0)
        for tensor in weights.values():
            np.save(self._file, tensor.cpu().numpy())

    def read(self) -> Tensors:
        if not self._file:
            return {}
        self._file.seek(0)
        return {name: torch.from_numpy(np.load(self._file)) for name in self._names}


def algorithm_of(vocabulary: Vocabulary) -> str:
    """Return the `vocabulary.algorithm` that a vocabulary was learned with."""
    model_type = ModelProto.FromString(vocabulary.serialized).trainer_spec.model_type
    return "bpe" if model_type == TrainerSpec.BPE else "unigram"


def _read(path: Path) -> Checkpoint:
    tensors, note = read_tensors(path)
    if Versioned.model_validate_json(note).version > CHECKPOINT_VERSION:
        raise DragomanError(f"{path} was written by a later Dragoman. Upgrade this one to resume it.")
    run = Run.model_validate_json(note)
    vocabulary = Vocabulary(tensors.pop("vocabulary").numpy().tobytes())
    if run.version == 1:  # It lacks `clip_norm`, whose default is right, and says BPE of any fine-tuned vocabulary.
        settings = run.launch.settings.with_layers({"vocabulary.algorithm": algorithm_of(vocabulary)})
        run.launch = run.launch.model_copy(update={"settings": settings})
    run.version = CHECKPOINT_VERSION  # Version 2 lacks `r_drop` and `packing`, whose defaults are right.
    return Checkpoint(run, vocabulary, tensors)


def _newest_first(folder: Path) -> list[Path]:
    ours = (path for path in folder.glob(CHECKPOINTS) if _CHECKPOINT_STEM.fullmatch(path.stem))
    return sorted(ours, key=_number, reverse=True)


def _number(path: Path) -> int:
    """Return the number in a checkpoint's name, or 0 if it has none."""
    _, _, digits = path.stem.partition("-")
    return int(digits or 0)
