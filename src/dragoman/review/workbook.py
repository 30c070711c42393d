"""Write a review file as an Excel workbook."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from dragoman.errors import DragomanError
from dragoman.review.keys import APPROVED, CONFIDENCE, CONTEXT, DETAIL_COLUMNS, KEY, LINE, MIXED_PLACES, REASONS
from dragoman.review.rows import ReviewRow
from dragoman.text.languages import Languages, spell_tag

# These two limits are Excel's.
MAX_CELL_CHARACTERS = 32_767
MAX_SHEET_ROWS = 1_048_575

COLUMN_WIDTHS = {
    "File": 30,
    LINE: 12,
    "Source": 55,
    "Target": 55,
    APPROVED: 12,
    "Review": 10,
    CONFIDENCE: 13,
    CONTEXT: 14,
    REASONS: 50,
    "Origin": 10,
    "Similarity": 12,
    "Nearest match": 45,
    "Its translation": 45,
    KEY: 64,
}
NEEDS_REVIEW_COLOUR = "FFF2CC"

_MAX_TITLE_CHARACTERS = 31
_VERDICTS = {"approved": "yes", "confirmed": "yes", "rejected": "no"}
_WRAPPED = Alignment("left", "top", wrap_text=True)
_BOLD = Font("Calibri", 11, bold=True)
_NEEDS_REVIEW = PatternFill("solid", NEEDS_REVIEW_COLOUR)
# A workbook holds a control character as _xHHHH_, so an underscore that would be read that way is escaped too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FORMULA_STARTS = ("=", "+", "-", "@", "'")

_Value = str | int | None


def write_rows(file: BinaryIO, rows_by_languages: Mapping[Languages, Sequence[ReviewRow]]) -> None:
    """Write a sheet for each direction."""
    for rows in rows_by_languages.values():
        if len(rows) > MAX_SHEET_ROWS or any(len(row.source + row.target) > MAX_CELL_CHARACTERS for row in rows):
            raise DragomanError(
                "The text has more rows, or longer ones, than a spreadsheet can hold. Use --review FILE.xlf."
            )

    workbook = Workbook(write_only=True)
    for languages, rows in rows_by_languages.items():
        title = "Review"
        if len(rows_by_languages) > 1:
            title = " to ".join(map(spell_tag, languages))
        _fill_sheet(workbook.create_sheet(title[:_MAX_TITLE_CHARACTERS]), rows, languages)
    _WriterFromMemory(workbook, ZipFile(file, "w", ZIP_DEFLATED)).save()


class _WriterFromMemory(ExcelWriter):
    """This takes each sheet from memory. openpyxl would use a temporary file, and a server may put no text on disk."""

    def write_worksheet(self, ws: Any) -> None:
        ws.close()
        ws._drawing = None
        ws._rels = ws._writer._rels
        self._archive.writestr(ws.path.lstrip("/"), ws._writer.read())  # type: ignore[attr-defined]
        self.manifest.append(ws)


def _fill_sheet(sheet: Any, rows: Sequence[ReviewRow], languages: Languages) -> None:
    columns = list(COLUMN_WIDTHS)
    if not any(row.file for row in rows):
        columns.remove("File")
    if not any(row.context for row in rows):
        columns.remove(CONTEXT)

    for number, column in enumerate(columns, start=1):
        sheet.column_dimensions[get_column_letter(number)].width = COLUMN_WIDTHS[column]
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{len(rows) + 1}"

    sheet._writer = WorksheetWriter(sheet, BytesIO())
    sheet._writer.write_top()
    sheet.append(_header_cells(sheet, columns, languages, _line_heading(rows)))
    for row in rows:
        values = _values(row)
        cells = {column: _cell(sheet, values.get(column)) for column in columns}
        if row.sentence.review:
            cells["Target"].fill = _NEEDS_REVIEW
        sheet.append(list(cells.values()))


def _line_heading(rows: Sequence[ReviewRow]) -> str:
    """Return the heading that says what the rows' numbers count."""
    headings = {row.place_noun.capitalize() for row in rows}
    if len(headings) > 1:
        return MIXED_PLACES
    return next(iter(headings), LINE)


def _header_cells(sheet: Any, columns: list[str], languages: Languages, line_heading: str) -> list[Cell]:
    source, target = map(spell_tag, languages)
    headings = {LINE: line_heading, "Source": f"Source ({source})", "Target": f"Target ({target})"}
    cells = [_cell(sheet, headings.get(column, column)) for column in columns]
    for cell in cells:
        cell.font = _BOLD
    return cells


def _values(row: ReviewRow) -> dict[str, _Value]:
    """Return a row's value for each column that isn't blank."""
    sentence = row.sentence
    values: dict[str, _Value] = {
        "File": row.file or None,
        LINE: row.line,
        "Source": row.source,
        "Target": row.target or None,
        APPROVED: _VERDICTS.get(row.carried),
        CONFIDENCE: sentence.confidence,
        CONTEXT: row.context or None,
        REASONS: row.explanation or None,
        "Origin": sentence.origin,
    }
    if sentence.review:
        values["Review"] = "yes"
    if sentence.match:
        values["Similarity"] = sentence.match.similarity
        values["Nearest match"] = sentence.match.source
        values["Its translation"] = sentence.match.target
    details = [str(values[column]) for column in DETAIL_COLUMNS if values.get(column) is not None]
    values[KEY] = str(row.key(details))
    return values


def _cell(sheet: Any, value: _Value) -> Cell:
    """Return a cell. Text stays text even if it begins with =, both now and when someone edits it."""
    if not isinstance(value, str):
        cell = WriteOnlyCell(sheet, value)
        cell.alignment = _WRAPPED
        return cell
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
    cell.alignment = _WRAPPED
    cell.data_type = "s"
    cell.number_format = "@"
    cell.quotePrefix = value.startswith(_FORMULA_STARTS)
    return cell
