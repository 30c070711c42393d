"""These functions read corpora, and write the text files that the scripts give to commands."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from dragoman.data.locate import locate
from dragoman.formats.pairs import Pair

Item = TypeVar("Item")


def read_pairs(corpus: str | Path, target: str = "de") -> list[Pair]:
    """Return the pairs of any corpus from English. Name one part of a data set, as in `multi30k:test`."""
    pairs = []
    for part in locate(corpus, "en", target):
        pairs.extend(part.read())
    return pairs


def thin_out(items: Sequence[Item], count: int) -> list[Item]:
    """Return at most `count` evenly spaced items. A test set's first lines would not be typical of it."""
    if count >= len(items):
        return list(items)
    return [items[number * len(items) // count] for number in range(count)]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_pairs(prefix: Path, pairs: Sequence[Pair], target: str = "de") -> None:
    """Write a corpus from English as two aligned files."""
    write_lines(prefix.with_suffix(".en"), (pair.source for pair in pairs))
    write_lines(prefix.with_suffix(f".{target}"), (pair.target for pair in pairs))
