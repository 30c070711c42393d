"""The preset `auto` is our best recipe, fitted to a corpus, a budget and a device.

docs/training.md says which of these rules were measured, and which are extrapolated.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.config import BEAM_THRESHOLD, MAX_WIDTH, OPTIMIZERS, Layer, merge, resolve
from dragoman.presets.workload import Workload

# These go with the recipe's positions: transformers has them only together, and the model must be exportable.
COMPANIONS_OF_POSITIONS: Layer = {"model.norm_kind": "rms", "model.biases": False, "model.start": "learned"}
RECIPE: Layer = {
    "model.d_model": 128,
    "model.d_ff": 256,
    "model.heads": 4,
    "model.encoder_layers": 4,
    "model.decoder_layers": 2,
    "model.dropout": 0.0,
    "model.activation": "gelu",
    "model.positions": "relative",
    "model.norm": "pre",
    **COMPANIONS_OF_POSITIONS,
    "vocabulary.size": 7000,
    "corpus.stand_ins": 0.8,
    "corpus.split_long": True,
    "training.batch_tokens": 1024,
    "training.optimizer": "muon",
    "training.label_smoothing": 0.05,
    "training.learning_rate": OPTIMIZERS["muon"][0],
    "training.weight_decay": 0.1,
    "training.embedding_decay": 0.1,
    "training.schedule": "linear",
    "decoding.length_penalty": 1.0,
    "decoding.length_ratio": 2.0,
    "decoding.length_margin": 20,
    "decoding.beam_threshold": BEAM_THRESHOLD,
}

PLAIN_TRAINING: Layer = {"training.norm_and_bias_rate": 1.0, "training.sampled_softmax": None}
"""These undo what a short run does at each step, where it is to go on for longer or to be compared with others."""

DEFAULT_EPOCHS, DEFAULT_SECONDS = 30, 3600  # With no budget given, whichever is less.
WEIGHTS_FACTOR = 800  # The layers' weights, over the square root of all the tokens that the run will see.
WEIGHTS_FOR_A_TOKEN, WEIGHTS_FOR_ANY_CORPUS = 3, 500_000  # Larger layers learn the corpus by rote.
PIECES_FACTOR = 90  # The vocabulary's size, over the cube root of the corpus's tokens.
FLOPS_FOR_A_WEIGHT = 8  # For each token: the usual 6, and a third more for attention, padding and the optimiser.
SHORT_EPOCHS, SHORT_TOKENS = 5, 25e6  # A run within both is short.
SMALL_CORPUS_TOKENS = 100_000  # Up to here, even a long run gains by starting from the corpus.
PAIRS_FOR_A_VALIDATION = 60_000  # In a short run. One costs as much as training on about 3,000.
MIN_NEGATIVES, PIECES_FOR_A_NEGATIVE = 1000, 6  # Of the sampled softmax.
MIN_BATCH_TOKENS, MAX_BATCH_TOKENS = 1024, 32_768  # Below the first, a step's fixed costs outweigh more steps.
WORKER_TOKENS = 512  # What each of two cores gets of the smallest batch.
MIN_R_DROP_EPOCHS = 30  # With fewer, twice as many without it are as good.
R_DROP_UP_TO_EPOCHS = ((40, 1.5), (math.inf, 2.5))
WIDE_R_DROP_MODEL, WIDE_R_DROP_DROPOUT = 256, 0.05  # From this d_model on, R-Drop gets so much more dropout.

# A GPU's steps have a high fixed cost, so it gains more from a large model and a large batch than a CPU does.
GPU_WEIGHTS_FACTOR = 4000
GPU_CORPUS_FACTOR = 9000  # The most weights, over the square root of the corpus's tokens.
GPU_BATCH_FACTOR, GPU_EPOCH_STEPS = 1.8, 250  # A batch is at most this times √N, and an epoch at least so many steps.
GPU_PIECES_FACTOR, GPU_MIN_PIECES = 1.6, 8000  # A larger vocabulary than both would be too seldom seen.
GPU_PIECES_MULTIPLE = 64  # Tensor cores need it.
GPU_RATE_SHARE = 6 / 7  # Of a CPU's rate, for gated layers.
GPU_VALIDATION_SECONDS = 40  # The least training between two validations, which take a second or two.
GPU_R_DROP_DECODING: Layer = {"decoding.beam": 5, "decoding.length_penalty": 1.2, "decoding.beam_threshold": 4.0}


class Shape(NamedTuple):
    d_model: int
    d_ff: int
    encoder_layers: int
    decoder_layers: int
    gated: bool = False

    @property
    def weights(self) -> int:
        """Count the weights of the layers' matrices."""
        attention = 4 * self.d_model**2
        feed_forward = (3 if self.gated else 2) * self.d_model * self.d_ff
        return self.encoder_layers * (attention + feed_forward) + self.decoder_layers * (2 * attention + feed_forward)

    def under(self, given: Layer) -> "Shape":
        """Return this shape with the sizes that the user has set. Unless set, d_ff keeps its ratio to d_model."""
        d_ff = min(MAX_WIDTH, given.get("model.d_model", self.d_model) * self.d_ff // self.d_model)
        ours = self._replace(d_ff=d_ff).layer()
        return Shape(*((ours | given)[key] for key in ours))

    def layer(self) -> Layer:
        return {f"model.{name}": size for name, size in self._asdict().items()}


SHAPES = (
    Shape(96, 192, 2, 2),
    Shape(96, 192, 4, 2),
    Shape(96, 192, 4, 3),
    Shape(128, 256, 4, 2),
    Shape(128, 256, 5, 3),
    Shape(192, 384, 5, 3),
    Shape(256, 512, 6, 3),
    Shape(384, 768, 6, 4),
    Shape(512, 2048, 6, 6),
)
GPU_SHAPES = (
    Shape(96, 192, 2, 2, gated=True),
    Shape(96, 192, 4, 2, gated=True),
    Shape(128, 256, 4, 2, gated=True),
    Shape(128, 256, 5, 3, gated=True),
    Shape(192, 384, 5, 3, gated=True),
    Shape(256, 512, 5, 3, gated=True),
    Shape(384, 1024, 6, 3, gated=True),
    Shape(512, 1536, 6, 3, gated=True),
    Shape(768, 2048, 8, 3, gated=True),
    Shape(1024, 2816, 12, 4, gated=True),
)
DROPOUT_UP_TO_EPOCHS = ((5, 0.0), (20, 0.1), (40, 0.15), (80, 0.25), (math.inf, 0.35))


def base_recipe(*layers: Layer) -> Layer:
    """Return the recipe before any fitting. If the user replaces its positions, their companions go too."""
    keeps_positions = resolve(RECIPE, *layers).model.positions == RECIPE["model.positions"]
    return {key: value for key, value in RECIPE.items() if keeps_positions or key not in COMPANIONS_OF_POSITIONS}


def fit(workload: Workload, layers: Sequence[Layer]) -> Layer:
    """Fit the recipe to a workload. `layers` are the user's own settings, and the rules follow any that they give."""
    rules = _GpuRules if workload.speed.is_gpu else _Rules
    return rules(workload, layers).layer()


class _Rules:
    """The rules for a CPU. N stands for the tokens that the run will see."""

    def __init__(self, workload: Workload, layers: Sequence[Layer]) -> None:
        settings = resolve(RECIPE, *layers)
        typed = settings.layer()
        self.workload = workload
        self.config = settings.training
        self.given = {key: typed[key] for key in merge(*layers)}
        self.recipe = base_recipe(*layers)

    def layer(self) -> Layer:
        config = self.config
        shapes = self.shapes()
        shape = max(filter(self.fits, shapes), default=shapes[0]).under(self.given)
        has_r_drop = bool(config.r_drop) or self.r_drop_pays(shape)

        short_run = self.short_run(shape)
        seen = self.tokens_seen(shape, has_r_drop, (short_run | self.given)["training.sampled_softmax"])
        is_short = self.workload.epochs(seen) <= SHORT_EPOCHS and seen <= SHORT_TOKENS
        if not is_short:
            seen = self.tokens_seen(shape, has_r_drop, config.sampled_softmax)
        epochs = self.workload.epochs(seen)
        batch_tokens = self.given.get("training.batch_tokens", self.batch_tokens(seen))
        steps = config.steps or seen / batch_tokens
        validations = self.validations(shape, seen, is_short)
        dropout = self.given.get("model.dropout", self.dropout(shape, epochs, has_r_drop))
        rate, warmup_share = OPTIMIZERS[config.optimizer]
        starts_from_corpus = is_short or self.workload.tokens <= SMALL_CORPUS_TOKENS

        layer = self.recipe | {
            **shape.layer(),
            "model.heads": self.heads(shape),
            "model.dropout": dropout,
            "vocabulary.size": self.vocabulary(shape),
            "corpus.joined": 0.5 if dropout else 0.0,
            "training.batch_tokens": batch_tokens,
            "training.initialization": "corpus" if starts_from_corpus else "random",
            "training.label_smoothing": 0.1 if dropout else 0.05,
            "training.learning_rate": round(self.rate_share(shape) * rate * math.sqrt(128 / shape.d_model), 4),
            "training.r_drop": _by_epochs(R_DROP_UP_TO_EPOCHS, epochs) if has_r_drop else 0.0,
            "training.warmup_share": warmup_share,
            "training.validate_steps": max(100, 50 * math.ceil(1.1 * steps / validations / 50)),
        }
        if is_short:
            layer |= short_run
        if not (config.time or config.steps or config.epochs or config.flops):
            is_too_slow = epochs < DEFAULT_EPOCHS
            layer |= {"training.time": DEFAULT_SECONDS} if is_too_slow else {"training.epochs": DEFAULT_EPOCHS}
        return layer

    def shapes(self) -> Sequence[Shape]:
        return SHAPES

    def fits(self, shape: Shape) -> bool:
        return shape.weights <= min(WEIGHTS_FACTOR * math.sqrt(self.tokens_seen(shape)), self.most_weights())

    def most_weights(self) -> float:
        return WEIGHTS_FOR_ANY_CORPUS + WEIGHTS_FOR_A_TOKEN * self.workload.tokens

    def r_drop_pays(self, shape: Shape) -> bool:
        """Tell whether a budget of time or FLOPs still has many epochs if every batch runs twice."""
        if not (self.config.time or self.config.flops):
            return False
        if self.given.get("training.r_drop") == 0 or self.given.get("model.dropout") == 0:
            return False
        return self.workload.epochs(self.tokens_seen(shape, has_r_drop=True)) >= MIN_R_DROP_EPOCHS

    def tokens_seen(self, shape: Shape, has_r_drop: bool = False, negatives: int | None = None) -> float:
        """Return N, for a softmax that is sampled over so many `negatives`."""
        vocabulary = self.vocabulary(shape)
        return self.tokens_within_budget(shape, min(vocabulary, negatives or vocabulary), has_r_drop)

    def tokens_within_budget(self, shape: Shape, pieces: int, has_r_drop: bool) -> float:
        config = self.config
        token_flops = FLOPS_FOR_A_WEIGHT * (shape.weights + pieces * shape.d_model) * (2 if has_r_drop else 1)
        if config.flops:
            return config.flops / token_flops
        if config.steps:
            return config.steps * int(self.given.get("training.batch_tokens", self.batch_tokens(config.steps**2)))
        if config.epochs:
            return config.epochs * self.workload.tokens
        tokens = math.inf if config.time else DEFAULT_EPOCHS * self.workload.tokens
        in_time = float(MAX_BATCH_TOKENS**2)
        for _ in range(3):  # The batch follows from N, and a GPU's speed from the batch.
            batch_tokens = self.given.get("training.batch_tokens", self.batch_tokens(min(tokens, in_time)))
            in_time = self.workload.speed.tokens_in(config.time or DEFAULT_SECONDS, token_flops, batch_tokens)
        return min(tokens, in_time)

    def vocabulary(self, shape: Shape) -> int:
        size: int = self.given.get("vocabulary.size", self.workload.vocabulary_of(self.pieces_for_corpus()))
        return size

    def pieces_for_corpus(self) -> float:
        return PIECES_FACTOR * math.pow(self.workload.tokens, 1 / 3)

    def batch_tokens(self, seen: float) -> int:
        """Return √N. In a given time, a larger batch is better than idle workers: its steps take no longer."""
        for_workers = WORKER_TOKENS * self.workload.speed.workers if self.config.time else 0
        return max(batch_tokens_for(seen), min(for_workers, MAX_BATCH_TOKENS))

    def short_run(self, shape: Shape) -> Layer:
        return for_a_short_run(self.vocabulary(shape))

    def validations(self, shape: Shape, seen: float, is_short: bool) -> int:
        epochs = self.workload.epochs(seen)
        validations = min(20, max(3, round(epochs)))
        if is_short:
            return min(validations, max(1, int(epochs * self.workload.pairs / PAIRS_FOR_A_VALIDATION)))
        return validations

    def dropout(self, shape: Shape, epochs: float, has_r_drop: bool) -> float:
        dropout = _by_epochs(DROPOUT_UP_TO_EPOCHS, epochs)
        if has_r_drop and dropout and shape.d_model >= WIDE_R_DROP_MODEL:
            return min(round(dropout + WIDE_R_DROP_DROPOUT, 2), DROPOUT_UP_TO_EPOCHS[-1][1])
        return dropout

    def heads(self, shape: Shape) -> int:
        return 8 if shape.d_model > 256 and shape.d_model % 8 == 0 else 4

    def rate_share(self, shape: Shape) -> float:
        return 1.0


class _GpuRules(_Rules):
    def layer(self) -> Layer:
        layer = super().layer() | {"corpus.joined": 0.5}
        if layer["model.gated"]:
            layer["model.activation"] = "gelu_tanh"
        if layer["training.r_drop"]:
            layer |= GPU_R_DROP_DECODING
        return layer

    def shapes(self) -> Sequence[Shape]:
        """Return gated shapes only with the recipe's own positions, as transformers has no other such model."""
        can_gate = COMPANIONS_OF_POSITIONS.keys() <= self.recipe.keys()
        return [shape._replace(gated=can_gate) for shape in GPU_SHAPES]

    def fits(self, shape: Shape) -> bool:
        for_budget = GPU_WEIGHTS_FACTOR * math.sqrt(self.tokens_seen(shape))
        for_corpus = GPU_CORPUS_FACTOR * math.sqrt(self.workload.tokens)
        is_regularized = shape.weights <= self.most_weights() or self.r_drop_pays(shape)
        return shape.weights <= min(for_budget, for_corpus) and is_regularized

    def vocabulary(self, shape: Shape) -> int:
        if "vocabulary.size" in self.given:
            return super().vocabulary(shape)
        seen = self.tokens_within_budget(shape, 2 * GPU_MIN_PIECES, has_r_drop=False)
        for_budget = max(GPU_MIN_PIECES, GPU_PIECES_FACTOR * math.sqrt(seen))
        size = self.workload.vocabulary_of(min(self.pieces_for_corpus(), for_budget))
        return size + -size % GPU_PIECES_MULTIPLE

    def batch_tokens(self, seen: float) -> int:
        return _round_batch(min(GPU_BATCH_FACTOR * math.sqrt(seen), self.workload.tokens / GPU_EPOCH_STEPS))

    def short_run(self, shape: Shape) -> Layer:
        return super().short_run(shape) | {"training.sampled_softmax": None}

    def validations(self, shape: Shape, seen: float, is_short: bool) -> int:
        token_flops = FLOPS_FOR_A_WEIGHT * (shape.weights + self.vocabulary(shape) * shape.d_model)
        tokens_between = self.workload.speed.tokens_in(GPU_VALIDATION_SECONDS, token_flops, self.batch_tokens(seen))
        return min(super().validations(shape, seen, is_short), max(1, int(seen / tokens_between)))

    def heads(self, shape: Shape) -> int:
        if shape.d_model > 512 and shape.d_model % 64 == 0:
            return shape.d_model // 64
        return 8 if shape.d_model % 64 == 0 else super().heads(shape)

    def rate_share(self, shape: Shape) -> float:
        return GPU_RATE_SHARE if shape.gated else 1.0


def _by_epochs(table: Sequence[tuple[float, float]], epochs: float) -> float:
    return next(value for most_epochs, value in table if epochs <= most_epochs)


def for_a_short_run(vocabulary: int) -> Layer:
    """Return the settings that make a model learn sooner. In a long run they gain nothing, or do harm."""
    negatives = max(MIN_NEGATIVES, round(vocabulary // PIECES_FOR_A_NEGATIVE, -2))
    return {
        "training.norm_and_bias_rate": 6.0,
        "training.sampled_softmax": negatives if 3 * negatives <= vocabulary else None,
    }


def batch_tokens_for(tokens_seen: float) -> int:
    """Return a batch size that grows with the run."""
    return _round_batch(math.sqrt(tokens_seen))


def _round_batch(tokens: float) -> int:
    return min(MAX_BATCH_TOKENS, max(MIN_BATCH_TOKENS, 512 * round(tokens / 512)))
