"""A run's own record, and the checkpoint that lets it go on from where it stopped."""

from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import BaseModel, ValidationError

from dragoman.config import Record, Settings, explain
from dragoman.errors import DragomanError
from dragoman.storage.manifest import Direction
from dragoman.storage.tensors import Tensors, read_tensors, write_tensors
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.schedule import Clock

RESUME = "resume"
CHECKPOINT = f"{RESUME}/checkpoint.safetensors"
CHECKPOINT_VERSION = 1  # After a release, any new setting needs a new version: readers refuse it.


class Launch(Record):
    """The choices that were frozen when a run was first started."""

    preset: str
    settings: Settings
    direction: Direction
    corpus_fingerprint: str
    init: str | None = None  # A hash of the trained model that the run began from.


class Point(BaseModel):
    """A line of `metrics.jsonl` about the steps since the last such line."""

    step: int
    seconds: float
    loss: float
    learning_rate: float


class Validation(BaseModel):
    """A line of `metrics.jsonl` about the validation set, translated greedily."""

    step: int
    seconds: float
    step_seconds: float = 0.0
    flops: int = 0
    perplexity: float
    bleu: float
    chrf: float
    averaged: int = 1  # The number of checkpoints whose mean was scored.

    def beats(self, other: "Validation | None") -> bool:
        """chrF decides, because BLEU is noisy on a small set, and perplexity worsens while translations improve."""
        return other is None or (self.chrf, -self.perplexity) > (other.chrf, -other.perplexity)


class _Versioned(BaseModel):
    version: int = CHECKPOINT_VERSION


class Run(_Versioned):
    launch: Launch
    clock: Clock = Clock()
    budget_start: Clock = Clock()
    finished: bool = False

    step_seconds: float = 0.0  # The clock's seconds, less validating and saving.
    target_tokens: int = 0
    skipped_steps: int = 0

    recent_losses: list[float] = []  # Of the steps since the last point.
    points: list[Point] = []
    validations: list[Validation] = []
    best: Validation | None = None
    validations_since_best: int = 0

    @property
    def before(self) -> Validation | None:
        """The scores of the trained model that the run began from."""
        return self.validations[0] if self.launch.init and self.validations else None

    @property
    def target_tokens_per_second(self) -> float:
        return self.target_tokens / self.step_seconds if self.step_seconds else 0.0


@dataclass
class Checkpoint:
    """All that resuming needs, in one file, so that its parts can't be of different ages."""

    run: Run
    vocabulary: Vocabulary
    tensors: Tensors  # The learner's state, and the best weights so far under `best.`.

    def write(self, folder: Path) -> None:
        vocabulary = torch.frombuffer(bytearray(self.vocabulary.serialized), dtype=torch.uint8)
        write_tensors(folder / CHECKPOINT, self.tensors | {"vocabulary": vocabulary}, self.run.model_dump_json())


def read_checkpoint(folder: Path) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    try:
        tensors, note = read_tensors(path)
        if _Versioned.model_validate_json(note).version > CHECKPOINT_VERSION:
            raise DragomanError(f"{path} was written by a later Dragoman. Upgrade this one to resume it.")
        run = Run.model_validate_json(note)
    except ValueError as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise DragomanError(
            f"Can't resume from {path}: {reason}. Restore the file, or train afresh into another --out."
        ) from error
    return Checkpoint(run, Vocabulary(tensors.pop("vocabulary").numpy().tobytes()), tensors)
