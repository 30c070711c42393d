"""Sentence pairs, and line-aligned files of them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from dragoman.errors import DragomanError
from dragoman.text.lines import read_lines, tidy, tidy_source

log = logging.getLogger(__name__)

Role = Literal["train", "valid", "test"]


class Pair(NamedTuple):
    source: str
    target: str

    def tidied(self) -> "Pair":
        return Pair(tidy_source(self.source), tidy(self.target))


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
    ends = list(map(_last_line_of_text, files))
    if len(set(map(len, files))) > 1:  # Blank lines after the end shift nothing, and must not make up for a lost line.
        files = [lines[:end] for lines, end in zip(files, ends, strict=True)]
    for path, lines, end in zip(paths, files, ends, strict=True):
        if len(lines) != len(files[0]):
            raise DragomanError(
                f"{paths[0]} has {len(files[0]):,} lines but {path} has {len(lines):,}. "
                "Line n of one must match line n of the other: find the missing or extra line."
            )
        if end != ends[0]:
            log.warning(
                f"The text of {paths[0]} ends at line {ends[0]:,}, and that of {path} at line {end:,}. "
                "If one has lost a line, all the pairs after it are shifted."
            )
    return files


def _last_line_of_text(lines: list[str]) -> int:
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)


def _read_aligned(source: Path, target: Path) -> list[Pair]:
    return list(map(Pair, *read_aligned_lines(source, target)))
