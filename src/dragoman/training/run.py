"""The record of a run, which is stored in its checkpoints."""

from pydantic import BaseModel

from dragoman.config import Record, Settings
from dragoman.data.packing import Packing
from dragoman.storage.manifest import Direction
from dragoman.training.schedule import Clock

CHECKPOINT_VERSION = 3  # After a release, any new setting needs a new version: readers refuse it.


class Launch(Record):
    """The choices that were fixed when a run was first started."""

    preset: str
    settings: Settings
    direction: Direction
    corpus_fingerprint: str
    part_hashes: tuple[str, ...] = ()  # The hash of each file's text, to tell which one has changed.
    corpus_ends: tuple[int, ...] = ()  # Where each corpus's pairs end, which matters if they have weights.
    init: str | None = None  # A hash of the trained model that the run began from.
    added_pieces: tuple[str, ...] = ()  # The pieces that were added to the vocabulary.
    reverse: Direction | None = None  # The second direction, if the model learns both.

    @property
    def directions(self) -> tuple[Direction, ...]:
        if self.reverse:
            return self.direction, self.reverse
        return (self.direction,)


class LossPoint(BaseModel):
    """A line of `metrics.jsonl` with the mean training loss since the last point."""

    step: int
    seconds: float
    loss: float
    learning_rate: float


class CorpusScores(BaseModel):
    """The scores on one corpus's own validation set."""

    corpus: int  # Its position among the command's corpora, from 1.
    pairs: int
    bleu: float
    chrf: float


class DirectionScores(BaseModel):
    """The scores in one of a model's two directions."""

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
    # If each corpus has a validation set, or the model has two directions, the scores above are the means of these.
    by_corpus: list[CorpusScores] | None = None
    by_direction: list[DirectionScores] | None = None

    def beats(self, other: "Validation | None") -> bool:
        """Compare by chrF, as BLEU is noisy on a small set, and perplexity worsens while translations improve."""
        return other is None or (self.chrf, -self.perplexity) > (other.chrf, -other.perplexity)


class Versioned(BaseModel):
    """A record's version alone. It is read first, as the rest of a later version's record may not fit ours."""

    version: int


class Run(BaseModel):
    """A run's frozen choices and its progress, which the trainer updates as it goes."""

    version: int = CHECKPOINT_VERSION
    launch: Launch
    packing: Packing | None = None  # Set if the run began on a GPU. Other runs have padded batches, on any device.
    plugin_signature: tuple[float, ...] = ()  # It tells whether a plugin's class has changed since the run began.
    clock: Clock = Clock()
    earlier: Clock = Clock()  # What making synthetic pairs took of the budget, before the first step.
    budget_start: Clock = Clock()  # Where the present budget took over, if a finished run was given a larger one.
    finished: bool = False

    step_seconds: float = 0.0  # The clock's seconds, less validating and saving.
    target_tokens: int = 0
    skipped_steps: int = 0

    recent_losses: list[float] = []  # The losses of the steps since the last point.
    points: list[LossPoint] = []
    validations: list[Validation] = []
    best: Validation | None = None
    validations_since_best: int = 0

    @property
    def initial_validation(self) -> Validation | None:
        """The scores of the trained model that the run began from, if the run is a fine-tuning."""
        if self.launch.init and self.validations:
            return self.validations[0]
        return None

    @property
    def target_tokens_per_second(self) -> float:
        if not self.step_seconds:
            return 0.0
        return self.target_tokens / self.step_seconds
