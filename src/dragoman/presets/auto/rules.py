"""The rules that fit `auto`'s recipe to a run.

N is the number of tokens that the run will see, and C is the number of tokens in the corpus.

The constants are tuned on Multi30k's validation set, with 2,000 to 29,000 pairs and widths of 96 and 128. Wider models
are extrapolated: the rule for the architecture arrives at the paper's base model at about the paper's budget.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.config import OPTIMIZERS, RATE_WIDTH, Layer, merge, resolve
from dragoman.presets.auto.recipe import RECIPE, base_recipe
from dragoman.presets.auto.shapes import CPU_SHAPES, Shape
from dragoman.presets.workload import Workload

# A run that is given no budget gets this many epochs or this many seconds in all, whichever is expected to end sooner.
DEFAULT_EPOCHS = 30
DEFAULT_SECONDS = 3600

# The model.
WEIGHTS_FACTOR = 800  # The layers have at most this times √N weights.
# Layers with more weights than the sum of the next two allowances would learn the corpus by rote.
WEIGHTS_FOR_ANY_CORPUS = 500_000
WEIGHTS_PER_CORPUS_TOKEN = 3
PIECES_FACTOR = 90  # The vocabulary has this times ∛C pieces.
FLOPS_PER_WEIGHT = 8  # For each token: the usual 6, and a third more for attention, padding and the optimiser.

# The batch.
MIN_BATCH_TOKENS = 1024  # Below this, a step's fixed costs outweigh the gain from more steps.
MAX_BATCH_TOKENS = 32_768
BATCH_MULTIPLE = 512
WORKER_TOKENS = 512  # Each of two cores gets this many tokens of the smallest batch.

# A short run is within both `SHORT_EPOCHS` and `SHORT_TOKENS`. Its settings gain much in the first epochs, and nothing
# later.
SHORT_EPOCHS = 5
SHORT_TOKENS = 25e6
SHORT_NORM_AND_BIAS_RATE = 6.0  # In a long run, this would raise the perplexity.
MIN_NEGATIVES = 1000  # A short run samples its softmax, over at least this many pieces.
PIECES_PER_NEGATIVE = 6  # From a large vocabulary, it draws one piece in this many.
MIN_SAMPLING_RATIO = 3  # Sampling is used only if the vocabulary is at least this many times as large as the sample.
# With a corpus up to this size, even a long run gains from initial weights that are derived from the corpus.
SMALL_CORPUS_TOKENS = 100_000

# Validation. There is one for each epoch, within these bounds.
MIN_VALIDATIONS = 3
MAX_VALIDATIONS = 20
# A short run validates at most once for this many pairs trained on, as a validation costs as much as training on about
# 3,000 pairs.
PAIRS_PER_VALIDATION = 60_000
MIN_VALIDATE_STEPS = 100
VALIDATE_STEPS_MULTIPLE = 50
VALIDATE_STEPS_MARGIN = 1.1  # The intervals are stretched, so that no validation comes just before the final one.

# Regularisation. Each row of a table is (most epochs, value). The first row that covers the run's epochs applies.
MAX_DROPOUT = 0.35
DROPOUT_UP_TO_EPOCHS = ((5, 0.0), (20, 0.1), (40, 0.15), (80, 0.25), (math.inf, MAX_DROPOUT))
R_DROP_UP_TO_EPOCHS = ((40, 1.5), (math.inf, 2.5))
MIN_R_DROP_EPOCHS = 30  # With fewer epochs than this, twice as many epochs without R-Drop are as good.
WIDE_R_DROP_MODEL = 256  # From this d_model on, a run with R-Drop gets more dropout.
WIDE_R_DROP_EXTRA_DROPOUT = 0.05
# A run with dropout also joins this share of its pairs. Joining all pairs would ruin a model, which must see sentences
# alone.
JOINED_SHARE = 0.5
SMOOTHING_WITH_DROPOUT = 0.1  # A run with dropout smooths its labels more than the recipe does.


class RunEstimate(NamedTuple):
    """The chosen model, and how much training the budget gives it. The other settings follow from these."""

    shape: Shape
    has_r_drop: bool
    tokens_seen: float
    epochs: float
    is_short: bool


class Rules:
    """The rules for a CPU. `GpuRules` overrides some of them."""

    def __init__(self, workload: Workload, layers: Sequence[Layer]) -> None:
        settings = resolve(RECIPE, *layers)
        typed_values = settings.layer()
        self.workload = workload
        self.config = settings.training
        self.overrides = {key: typed_values[key] for key in merge(*layers)}  # These are what the user has set.
        self.recipe = base_recipe(*layers)

    def layer(self) -> Layer:
        """Return the recipe, with every fitted setting."""
        run = self.estimate_run()
        dropout = self.overrides.get("model.dropout", self.dropout(run))
        batch_tokens = self.batch_tokens_unless_set(run.tokens_seen)
        layer = self.recipe | {
            **run.shape.layer(),
            "model.heads": self.heads(run.shape),
            "model.dropout": dropout,
            "vocabulary.size": self.vocabulary_size(run.shape),
            "corpus.joined": 0.0,
            "training.batch_tokens": batch_tokens,
            "training.initialization": self.initialization(run),
            "training.learning_rate": self.learning_rate(run.shape),
            "training.r_drop": self.r_drop(run),
            "training.warmup_share": OPTIMIZERS[self.config.optimizer].warmup_share,
            "training.validate_steps": self.validate_steps(run, batch_tokens),
        }
        if dropout:
            layer["corpus.joined"] = JOINED_SHARE
            layer["training.label_smoothing"] = SMOOTHING_WITH_DROPOUT
        if run.is_short:
            layer["training.norm_and_bias_rate"] = SHORT_NORM_AND_BIAS_RATE
            layer["training.sampled_softmax"] = self.short_run_negatives(run.shape)
        return layer | self.default_budget(run)

    def estimate_run(self) -> RunEstimate:
        """Choose the largest architecture that fits, and work out how far the budget takes it."""
        shapes = self.shapes()
        fitting_shapes = [shape for shape in shapes if self.fits(shape)]
        shape = max(fitting_shapes, default=shapes[0]).with_overrides(self.overrides)
        has_r_drop = bool(self.config.r_drop) or self.r_drop_pays(shape)

        # A short run samples its softmax, and so sees more tokens. It must be short even then.
        negatives = self.overrides.get("training.sampled_softmax", self.short_run_negatives(shape))
        tokens_seen = self.tokens_seen(shape, has_r_drop, negatives)
        is_short = self.workload.epochs(tokens_seen) <= SHORT_EPOCHS and tokens_seen <= SHORT_TOKENS
        if not is_short:
            tokens_seen = self.tokens_seen(shape, has_r_drop, self.config.sampled_softmax)
        epochs = self.workload.epochs(tokens_seen)
        return RunEstimate(shape, has_r_drop=has_r_drop, tokens_seen=tokens_seen, epochs=epochs, is_short=is_short)

    # The model.

    def shapes(self) -> Sequence[Shape]:
        """Return the architectures to choose from, the smallest first."""
        return CPU_SHAPES

    def fits(self, shape: Shape) -> bool:
        """Tell whether both the budget and the corpus are large enough for an architecture."""
        most_for_budget = WEIGHTS_FACTOR * math.sqrt(self.tokens_seen(shape))
        return shape.weight_count <= min(most_for_budget, self.most_weights_without_overfitting())

    def most_weights_without_overfitting(self) -> float:
        return WEIGHTS_FOR_ANY_CORPUS + WEIGHTS_PER_CORPUS_TOKEN * self.workload.tokens

    def heads(self, shape: Shape) -> int:
        if shape.d_model > 256 and shape.d_model % 8 == 0:
            return 8
        return 4

    def initialization(self, run: RunEstimate) -> str:
        if run.is_short or self.workload.tokens <= SMALL_CORPUS_TOKENS:
            return "corpus"
        return "random"

    def vocabulary_size(self, shape: Shape) -> int:
        size: int = self.overrides.get("vocabulary.size", self.workload.round_vocabulary_size(self.pieces_for_corpus()))
        return size

    def pieces_for_corpus(self) -> float:
        return PIECES_FACTOR * math.pow(self.workload.tokens, 1 / 3)

    # The budget.

    def tokens_seen(self, shape: Shape, has_r_drop: bool = False, negatives: int | None = None) -> float:
        """Return N. With `negatives`, the softmax is sampled over that many pieces."""
        scored_pieces = self.vocabulary_size(shape)
        if negatives:
            scored_pieces = min(scored_pieces, negatives)
        flops = token_flops(shape, scored_pieces)
        if has_r_drop:
            flops *= 2
        return self.tokens_within_budget(flops)

    def tokens_within_budget(self, flops_per_token: int) -> float:
        config = self.config
        if config.flops:
            return config.flops / flops_per_token
        if config.steps:  # A batch of √N tokens makes N the square of the steps.
            return config.steps * self.batch_tokens_unless_set(config.steps**2)
        if config.epochs:
            return config.epochs * self.workload.tokens
        if config.time:
            return self.tokens_within_time(config.time, flops_per_token, most_tokens=math.inf)
        return self.tokens_within_time(DEFAULT_SECONDS, flops_per_token, DEFAULT_EPOCHS * self.workload.tokens)

    def tokens_within_time(self, seconds: float, flops_per_token: int, most_tokens: float) -> float:
        """Return how many tokens are trained on in `seconds`, up to `most_tokens`.

        The batch size follows from N, and a GPU's speed from the batch size. Three rounds from the largest batch settle
        both.
        """
        tokens = min(most_tokens, MAX_BATCH_TOKENS**2)
        for _ in range(3):
            batch_tokens = self.batch_tokens_unless_set(tokens)
            tokens = min(most_tokens, self.workload.speed.tokens_in(seconds, flops_per_token, batch_tokens))
        return tokens

    def default_budget(self, run: RunEstimate) -> Layer:
        """Return a budget if the user has given none."""
        config = self.config
        if config.time or config.steps or config.epochs or config.flops:
            return {}
        if run.epochs < DEFAULT_EPOCHS:
            return {"training.time": DEFAULT_SECONDS}
        return {"training.epochs": DEFAULT_EPOCHS}

    # The steps.

    def batch_tokens(self, tokens_seen: float) -> int:
        """Return a batch size of about √N tokens.

        With a budget of time, the batch is at least large enough to keep all workers busy, as a step then takes no
        longer than with idle workers.
        """
        batch_tokens = batch_tokens_for(tokens_seen)
        if not self.config.time:
            return batch_tokens
        tokens_for_all_workers = min(WORKER_TOKENS * self.workload.speed.workers, MAX_BATCH_TOKENS)
        return max(batch_tokens, tokens_for_all_workers)

    def batch_tokens_unless_set(self, tokens_seen: float) -> int:
        batch_tokens: int = self.overrides.get("training.batch_tokens", self.batch_tokens(tokens_seen))
        return batch_tokens

    def learning_rate(self, shape: Shape) -> float:
        rate = OPTIMIZERS[self.config.optimizer].learning_rate
        return round(self.rate_factor(shape) * rate * math.sqrt(RATE_WIDTH / shape.d_model), 4)

    def rate_factor(self, shape: Shape) -> float:
        return 1.0

    def short_run_negatives(self, shape: Shape) -> int | None:
        """Return how many pieces a short run's softmax samples, or None. In a long run, sampling gains nothing."""
        vocabulary_size = self.vocabulary_size(shape)
        negatives = max(MIN_NEGATIVES, round(vocabulary_size // PIECES_PER_NEGATIVE, -2))
        if MIN_SAMPLING_RATIO * negatives > vocabulary_size:
            return None
        return negatives

    # Validation.

    def validation_count(self, run: RunEstimate) -> int:
        count = min(MAX_VALIDATIONS, max(MIN_VALIDATIONS, round(run.epochs)))
        if not run.is_short:
            return count
        affordable_count = int(run.epochs * self.workload.pairs / PAIRS_PER_VALIDATION)
        return min(count, max(1, affordable_count))

    def validate_steps(self, run: RunEstimate, batch_tokens: int) -> int:
        """Return the steps between two validations, as a round number."""
        steps = self.config.steps or run.tokens_seen / batch_tokens
        interval = VALIDATE_STEPS_MARGIN * steps / self.validation_count(run)
        round_interval = VALIDATE_STEPS_MULTIPLE * math.ceil(interval / VALIDATE_STEPS_MULTIPLE)
        return max(MIN_VALIDATE_STEPS, round_interval)

    # Regularisation.

    def dropout(self, run: RunEstimate) -> float:
        dropout = _value_for_epochs(DROPOUT_UP_TO_EPOCHS, run.epochs)
        if dropout and run.has_r_drop and run.shape.d_model >= WIDE_R_DROP_MODEL:
            return min(round(dropout + WIDE_R_DROP_EXTRA_DROPOUT, 2), MAX_DROPOUT)
        return dropout

    def r_drop_pays(self, shape: Shape) -> bool:
        """Tell whether a budget of time or FLOPs still has many epochs if every batch runs twice.

        A step with R-Drop costs twice as much, so it pays only where more epochs have stopped helping.
        """
        if not (self.config.time or self.config.flops):
            return False
        if self.overrides.get("training.r_drop") == 0 or self.overrides.get("model.dropout") == 0:
            return False
        return self.workload.epochs(self.tokens_seen(shape, has_r_drop=True)) >= MIN_R_DROP_EPOCHS

    def r_drop(self, run: RunEstimate) -> float:
        if not run.has_r_drop:
            return 0.0
        return _value_for_epochs(R_DROP_UP_TO_EPOCHS, run.epochs)


def token_flops(shape: Shape, scored_pieces: int) -> int:
    """Estimate what it costs to train on one token, with a softmax over `scored_pieces` pieces."""
    return FLOPS_PER_WEIGHT * (shape.weight_count + scored_pieces * shape.d_model)


def batch_tokens_for(tokens_seen: float) -> int:
    """Return a batch size that grows with the run."""
    return round_batch(math.sqrt(tokens_seen))


def round_batch(tokens: float) -> int:
    """Return a round batch size within bounds."""
    round_tokens = BATCH_MULTIPLE * round(tokens / BATCH_MULTIPLE)
    return min(MAX_BATCH_TOKENS, max(MIN_BATCH_TOKENS, round_tokens))


def _value_for_epochs(table: Sequence[tuple[float, float]], epochs: float) -> float:
    return next(value for most_epochs, value in table if epochs <= most_epochs)
