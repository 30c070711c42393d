"""Sentence pairs, the parts of a corpus that hold them, and line-aligned files."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from dragoman.errors import DragomanError
from dragoman.text.lines import read_lines, tidy, tidy_source

log = logging.getLogger(__name__)

Role = Literal["train", "valid", "test"]
ALIGNED = "aligned lines"


class Pair(NamedTuple):
    source: str
    target: str

    def tidied(self) -> "Pair":
        return Pair(tidy_source(self.source), tidy(self.target))


Unit = Pair | Literal["untranslated", "fuzzy", "obsolete", "other_language", "extra_cells", "above_header"]
"""A row, entry or segment of a file: its pair, or the reason why it gives none."""


class Reading(NamedTuple):
    layout: str  # How the file is understood, for people.
    units: Iterable[Unit]


@dataclass(frozen=True)
class Contents:
    layout: str
    pairs: list[Pair]
    skipped: Counter[str]


class OtherLanguagesError(DragomanError):
    """A sound file that doesn't have the languages asked for."""


@dataclass(frozen=True)
class Part:
    """Some pairs, and what they are meant for."""

    name: str
    role: Role
    open: Callable[[], Reading] = field(compare=False)
    optional: bool = False  # It was found in a folder, which may well hold other languages too.

    def contents(self) -> Contents:
        pairs, skipped = [], Counter[str]()
        try:
            layout, units = self.open()
            for unit in units:
                if isinstance(unit, Pair):
                    pairs.append(unit)
                else:
                    skipped[unit] += 1
        except OtherLanguagesError as error:
            if not self.optional:
                raise
            log.warning(f"Not read: {error}")
            return Contents("nothing, as it lacks the two languages", [], Counter())
        return Contents(layout, pairs, skipped)

    def read(self, dropped: Counter[str] | None = None) -> list[Pair]:
        """Its pairs. The units that give none are added to `dropped`, or else reported."""
        contents = self.contents()
        if contents.layout != ALIGNED and contents.pairs:
            log.info(f"Read {self.name} as {contents.layout}.")
        if dropped is not None:
            dropped += contents.skipped
        elif contents.skipped:
            log.warning(f"Left out of {self.name}: {describe_dropped(contents.skipped)}.")
        return contents.pairs


def describe_dropped(dropped: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in dropped.most_common())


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


def _read_aligned(source: Path, target: Path) -> Reading:
    return Reading(ALIGNED, map(Pair, *read_aligned_lines(source, target)))
