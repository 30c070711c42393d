"""Find what a person has put into a review file that is an Excel workbook."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl.utils import get_column_letter

from dragoman.formats.pairs import Pair
from dragoman.formats.table_rows import TableRow
from dragoman.formats.workbook import DirectedHeader, find_directed_header, open_workbook, read_rows
from dragoman.review.contents import ReviewContents
from dragoman.review.keys import CONFIDENCE, DETAIL_COLUMNS, KEY, LINE, REASONS, RowKey, column_name, printed_checksum
from dragoman.review.returned import ReturnedRow, find_review_columns
from dragoman.review.sorting import are_parted_from_keys
from dragoman.review.workbook import COLUMN_WIDTHS, NEEDS_REVIEW_COLOUR

_DRAWING_PART = re.compile(r"xl/drawings/[^/]+\.xml")
_BLACK = "000000"


def inspect(path: Path) -> ReviewContents:
    contents = ReviewContents()
    with open_workbook(path, is_streamed=False) as workbook:
        for sheet in workbook.worksheets:
            of_sheet = f" of the sheet {sheet.title}" if len(workbook.worksheets) > 1 else ""
            _inspect_sheet(sheet, of_sheet, contents)
    if not contents.is_review_file:
        return ReviewContents()
    if _has_drawings(path):
        contents.other_work.append("a picture, chart or text box")
    return contents


def _inspect_sheet(sheet: Any, of_sheet: str, contents: ReviewContents) -> None:
    """Add what one sheet holds to the contents. `of_sheet` follows each location, to say which sheet it is in."""
    table_rows = [row for row in read_rows(sheet, sheet.title) if row.width]
    header = find_directed_header(table_rows)
    review_columns = find_review_columns(header.row.cells) if header else {}
    if not header or not review_columns:
        if table_rows or any(_find_marks(sheet, header_number=0)):
            contents.other_work.append(f"the sheet {sheet.title}")
        return

    contents.is_review_file = True
    body = [row for row in table_rows if row.number > header.row.number]
    rows = [ReturnedRow.from_cells(Pair(*map(row.cell, header.columns)), row, review_columns) for row in body]
    work = [f"added text in row {row.number}" for row in table_rows if row.number < header.row.number]
    work += _find_added_columns(header, body)
    if are_parted_from_keys(rows):
        work.append(f"rows that were sorted without the column {KEY}")
    else:
        contents.add_rows(header.languages, rows, [f"in row {row.number}{of_sheet}" for row in body])
        for table_row, row in zip(body, rows, strict=True):
            if row.key and _has_changed_details(table_row, header, row.key):
                work.append(f"a changed cell in row {table_row.number}")
    work += _find_marks(sheet, header.row.number)
    contents.other_work += [phrase + of_sheet for phrase in work]


def _find_added_columns(header: DirectedHeader, body: list[TableRow]) -> Iterator[str]:
    seen_names = set()
    for column in range(max(row.width for row in [header.row, *body])):
        heading = header.row.cell(column).strip()
        name = column_name(heading)
        is_ours = column in header.columns or (name in COLUMN_WIDTHS and name not in seen_names)
        seen_names.add(name)
        if not is_ours and (heading or any(row.cell(column).strip() for row in body)):
            yield f"the column {heading or get_column_letter(column + 1)}"


def _has_changed_details(row: TableRow, header: DirectedHeader, key: RowKey) -> bool:
    """Tell whether a person has written in a cell that only describes the sentence, such as its reasons."""
    cells = {column_name(heading): row.cell(column).strip() for column, heading in enumerate(header.row.cells)}
    if key.details_checksum:
        return printed_checksum(cells.get(heading, "") for heading in DETAIL_COLUMNS) != key.details_checksum

    # A key of release 778c690 has no checksum of these cells, but it tells what most of them were.
    expected = {CONFIDENCE: str(key.draft.confidence), "Origin": key.draft.origin, "Review": "yes"}
    if not key.draft.review:
        expected |= {"Review": "", REASONS: ""}
    if not cells.get("Similarity", "").isdecimal():
        expected |= {"Similarity": "", "Nearest match": "", "Its translation": ""}
    has_line_number = cells.get(LINE, "0").isdecimal()
    return not has_line_number or any(cells.get(heading, text) != text for heading, text in expected.items())


def _find_marks(sheet: Any, header_number: int) -> Iterator[str]:
    """Name the cells that have a comment, or that a person has picked out by colour or font."""
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.comment:
                yield f"a comment in {cell.coordinate}"
            if cell.row != header_number and cell.value is not None and _is_highlighted(cell):
                yield f"highlighting in {cell.coordinate}"


def _is_highlighted(cell: Any) -> bool:
    font = cell.font
    if font.bold or font.italic or font.strike or font.underline:
        return True
    if font.color and font.color.type == "rgb" and not font.color.rgb.endswith(_BLACK):
        return True
    return cell.fill.fill_type == "solid" and not str(cell.fill.fgColor.value).endswith(NEEDS_REVIEW_COLOUR)


def _has_drawings(path: Path) -> bool:
    """Tell whether anything is anchored to a sheet. openpyxl leaves most such things out."""
    with ZipFile(path) as package:
        parts = filter(_DRAWING_PART.fullmatch, package.namelist())
        return any(b"Anchor" in package.read(part) for part in parts)
