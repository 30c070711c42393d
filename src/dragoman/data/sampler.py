"""Choose each step's batches from the seed and the step's number alone, so that resuming needs no other state."""

import math
import random
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, pairwise, starmap

import numpy as np

from dragoman.data.length_order import LengthOrder
from dragoman.data.packing import Joining, PackedCorpus, Packing
from dragoman.data.token_store import Batch, Integers, TokenStore


class _PaddedCorpus:
    """One corpus's pairs, sorted by length and cut into batches (section 5.1).

    An epoch shuffles the pairs of equal lengths, and the batches.
    """

    def __init__(self, store: TokenStore, pairs: Integers, max_tokens: int, joining: Joining, seed: list[int]) -> None:
        self._store = store
        self._joining = joining
        self._seed = seed
        self._order = LengthOrder(store.lengths, pairs)
        bounds = [0]
        for start, stop in self._order.buckets:
            most = max_tokens // int(store.lengths[self._order.pairs[start]].max())
            most = max(1, most - most % 2 if joining.share else most)
            if start - bounds[-1] >= most:
                bounds.append(start)
            bounds += range(bounds[-1] + most, stop, most)
        self._bounds = np.array([*bounds, len(pairs)])
        self._epoch = -1
        self._batch_order = np.arange(0)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def batch(self, number: int) -> Batch:
        """Return a batch by its number, which counts through all epochs."""
        epoch, index = divmod(number, len(self))
        if epoch != self._epoch:
            generator = np.random.default_rng([*self._seed, epoch])
            self._order.shuffle(generator)
            self._epoch = epoch
            self._batch_order = generator.permutation(len(self))
        place = self._batch_order[index]
        batch = self._store.batch(self._order.pairs[self._bounds[place] : self._bounds[place + 1]])
        can_join = len(batch) % 2 == 0 and 2 * batch.size <= len(batch) * self._joining.longest
        is_drawn = random.Random(" ".join(map(str, [*self._seed, number]))).random() < self._joining.share
        return batch.joined(self._joining.prefix_tokens) if can_join and is_drawn else batch


class BatchSampler:
    """The batch sampler gives each step `accumulation` batches, which together hold at most `batch_tokens` a side.

    `mix` gives where each corpus ends among `pairs`, and its weight. An epoch then has as many batches as they have in
    all, in those proportions, and each corpus goes through all its pairs before it repeats any.

    In the share `joined` of the batches, pairs are put together two by two, if none then outgrows the longest sentence.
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
        mix: Sequence[tuple[int, float]] = (),
        joined: float = 0.0,
        prefix_tokens: int = 0,
        packing: Packing | None = None,
    ) -> None:
        self.store = store
        self.pairs = pairs
        self.accumulation = accumulation
        self.packing = packing
        self.arguments = batch_tokens, accumulation, seed, list(mix), joined, prefix_tokens
        """With these and the packing, another process makes the same sampler of the same store and pairs."""
        self._seed = seed
        self.longest_source, longest_target = (int(store.lengths[pairs, side].max()) for side in (0, 1))
        joining = Joining(joined, prefix_tokens, max(self.longest_source, longest_target))
        max_tokens = batch_tokens // accumulation
        self.largest_batch = max(max_tokens, joining.longest)  # In tokens, on either side.

        ends, weights = zip(*mix or [(len(pairs), 1.0)], strict=True)
        self._corpora: list[PackedCorpus | _PaddedCorpus] = []
        for number, (start, end) in enumerate(pairwise([0, *ends])):
            if packing:
                self._corpora.append(PackedCorpus(store, pairs[start:end], packing, joining, [seed, number]))
            else:
                self._corpora.append(_PaddedCorpus(store, pairs[start:end], max_tokens, joining, [seed, number]))
        total = sum(map(len, self._corpora))
        self._counts = [max(1, round(weight / sum(weights) * total)) for weight in weights]
        self.passes = [own / len(corpus) for own, corpus in zip(self._counts, self._corpora, strict=True)]
        """An epoch goes through each corpus so many times."""
        self.steps_per_epoch = math.ceil(sum(self._counts) / accumulation)
        self._epoch, self._schedule = 0, self._draw_schedule(0)

    def batches(self, step: int, rank: int = 0, ranks: int = 1) -> list[Batch]:
        """Return one rank's share of the batches of a step, counted from 0. The others' aren't made."""
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._schedule = epoch, self._draw_schedule(epoch)
        start, stop = (each * len(self._schedule) // self.steps_per_epoch for each in (index, index + 1))
        if len(scheduled := self._schedule[start:stop].tolist()) >= ranks:
            return list(starmap(self._batch, scheduled[rank::ranks]))
        return _split_into(ranks, list(starmap(self._batch, scheduled)))[rank::ranks]

    def first_epoch(self) -> Iterator[Batch]:
        """Yield the first epoch's batches, any number of which are a fair sample of the corpus. They are padded."""
        sampler = BatchSampler(self.store, self.pairs, *self.arguments) if self.packing else self
        return chain.from_iterable(map(sampler.batches, range(sampler.steps_per_epoch)))

    def prefetched(self, first: int, rank: int, ranks: int) -> Generator[list[Batch], None, None]:
        """Yield each step's batches, fetched during the step before, as their ids may have to come from the disk."""
        with ThreadPoolExecutor(1, thread_name_prefix="dragoman-batches") as thread:
            coming = thread.submit(self.batches, first, rank, ranks)
            for step in count(first + 1):
                batches, coming = coming.result(), thread.submit(self.batches, step, rank, ranks)
                yield batches

    def _batch(self, corpus: int, number: int) -> Batch:
        return self._corpora[corpus].batch(number)

    def _draw_schedule(self, epoch: int) -> Integers:
        """Return an epoch's schedule, `[batches, 2]`: each batch's corpus, and its number in that corpus."""
        corpora = np.random.default_rng([self._seed, epoch, 0, 1]).permutation(
            np.repeat(np.arange(len(self._counts)), self._counts)
        )
        numbers = np.empty_like(corpora)
        for corpus, own in enumerate(self._counts):
            numbers[corpora == corpus] = np.arange(epoch * own, (epoch + 1) * own)
        return np.stack([corpora, numbers], axis=1)


def _split_into(wanted: int, batches: Sequence[Batch]) -> list[Batch]:
    """Halve batches until there are `wanted`, as a run may be resumed with more processes than a step has batches."""
    parts = list(batches)
    while len(parts) < wanted and len(largest := max(parts, key=len)) > 1:
        parts = [half for part in parts for half in (part.halves() if part is largest else [part])]
    return parts
