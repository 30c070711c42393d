"""Choose each step's batches from the seed and the step's number alone, so that resuming needs no other state."""

import math
import random
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, pairwise, starmap

import numpy as np

from dragoman.data.token_store import Batch, Integers, TokenStore


class _LengthBuckets:
    """One corpus's pairs, sorted by length and cut into batches (section 5.1), in four bytes for each pair.

    An epoch shuffles the pairs of equal lengths, and the batches.
    """

    def __init__(self, lengths: Integers, pairs: Integers, max_tokens: int, seed: list[int], even: bool) -> None:
        source, target = lengths[pairs, 0], lengths[pairs, 1]
        spread = 2 * int(max(source.max(), target.max()))
        keys = np.maximum(source, target) * spread + (source - target + spread // 2)
        del source, target
        self._order = pairs[keys.argsort(kind="stable")].astype(np.uint32)
        keys.sort()
        self._bucket_bounds = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
        bounds = [0]
        for start, stop in pairwise(self._bucket_bounds):
            most = max_tokens // (int(keys[start]) // spread)
            most = max(1, most - most % 2 if even else most)
            if start - bounds[-1] >= most:
                bounds.append(start)
            bounds += range(bounds[-1] + most, stop, most)
        self._bounds, self._seed = np.array([*bounds, len(keys)]), seed
        self._epoch, self._batch_order = -1, np.arange(0)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def pairs(self, number: int) -> Integers:
        """Return the indices of a batch's pairs. Batches are numbered through all epochs."""
        epoch, index = divmod(number, len(self))
        if epoch != self._epoch:
            generator = np.random.default_rng([*self._seed, epoch])
            for start, stop in pairwise(self._bucket_bounds):
                self._order[start:stop].sort()
                generator.shuffle(self._order[start:stop])
            self._epoch, self._batch_order = epoch, generator.permutation(len(self))
        batch = self._batch_order[index]
        return np.array(self._order[self._bounds[batch] : self._bounds[batch + 1]])


class BatchSampler:
    """The batch sampler gives each step `accumulation` batches, which together hold at most `batch_tokens` a side.

    `mix` gives where each corpus ends among `pairs`, and its weight. An epoch then has as many batches as they have in
    all, in those proportions, and each corpus goes through all its pairs before it repeats any.

    In the share `joined` of the batches, pairs are put together two by two, if none then outgrows the longest sentence.
    A sentence has another neighbour each time, which makes it harder to learn by rote (Nguyen et al., 2021).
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
    ) -> None:
        self.store, self.pairs, self.accumulation = store, pairs, accumulation
        self.arguments = batch_tokens, accumulation, seed, list(mix), joined, prefix_tokens
        """With these, another process makes the same sampler of the same store and pairs."""
        self._seed, self._joined, self._prefix_tokens = seed, joined, prefix_tokens
        ends, weights = zip(*mix or [(len(pairs), 1.0)], strict=True)
        max_tokens = batch_tokens // accumulation
        self._corpora = [
            _LengthBuckets(store.lengths, pairs[start:end], max_tokens, [seed, number], even=bool(joined))
            for number, (start, end) in enumerate(pairwise([0, *ends]))
        ]
        total = sum(map(len, self._corpora))
        self._counts = [max(1, round(weight / sum(weights) * total)) for weight in weights]
        self.passes = [own / len(corpus) for own, corpus in zip(self._counts, self._corpora, strict=True)]
        """An epoch goes through each corpus so many times."""
        self.longest_source, longest_target = (int(store.lengths[pairs, side].max()) for side in (0, 1))
        self._longest = max(self.longest_source, longest_target)
        self.largest_batch = max(max_tokens, self._longest)  # In tokens, on either side.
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
        """Yield the first epoch's batches, any number of which are a fair sample of the corpus."""
        return chain.from_iterable(map(self.batches, range(self.steps_per_epoch)))

    def prefetched(self, first: int, rank: int, ranks: int) -> Generator[list[Batch], None, None]:
        """Yield each step's batches, fetched during the step before, as their ids may have to come from the disk."""
        with ThreadPoolExecutor(1, thread_name_prefix="dragoman-batches") as thread:
            coming = thread.submit(self.batches, first, rank, ranks)
            for step in count(first + 1):
                batches, coming = coming.result(), thread.submit(self.batches, step, rank, ranks)
                yield batches

    def _batch(self, corpus: int, number: int) -> Batch:
        batch = self.store.batch(self._corpora[corpus].pairs(number))
        can_join = len(batch) % 2 == 0 and 2 * batch.size <= len(batch) * self._longest
        is_drawn = random.Random(f"{self._seed} {corpus} {number}").random() < self._joined
        return batch.joined(self._prefix_tokens) if can_join and is_drawn else batch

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
