"""Choose the part of the vocabulary that a batch's softmax runs over (Jean et al., 2015)."""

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

SIZE_MULTIPLE = 128  # Of a sample, as oneDNN compiles a kernel for each size.
FREQUENCY_POWER, COUNTED_BATCHES = 0.5, 500


class Sample(NamedTuple):
    pieces: Integers
    stands_for: NDArray[np.float32]  # For each piece, how many of the vocabulary's it counts as.
    targets: Integers  # The place of each target among `pieces`.


class PieceSampler:
    """A sample has a batch's own targets, and at least `negatives` other pieces, frequent ones more often.

    This is priority sampling (Duffield et al., 2007): its weighted sums are unbiased, and no piece comes twice.
    """

    def __init__(self, batches: Iterable[Batch], vocabulary_size: int, negatives: int) -> None:
        targets = np.concatenate([batch.target[batch.target != PAD] for batch in islice(batches, COUNTED_BATCHES)])
        self._weights = (np.bincount(targets, minlength=vocabulary_size) + 1.0) ** FREQUENCY_POWER
        self._negatives = negatives

    def sample(self, targets: Integers, seed: str) -> Sample | None:
        """Return the sample that follows from `seed`, or None if it would be the whole vocabulary."""
        weights = self._weights.copy()
        weights[targets] = np.inf
        size = SIZE_MULTIPLE * -(-(int(np.isinf(weights).sum()) + self._negatives) // SIZE_MULTIPLE)
        if size >= len(weights):
            return None
        priorities = weights / (1 - np.random.default_rng(zlib.crc32(seed.encode())).random(len(weights)))
        threshold = np.partition(priorities, -size - 1)[-size - 1]
        pieces = np.flatnonzero(priorities > threshold)
        stands_for = np.maximum(1, threshold / weights[pieces]).astype(np.float32)
        return Sample(pieces, stands_for, pieces.searchsorted(targets))


def piece_sampler(config: TrainingConfig, sampler: BatchSampler, vocabulary_size: int) -> PieceSampler | None:
    negatives = config.sampled_softmax
    return PieceSampler(sampler.first_epoch(), vocabulary_size, negatives) if negatives else None
