"""Choose each step's batches from the seed and the step's number alone, so that resuming needs no other state."""

import math
import random
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from dragoman.data.length_order import LengthOrder
from dragoman.data.packing import Joining, PackedCorpus, Packing
from dragoman.data.token_store import Batch, Integers, TokenStore


class MixEntry(NamedTuple):
    """One corpus of a mix: how many of the sampler's pairs it has, and its weight."""

    size: int
    weight: float


class SamplerConfig(NamedTuple):
    """With this, another process makes the same sampler of the same store and pairs."""

    batch_tokens: int
    accumulation: int
    seed: int
    mix: tuple[MixEntry, ...]
    joined: float
    prefix_tokens: int
    packing: Packing | None

    def make_sampler(self, store: TokenStore, pairs: Integers) -> "BatchSampler":
        return BatchSampler(store, pairs, **self._asdict())


class BatchSampler:
    """The batch sampler gives each step `accumulation` batches, which together hold at most `batch_tokens` a side.

    `mix` divides `pairs` into consecutive corpora with weights. An epoch then has as many batches as the corpora have
    in all, in those proportions, and each corpus goes through all its pairs before it repeats any.

    In the share `joined` of the batches, pairs are put together two by two, if no joined side is then longer than the
    corpus's longest sentence.
    A sentence has another neighbour each time, which makes it harder to learn by rote (Nguyen et al., 2021).

    With `packing`, the batches are packed rows, and `joined` is the chance that two neighbours in a row are joined.
    """

    def __init__(
        self,
        store: TokenStore,
        pairs: Integers,
        batch_tokens: int,
        accumulation: int,
        seed: int,
        *,
        mix: Sequence[MixEntry] = (),
        joined: float = 0.0,
        prefix_tokens: int = 0,
        packing: Packing | None = None,
    ) -> None:
        self.store = store
        self.pairs = pairs
        self.accumulation = accumulation
        self.packing = packing
        self.config = SamplerConfig(
            batch_tokens=batch_tokens,
            accumulation=accumulation,
            seed=seed,
            mix=tuple(mix) or (MixEntry(len(pairs), weight=1.0),),
            joined=joined,
            prefix_tokens=prefix_tokens,
            packing=packing,
        )
        self.longest_source = int(store.lengths[pairs, 0].max())
        longest = max(self.longest_source, int(store.lengths[pairs, 1].max()))
        pass_tokens = batch_tokens // accumulation
        self.largest_batch = max(pass_tokens, longest)  # In tokens, on either side.

        self._corpora = self._make_corpora(pass_tokens, Joining(joined, prefix_tokens, longest))
        self._batch_counts = self._share_out_batches()
        self.steps_per_epoch = math.ceil(sum(self._batch_counts) / accumulation)
        self._epoch = 0
        self._schedule = self._draw_schedule(0)

    @property
    def repeats(self) -> list[float]:
        """How many times an epoch goes through each corpus."""
        return [batches / len(corpus) for batches, corpus in zip(self._batch_counts, self._corpora, strict=True)]

    def batches(self, step: int, rank: int = 0, ranks: int = 1) -> list[Batch]:
        """Return one rank's share of the batches of a step, counted from 0. The other ranks' batches aren't made."""
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._schedule = self._draw_schedule(epoch)
            self._epoch = epoch
        start = index * len(self._schedule) // self.steps_per_epoch
        stop = (index + 1) * len(self._schedule) // self.steps_per_epoch
        scheduled = self._schedule[start:stop]
        if len(scheduled) >= ranks:
            return self._make_batches(scheduled[rank::ranks])
        return _halve_until(ranks, self._make_batches(scheduled))[rank::ranks]

    def first_epoch(self) -> Iterator[Batch]:
        """Yield the first epoch's batches, any number of which are a fair sample of the corpus. They are padded."""
        sampler = self
        if self.packing:
            sampler = self.config._replace(packing=None).make_sampler(self.store, self.pairs)
        return chain.from_iterable(map(sampler.batches, range(sampler.steps_per_epoch)))

    def prefetch(self, first_step: int, rank: int, ranks: int) -> Generator[list[Batch], None, None]:
        """Yield each step's batches, fetched during the step before, as their ids may have to come from the disk."""
        with ThreadPoolExecutor(1, thread_name_prefix="dragoman-batches") as thread:
            upcoming = thread.submit(self.batches, first_step, rank, ranks)
            for step in count(first_step + 1):
                batches = upcoming.result()
                upcoming = thread.submit(self.batches, step, rank, ranks)
                yield batches

    def _make_corpora(self, pass_tokens: int, joining: Joining) -> "list[PackedCorpus | _PaddedCorpus]":
        corpora: list[PackedCorpus | _PaddedCorpus] = []
        start = 0
        for number, entry in enumerate(self.config.mix):
            pairs = self.pairs[start : start + entry.size]
            seed = [self.config.seed, number]
            if self.packing:
                corpora.append(PackedCorpus(self.store, pairs, self.packing, joining, seed))
            else:
                corpora.append(_PaddedCorpus(self.store, pairs, pass_tokens, joining, seed))
            start += entry.size
        return corpora

    def _share_out_batches(self) -> list[int]:
        """Return how many of an epoch's batches each corpus gets."""
        total_batches = sum(len(corpus) for corpus in self._corpora)
        total_weight = sum(entry.weight for entry in self.config.mix)
        return [max(1, round(entry.weight / total_weight * total_batches)) for entry in self.config.mix]

    def _draw_schedule(self, epoch: int) -> Integers:
        """Return an epoch's schedule, `[batches, 2]`: each batch's corpus, and its number in that corpus."""
        generator = np.random.default_rng([self.config.seed, epoch, 0, 1])
        corpora = generator.permutation(np.repeat(np.arange(len(self._corpora)), self._batch_counts))
        numbers = np.empty_like(corpora)
        for corpus, batch_count in enumerate(self._batch_counts):
            numbers[corpora == corpus] = np.arange(epoch * batch_count, (epoch + 1) * batch_count)
        return np.stack([corpora, numbers], axis=1)

    def _make_batches(self, schedule: Integers) -> list[Batch]:
        return [self._corpora[corpus].batch(number) for corpus, number in schedule.tolist()]


class _PaddedCorpus:
    """One corpus's pairs, sorted by length and cut into batches (section 5.1).

    An epoch shuffles the pairs of equal lengths, and the batches.
    """

    def __init__(self, store: TokenStore, pairs: Integers, max_tokens: int, joining: Joining, seed: list[int]) -> None:
        self._store = store
        self._joining = joining
        self._seed = seed
        self._order = LengthOrder(store.lengths, pairs)
        self._bounds = np.array([*self._batch_starts(max_tokens), len(pairs)])
        self._epoch = -1
        self._batch_order = np.arange(0)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def batch(self, number: int) -> Batch:
        """Return a batch by its number, which counts through all epochs."""
        epoch, index = divmod(number, len(self))
        if epoch != self._epoch:
            self._shuffle(epoch)
        batch_index = self._batch_order[index]
        batch = self._store.batch(self._order.pairs[self._bounds[batch_index] : self._bounds[batch_index + 1]])
        if self._can_join(batch) and self._is_drawn_to_join(number):
            return batch.join_in_twos(self._joining.prefix_tokens)
        return batch

    def _batch_starts(self, max_tokens: int) -> list[int]:
        """Return where each batch begins among the sorted pairs."""
        starts = [0]
        for start, stop in self._order.buckets:
            length = int(self._store.lengths[self._order.pairs[start]].max())
            capacity = max_tokens // length
            if self._joining.share:
                capacity -= capacity % 2  # Only an even number of pairs can be joined.
            capacity = max(1, capacity)
            if start - starts[-1] >= capacity:  # The open batch has no room for a pair of this length.
                starts.append(start)
            starts += range(starts[-1] + capacity, stop, capacity)
        return starts

    def _shuffle(self, epoch: int) -> None:
        generator = np.random.default_rng([*self._seed, epoch])
        self._order.shuffle(generator)
        self._batch_order = generator.permutation(len(self))
        self._epoch = epoch

    def _can_join(self, batch: Batch) -> bool:
        return len(batch) % 2 == 0 and 2 * batch.size <= len(batch) * self._joining.longest

    def _is_drawn_to_join(self, number: int) -> bool:
        seed = " ".join(map(str, [*self._seed, number]))
        return random.Random(seed).random() < self._joining.share


def _halve_until(batch_count: int, batches: list[Batch]) -> list[Batch]:
    """Halve batches until there are `batch_count` of them.

    A run may be resumed with more processes than a step has batches.
    """
    while len(batches) < batch_count:
        sizes = [len(batch) for batch in batches]
        if max(sizes) <= 1:
            break
        largest = sizes.index(max(sizes))
        batches = [*batches[:largest], *batches[largest].halves(), *batches[largest + 1 :]]
    return batches
