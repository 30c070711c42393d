"""The file in which a server keeps people's corrections: a table with a column for each language."""

import codecs
import io
import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.columns import Table, find_columns
from dragoman.formats.headings import language_named
from dragoman.formats.pairs import Pair, Sides
from dragoman.formats.sheets import Dialect, Sheet, file_version, parse_sheet
from dragoman.formats.table_rows import TableRow
from dragoman.memory.memory import Memory, check_correction
from dragoman.runtime.files import write_atomically
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.languages import Languages, spell_tag
from dragoman.text.lines import bare_name, tidy

log = logging.getLogger(__name__)

# This column records each row's direction. A correction's source may be anything that was typed, so it mustn't be
# used as an approved translation in the opposite direction.
DIRECTION_HEADING = "Direction"

_REMEDY = "Add their columns to its header, or give --corrections another name."
_ARROW = re.compile(r"[-=]?>|→|:| to ")
_UTF8_ROWS = re.compile(rb"\n[^\0]*\t[^\0]*\n")


class _Layout(NamedTuple):
    """How the file is written, so that new rows can be written alike."""

    encoding: str
    dialect: Dialect
    tables: dict[Languages, Table]  # Each says where a direction's sides go.


class _Correction(NamedTuple):
    """A correction, and the row of the file that holds it."""

    pair: Pair
    row: TableRow


class Corrections:
    """Each change is on the disk, and in its direction's memory, by the time that `add` or `withdraw` returns."""

    def __init__(self, path: Path, memories: Mapping[Languages, Memory]) -> None:
        """Create or open the file, and give its corrections to `memories`, which are keyed by direction."""
        if path.suffix.lower() not in (".tsv", ".tab", ".txt"):
            raise DragomanError(f"Corrections are kept as tab-separated text, and {path} isn't. End its name in .tsv.")
        self.path = path
        self._memories = memories
        self._remembered: dict[Languages, list[Pair]] = {direction: [] for direction in memories}  # Oldest first.
        self._lock = threading.Lock()
        try:
            _mend_mixed_encodings(path)
            with _open_for_appending(path) as file:
                self._layout = self._read_layout(file)
                self._version = file_version(self.path)
        except OSError as error:
            raise DragomanError(f"Can't write {path}: {error.strerror}. Give --corrections another name.") from error
        self._update_memories(self._read_pairs(self._layout.tables))

    @property
    def size(self) -> int:
        """Return the file's size in bytes."""
        if not self.path.exists():
            return 0
        return self.path.stat().st_size

    def add(self, direction: Languages, source: str, target: str) -> None:
        """Keep a correction. A failed write raises OSError."""
        check_correction(source, target)
        pair = _tidy_correction(source, target)
        with self._lock, _open_for_appending(self.path) as file:
            if file_version(self.path) != self._version:  # Someone has saved the file, perhaps in another form.
                self._layout = self._read_layout(file)
            cells = _make_cells(pair, direction, self._layout.tables[direction])
            _append_row(file, cells, self._layout.dialect, self._layout.encoding)
            self._version = file_version(self.path)
            self._memories[direction].remember(pair.source, pair.target)
            self._remembered[direction].append(pair)

    def withdraw(self, direction: Languages, source: str, target: str) -> bool:
        """Remove the newest row that has this correction, and tell whether there was one.

        Either way, every memory then has what a restart would give it. A failed write raises OSError, and a file that a
        restart would refuse raises DragomanError. Neither changes anything.
        """
        with self._lock:
            with _open_for_appending(self.path) as file:  # A file that `add` may not write mustn't be replaced either.
                stored = self._decode(file)
            row = self._find_row(stored.text, direction, _tidy_correction(source, target))
            text = stored.text
            if row:
                text = _without_row(text, row)
            # The rest is read anew, because the way in which a row is read can depend on the other rows.
            pairs = self._read_pairs(self._parse_tables(text))
            if row:
                _replace_file(self.path, stored.encode_alike(text))
            self._update_memories(pairs)
        return row is not None

    def _decode(self, file: BinaryIO) -> DecodedText:
        file.seek(0)
        return decode_file(file.read(), str(self.path))

    def _read_layout(self, file: BinaryIO) -> _Layout:
        """Read the whole file, and give it a header if it has no rows."""
        decoded = self._decode(file)
        sheet = parse_sheet(decoded.text, str(self.path))
        if not sheet.rows:
            codes = dict.fromkeys(code for direction in self._memories for code in direction)
            header = TableRow(1, [*map(spell_tag, codes), DIRECTION_HEADING])
            _append_row(file, header.cells, sheet.dialect, decoded.encoding)
            sheet.rows.append(header)
        return _Layout(decoded.encoding, sheet.dialect, self._find_tables(sheet))

    def _parse_tables(self, text: str) -> dict[Languages, Table]:
        """Return each direction's table, or no tables if the text has no rows."""
        sheet = parse_sheet(text, str(self.path))
        if not sheet.rows:
            return {}
        return self._find_tables(sheet)

    def _find_tables(self, sheet: Sheet) -> dict[Languages, Table]:
        return {direction: self._find_table(sheet, direction) for direction in self._memories}

    def _find_table(self, sheet: Sheet, direction: Languages) -> Table:
        sides = Sides(*direction, remedy=_REMEDY)
        separator = sheet.dialect.separator
        table = find_columns(
            iter(sheet.rows), sides, name=str(self.path), label=bare_name(self.path), separator=separator
        )
        if separator != "\t" and not table.header_row:
            raise DragomanError(f"{self.path} has no tabs between its sides. Give --corrections another name.")
        if len(self._memories) > 1 and not table.names_languages:
            raise DragomanError(f"There are several directions, so {self.path} needs a header with their languages.")
        return table

    def _find_row(self, text: str, direction: Languages, pair: Pair) -> TableRow | None:
        """Return the newest row that has a correction. A row that was typed into the file may have untidy spaces."""
        table = self._parse_tables(text).get(direction)
        if not table:
            return None
        corrections = list(self._corrections_in(table, direction, warn=log.debug))
        for correction in reversed(corrections):
            if _tidy_correction(correction.pair.source, correction.pair.target) == pair:
                return correction.row
        return None

    def _read_pairs(self, tables: Mapping[Languages, Table]) -> dict[Languages, list[Pair]]:
        """Return each direction's corrections, oldest first. One that a memory can't hold is refused."""
        pairs: dict[Languages, list[Pair]] = {direction: [] for direction in self._memories}
        for direction, table in tables.items():
            for correction in self._corrections_in(table, direction, warn=log.warning):
                check_correction(correction.pair.source, correction.pair.target)
                pairs[direction].append(correction.pair)
        return pairs

    def _update_memories(self, pairs: dict[Languages, list[Pair]]) -> None:
        """Give each memory these corrections, unless it has them already.

        Its corrections are indexed anew, since one that is gone may have replaced or hidden any of the others.
        """
        for direction, memory in self._memories.items():
            if pairs[direction] != self._remembered[direction]:
                memory.replace_corrections(pairs[direction])
                self._remembered[direction] = pairs[direction]

    def _corrections_in(self, table: Table, direction: Languages, warn: Callable[[str], None]) -> Iterator[_Correction]:
        """Yield the file's corrections for one direction, and report each row that can't be used."""
        direction_column = _find_direction_column(table)
        for row in table.rows:
            record = table.record(row)
            if isinstance(record, str):  # A string is the reason why the row can't be used.
                warn(f"Row {row.number} of {self.path} is left out: {record.replace('_', ' ')}.")
            elif len(row.cells) == 1 and row.number > table.header_row:
                warn(f"Row {row.number} of {self.path} is left out: it has only one cell.")
            elif record.source.strip() and record.target.strip():
                is_reversed = direction_column is not None and self._is_reversed(row, direction_column, direction)
                if not is_reversed:
                    yield _Correction(record, row)

    def _is_reversed(self, row: TableRow, direction_column: int, direction: Languages) -> bool:
        """Tell whether a row is for the opposite direction. If that is served too, a doubt is refused."""
        source, target = direction
        label = row.cell(direction_column)
        codes = _parse_direction(label, direction)
        if label and (len(codes) != 2 or "" in codes) and (target, source) in self._memories:
            raise DragomanError(
                f"Row {row.number} of {self.path} has the direction {label!r}. Write it as in {source} > {target}."
            )
        return codes == (target, source)


def _tidy_correction(source: str, target: str) -> Pair:
    """Return a correction as one pair, since nothing tells which of its lines translate each other.

    It keeps its line ends, unless the source has none or a sentence seems to run over one.
    """
    source_lines = _tidy_lines(source)
    target_lines = _tidy_lines(target)
    is_wrapped = any(line[:1].islower() for line in source_lines[1:])
    if is_wrapped or len(source_lines) == 1:
        return Pair(tidy(source), tidy(target))
    return Pair("\n".join(source_lines), "\n".join(target_lines))


def _tidy_lines(text: str) -> list[str]:
    return [tidy(line) for line in text.strip().split("\n")]


def _make_cells(pair: Pair, direction: Languages, table: Table) -> list[str]:
    """Return a row with each side in its language's column."""
    assert table.columns
    cells = [""] * max(len(table.headings), max(table.columns) + 1)
    cells[table.columns.source] = pair.source
    cells[table.columns.target] = pair.target
    direction_column = _find_direction_column(table)
    if direction_column is not None:
        cells[direction_column] = " > ".join(map(spell_tag, direction))
    return cells


def _find_direction_column(table: Table) -> int | None:
    for column, heading in enumerate(table.headings):
        if heading.casefold() == DIRECTION_HEADING.casefold():
            return column
    return None


@lru_cache(maxsize=1024)
def _parse_direction(label: str, languages: Languages) -> tuple[str, ...]:
    """Return the codes in `de > en` or `German to English`, with an empty string for a part that is no language."""
    return tuple(language_named(part, languages) for part in _ARROW.split(label))


def _open_for_appending(path: Path) -> BinaryIO:
    """Open the file without a buffer. If it is new, only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return open(path, "a+b", buffering=0, opener=partial(os.open, mode=0o600))


def _append_row(file: BinaryIO, cells: list[str], dialect: Dialect, encoding: str) -> None:
    """Put all of a row on the disk, or none of it."""
    row = dialect.format_row(cells)
    if _ends_within_line(file, encoding):
        row = dialect.line_end + row
    size = file.seek(0, os.SEEK_END)
    unwritten = row.encode(encoding)
    try:
        while unwritten:
            byte_count = file.write(unwritten)
            unwritten = unwritten[byte_count:]
        os.fsync(file.fileno())
    except OSError:
        file.truncate(size)
        raise


def _ends_within_line(file: BinaryIO, encoding: str) -> bool:
    line_ends = ["\n".encode(encoding), "\r".encode(encoding)]
    if not file.seek(0, os.SEEK_END):
        return False
    file.seek(-len(line_ends[0]), os.SEEK_END)
    return file.read() not in line_ends


def _without_row(text: str, row: TableRow) -> str:
    """Return a file's text without the lines of one row."""
    lines = io.StringIO(text, newline="").readlines()  # Unlike `str.splitlines`, this ends lines only at CR and LF.
    start = row.number - 1
    line_count = 1 + sum(cell.count("\n") for cell in row.cells)
    del lines[start : start + line_count]
    return "".join(lines)


def _replace_file(path: Path, content: bytes) -> None:
    """Write the whole file atomically. A failure raises OSError, as it does when a row is appended."""
    try:
        write_atomically(path, content)
    except DragomanError as error:
        if isinstance(error.__cause__, OSError):
            raise error.__cause__ from None
        raise


def _mend_mixed_encodings(path: Path) -> None:
    """Turn into UTF-16 any rows that release 778c690 added in UTF-8 to a file in UTF-16."""
    if not path.is_file():
        return
    content = path.read_bytes()
    if not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    start, zero, added_rows = content.rpartition(b"\0")  # UTF-8 text has no zero bytes.
    if not _UTF8_ROWS.fullmatch(added_rows):
        return
    if content.startswith(codecs.BOM_UTF16_BE):  # The zero is the first half of a line feed.
        zero = b""
    decoded = decode_file(start + zero, str(path))
    text = decoded.text.rstrip("\r\n") + decode_file(added_rows, str(path)).text
    write_atomically(path, decoded.encode_alike(text))
