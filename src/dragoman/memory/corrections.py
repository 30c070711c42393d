"""The file in which a server keeps people's corrections: a TSV with a column for each language."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.formats import delimited
from dragoman.formats.columns import Table
from dragoman.formats.pairs import Pair, Sides
from dragoman.formats.tab_separated import as_cell
from dragoman.memory.memory import Memory, check_correction
from dragoman.text.languages import Languages, spell_tag
from dragoman.text.lines import tidy

# This column records each row's direction. A correction's source may be anything that was typed, so it mustn't be
# used as an approved translation in the opposite direction.
DIRECTION_HEADING = "Direction"


class Corrections:
    """Each correction is on the disk, and in its direction's memory, by the time that `add` returns."""

    def __init__(self, path: Path, memories: Mapping[Languages, Memory]) -> None:
        """Create or open the file, and add its corrections to `memories`, which are keyed by direction."""
        if path.suffix.lower() not in (".tsv", ".tab", ".txt"):
            raise DragomanError(f"Corrections are kept as tab-separated text, and {path} isn't. End its name in .tsv.")
        self.path = path
        self._memories = memories
        self._lock = threading.Lock()
        language_codes = dict.fromkeys(code for direction in memories for code in direction)
        self._header = "\t".join([*map(spell_tag, language_codes), DIRECTION_HEADING]) + "\n"
        try:
            self._append("")  # This creates a missing file with its header, or tests that the file is writable.
        except OSError as error:
            raise DragomanError(f"Can't write {path}: {error.strerror}. Give --corrections another name.") from error
        self._tables: dict[Languages, Table] = {}  # The file's layout, which says where each direction's sides go.
        for direction in memories:
            self._tables[direction] = self._read_into_memory(direction)

    @property
    def size(self) -> int:
        """Return the file's size in bytes."""
        if not self.path.exists():
            return 0
        return self.path.stat().st_size

    def add(self, direction: Languages, source: str, target: str) -> None:
        """Keep a correction. A failed write raises OSError."""
        check_correction(source, target)
        pairs = _split_correction(source, target)
        with self._lock:
            self._append("".join(self._format_row(direction, pair) for pair in pairs))
            for pair in pairs:
                self._memories[direction].remember(pair.source, pair.target)

    def _read_into_memory(self, direction: Languages) -> Table:
        """Read the file's corrections for one direction into its memory, and return the file's layout."""
        source, target = direction
        sides = Sides(source, target, remedy="Add their columns to its header, or give --corrections another name.")
        table = next(delimited.tables(self.path, sides))
        if not (table.columns and table.layout.startswith("text with tabs")):
            raise DragomanError(f"{self.path} has no tabs between its sides. Give --corrections another name.")
        if len(self._memories) > 1 and not table.names_languages:
            raise DragomanError(f"There are several directions, so {self.path} needs a header with their languages.")

        reversed_cell = (DIRECTION_HEADING, _direction_label((target, source)))
        for row in table.rows:
            record = table.record(row)
            if isinstance(record, str):  # A string is the reason why the row can't be used.
                sides.warn(f"Row {row.number} of {self.path} is left out: {record.replace('_', ' ')}.")
            elif isinstance(record, Pair) and record.source.strip() and record.target.strip():
                is_reversed = reversed_cell in zip(table.headings, row.cells, strict=False)
                if not is_reversed:
                    self._memories[direction].remember(record.source, record.target)
        return table

    def _format_row(self, direction: Languages, pair: Pair) -> str:
        """Return a line of the file, with each side in its language's column."""
        table = self._tables[direction]
        assert table.columns
        source_column, target_column = table.columns
        cells: dict[int, str] = {}
        for column, heading in enumerate(table.headings):
            if heading == DIRECTION_HEADING:
                cells[column] = _direction_label(direction)
        cells[source_column] = as_cell(pair.source)
        cells[target_column] = as_cell(pair.target)
        return "\t".join(cells.get(column, "") for column in range(max(cells) + 1)) + "\n"

    def _append(self, rows: str) -> None:
        """Append all the rows, or none. The file is opened each time, as an editor may have replaced it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a+b", buffering=0, opener=_open_private) as file:
            size = file.seek(0, os.SEEK_END)
            if size == 0:
                rows = self._header + rows
            elif rows:
                file.seek(size - 1)
                if file.read(1) != b"\n":
                    rows = "\n" + rows
            try:
                unwritten = rows.encode()
                while unwritten:
                    byte_count = file.write(unwritten)
                    unwritten = unwritten[byte_count:]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise


def _split_correction(source: str, target: str) -> list[Pair]:
    """Split a correction into a pair for each line, or else return it whole as one pair.

    It is split only if both sides have the same number of lines, and no sentence seems to run over a line end.
    """
    source_lines = _tidy_lines(source)
    target_lines = _tidy_lines(target)
    is_wrapped = any(line[0].islower() for line in source_lines[1:] + target_lines[1:])
    if is_wrapped or len(source_lines) != len(target_lines):
        return [Pair(tidy(source), tidy(target))]
    return list(map(Pair, source_lines, target_lines))


def _tidy_lines(text: str) -> list[str]:
    lines = map(tidy, text.split("\n"))
    return [line for line in lines if line]


def _direction_label(direction: Languages) -> str:
    return " > ".join(map(spell_tag, direction))


def _open_private(path: str, flags: int) -> int:
    """Open a file so that, if it is new, only its owner can read it."""
    return os.open(path, flags, 0o600)
