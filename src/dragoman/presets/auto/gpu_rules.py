"""How `auto`'s rules differ on a GPU. Its steps have a high fixed cost, so it gains more from large models and batches.

N is the number of tokens that the run will see, and C is the number of tokens in the corpus.

The constants are fitted to two recipes that a prototype ran well on an H100 and an H200: Europarl in two minutes, and
Multi30k in one. Everything between and beyond those is extrapolated.
"""

import math
from collections.abc import Sequence

from dragoman.config import Layer
from dragoman.presets.auto.recipe import RELATIVE_POSITION_COMPANIONS
from dragoman.presets.auto.rules import JOINED_SHARE, Rules, RunEstimate, round_batch, token_flops
from dragoman.presets.auto.shapes import GPU_SHAPES, Shape

WEIGHTS_FACTOR = 4000  # The layers have at most this times √N weights.
CORPUS_WEIGHTS_FACTOR = 9000  # The layers also have at most this times √C weights.
HEAD_WIDTH = 64

BATCH_FACTOR = 1.8  # A batch has at most this times √N tokens.
MIN_EPOCH_STEPS = 250  # A batch is small enough for an epoch to have at least this many steps.

# In a vocabulary that is larger than both this and the factor times √N, the pieces would be seen too seldom.
PIECES_FOR_ANY_BUDGET = 8000
PIECES_FACTOR = 1.6
PIECES_MULTIPLE = 64  # Tensor cores need it.
TYPICAL_PIECES = 16_000  # N depends on the vocabulary, so the vocabulary is chosen by the N for this size.

GATED_RATE_FACTOR = 6 / 7  # Gated layers get this share of a CPU's rate.
MIN_SECONDS_BETWEEN_VALIDATIONS = 40  # A validation takes a second or two.
R_DROP_DECODING: Layer = {"decoding.beam": 5, "decoding.length_penalty": 1.2, "decoding.beam_threshold": 4.0}


class GpuRules(Rules):
    def layer(self) -> Layer:
        layer = super().layer()
        layer["corpus.joined"] = JOINED_SHARE
        if layer["model.gated"]:
            layer["model.activation"] = "gelu_tanh"
        if layer["training.r_drop"]:
            layer |= R_DROP_DECODING
        return layer

    def shapes(self) -> Sequence[Shape]:
        """Return the architectures to choose from.

        They are gated only if the recipe's relative positions are kept, as the transformers library has no gated model
        with other positions.
        """
        can_gate = all(key in self.recipe for key in RELATIVE_POSITION_COMPANIONS)
        return [shape._replace(gated=can_gate) for shape in GPU_SHAPES]

    def fits(self, shape: Shape) -> bool:
        """Allow an architecture that would learn the corpus by rote, if there is time for R-Drop to prevent that."""
        most_for_budget = WEIGHTS_FACTOR * math.sqrt(self.tokens_seen(shape))
        most_for_corpus = CORPUS_WEIGHTS_FACTOR * math.sqrt(self.workload.tokens)
        if shape.weight_count > min(most_for_budget, most_for_corpus):
            return False
        return shape.weight_count <= self.most_weights_without_overfitting() or self.r_drop_pays(shape)

    def heads(self, shape: Shape) -> int:
        if shape.d_model % HEAD_WIDTH == 0:
            return max(8, shape.d_model // HEAD_WIDTH)
        return super().heads(shape)

    def vocabulary_size(self, shape: Shape) -> int:
        if "vocabulary.size" in self.overrides:
            return super().vocabulary_size(shape)
        tokens_seen = self.tokens_within_budget(token_flops(shape, TYPICAL_PIECES))
        pieces_for_budget = max(PIECES_FOR_ANY_BUDGET, PIECES_FACTOR * math.sqrt(tokens_seen))
        size = self.workload.round_vocabulary_size(min(self.pieces_for_corpus(), pieces_for_budget))
        return PIECES_MULTIPLE * math.ceil(size / PIECES_MULTIPLE)

    def batch_tokens(self, tokens_seen: float) -> int:
        tokens_for_budget = BATCH_FACTOR * math.sqrt(tokens_seen)
        tokens_for_corpus = self.workload.tokens / MIN_EPOCH_STEPS
        return round_batch(min(tokens_for_budget, tokens_for_corpus))

    def rate_factor(self, shape: Shape) -> float:
        return GATED_RATE_FACTOR if shape.gated else 1.0

    def short_run_negatives(self, shape: Shape) -> int | None:
        """A GPU trains on packed batches, whose softmax is never sampled."""
        return None

    def validation_count(self, run: RunEstimate) -> int:
        flops_per_token = token_flops(run.shape, self.vocabulary_size(run.shape))
        batch_tokens = self.batch_tokens(run.tokens_seen)
        tokens_between = self.workload.speed.tokens_in(MIN_SECONDS_BETWEEN_VALIDATIONS, flops_per_token, batch_tokens)
        affordable_count = int(run.tokens_seen / tokens_between)
        return min(super().validation_count(run), max(1, affordable_count))
