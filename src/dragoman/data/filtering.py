"""The corpus filter decides which pairs are trained on, held out or dropped. `train` and `inspect` both run it.

The text waits in a spool file, and memory holds only a verdict and two hashes for each pair.
"""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import compress
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.config import CorpusConfig
from dragoman.data import blocks
from dragoman.data.blocks import BlockPool, Meter, in_blocks
from dragoman.data.pair_file import as_lines
from dragoman.data.shifts import find_shift
from dragoman.formats.pairs import Pair

Hashes = NDArray[np.int64]

RATIO_ALLOWANCE = 5  # Characters added to both lengths, so that `Ok` may become `Einverstanden`.
ENOUGH_TO_JUDGE = 100  # Pairs.
BUCKETS = 16  # Hashes are sorted a bucket at a time, as sorting takes several times their own memory.


class Verdict(IntEnum):
    """A verdict says what becomes of a pair. Only those up to DUPLICATE are spooled, as they depend on other pairs."""

    TRAIN, HELD_OUT, DUPLICATE, EMPTY, LENGTH_RATIO = range(5)


class FilteredFile(NamedTuple):
    digest: str  # Of its spooled text.
    end: int  # How many pairs it and the files before it have.
    shift: str | None  # A warning, if its sides seem misaligned.


@dataclass(frozen=True)
class FilteredCorpus:
    files: list[FilteredFile]
    verdicts: NDArray[np.uint8]  # One for each pair that was read, in order.
    _spool: IO[bytes]
    _sources: Hashes  # One for each line of the spool.

    def count(self, verdict: Verdict, end: int | None = None) -> int:
        return int(np.count_nonzero(self.verdicts[:end] == verdict.value))

    def dropped(self) -> Counter[str]:
        return +Counter({each.name.lower(): self.count(each) for each in Verdict if each > Verdict.HELD_OUT})

    def source_hashes(self, verdict: Verdict) -> Hashes:
        return self._sources[self._lines_with(verdict)]

    def lines(self, verdict: Verdict) -> Iterator[bytes]:
        """Yield the pairs that have this verdict, as blocks of tab-separated lines."""
        self._spool.seek(0)
        chosen, done = self._lines_with(verdict), 0
        for block in in_blocks(self._spool):
            yield b"".join(compress(block, chosen[done : done + len(block)].tolist()))
            done += len(block)

    def _lines_with(self, verdict: Verdict) -> NDArray[np.bool_]:
        return np.equal(self.verdicts[self.verdicts <= Verdict.DUPLICATE.value], verdict.value)


def filter_corpus(
    files: Iterable[Iterable[Pair]], config: CorpusConfig, spool: IO[bytes], hold_out: Sequence[range]
) -> FilteredCorpus:
    """Tidy the pairs of the training files and give each a verdict.

    Each range in `hold_out` numbers some files, from which together a validation set is taken.
    """
    by_rule, pair_hashes, source_hashes = bytearray(), bytearray(), array("q")
    filtered, meter = [], Meter("Reading")
    with BlockPool() as pool:
        for pairs in files:
            digest, shift = hashlib.sha256(), None
            sides = (tuple(zip(*block, strict=True)) for block in in_blocks(pairs))  # Quicker to pickle than pairs.
            for block in pool.map(partial(_filter_block, config, blocks.BLOCK_PAIRS), enumerate(sides)):
                spool.write(block.lines)
                digest.update(block.lines)
                by_rule += block.verdicts
                pair_hashes += block.pair_hashes
                source_hashes += block.source_hashes
                meter.add(len(block.verdicts))
                shift = shift or block.shift
            filtered.append(FilteredFile(digest.hexdigest()[:32], len(by_rule), shift))

    hashes, sources = np.frombuffer(pair_hashes, np.int64), np.frombuffer(source_hashes, np.int64)
    spooled = np.full(len(hashes), Verdict.DUPLICATE, np.uint8)
    for indices in _buckets(hashes):
        spooled[indices[np.unique(hashes[indices], return_index=True)[1]]] = Verdict.TRAIN
    verdicts, ends = np.frombuffer(by_rule, np.uint8), [0, *(file.end for file in filtered)]
    for files_of_set in hold_out:
        start, stop = (
            np.count_nonzero(verdicts[: ends[at]] == Verdict.TRAIN.value)
            for at in (files_of_set.start, files_of_set.stop)
        )
        if (is_new := spooled[start:stop] == Verdict.TRAIN.value).any():
            own = sources[start:stop]
            spooled[start:stop][is_new & (own <= _last_held_out(own[is_new], config))] = Verdict.HELD_OUT
    verdicts[verdicts == Verdict.TRAIN.value] = spooled
    return FilteredCorpus(filtered, verdicts, spool, sources)


def sentence_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


class _FilteredBlock(NamedTuple):
    verdicts: bytes
    lines: bytes  # The pairs that pass the rules. The hashes are of these alone.
    pair_hashes: bytes  # Eight bytes each. Among 100 million pairs, two share one about once in 4,000 corpora.
    source_hashes: "array[int]"
    shift: str | None


def _filter_block(config: CorpusConfig, size: int, block: tuple[int, tuple[tuple[str, ...], ...]]) -> _FilteredBlock:
    number, sides = block
    pairs = list(map(Pair.tidied, map(Pair, *sides)))
    verdicts = bytes(_apply_rules(pair, config) for pair in pairs)
    passed = [pair for pair, verdict in zip(pairs, verdicts, strict=True) if verdict == Verdict.TRAIN]
    lines = as_lines(passed)
    hashes = b"".join(hashlib.blake2b(line, digest_size=8).digest() for line in lines.splitlines())
    sources = array("q", [sentence_hash(source) for source, _ in passed])
    shift = find_shift(pairs, before=number * size, is_end=len(pairs) < size)
    return _FilteredBlock(verdicts, lines, hashes, sources, shift)


def _apply_rules(pair: Pair, config: CorpusConfig) -> Verdict:
    shorter, longer = sorted(map(len, pair))
    if not shorter:
        return Verdict.EMPTY
    is_uneven = longer + RATIO_ALLOWANCE > config.max_length_ratio * (shorter + RATIO_ALLOWANCE)
    return Verdict.LENGTH_RATIO if is_uneven else Verdict.TRAIN


def _last_held_out(sources: Hashes, config: CorpusConfig) -> int:
    """Return the hash up to which sources are held out, each with all its translations: a twentieth of them.

    A small corpus that is to be judged by itself gives a tenth, and one of a single sentence gives none.
    """
    count, lowest, most = 0, sources[:0], config.valid_pairs
    for indices in _buckets(sources):
        different = np.unique(sources[indices])
        count, lowest = count + len(different), np.union1d(lowest, different[:most])
    wanted = max(1, count // 20, min(count // 10, ENOUGH_TO_JUDGE) * config.validate_each)
    return -1 if config.validate_each and count == 1 else int(lowest[: min(most, wanted)][-1])


def _buckets(hashes: Hashes) -> Iterator[NDArray[np.intp]]:
    buckets = hashes.astype(np.uint8) % BUCKETS
    return (np.flatnonzero(buckets == bucket) for bucket in range(BUCKETS))
