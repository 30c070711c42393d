"""The table of `dragoman.memory.tsv`, which has a column for each language, and then `Context` and `Note`.

A row with a source and a translation is an approved pair. A row with no source only keeps a person's text, and its
note ends with the source that the text had, if that is known.

Each row is one line, so that git can merge the file. A tab, a line end or a space at either end of a text is therefore
written as its symbol: ␉, ␊ or ␠. Unlike a backslash, nobody types those to mean something else.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.formats.conflicts import merged_versions
from dragoman.formats.pairs import Entry, OtherLanguagesError, Reading, Sides, Warn
from dragoman.formats.sheets import Dialect, parse_sheet
from dragoman.formats.table_rows import SAMPLE_ROWS, TableRow
from dragoman.text.encodings import BYTE_ORDER_MARK, decode_file
from dragoman.text.languages import closest_codes, language_code, same_language, spell_tag, standard_code
from dragoman.text.lines import open_binary

log = logging.getLogger(__name__)

CONTEXT = "Context"
NOTE = "Note"
# Every pair that we add has this note. As its line then ends in text, a new column changes that line, and git can't
# quietly merge rows of the old layout into the new one.
APPROVED_NOTE = "Written by a person"
SOURCE_LABEL = "Source: "

_OWN_HEADINGS = {"context": CONTEXT, "contexts": CONTEXT, "note": NOTE, "notes": NOTE}
_CODE = re.compile(r"[a-z]{2,3}(?:[-@][a-z0-9@-]+)?")
_OWN_HEADER = re.compile(rf"(?:[\w@-]+\t){{2,}}{CONTEXT}\t{NOTE}\r?\n".encode())
_MAX_HEADER_BYTES = 1 << 12

_FIRST_SYMBOL = 0x2400  # Unicode's control pictures are in the order of the characters from NUL to the space.
_UNWRITABLE = re.compile(r"\A | \Z|[\x00-\x1f\u2400-\u2421\ud800-\udfff]")
_SYMBOL = re.compile(r"\u2421(?P<code>[0-9A-F]{4})|[\u2400-\u2420]")

Cells = list[str]


@dataclass
class MemoryTable:
    """All that the file holds, including what people have added. Every row has a cell for each heading."""

    name: str
    source: str
    headings: list[str]
    rows: list[Cells] = field(default_factory=list)
    title_rows: list[Cells] = field(default_factory=list)  # The rows above the header.
    line_end: str = "\n"
    has_byte_order_mark: bool = False
    has_conflicts: bool = False

    @property
    def source_column(self) -> int:
        languages = _heading_languages(self.headings, self.source)
        closest = closest_codes(self.source, filter(None, languages))
        column = _single_column(self.headings, languages, closest, self.name)
        assert column is not None
        return column

    @property
    def context_column(self) -> int:
        return self.headings.index(CONTEXT)

    @property
    def note_column(self) -> int:
        return self.headings.index(NOTE)

    def find_column(self, language: str) -> int | None:
        """Return the column of just this language, and not of another variety of it."""
        languages = _heading_languages(self.headings, self.source, language)
        return _single_column(self.headings, languages, [standard_code(language_code(language))], self.name)

    def insert_column(self, column: int, heading: str) -> None:
        self.headings.insert(column, heading)
        for row in self.rows:
            row.insert(column, "")

    def approved_rows(self, column: int) -> Iterator[tuple[Entry, Cells]]:
        """Yield each approved pair whose translation is in this column, with its row."""
        source_column = self.source_column
        context_column = self.context_column
        note_column = self.note_column
        withdrawn = {entry for entry, _ in self.withdrawn_rows(column)}
        for row in self.rows:
            if row[column] and row[source_column]:
                entry = Entry(row[source_column], row[column], row[context_column])
                is_back_by_merge = row[note_column] == APPROVED_NOTE and entry in withdrawn
                if not is_back_by_merge:
                    yield entry, row

    def withdrawn_rows(self, column: int) -> Iterator[tuple[Entry, Cells]]:
        """Yield each pair that isn't approved but whose source is known, with its row."""
        source_column = self.source_column
        context_column = self.context_column
        note_column = self.note_column
        for row in self.rows:
            if row[column] and not row[source_column]:
                _, _, source = row[note_column].partition(SOURCE_LABEL)
                if source:
                    yield Entry(source, row[column], row[context_column]), row

    def render(self) -> str:
        """Return the file's text, with its rows sorted and none of them twice."""
        source_column = self.source_column
        rows = sorted({tuple(row) for row in self.rows if any(row)}, key=lambda row: (row[source_column], row))
        dialect = Dialect(line_end=self.line_end)
        lines = []
        for row in [*self.title_rows, self.headings, *rows]:
            cells = list(map(_write_symbols, row))
            while not cells[-1]:
                cells.pop()
            lines.append(dialect.format_row(cells))
        if self.has_byte_order_mark:  # Excel needs it to recognise UTF-8.
            lines.insert(0, BYTE_ORDER_MARK)
        return "".join(lines)


def empty_table(path: Path, source: str) -> MemoryTable:
    source = language_code(source)
    return MemoryTable(str(path), source, [spell_tag(source), CONTEXT, NOTE])


def read_table(path: Path, source: str, warn: Warn = log.warning) -> MemoryTable:
    """Read the file, with both sides of any conflicts."""
    with open_binary(path) as stream:
        decoded = decode_file(stream.read(), str(path))
    versions = merged_versions(decoded.text, str(path))
    table = MemoryTable(str(path), language_code(source), headings=[])
    for version in versions:
        sheet = parse_sheet(version, table.name)
        _add_sheet(table, sheet.rows, warn)
        if sheet.dialect.line_end == "\r\n":
            table.line_end = "\r\n"
    if not table.headings:
        return empty_table(path, source)

    for heading in (CONTEXT, NOTE):
        if heading not in table.headings:
            table.insert_column(len(table.headings), heading)
    table.has_byte_order_mark = decoded.has_mark
    table.has_conflicts = len(versions) > 1
    return table


def is_memory_table(path: Path) -> bool:
    """Recognise the file by its name, or a copy of it by the header that we write."""
    if path.name.lower().startswith("dragoman.memory."):
        return True
    if not path.is_file():  # A pipe can be read only once.
        return False
    with open_binary(path) as stream:
        first_line = stream.readline(_MAX_HEADER_BYTES).removeprefix(BYTE_ORDER_MARK.encode())
    if not _OWN_HEADER.fullmatch(first_line):
        return False
    codes = first_line.decode().split("\t")[:-2]
    return all(_CODE.fullmatch(language_code(code)) for code in codes)


def read(path: Path, sides: Sides) -> Reading:
    """Read the approved pairs of one direction, as a corpus or a memory."""
    table = read_table(path, sides.source, sides.warn)
    languages = _heading_languages(table.headings, sides.source, sides.target)
    languages[table.source_column] = ""
    closest = closest_codes(sides.target, filter(None, languages))
    column = _single_column(table.headings, languages, closest, table.name)
    if column is None:
        header = TableRow(1, table.headings)
        raise OtherLanguagesError(f"{path} has no column for {sides.target}: its header has {header}. Check --to.")
    entries = [entry for entry, _ in table.approved_rows(column)]
    layout = f"a project's memory, with an approved pair in {len(entries):,} of its {len(table.rows):,} rows"
    return Reading(layout, entries)


def _add_sheet(table: MemoryTable, rows: list[TableRow], warn: Warn) -> None:
    """Add a sheet's rows to the table. A merge may have left several headers, each above its own rows."""
    if not rows:
        return
    first_header = _find_header(rows, table)
    for row in rows[:first_header]:
        cells = list(map(_read_symbols, row.cells))
        if cells not in table.title_rows:
            table.title_rows.append(cells)

    header = rows[first_header]
    body: list[TableRow] = []
    for row in rows[first_header + 1 :]:
        has_own_headings = CONTEXT in row.cells and NOTE in row.cells
        if row.cells == header.cells or (has_own_headings and _is_header(row, table)):
            _add_rows(table, header, body, warn)
            header = row
            body = []
        else:
            body.append(row)
    _add_rows(table, header, body, warn)


def _find_header(rows: Sequence[TableRow], table: MemoryTable) -> int:
    """Return the position of the header, which names the source language and some other column of ours."""
    for position, row in enumerate(rows[:SAMPLE_ROWS]):
        if APPROVED_NOTE in row.cells:  # The header can't be below a pair.
            break
        if _is_header(row, table):
            return position
    raise OtherLanguagesError(
        f"{table.name} has no header with a column for {table.source}: row {rows[0].number} has {rows[0]}. "
        f"Above its rows, put a header with each language's code, {CONTEXT} and {NOTE}, with tabs between them."
    )


def _is_header(row: TableRow, table: MemoryTable) -> bool:
    languages = set(_heading_languages(row.cells, table.source)) - {""}
    if not any(same_language(language, table.source) for language in languages):
        return False
    return len(languages) > 1 or any(cell.casefold() in _OWN_HEADINGS for cell in row.cells)


def _add_rows(table: MemoryTable, header: TableRow, body: Sequence[TableRow], warn: Warn) -> None:
    """Add the rows that stand below one header, with each cell in the table's column of the same heading."""
    headings = _name_columns(header, body, table.name)
    for heading in headings:
        if heading and heading not in table.headings:
            table.insert_column(len(table.headings), heading)
    positions = [headings.index(heading) if heading in headings else len(headings) for heading in table.headings]
    is_in_order = headings == table.headings

    for row in body:
        _check_row(row, headings, table.name, warn)
        cells = row.cells
        if _SYMBOL.search("".join(cells)):
            cells = list(map(_read_symbols, cells))
        if not is_in_order or len(cells) != len(headings):
            padded = cells + [""] * (len(headings) + 1 - len(cells))
            cells = [padded[position] for position in positions]
        table.rows.append(cells)


def _name_columns(header: TableRow, body: Sequence[TableRow], name: str) -> list[str]:
    """Return a heading for each column. It is empty only if the whole column is."""
    headings: list[str] = []
    for column, cell in enumerate(header.cells):
        heading = _OWN_HEADINGS.get(cell.casefold(), _read_symbols(cell))
        if not heading and any(row.cell(column) for row in body):
            heading = f"Column {column + 1}"
        if heading and heading in headings:
            raise DragomanError(f"{name}, line {header.number}: two columns are headed {heading!r}. Rename one.")
        headings.append(heading)
    return headings


def _check_row(row: TableRow, headings: Sequence[str], name: str, warn: Warn) -> None:
    """Refuse a row whose cells may be in the wrong columns, and warn of one that has only one cell."""
    cells = row.cells
    if len(cells) > len(headings) and row.width > len(headings):
        raise DragomanError(
            f"{name}, line {row.number} has more cells than the header, so its texts may be in the wrong columns. "
            "Take the extra ones out, or give their column a heading."
        )
    if len(cells) < len(headings) and cells[-1] == APPROVED_NOTE:
        heading = headings[len(cells) - 1]
        if heading == CONTEXT or _CODE.fullmatch(language_code(heading)):
            raise DragomanError(
                f"{name}, line {row.number} has its note under {heading!r}, as if it were from before a column was "
                "added. Add tabs, so that each of its cells is under its heading."
            )
    if len(cells) == 1 and not cells[0].startswith("#"):
        warn(f"{name}, line {row.number} has only one cell, so it is no pair. Put a tab between its cells.")


def _single_column(headings: Sequence[str], languages: Sequence[str], wanted: Sequence[str], name: str) -> int | None:
    """Return the one column whose language is among those wanted, or None if there is none."""
    columns = [column for column, language in enumerate(languages) if language in wanted]
    if len(columns) > 1:
        first, second = (headings[column] for column in columns[:2])
        raise DragomanError(
            f"In {name}, {first!r} and {second!r} could each be the column for {wanted[0]}. Join them, or rename one."
        )
    return columns[0] if columns else None


def _heading_languages(headings: Sequence[str], source: str, target: str = "en") -> list[str]:
    """Return the standard code of each heading's language, or an empty string if it names none."""
    asked = (language_code(source), language_code(target))
    languages = []
    for heading in headings:
        code = language_code(heading)
        if not code or code in _OWN_HEADINGS:
            code = ""
        elif code not in asked and not _is_plain_code(heading):
            from dragoman.formats.headings import language_named  # It loads the names of all languages.

            code = language_named(heading, asked)
        languages.append(code and standard_code(code))
    return languages


def _is_plain_code(heading: str) -> bool:
    """Tell whether a heading is a code as we would spell it."""
    code = language_code(heading)
    return bool(_CODE.fullmatch(code)) and heading == spell_tag(code)


def _write_symbols(text: str) -> str:
    return _UNWRITABLE.sub(_symbol_for, text)


def _symbol_for(unwritable: re.Match[str]) -> str:
    """Return a character's symbol. One that has none, such as a symbol itself, is written as ␡ and its code."""
    code = ord(unwritable[0])
    if code <= ord(" "):
        return chr(_FIRST_SYMBOL + code)
    return f"\u2421{code:04X}"


def _read_symbols(cell: str) -> str:
    return _SYMBOL.sub(_character_for, cell)


def _character_for(symbol: re.Match[str]) -> str:
    if symbol["code"]:
        return chr(int(symbol["code"], 16))
    return chr(ord(symbol[0]) - _FIRST_SYMBOL)
