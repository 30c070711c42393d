"""Store tidy pairs as tab-separated lines of bytes.

Tidy text, as `Pair.tidy` returns it, has no tab or line end of its own.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dragoman.data.blocks import in_blocks
from dragoman.formats.pairs import Pair

FINGERPRINT_DIGITS = 32


def encode_lines(pairs: Iterable[Pair]) -> bytes:
    """Write tidy pairs as one block of lines."""
    return "".join(f"{source}\t{target}\n" for source, target in pairs).encode()


def decode_lines(block: bytes) -> list[Pair]:
    """Read the pairs of a block that `encode_lines` wrote."""
    lines = block.decode().split("\n")[:-1]  # Nothing follows the last line end.
    return [Pair._make(line.split("\t")) for line in lines]


@dataclass(frozen=True)
class PairFile:
    """A pair file keeps its pairs on disk, and reads them a block at a time."""

    path: Path
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Pair]:
        for block in self.blocks():
            yield from decode_lines(block)

    def blocks(self, every: int = 1) -> Iterator[bytes]:
        """Yield blocks of lines. With `every` at n, they hold only every nth pair."""
        with self.path.open("rb") as file:
            for lines in in_blocks(islice(file, 0, None, every)):
                yield b"".join(lines)


Pairs = PairFile | list[Pair]


def blocks_of(pairs: Pairs) -> Iterator[bytes]:
    """Return the pairs as blocks of lines, whether they are on disk or in memory."""
    if isinstance(pairs, PairFile):
        return pairs.blocks()
    return map(encode_lines, in_blocks(pairs))


def sample_of(pairs: Pairs, most: int) -> list[Pair]:
    """Return at most `most` pairs, evenly spread."""
    every = max(1, math.ceil(len(pairs) / most))
    if isinstance(pairs, PairFile):
        return [pair for block in pairs.blocks(every) for pair in decode_lines(block)]
    return pairs[::every]


def fingerprint_of(*groups: Pairs | Iterator[bytes]) -> str:
    """Hash groups of pairs, each given as its pairs or as the blocks of its lines."""
    digest = hashlib.sha256()
    for group in groups:
        blocks = group if isinstance(group, Iterator) else blocks_of(group)
        for block in blocks:
            digest.update(block)
        digest.update(b"\n")
    return digest.hexdigest()[:FINGERPRINT_DIGITS]
