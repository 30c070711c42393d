"""Choose the part of the vocabulary that a batch's softmax runs over (Jean et al., 2015).

The training loss is then an estimate, and a little low. Validation and translation use the whole vocabulary.
"""

import math
import zlib
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.config import TrainingConfig
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Batch, Integers
from dragoman.text.vocabulary import PAD

SIZE_MULTIPLE = 128  # A sample's size is a multiple of this, as oneDNN compiles a kernel for each size.
FREQUENCY_POWER = 0.5  # A piece is drawn in proportion to this power of its frequency.
COUNTED_BATCHES = 500  # The frequencies are counted in this many batches.


class Sample(NamedTuple):
    """The pieces that one batch's softmax runs over."""

    pieces: Integers
    stands_for: NDArray[np.float32]  # For each piece, how many of the vocabulary's pieces it counts as.
    targets: Integers  # The index of each target among `pieces`.


class PieceSampler:
    """A sample has a batch's own targets, and at least `negatives` other pieces, frequent ones more often.

    This is priority sampling (Duffield et al., 2007): its weighted sums are unbiased, and no piece occurs twice.
    """

    def __init__(self, batches: Iterable[Batch], vocabulary_size: int, negatives: int) -> None:
        targets = np.concatenate([batch.target[batch.target != PAD] for batch in islice(batches, COUNTED_BATCHES)])
        self._weights = (np.bincount(targets, minlength=vocabulary_size) + 1.0) ** FREQUENCY_POWER
        self._negatives = negatives

    def sample(self, targets: Integers, seed: str) -> Sample | None:
        """Return the sample that follows from `seed`, or None if it would be the whole vocabulary."""
        weights = self._weights.copy()
        weights[targets] = np.inf  # So every target is drawn.
        least_size = int(np.isinf(weights).sum()) + self._negatives
        size = SIZE_MULTIPLE * math.ceil(least_size / SIZE_MULTIPLE)
        if size >= len(weights):
            return None
        generator = np.random.default_rng(zlib.crc32(seed.encode()))
        priorities = weights / (1 - generator.random(len(weights)))
        threshold = np.partition(priorities, -size - 1)[-size - 1]  # The highest priority that is left out.
        pieces = np.flatnonzero(priorities > threshold)
        stands_for = np.maximum(1, threshold / weights[pieces]).astype(np.float32)
        return Sample(pieces, stands_for, pieces.searchsorted(targets))


def make_piece_sampler(config: TrainingConfig, sampler: BatchSampler, vocabulary_size: int) -> PieceSampler | None:
    """Return a run's piece sampler, or None if its softmax is over the whole vocabulary."""
    if not config.sampled_softmax:
        return None
    return PieceSampler(sampler.first_epoch(), vocabulary_size, negatives=config.sampled_softmax)
