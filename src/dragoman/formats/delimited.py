"""Read TSV and CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.formats.columns import Table, find_columns
from dragoman.formats.header_rows import HEADER_ROWS, named_columns
from dragoman.formats.pairs import Sides, Warn
from dragoman.formats.tab_separated import QUOTED, SEPARATOR_DECLARATION, SEPARATORS, is_from_spreadsheet, tab_rows
from dragoman.formats.table_rows import SAMPLE_ROWS, TableRow
from dragoman.text.lines import bare_name, file_blocks, format_suffix

_REGULAR_SHARE = 0.8  # A semicolon or a bar that is on more than this share of the lines is the separator.


@dataclass(frozen=True)
class DelimitedFile:
    """An open file whose separator is known."""

    path: Path
    separator: str
    sample: list[str]  # Its first lines.
    lines: Iterator[str]  # All its lines, including the sample.

    @property
    def is_tsv(self) -> bool:
        """Tell whether it is TSV, where a quote mark may be text. A `.csv` with tabs is still quoted as CSV."""
        return self.separator == "\t" and format_suffix(self.path) != ".csv"

    def make_table(self, rows: Iterator[TableRow], sides: Sides) -> Table:
        table = find_columns(rows, sides, name=str(self.path), label=bare_name(self.path), separator=self.separator)
        return replace(table, layout=f"text with {SEPARATORS[self.separator]}: {table.layout}")


def tables(path: Path, sides: Sides) -> Iterator[Table]:
    """Yield the file's one table."""
    file = open_delimited(path, sides)
    if file.is_tsv:
        # This reads the file a second time. The main pass, over `file.lines`, gives the warnings.
        lines = _read_lines(path, sides.encoding, warn=lambda _: None)
        rows = tab_rows(file.lines, file.sample, is_from_spreadsheet(lines, file.sample))
    else:
        rows = csv_rows(file)
    yield file.make_table(rows, sides)


def open_delimited(path: Path, sides: Sides) -> DelimitedFile:
    """Open a file, and find its separator from its first lines."""
    lines = _read_lines(path, sides.encoding, sides.warn)
    sample = list(islice(lines, SAMPLE_ROWS))
    if len(sample) == 1:  # Excel for the Mac has ended rows with CR.
        sample = sample[0].split("\r")
    declaration = SEPARATOR_DECLARATION.fullmatch(sample[0]) if sample else None
    if declaration:
        separator = declaration["separator"]
        sample[0] = ""
    else:
        separator = _choose_separator(sample, sides, path)
    return DelimitedFile(path, separator, sample, chain(sample, lines))


def csv_rows(file: DelimitedFile) -> Iterator[TableRow]:
    """Yield each row, with the number of the line on which it begins."""
    lines = (line.replace("\r", " ").rstrip(" ") + "\n" for line in file.lines)
    reader = csv.reader(lines, delimiter=file.separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield TableRow(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise DragomanError(
            f"{file.path}, line {number}: a quoted cell isn't closed properly, or a cell is too long ({error}). "
            'Close it, and write each quote mark inside it as "".'
        ) from error


def _read_lines(path: Path, encoding: str | None, warn: Warn) -> Iterator[str]:
    return chain.from_iterable(file_blocks(path, warn, encoding))


def _choose_separator(sample: list[str], sides: Sides, path: Path) -> str:
    """Choose tabs if most lines have them, else the separator that shows a header, else the most regular one."""
    lines = [QUOTED.sub(_hide_quoted_text, line) for line in sample if line.strip()]
    shares = {separator: _share_with(separator, lines) for separator in SEPARATORS}
    if shares["\t"] > 0.5:
        return "\t"
    for separator in SEPARATORS:
        if any(_is_header(line, separator, sides, path) for line in sample[:HEADER_ROWS]):
            return separator

    suffix = format_suffix(path)
    if suffix != ".csv" and (shares["\t"] or not lines):
        return "\t"
    separator = _most_regular(shares)
    if suffix in (".tsv", ".tab") and separator == ",":
        raise DragomanError(f"{path} has no tabs. Put one between the sides, or if it is CSV, name it so.")
    if not shares[separator]:
        return ","
    return separator


def _hide_quoted_text(quoted: re.Match[str]) -> str:
    """Hide the separators between two quote marks, unless a tab shows that the marks are of different cells."""
    if "\t" in quoted[0]:
        return quoted[0]
    return "x"


def _share_with(separator: str, lines: Iterable[str]) -> float:
    has_separator = [separator in line for line in lines]
    return has_separator.count(True) / max(1, len(has_separator))


def _is_header(line: str, separator: str, sides: Sides, path: Path) -> bool:
    cells = line.replace('"', "").split(separator)
    try:
        return named_columns(TableRow(0, cells), sides, str(path)) is not None
    except DragomanError:  # It is an ambiguous header, which is reported when the row is properly read.
        return True


def _most_regular(shares: dict[str, float]) -> str:
    """Return the separator that most lines have. A comma ranks last, as beside another separator it is likely text."""
    for separator in ";|":
        if shares[separator] > _REGULAR_SHARE:
            return separator
    return max("\t;|,", key=lambda separator: shares[separator])
