"""Sentence pairs, and line-aligned files of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from dragoman.errors import DragomanError
from dragoman.text.lines import read_lines

Role = Literal["train", "valid", "test"]


class Pair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class Part:
    """Some pairs, and what they are meant for."""

    name: str
    role: Role
    read: Callable[[], list[Pair]] = field(compare=False)


def aligned_files(source: Path, target: Path, role: Role = "train") -> Part:
    return Part(f"{source},{target}", role, partial(_read_aligned, source, target))


def read_aligned_lines(*paths: Path) -> list[list[str]]:
    """The lines of files that must have one line for each line of the first."""
    files = [read_lines(path) for path in paths]
    common = min(map(len, files))
    if not any(line.strip() for lines in files for line in lines[common:]):
        files = [lines[:common] for lines in files]  # Blank lines after the end shift nothing.
    for path, lines in zip(paths, files, strict=True):
        if len(lines) != len(files[0]):
            raise DragomanError(
                f"{paths[0]} has {len(files[0]):,} lines but {path} has {len(lines):,}. "
                "Line n of one must match line n of the other: find the missing or extra line."
            )
    return files


def _read_aligned(source: Path, target: Path) -> list[Pair]:
    return list(map(Pair, *read_aligned_lines(source, target)))
