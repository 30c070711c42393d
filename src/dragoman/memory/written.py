"""Keep every text that a person wrote, in a memory that is committed beside a project's translations."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from dragoman.formats.memory_table import APPROVED_NOTE, SOURCE_LABEL, Cells, empty_table, read_table
from dragoman.formats.pairs import Entry
from dragoman.formats.sheets import file_version
from dragoman.runtime.files import atomic_writer
from dragoman.text.languages import language_code, spell_tag

CONFIRMED_NOTE = "Confirmed by a person, though it fails a check"

_PRIVATE_MODE = 0o600


@dataclass
class _Language:
    """The table's rows for one target language, indexed."""

    column: int | None  # None if the table has no column for it yet.
    approved: dict[Entry, list[Cells]]  # A pair may be in several rows, which differ in their other cells.
    withdrawn: dict[Entry, list[Cells]]
    texts: set[str]


class WrittenMemory:
    """The pairs that people approved, and their other texts. Changes reach the file only with `write`."""

    def __init__(self, path: Path, source: str) -> None:
        self.path = path
        self._source = source
        self._load()

    def _load(self) -> None:
        self._version = file_version(self.path)
        if self._version:
            self._table = read_table(self.path, self._source)
        else:
            self._table = empty_table(self.path, self._source)
        self._source_column = self._table.source_column
        self._languages: dict[str, _Language] = {}  # By each spelling of a code that was asked for.
        self._changes: list[Callable[[], None]] = []  # Each makes a change again that hasn't been written.

    @classmethod
    def read(cls, path: Path, source: str) -> Self:
        """Read the file, whose pairs are from the language `source`. A missing file is an empty memory."""
        return cls(path, source)

    @classmethod
    def empty(cls, source: str) -> Self:
        """Return a memory that is never to be written."""
        return cls(Path(os.devnull, "memory.tsv"), source)

    @property
    def is_changed(self) -> bool:
        return bool(self._changes)

    def entries(self, target: str) -> list[Entry]:
        """Return the approved pairs into one language, in the file's order."""
        return list(self._language(target).approved)

    def has_text(self, target: str, text: str) -> bool:
        """Tell whether the file has a text in this language, approved or not."""
        return text in self._language(target).texts

    def approve(self, target: str, entry: Entry) -> None:
        """Add an approved pair, unless it is there."""
        entry = Entry(entry.source, entry.target, entry.context)
        if entry in self._language(target).approved or not entry.target:
            return
        if not entry.source:
            self.set_aside(target, entry.target, APPROVED_NOTE)
            return

        language = self._language_with_column(target)
        rows = language.withdrawn.pop(entry, None) or [self._add_row(language, entry)]
        for row in rows:
            row[self._source_column] = entry.source
            row[self._table.note_column] = APPROVED_NOTE
        language.approved[entry] = rows
        self._changes.append(partial(self.approve, target, entry))

    def confirm(self, target: str, entry: Entry) -> None:
        """Note that a person has confirmed an approved pair. A note of someone's own stays, after ours."""
        if self.is_confirmed(target, entry):
            return
        for row in self._rows_of(target, entry):
            own_note = row[self._table.note_column].removeprefix(APPROVED_NOTE)
            row[self._table.note_column] = f"{CONFIRMED_NOTE} {own_note}".strip()
            self._changes.append(partial(self.confirm, target, entry))

    def is_confirmed(self, target: str, entry: Entry) -> bool:
        note_column = self._table.note_column
        return any(row[note_column].startswith(CONFIRMED_NOTE) for row in self._rows_of(target, entry))

    def _rows_of(self, target: str, entry: Entry) -> list[Cells]:
        return self._language(target).approved.get(Entry(entry.source, entry.target, entry.context), [])

    def withdraw(self, target: str, entry: Entry, note: str) -> None:
        """Make a pair no longer approved, if it is. Its text stays in the file, with the note."""
        entry = Entry(entry.source, entry.target, entry.context)
        language = self._language(target)
        if entry not in language.approved:
            return
        assert language.column is not None
        for row in language.approved.pop(entry):
            row[language.column] = ""
            if not self._has_other_cells(row):  # A blank row isn't written.
                row[:] = [""] * len(row)
        self._add_unapproved_row(language, entry, note)
        self._changes.append(partial(self.withdraw, target, entry, note))

    def set_aside(self, target: str, text: str, note: str, source: str = "") -> None:
        """Save a person's text that is no approved pair, unless the file has that text in this language."""
        if text and not self.has_text(target, text):
            self._add_unapproved_row(self._language_with_column(target), Entry(source, text), note)
            self._changes.append(partial(self.set_aside, target, text, note, source))

    def write(self, private: bool = False) -> None:
        """Write the file, if it is changed or has conflict marks. Only its owner can read a `private` one."""
        if not (self.is_changed or self._table.has_conflicts):
            return
        if file_version(self.path) != self._version:
            self._redo_changes()
        with atomic_writer(self.path) as file:
            if private:
                Path(file.name).chmod(_PRIVATE_MODE)
            file.write(self._table.render().encode())
        if private:  # A file that was replaced has handed on its own permissions.
            self.path.chmod(_PRIVATE_MODE)
        self._version = file_version(self.path)
        self._changes.clear()
        self._table.has_conflicts = False

    def _redo_changes(self) -> None:
        """Make our changes to the file as it is now, since someone has saved it during a long run."""
        changes = self._changes
        self._load()
        for change in changes:
            change()

    def _language(self, target: str) -> _Language:
        if target not in self._languages:
            self._languages[target] = self._index_column(self._table.find_column(target))
        return self._languages[target]

    def _index_column(self, column: int | None) -> _Language:
        language = _Language(column, approved=defaultdict(list), withdrawn=defaultdict(list), texts=set())
        if column is None:
            return language
        for indexed in self._languages.values():  # Another spelling of the code may have been asked for.
            if indexed.column == column:
                return indexed
        for entry, row in self._table.approved_rows(column):
            language.approved[entry].append(row)
        for entry, row in self._table.withdrawn_rows(column):
            language.withdrawn[entry].append(row)
        language.texts = {row[column] for row in self._table.rows if row[column]}
        return language

    def _language_with_column(self, target: str) -> _Language:
        """Return a language's index, after giving the language a column if it has none."""
        if self._language(target).column is None:
            self._table.insert_column(self._table.context_column, spell_tag(language_code(target)))
            self._source_column = self._table.source_column
            self._languages.clear()
        return self._language(target)

    def _add_row(self, language: _Language, entry: Entry) -> Cells:
        """Add a row with an entry's translation and context."""
        assert language.column is not None
        row = [""] * len(self._table.headings)
        row[language.column] = entry.target
        row[self._table.context_column] = entry.context
        self._table.rows.append(row)
        language.texts.add(entry.target)
        return row

    def _add_unapproved_row(self, language: _Language, entry: Entry, note: str) -> None:
        row = self._add_row(language, entry)
        if entry.source:
            note = f"{note} {SOURCE_LABEL}{entry.source}".lstrip()
            language.withdrawn[entry].append(row)
        row[self._table.note_column] = note

    def _has_other_cells(self, row: Cells) -> bool:
        """Tell whether a row has more than a source, a context and our own note."""
        cells = row.copy()
        cells[self._source_column] = ""
        cells[self._table.context_column] = ""
        if cells[self._table.note_column] in (APPROVED_NOTE, CONFIRMED_NOTE):
            cells[self._table.note_column] = ""
        return any(cells)
