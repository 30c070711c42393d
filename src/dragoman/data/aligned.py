"""Read line-aligned files, in which line n of one is the translation of line n of another."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat, starmap, zip_longest
from pathlib import Path

from dragoman.data.parts import Part, Split, stamp_of
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair, Reading, Warn
from dragoman.text.lines import file_blocks

log = logging.getLogger(__name__)

ALIGNED = "aligned lines"


def aligned_files(
    source: Path, target: Path, role: Split = "train", names_languages: bool = True, encoding: str | None = None
) -> Part:
    stamp = partial(stamp_of, [source, target], encoding)
    return Part(
        f"{source},{target}",
        role,
        partial(read_aligned, source, target, names_languages=names_languages, encoding=encoding),
        stamp=stamp,
        paths=(source, target),
    )


def read_aligned(
    source: Path, target: Path, warn: Warn, names_languages: bool = True, encoding: str | None = None
) -> Reading:
    return Reading(ALIGNED, starmap(Pair, _aligned_rows([source, target], warn, encoding)), names_languages)


def read_aligned_lines(*paths: Path, encoding: str | None = None) -> list[list[str]]:
    rows = list(_aligned_rows(paths, log.warning, encoding))
    return [[row[index] for row in rows] for index in range(len(paths))]


def _aligned_rows(paths: Sequence[Path], warn: Warn, encoding: str | None) -> Iterator[tuple[str, ...]]:
    """Yield line n of every file together. Files of different lengths raise an error at the end."""
    files = [_Lines(path, warn, encoding) for path in paths]
    yield from zip_longest(*files, fillvalue="")
    # Blank lines after the end shift nothing, and must not make up for a lost line.
    first, are_even = files[0], len({file.count for file in files}) == 1
    for file in (file for file in files if file.text_end != first.text_end):
        if not are_even:
            raise DragomanError(
                f"{first.path} has {first.text_end:,} lines but {file.path} has {file.text_end:,}. "
                "Line n of one must match line n of the other: find the missing or extra line, or let `dragoman align "
                f"{shlex.join(map(str, (first.path, file.path)))}` pair their sentences."
            )
        warn(
            f"The text of {first.path} ends at line {first.text_end:,}, and that of {file.path} at line "
            f"{file.text_end:,}. If one has lost a line, all the pairs after it are shifted."
        )
    if are_even:
        yield from repeat(("",) * len(files), first.count - max(file.text_end for file in files))


@dataclass
class _Lines:
    """An iterable of a file's lines up to the last that has any text, which counts them as it goes."""

    path: Path
    warn: Warn
    encoding: str | None
    count: int = 0
    text_end: int = 0

    def __iter__(self) -> Iterator[str]:
        for block in file_blocks(self.path, self.warn, self.encoding):
            if end := next((number for number in range(len(block), 0, -1) if block[number - 1].strip()), 0):
                yield from repeat("", self.count - self.text_end)
                yield from block[:end]
                self.text_end = self.count + end
            self.count += len(block)
