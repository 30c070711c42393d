"""Read and write a sheet: a file of delimited text that we write, and that people edit by hand or in a spreadsheet.

A corpus is streamed, and its quote marks are judged for the file as a whole. A sheet is read whole, and its rows may
come from several programs, so each row's quote marks are judged by that row and the header.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.tab_separated import (
    NEEDS_QUOTES,
    QUOTED,
    QUOTED_BY_EXCEL,
    SEPARATOR_DECLARATION,
    SEPARATORS,
    as_cell,
)
from dragoman.formats.table_rows import SAMPLE_ROWS, TableRow

_LINE_END = re.compile(r"\r\n|\r|\n")
_LIST_SEPARATORS = ",;"  # Excel quotes a cell that has one of these, according to its locale, even between tabs.
_MIN_CELLS_QUOTED_ALIKE = 3  # People may put two cells of a row in quote marks, a text and its translation.


class Quoting(Enum):
    """Which cells a sheet has in quote marks. Each value is a pattern that finds those cells."""

    MINIMAL = NEEDS_QUOTES
    SPREADSHEET = QUOTED_BY_EXCEL
    DELIMITED = re.compile(r'[,;|"\t\n]')
    ALL = re.compile(r"(?s).")


class Dialect(NamedTuple):
    """The way in which a sheet's rows are written."""

    separator: str = "\t"
    line_end: str = "\n"
    quoting: Quoting = Quoting.MINIMAL

    def format_row(self, cells: Iterable[str]) -> str:
        """Return a row with its line end."""
        return self.separator.join(as_cell(cell, self.quoting.value) for cell in cells) + self.line_end


class Sheet(NamedTuple):
    rows: list[TableRow]  # Without the blank ones. No cell has spaces at its ends.
    dialect: Dialect


class FileVersion(NamedTuple):
    """What tells that someone has saved a file since we read it."""

    inode: int
    size: int
    modified: int


def file_version(path: Path) -> FileVersion | None:
    """Return a file's present version, or None if there is no such file."""
    if not path.exists():
        return None
    status = path.stat()
    return FileVersion(status.st_ino, status.st_size, status.st_mtime_ns)


def parse_sheet(text: str, name: str) -> Sheet:
    """Return the rows of a text, and the dialect in which to add more. `name` is what an error calls it."""
    line_end = _LINE_END.search(text)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first_line, _, _ = text.partition("\n")
    declaration = SEPARATOR_DECLARATION.fullmatch(first_line)
    if declaration:
        separator = declaration["separator"]
        text = text.removeprefix(first_line)
    else:
        separator = _find_separator(text)

    parser = _RowParser(text, separator, name)
    rows = [row for row in parser.parse_rows() if any(row.cells)]
    return Sheet(rows, Dialect(separator, line_end[0] if line_end else "\n", parser.quoting))


def _find_separator(text: str) -> str:
    """Return the separator that every line has, or else a tab if any line has one, or else the commonest."""
    sample = "\n".join(text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS])
    lines = [line for line in QUOTED.sub("x", sample).split("\n") if line.strip()]
    line_counts = {separator: sum(separator in line for line in lines) for separator in SEPARATORS}
    commonest = max("\t;|,", key=lambda separator: line_counts[separator])
    if line_counts["\t"] and line_counts[commonest] < len(lines):
        return "\t"
    return commonest


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """Return a pattern for one cell, which has the group `text` if the cell is in quote marks."""
    padding = "" if separator == "\t" else " *"
    return re.compile(rf"{padding}{QUOTED.pattern} *(?=[{separator}\n]|\Z)|[^{separator}\n]*")


class _RowParser:
    """Parses a text whose line ends are LF, and learns how it is quoted."""

    def __init__(self, text: str, separator: str, name: str) -> None:
        self.quoting = Quoting.MINIMAL if separator == "\t" else Quoting.DELIMITED
        self._text = text
        self._separator = separator
        self._name = name
        self._is_below_header = False

    def parse_rows(self) -> Iterator[TableRow]:
        """Yield each row, with the number of the line on which it begins."""
        line_start = 0
        row_end = -1
        for number, line in enumerate(self._text.split("\n"), start=1):
            if line_start > row_end:  # Otherwise the line is within a quoted cell.
                if '"' in line or not self._is_below_header:
                    matches = self._match_cells(line_start, number)
                    row_end = matches[-1].end()
                    cells = self._unquote(matches)
                else:
                    cells = line.split(self._separator)
                yield TableRow(number, [cell.strip(" ") for cell in cells])
            line_start += len(line) + 1

    def _match_cells(self, start: int, number: int) -> list[re.Match[str]]:
        """Return the cells of the row that begins at `start`."""
        cells = []
        while True:
            cell = _cell_pattern(self._separator).match(self._text, start)
            assert cell  # The pattern can match an empty cell.
            if "\t" in cell[0] and "\n" in cell[0]:
                raise DragomanError(
                    f"{self._name}, line {number}: a quote mark opens a cell that seems to run over other rows. "
                    'If the mark is part of the text, put the cell in quote marks, and write the mark itself as "".'
                )
            cells.append(cell)
            if not self._text.startswith(self._separator, cell.end()):
                return cells
            start = cell.end() + 1

    def _unquote(self, cells: Sequence[re.Match[str]]) -> list[str]:
        """Return the texts of a row's cells. Quote marks that no spreadsheet would have added are part of the text."""
        quoted_texts = [cell["text"] for cell in cells if cell["text"] is not None]
        bare_texts = [cell[0] for cell in cells if cell["text"] is None and cell[0].strip()]
        if not self._is_below_header and len(quoted_texts) + len(bare_texts) > 1:
            self._is_below_header = True
            if not bare_texts and not all(map(Quoting.DELIMITED.value.search, quoted_texts)):
                self.quoting = Quoting.ALL

        are_marks_markup = self.quoting in (Quoting.ALL, Quoting.DELIMITED)
        if not bare_texts and len(quoted_texts) >= _MIN_CELLS_QUOTED_ALIKE:
            are_marks_markup = True
        texts = []
        for cell in cells:
            if cell["text"] is not None and (are_marks_markup or self._explains_marks(cell["text"], bare_texts)):
                texts.append(cell["text"].replace('""', '"'))
            else:
                texts.append(cell[0])
        return texts

    def _explains_marks(self, text: str, bare_texts: Sequence[str]) -> bool:
        """Tell whether a cell between tabs has something for which a spreadsheet would quote it.

        If that is a comma or a semicolon, the sheet is from then on known to be quoted as by a spreadsheet.
        """
        if text != text.strip(" ") or not text or any(character in text for character in '"\t\n'):
            return True
        for character in _LIST_SEPARATORS:
            if character in text and not any(character in bare_text for bare_text in bare_texts):
                self.quoting = Quoting.SPREADSHEET
                return True
        return False
