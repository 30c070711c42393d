"""Read Excel's xlsx."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.utils.escape import unescape

from dragoman.errors import DragomanError
from dragoman.formats.columns import Table, TableRow, find_columns
from dragoman.formats.pairs import OtherLanguagesError, Sides
from dragoman.text.lines import opened

MAX_UNPACKED_BYTES = 1 << 30
MAX_COLUMNS = 1000


def tables(path: Path, sides: Sides) -> Iterator[Table]:
    """Yield the sheets with a header for the two sides or, if none has one, all that have two columns of text."""
    with opened(path) as stream, _refusing(path):
        if (size := sum(member.file_size for member in ZipFile(stream).infolist())) > MAX_UNPACKED_BYTES:
            raise DragomanError(f"{path} unpacks to {size:,} bytes, and 1 GiB is the most. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions that it leaves out.
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            found, refusals = {}, {}
            for sheet in workbook.worksheets:
                name = f"{path}, sheet {sheet.title!r}"
                try:
                    found[sheet.title] = find_columns(_rows(sheet, name), sides, name, sheet.title)
                except OtherLanguagesError as error:
                    refusals[sheet.title] = error
            filled = {title: table for title, table in found.items() if table.places}
            chosen = {title: table for title, table in filled.items() if table.header_row} or filled
            if not chosen:
                empty = DragomanError(f"{path} is empty. Give it sentences in two columns.")
                raise next(iter(refusals.values()), empty)
            if unread := [repr(title) for title in (*filled, *refusals) if title not in chosen]:
                sides.warn(f"Sheets of {path} that aren't read, for lack of the two columns: {', '.join(unread)}.")
            layout = "; ".join(f"sheet {title!r}, {table.layout}" for title, table in chosen.items())
            for table in chosen.values():
                yield replace(table, layout=f"a workbook: {layout}")


def _rows(sheet: Any, name: str) -> Iterator[TableRow]:
    sheet.reset_dimensions()  # Some programs record too few rows, and the rest would be lost.
    with _refusing(name):
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            yield TableRow(
                number, ["" if each in (None, *ERROR_CODES) else _text(each) for each in values[:MAX_COLUMNS]]
            )


def _text(value: object) -> str:
    return unescape(str(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def _refusing(name: object) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise DragomanError(f"{name} is damaged, or isn't an xlsx file: {error}. Save it again as xlsx.") from error
