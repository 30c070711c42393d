"""Batches of sentences of about the same length, limited by their number of tokens (section 5.1)."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, pairwise
from typing import TypeVar

import numpy as np

from dragoman.corpus.store import Batch, Integers, TokenStore

Item = TypeVar("Item")
Result = TypeVar("Result")


def cut_by_tokens(lengths: Iterable[int], max_tokens: int) -> list[slice]:
    """Cut a row of sentences into runs that have at most `max_tokens` once padded. A longer sentence goes alone."""
    bounds, longest, count = [0], 0, 0
    for count, length in enumerate(lengths, start=1):
        longest = max(longest, length)
        size = count - bounds[-1]
        if size > 1 and size * longest > max_tokens:
            bounds.append(count - 1)
            longest = length
    return [slice(start, stop) for start, stop in pairwise([*bounds, count]) if stop > start]


def in_batches(
    work: Callable[[list[list[Item]]], Iterable[Iterable[Result]]],
    items: Sequence[Item],
    lengths: Sequence[int],
    max_tokens: int,
    kind: Callable[[Item], int] = lambda _: 0,
) -> list[Result]:
    """Give `work` the items in batches of one `kind`, the longest first. Return its results in the items' order."""
    order = sorted(range(len(items)), key=lambda index: (-kind(items[index]), -lengths[index]))
    groups = (list(group) for _, group in groupby(order, lambda index: kind(items[index])))
    batches = (group[run] for group in groups for run in cut_by_tokens((lengths[i] for i in group), max_tokens))
    results = work([[items[index] for index in batch] for batch in batches])
    found = dict(zip(order, chain.from_iterable(results), strict=True))
    return [found[index] for index in range(len(items))]


def group_by_length(lengths: Integers, pairs: Integers, max_tokens: int) -> list[Integers]:
    """Group `pairs` so that little is padding. Pairs of equal lengths stay in the order given."""
    source, target = lengths[pairs].T
    longer = np.maximum(source, target)
    order = np.lexsort((source - target, longer))
    return [pairs[order[run]] for run in cut_by_tokens(longer[order].tolist(), max_tokens)]


class BatchPlan:
    """Which pairs each step trains on. That follows from the seed and the step's number, so resuming needs no more.

    A step is `accumulation` batches, drawn independently, which together hold at most `batch_tokens` on each side.
    """

    def __init__(self, store: TokenStore, pairs: Integers, batch_tokens: int, accumulation: int, seed: int) -> None:
        self.store, self._seed = store, seed
        self._max_tokens = batch_tokens // accumulation
        self.pairs, self.accumulation = pairs, accumulation
        self.longest_source, longest_target = store.lengths[pairs].max(axis=0).tolist()
        self.largest_batch = max(self._max_tokens, self.longest_source, longest_target)  # In tokens, on either side.
        self._epoch, self._groups = 0, self._shuffled(0)
        # Every epoch sorts into the same row of lengths, and so is cut into the same number of batches.
        self.steps_per_epoch = math.ceil(len(self._groups) / accumulation)

    def batches(self, step: int) -> list[Batch]:
        """The batches of a step, counted from 0."""
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._groups = epoch, self._shuffled(epoch)
        return [self.store.batch(pairs) for pairs in self._groups[index :: self.steps_per_epoch]]

    def _shuffled(self, epoch: int) -> list[Integers]:
        generator = np.random.default_rng([self._seed, epoch])
        groups = group_by_length(self.store.lengths, generator.permutation(self.pairs), self._max_tokens)
        return [groups[index] for index in generator.permutation(len(groups))]
