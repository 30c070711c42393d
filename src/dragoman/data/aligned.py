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

ALIGNED_LAYOUT = "aligned lines"  # The name of this layout, as it is shown to people.


def aligned_files(
    source: Path, target: Path, split: Split = "train", names_languages: bool = True, encoding: str | None = None
) -> Part:
    """Return two aligned files as one part of a corpus. Nothing is read yet."""
    return Part(
        name=f"{source},{target}",
        split=split,
        open=partial(read_aligned, source, target, names_languages=names_languages, encoding=encoding),
        stamp=partial(stamp_of, [source, target], encoding),
        paths=(source, target),
    )


def read_aligned(
    source: Path, target: Path, warn: Warn, names_languages: bool = True, encoding: str | None = None
) -> Reading:
    """Read two aligned files lazily, as pairs."""
    rows = _read_rows([source, target], warn, encoding)
    return Reading(ALIGNED_LAYOUT, starmap(Pair, rows), names_languages)


def read_aligned_lines(*paths: Path, encoding: str | None = None) -> list[list[str]]:
    """Return the lines of each file, after checking that the files are equally long."""
    rows = list(_read_rows(paths, log.warning, encoding))
    return [[row[index] for row in rows] for index in range(len(paths))]


@dataclass
class _Lines:
    """A file's lines, up to the last one that has text. The counts are complete once the lines have been read."""

    path: Path
    warn: Warn
    encoding: str | None
    line_count: int = 0
    last_text_line: int = 0  # Counted from 1.

    def __iter__(self) -> Iterator[str]:
        for block in file_blocks(self.path, self.warn, self.encoding):
            text_end = _text_end(block)
            if text_end:
                # The blank lines before this block were held back, in case the file ended with them.
                yield from repeat("", self.line_count - self.last_text_line)
                yield from block[:text_end]
                self.last_text_line = self.line_count + text_end
            self.line_count += len(block)


def _text_end(lines: Sequence[str]) -> int:
    """Return how many lines there are without the blank ones at the end."""
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return end


def _read_rows(paths: Sequence[Path], warn: Warn, encoding: str | None) -> Iterator[tuple[str, ...]]:
    """Yield line n of every file together. Files of different lengths raise an error at the end."""
    files = [_Lines(path, warn, encoding) for path in paths]
    yield from zip_longest(*files, fillvalue="")

    # Blank lines after the end shift nothing, and must not make up for a lost line.
    first = files[0]
    have_same_line_count = all(file.line_count == first.line_count for file in files)
    for file in files:
        if file.last_text_line == first.last_text_line:
            continue
        if not have_same_line_count:
            raise _different_lengths_error(first, file)
        warn(
            f"The text of {first.path} ends at line {first.last_text_line:,}, and that of {file.path} at line "
            f"{file.last_text_line:,}. If one has lost a line, all the pairs after it are shifted."
        )
    if have_same_line_count:
        blank_row = ("",) * len(files)
        rows_so_far = max(file.last_text_line for file in files)
        yield from repeat(blank_row, first.line_count - rows_so_far)


def _different_lengths_error(first: _Lines, second: _Lines) -> DragomanError:
    arguments = shlex.join([str(first.path), str(second.path)])
    return DragomanError(
        f"{first.path} has {first.last_text_line:,} lines but {second.path} has {second.last_text_line:,}. "
        "Line n of one must match line n of the other: find the missing or extra line, or let "
        f"`dragoman align {arguments}` pair their sentences."
    )
