"""Read Excel's xlsx.

Rows are streamed, but the workbook's shared strings are held whole. A formula gives the value that was saved with it.
"""

import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import TYPE_ERROR
from openpyxl.utils.escape import unescape

from dragoman.errors import DragomanError
from dragoman.formats.columns import Table, find_columns
from dragoman.formats.directions import choose_direction
from dragoman.formats.header_rows import HEADER_ROWS
from dragoman.formats.pairs import OtherLanguagesError, Sides
from dragoman.formats.table_rows import ColumnPair, TableRow
from dragoman.text.languages import Languages
from dragoman.text.lines import open_binary

MAX_UNPACKED_BYTES = 1 << 30
MAX_COLUMNS = 1000

_DIRECTED_HEADING = re.compile(r"(?P<side>source|target) \((?P<language>[\w@-]+)\)", re.IGNORECASE)


class DirectedHeader(NamedTuple):
    """A header that declares its sheet's direction, with the headings `Source (en)` and `Target (de)`."""

    row: TableRow
    columns: ColumnPair
    languages: Languages


def tables(path: Path, sides: Sides) -> Iterator[Table]:
    """Yield the sheets with a header for the two sides or, if there are none, all with two columns of text."""
    with open_workbook(path) as workbook:
        sheets = _choose_sheets(workbook, path, sides)
        layout = "; ".join(f"sheet {title!r}, {table.layout}" for title, table in sheets.items())
        for table in sheets.values():
            yield replace(table, layout=f"a workbook: {layout}")


@contextmanager
def open_workbook(path: Path, is_streamed: bool = True) -> Iterator[Workbook]:
    """Open a workbook. Only one that isn't streamed has its comments."""
    with open_binary(path) as stream, _refusing_damage(str(path)):
        size = sum(member.file_size for member in ZipFile(stream).infolist())
        if size > MAX_UNPACKED_BYTES:
            raise DragomanError(f"{path} unpacks to {size:,} bytes, and 1 GiB is the most. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions that openpyxl leaves out.
            workbook = load_workbook(stream, read_only=is_streamed, data_only=True, keep_links=False)
        with closing(workbook):
            yield workbook


def read_rows(sheet: Any, name: str) -> Iterator[TableRow]:
    """Yield a sheet's rows as text. `name` is for messages."""
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # Some programs record too few rows, and the rest would be lost.
    with _refusing_damage(name):
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            yield TableRow(number, [_cell_text(cell) for cell in cells[:MAX_COLUMNS]])


def find_directed_header(rows: Iterable[TableRow]) -> DirectedHeader | None:
    for row in islice(rows, HEADER_ROWS):
        columns: dict[str, int] = {}
        languages: dict[str, str] = {}
        for column, cell in enumerate(row.cells):
            heading = _DIRECTED_HEADING.fullmatch(cell.strip())
            if heading:
                columns.setdefault(heading["side"].lower(), column)
                languages.setdefault(heading["side"].lower(), heading["language"])
        if len(columns) == 2:
            return DirectedHeader(row, ColumnPair(**columns), (languages["source"], languages["target"]))
    return None


def _without_other_directions(workbook: Workbook, path: Path, sides: Sides) -> list[Any]:
    """Return a workbook's sheets. If one declares the direction asked for, those that declare another are left out."""
    sheets = workbook.worksheets
    if len(sheets) == 1:
        return list(sheets)
    directions = {}
    for sheet in sheets:
        header = find_directed_header(read_rows(sheet, str(path)))
        if header:
            directions[sheet.title] = header.languages
    chosen = choose_direction(directions.values(), sides, str(path))
    return [sheet for sheet in sheets if not chosen or directions.get(sheet.title, chosen) == chosen]


def _choose_sheets(workbook: Workbook, path: Path, sides: Sides) -> dict[str, Table]:
    """Return the tables to read, by their sheets' titles, and warn of the other sheets that aren't empty."""
    usable = {}
    refusals = {}
    for sheet in _without_other_directions(workbook, path, sides):
        name = f"{path}, sheet {sheet.title!r}"
        try:
            table = find_columns(read_rows(sheet, name), sides, name=name, label=sheet.title)
        except OtherLanguagesError as error:
            refusals[sheet.title] = error
            continue
        if table.columns:
            usable[sheet.title] = table
    if not usable and refusals:
        raise next(iter(refusals.values()))
    if not usable:
        raise DragomanError(f"{path} is empty. Give it sentences in two columns.")

    with_header = {title: table for title, table in usable.items() if table.header_row}
    chosen = with_header or usable
    unread = [repr(title) for title in (*usable, *refusals) if title not in chosen]
    if unread:
        sides.warn(f"Sheets of {path} that aren't read, for lack of the two columns: {', '.join(unread)}.")
    return chosen


def _cell_text(cell: Any) -> str:
    """Return a cell's text. A formula's error is blank, though a text such as "#N/A" is not."""
    if cell.value is None or cell.data_type == TYPE_ERROR:
        return ""
    # Excel's escapes, such as _xD83D_, are of UTF-16. The round trip joins surrogate pairs and replaces lone halves.
    return unescape(str(cell.value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    """Turn the many errors that openpyxl raises for a bad file into one message."""
    try:
        yield
    except (BadZipFile, zlib.error, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise DragomanError(f"{name} is damaged, or isn't an xlsx file: {error}. Save it again as xlsx.") from error
