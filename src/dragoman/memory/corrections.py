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
from dragoman.text.languages import spelled_tag
from dragoman.text.lines import tidy

Direction = tuple[str, str]

DIRECTION = "Direction"  # A correction's source may be anything that was typed, so it doesn't hold the other way round.


class Corrections:
    """Each correction is on the disk, and in its direction's memory, by the time that `add` returns."""

    def __init__(self, path: Path, memories: Mapping[Direction, Memory]) -> None:
        if path.suffix.lower() not in (".tsv", ".tab", ".txt"):
            raise DragomanError(f"Corrections are kept as tab-separated text, and {path} isn't. End its name in .tsv.")
        self.path, self._memories, self._lock = path, memories, threading.Lock()
        languages = dict.fromkeys(code for direction in memories for code in direction)
        self._header = "\t".join([*map(spelled_tag, languages), DIRECTION]) + "\n"
        try:
            self._append("")
        except OSError as error:
            raise DragomanError(f"Can't write {path}: {error.strerror}. Give --corrections another name.") from error
        self._tables = {direction: self._read(direction) for direction in memories}

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def add(self, direction: Direction, source: str, target: str) -> None:
        """Keep a correction, line by line if its sides agree in lines and none is wrapped.

        A failed write raises OSError.
        """
        check_correction(source, target)
        sides = [list(filter(None, map(tidy, text.split("\n")))) for text in (source, target)]
        is_by_line = len(sides[0]) == len(sides[1]) and not any(
            line[0].islower() for side in sides for line in side[1:]
        )
        pairs = list(map(Pair, *sides)) if is_by_line else [Pair(tidy(source), tidy(target))]
        with self._lock:
            self._append("".join(self._row(direction, pair) for pair in pairs))
            for pair in pairs:
                self._memories[direction].remember(*pair)

    def _read(self, direction: Direction) -> Table:
        sides = Sides(*direction, remedy="Add their columns to its header, or give --corrections another name.")
        table = next(delimited.tables(self.path, sides))
        if not (table.places and table.layout.startswith("text with tabs")):
            raise DragomanError(f"{self.path} has no tabs between its sides. Give --corrections another name.")
        if len(self._memories) > 1 and not table.names_languages:
            raise DragomanError(f"There are several directions, so {self.path} needs a header with their languages.")
        for row in table.rows:
            is_reversed = (DIRECTION, _label(direction[::-1])) in zip(table.headings, row.cells, strict=False)
            if isinstance(pair := table.unit(row), Pair) and all(map(str.strip, pair)) and not is_reversed:
                self._memories[direction].remember(*pair)
            elif isinstance(pair, str):
                sides.warn(f"Row {row.number} of {self.path} is left out: {pair.replace('_', ' ')}.")
        return table

    def _row(self, direction: Direction, pair: Pair) -> str:
        table = self._tables[direction]
        cells = {index: _label(direction) for index, heading in enumerate(table.headings) if heading == DIRECTION}
        cells |= dict(zip(table.places or (), map(as_cell, pair), strict=True))
        return "\t".join(cells.get(index, "") for index in range(max(cells) + 1)) + "\n"

    def _append(self, rows: str) -> None:
        """Add rows, all or none. The file is opened each time, as an editor may have put a new one in its place."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if size := file.seek(0, os.SEEK_END):
                file.seek(size - 1)
            start = "\n" * bool(rows and file.read(1) != b"\n") if size else self._header
            try:
                content = (start + rows).encode()
                while content:
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise


def _label(direction: tuple[str, ...]) -> str:
    return " > ".join(map(spelled_tag, direction))
