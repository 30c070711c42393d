"""The corpus filter decides which pairs are trained on, held out or dropped. `train` and `inspect` both run it.

The text waits in a temporary file, the spool, and memory holds only a verdict and two hashes for each pair.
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
from dragoman.data.blocks import BlockPool, ProgressLog, in_blocks
from dragoman.data.pair_file import FINGERPRINT_DIGITS, encode_lines
from dragoman.data.shifts import find_shift
from dragoman.formats.pairs import Pair

Hashes = NDArray[np.int64]
Verdicts = NDArray[np.uint8]

RATIO_ALLOWANCE = 5  # Characters added to both lengths, so that `Ok` may become `Einverstanden`.
ENOUGH_TO_JUDGE = 100  # A validation set of this many source sentences is enough to judge a corpus by.
BUCKETS = 16  # Hashes are sorted a bucket at a time, as sorting takes several times their own memory.


class Verdict(IntEnum):
    """A verdict says what becomes of a pair.

    TRAIN, HELD_OUT and DUPLICATE depend on other pairs, so a pair that may get one of them waits in the spool. EMPTY
    and LENGTH_RATIO follow from the pair alone.
    """

    TRAIN = 0
    HELD_OUT = 1
    DUPLICATE = 2
    EMPTY = 3
    LENGTH_RATIO = 4


_DROPPING_VERDICTS = (Verdict.DUPLICATE, Verdict.EMPTY, Verdict.LENGTH_RATIO)


class FilteredFile(NamedTuple):
    digest: str  # The hash of its spooled text.
    end: int  # How many pairs it and the files before it have.
    shift: str | None  # A warning, if its sides seem misaligned.


@dataclass(frozen=True)
class FilteredCorpus:
    """The verdict on every pair of a corpus, with the spool from which the pairs can be read again."""

    files: list[FilteredFile]
    verdicts: Verdicts  # One for each pair that was read, in order.
    _spool: IO[bytes]
    _source_hashes: Hashes  # One for each line of the spool.

    def count(self, verdict: Verdict, end: int | None = None) -> int:
        """Count the pairs that have this verdict, among all or among the first `end`."""
        return int(np.count_nonzero(self.verdicts[:end] == verdict.value))

    def count_dropped(self) -> Counter[str]:
        """Count the dropped pairs by reason. Reasons that dropped nothing are left out."""
        counts: Counter[str] = Counter()
        for verdict in _DROPPING_VERDICTS:
            count = self.count(verdict)
            if count:
                counts[verdict.name.lower()] = count
        return counts

    def source_hashes(self, verdict: Verdict) -> Hashes:
        return self._source_hashes[self._lines_with(verdict)]

    def lines(self, verdict: Verdict) -> Iterator[bytes]:
        """Yield the pairs that have this verdict, as blocks of tab-separated lines."""
        self._spool.seek(0)
        has_verdict = self._lines_with(verdict)
        start = 0
        for block in in_blocks(self._spool):
            stop = start + len(block)
            yield b"".join(compress(block, has_verdict[start:stop].tolist()))
            start = stop

    def _lines_with(self, verdict: Verdict) -> NDArray[np.bool_]:
        """Return which lines of the spool have this verdict."""
        is_spooled = self.verdicts <= Verdict.DUPLICATE.value
        line_verdicts = self.verdicts[is_spooled]
        return np.equal(line_verdicts, verdict.value)


def filter_corpus(
    files: Iterable[Iterable[Pair]], config: CorpusConfig, spool: IO[bytes], hold_out: Sequence[range]
) -> FilteredCorpus:
    """Tidy the pairs of the training files and give each a verdict.

    Each range in `hold_out` has the indices of some files, from which together one validation set is taken.
    """
    spooler = _Spooler(config, spool)
    with BlockPool() as pool:
        filtered_files = [spooler.add_file(pairs, pool) for pairs in files]

    # So far, TRAIN means only that a pair passed the rules, and so has a line in the spool.
    verdicts = np.frombuffer(spooler.verdicts, np.uint8)
    source_hashes = np.frombuffer(spooler.source_hashes, np.int64)
    line_verdicts = _mark_duplicates(np.frombuffer(spooler.pair_hashes, np.int64))

    file_starts = [0] + [file.end for file in filtered_files]
    for file_indices in hold_out:
        start = np.count_nonzero(verdicts[: file_starts[file_indices.start]] == Verdict.TRAIN.value)
        stop = np.count_nonzero(verdicts[: file_starts[file_indices.stop]] == Verdict.TRAIN.value)
        _mark_held_out(line_verdicts[start:stop], source_hashes[start:stop], config)

    verdicts[verdicts == Verdict.TRAIN.value] = line_verdicts
    return FilteredCorpus(filtered_files, verdicts, spool, source_hashes)


def sentence_hash(text: str) -> int:
    """Return a hash that is the same in every process, and fits a non-negative int64."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


class _Spooler:
    """Applies the rules to one file after another, and writes the pairs that pass to the spool."""

    def __init__(self, config: CorpusConfig, spool: IO[bytes]) -> None:
        self.verdicts = bytearray()  # One for each pair that was read.
        self.pair_hashes = bytearray()  # These two have a hash for each line of the spool.
        self.source_hashes = array("q")
        self._config = config
        self._spool = spool
        self._meter = ProgressLog("Reading")

    def add_file(self, pairs: Iterable[Pair], pool: BlockPool) -> FilteredFile:
        digest = hashlib.sha256()
        shift = None
        for block in pool.map(partial(_filter_block, self._config), _raw_blocks(pairs)):
            self._spool.write(block.lines)
            digest.update(block.lines)
            self.verdicts += block.verdicts
            self.pair_hashes += block.pair_hashes
            self.source_hashes += block.source_hashes
            self._meter.add(len(block.verdicts))
            shift = shift or block.shift
        return FilteredFile(digest.hexdigest()[:FINGERPRINT_DIGITS], len(self.verdicts), shift)


class _RawBlock(NamedTuple):
    """A block of pairs on its way to a process. Two tuples of strings are quicker to pickle than pairs."""

    sources: tuple[str, ...]
    targets: tuple[str, ...]
    pairs_before: int  # In its file.
    is_short: bool  # It isn't full, so it is known to end its file.


class _FilteredBlock(NamedTuple):
    verdicts: bytes
    lines: bytes  # The pairs that pass the rules. The hashes are of these alone.
    pair_hashes: bytes  # Eight bytes each. Among 100 million pairs, two share a hash about once in 4,000 corpora.
    source_hashes: "array[int]"
    shift: str | None


def _raw_blocks(pairs: Iterable[Pair]) -> Iterator[_RawBlock]:
    pairs_before = 0
    for block in in_blocks(pairs):
        sources, targets = zip(*block, strict=True)
        yield _RawBlock(sources, targets, pairs_before, is_short=len(block) < blocks.BLOCK_PAIRS)
        pairs_before += len(block)


def _filter_block(config: CorpusConfig, block: _RawBlock) -> _FilteredBlock:
    pairs = [Pair(source, target).tidy() for source, target in zip(block.sources, block.targets, strict=True)]
    verdicts = bytes(_apply_rules(pair, config) for pair in pairs)
    passing_pairs = [pair for pair, verdict in zip(pairs, verdicts, strict=True) if verdict == Verdict.TRAIN]
    lines = encode_lines(passing_pairs)
    return _FilteredBlock(
        verdicts=verdicts,
        lines=lines,
        pair_hashes=b"".join(hashlib.blake2b(line, digest_size=8).digest() for line in lines.splitlines()),
        source_hashes=array("q", [sentence_hash(pair.source) for pair in passing_pairs]),
        shift=find_shift(pairs, before=block.pairs_before, is_end=block.is_short),
    )


def _apply_rules(pair: Pair, config: CorpusConfig) -> Verdict:
    shorter, longer = sorted(map(len, pair))
    if shorter == 0:
        return Verdict.EMPTY
    if longer + RATIO_ALLOWANCE > config.max_length_ratio * (shorter + RATIO_ALLOWANCE):
        return Verdict.LENGTH_RATIO
    return Verdict.TRAIN


def _mark_duplicates(pair_hashes: Hashes) -> Verdicts:
    """Return TRAIN for the first line with each hash, and DUPLICATE for later lines with that hash.

    So a pair that two corpora have counts for the earlier corpus, which matters if the corpora have weights.
    """
    verdicts = np.full(len(pair_hashes), Verdict.DUPLICATE, np.uint8)
    for indices in _buckets(pair_hashes):
        _, first_occurrences = np.unique(pair_hashes[indices], return_index=True)
        verdicts[indices[first_occurrences]] = Verdict.TRAIN
    return verdicts


def _mark_held_out(verdicts: Verdicts, source_hashes: Hashes, config: CorpusConfig) -> None:
    """Hold out the sources with the lowest hashes, each with all its translations. The verdicts change in place.

    The choice doesn't depend on the seed, so runs with different seeds are validated on the same pairs.
    """
    is_trainable = verdicts == Verdict.TRAIN.value
    if not is_trainable.any():
        return
    source_count, lowest_hashes = _count_distinct(source_hashes[is_trainable], keep_lowest=config.valid_pairs)
    held_out_count = _held_out_count(source_count, config)
    if held_out_count:
        highest_held_out = lowest_hashes[held_out_count - 1]
        verdicts[is_trainable & (source_hashes <= highest_held_out)] = Verdict.HELD_OUT


def _held_out_count(source_count: int, config: CorpusConfig) -> int:
    """Return how many different sources to hold out: a twentieth, up to the configured limit.

    A small corpus that is to be judged by itself gives a tenth, up to `ENOUGH_TO_JUDGE` sources. Such a corpus gives
    none if it has only one source sentence.
    """
    count = max(1, source_count // 20)
    if config.validate_each:
        if source_count == 1:
            return 0
        count = max(count, min(source_count // 10, ENOUGH_TO_JUDGE))
    return min(count, config.valid_pairs)


def _count_distinct(hashes: Hashes, keep_lowest: int) -> tuple[int, Hashes]:
    """Return the number of different hashes, and a sorted array that begins with the `keep_lowest` lowest."""
    count = 0
    lowest = np.zeros(0, np.int64)
    for indices in _buckets(hashes):
        distinct = np.unique(hashes[indices])
        count += len(distinct)
        lowest = np.union1d(lowest, distinct[:keep_lowest])
    return count, lowest


def _buckets(hashes: Hashes) -> Iterator[NDArray[np.intp]]:
    """Yield the indices of the hashes in each bucket. Equal hashes are in the same bucket."""
    bucket_of_hash = hashes.astype(np.uint8) % BUCKETS
    for bucket in range(BUCKETS):
        yield np.flatnonzero(bucket_of_hash == bucket)
