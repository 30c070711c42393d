"""The preset `auto`: our best recipe, fitted to a corpus, a budget and a device.

docs/training.md says which of these rules were measured, and which are extrapolated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from dragoman.config import Layer, flatten, merge, resolve

RECIPE: Layer = {
    "model.d_model": 128,
    "model.d_ff": 512,
    "model.heads": 4,
    "model.encoder_layers": 3,
    "model.decoder_layers": 2,
    "model.norm": "pre",
    "model.dropout": 0.0,
    "vocabulary.size": 6000,
    "corpus.stand_ins": 0.8,
    "training.batch_tokens": 1024,
    "training.optimizer": "muon",
    "training.label_smoothing": 0.05,
    "training.learning_rate": 0.014,
    "training.weight_decay": 0.05,
    "training.schedule": "linear",
    "decoding.length_penalty": 1.0,
    "decoding.length_ratio": 2.0,
    "decoding.length_margin": 20,
}

DEFAULT_EPOCHS, DEFAULT_SECONDS = 30, 3600  # With no budget given, whichever is less.
WEIGHTS_FACTOR = 950  # The layers' weights, over the square root of all the tokens that the run will see.
PIECES_FACTOR = 8.4  # The vocabulary's size, over the square root of the corpus's tokens.
BYTES_PER_TOKEN = 4.3  # Of UTF-8. It varies little between scripts, as dense ones take more bytes for a character.


class Shape(NamedTuple):
    d_model: int
    encoder_layers: int
    decoder_layers: int

    @property
    def weights(self) -> int:
        """Those of the layers, with d_ff at four times d_model."""
        return self.d_model**2 * (12 * self.encoder_layers + 16 * self.decoder_layers)


SHAPES = (Shape(96, 2, 2), Shape(128, 3, 2), Shape(192, 4, 2), Shape(256, 5, 3), Shape(384, 6, 3), Shape(512, 6, 6))
RATE_AND_WARMUP = {"muon": (RECIPE["training.learning_rate"], 0.02), "adam": (0.003, 0.15)}  # At a d_model of 128.
DROPOUT_UP_TO_EPOCHS = ((5, 0.0), (15, 0.1), (40, 0.2), (math.inf, 0.3))


@dataclass(frozen=True)
class Job:
    """What is known before there is a vocabulary."""

    pairs: int
    text_bytes: int  # Of the longer side.
    characters: int  # Different ones, on both sides.
    flops_per_second: float

    @classmethod
    def of(cls, sample: Sequence[tuple[str, str]], pairs: int, flops_per_second: float) -> Self:
        """From a sample of a corpus that has so many pairs."""
        text_bytes = max(sum(len(pair[side].encode()) for pair in sample) for side in (0, 1))
        characters = len(set().union(*map("".join, sample)))
        return cls(pairs, text_bytes * pairs // len(sample), characters, flops_per_second)

    @property
    def tokens(self) -> float:
        return self.text_bytes / BYTES_PER_TOKEN + self.pairs


def fit(job: Job, layers: Sequence[Layer]) -> Layer:
    """The recipe for `job`. `layers` are the user's own settings, and the rules follow any that they give."""
    settings = resolve(RECIPE, *layers)
    config = settings.training
    typed = flatten(settings.model_dump())
    given = {key: typed[key] for key in merge(*layers)}

    pieces = min(32_000, max(1000, 500 * round(PIECES_FACTOR * math.sqrt(job.tokens) / 500)))
    script = job.characters if job.characters > 500 else 0  # A large one needs room of its own.
    vocabulary: int = given.get("vocabulary.size", pieces + script)

    def affordable(shape: Shape, flops: float) -> float:
        return flops / (6 * (shape.weights + vocabulary * shape.d_model))

    def tokens_seen(shape: Shape) -> float:
        if config.time:
            return affordable(shape, config.time * job.flops_per_second)
        if config.flops:
            return affordable(shape, config.flops)
        if config.steps:
            return config.steps * int(given.get("training.batch_tokens", batch_tokens_for(config.steps**2)))
        if config.epochs:
            return config.epochs * job.tokens
        return min(DEFAULT_EPOCHS * job.tokens, affordable(shape, DEFAULT_SECONDS * job.flops_per_second))

    def fits(shape: Shape) -> bool:
        """The budget can train it, and the corpus is too large for it to learn by rote."""
        return shape.weights <= min(WEIGHTS_FACTOR * math.sqrt(tokens_seen(shape)), 4 * job.tokens)

    shape = max(filter(fits, SHAPES), default=SHAPES[0])
    shape = Shape._make(given.get(f"model.{name}", ours) for name, ours in shape._asdict().items())
    seen = tokens_seen(shape)
    batch_tokens = given.get("training.batch_tokens", batch_tokens_for(seen))
    epochs, steps = seen / job.tokens, config.steps or seen / batch_tokens
    dropout = given.get("model.dropout", next(rate for most, rate in DROPOUT_UP_TO_EPOCHS if epochs <= most))
    rate, warmup_share = RATE_AND_WARMUP[config.optimizer]
    validations = min(20, max(3, round(epochs)))

    layer = RECIPE | {
        "model.d_model": shape.d_model,
        "model.d_ff": min(4 * shape.d_model, 65_536),
        "model.heads": 8 if shape.d_model > 256 and shape.d_model % 8 == 0 else 4,
        "model.encoder_layers": shape.encoder_layers,
        "model.decoder_layers": shape.decoder_layers,
        "model.dropout": dropout,
        "vocabulary.size": vocabulary,
        "training.batch_tokens": batch_tokens,
        "training.label_smoothing": 0.1 if dropout else 0.05,
        "training.learning_rate": round(rate * math.sqrt(128 / shape.d_model), 4),
        "training.warmup_share": warmup_share,
        "training.validate_steps": max(100, 50 * math.ceil(1.1 * steps / validations / 50)),
    }
    if not (config.time or config.steps or config.epochs or config.flops):
        layer |= {"training.time": DEFAULT_SECONDS} if epochs < DEFAULT_EPOCHS else {"training.epochs": DEFAULT_EPOCHS}
    return layer


def batch_tokens_for(tokens_seen: float) -> int:
    """Longer runs bear larger batches, and spend less of their time in the optimiser with them."""
    return min(32_768, max(512, 512 * round(math.sqrt(tokens_seen) / 512)))
