"""Store tidy pairs as tab-separated lines of bytes. Tidy text has no tab or line end of its own."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dragoman.data.blocks import in_blocks
from dragoman.formats.pairs import Pair


def as_lines(pairs: Iterable[Pair]) -> bytes:
    return "".join(f"{source}\t{target}\n" for source, target in pairs).encode()


def from_lines(lines: bytes) -> list[Pair]:
    return [Pair(*line.split("\t")) for line in lines.decode().split("\n")[:-1]]


@dataclass(frozen=True)
class PairFile:
    """A pair file keeps its pairs on disk, and reads them a block at a time."""

    path: Path
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Pair]:
        return (pair for block in self.blocks() for pair in from_lines(block))

    def blocks(self, every: int = 1) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from map(b"".join, in_blocks(islice(file, 0, None, every)))


Pairs = PairFile | list[Pair]


def blocks_of(pairs: Pairs) -> Iterator[bytes]:
    return pairs.blocks() if isinstance(pairs, PairFile) else map(as_lines, in_blocks(pairs))


def sample_of(pairs: Pairs, most: int) -> list[Pair]:
    """Return at most `most` pairs, evenly spread."""
    every = max(1, -(-len(pairs) // most))
    if isinstance(pairs, PairFile):
        return [pair for block in pairs.blocks(every) for pair in from_lines(block)]
    return pairs[::every]


def fingerprint_of(*groups: Pairs | Iterator[bytes]) -> str:
    """Hash groups of pairs, each given as its pairs or as the blocks of its lines."""
    digest = hashlib.sha256()
    for group in groups:
        for block in group if isinstance(group, Iterator) else blocks_of(group):
            digest.update(block)
        digest.update(b"\n")
    return digest.hexdigest()[:32]
