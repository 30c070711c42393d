"""The record of a run, which is stored in its checkpoints."""

from pydantic import BaseModel

from dragoman.config import Record, Settings
from dragoman.data.packing import Packing
from dragoman.storage.manifest import Direction
from dragoman.training.schedule import Clock

CHECKPOINT_VERSION = 3  # After a release, any new setting needs a new version: readers refuse it.


class Launch(Record):
    """The choices that were frozen when a run was first started."""

    preset: str
    settings: Settings
    direction: Direction
    corpus_fingerprint: str
    part_hashes: tuple[str, ...] = ()  # Of each file's text, to tell which one has changed.
    corpus_ends: tuple[int, ...] = ()  # Where each corpus's pairs end, which matters if they have weights.
    init: str | None = None  # A hash of the trained model that the run began from.
    added_pieces: tuple[str, ...] = ()  # Those that were added to its vocabulary.
    reverse: Direction | None = None  # If it learns both directions.

    @property
    def directions(self) -> tuple[Direction, ...]:
        return (self.direction, self.reverse) if self.reverse else (self.direction,)


class Point(BaseModel):
    """A line of `metrics.jsonl` with the mean training loss since the last point."""

    step: int
    seconds: float
    loss: float
    learning_rate: float


class CorpusScores(BaseModel):
    corpus: int  # Its turn among the command's corpora, from 1.
    pairs: int
    bleu: float
    chrf: float


class DirectionScores(BaseModel):
    source: str
    target: str
    bleu: float
    chrf: float


class Validation(BaseModel):
    """A line of `metrics.jsonl` with the scores of the validation set, translated greedily."""

    step: int
    seconds: float
    step_seconds: float = 0.0
    flops: int = 0
    perplexity: float
    bleu: float
    chrf: float
    averaged: int = 1  # The number of checkpoints whose mean was scored.
    by_corpus: list[CorpusScores] | None = None  # If each has a validation set. The scores above are then their means.
    by_direction: list[DirectionScores] | None = None  # Likewise, if there are two.

    def beats(self, other: "Validation | None") -> bool:
        """Compare by chrF, as BLEU is noisy on a small set, and perplexity worsens while translations improve."""
        return other is None or (self.chrf, -self.perplexity) > (other.chrf, -other.perplexity)


class Versioned(BaseModel):
    version: int  # It is read first, as a later version may not fit the rest of our record.


class Run(BaseModel):
    version: int = CHECKPOINT_VERSION
    launch: Launch
    packing: Packing | None = None  # Of a run that began on a GPU. Others have padded batches, on any device.
    clock: Clock = Clock()
    earlier: Clock = Clock()  # What making pairs took of the budget, before the first step.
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
        """Return the scores of the trained model that the run began from."""
        return self.validations[0] if self.launch.init and self.validations else None

    @property
    def target_tokens_per_second(self) -> float:
        return self.target_tokens / self.step_seconds if self.step_seconds else 0.0
