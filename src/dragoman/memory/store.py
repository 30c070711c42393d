"""The entries of one memory, in SQLite: in a file of the cache, or else in RAM.

An entry may come from a review file, the table in which a person checks a document's translation. Such an entry has a
review place (`Entry.place`), which is the id of its sentence in that document. Unless it is an approved translation
of its own source, it is a draft, and `Entry.draft` isn't empty.
"""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.pairs import Entry
from dragoman.memory.keys import Keys, hash_of, keys_of
from dragoman.memory.sentence_pairs import sentence_pairs
from dragoman.protect.masking import mask
from dragoman.text.languages import Languages
from dragoman.text.lines import tidy_source
from dragoman.text.typography import MarkCounts

MAX_ROWS = 50  # One look-up considers at most this many rows, the newest first.

# A row's `identity` is the same for the same pair, context and review place.
# Its `source_key` is a hash of the source with its tags and variables,
# and its other keys are those of `Keys`. The table `near` has the rows that near matches can find.
_SCHEMA = """
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -131072;
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, identity INTEGER UNIQUE, source_key INTEGER, text_key INTEGER, template_key INTEGER,
        is_part INTEGER, changed TEXT, source TEXT, target TEXT, context TEXT, place TEXT, draft TEXT,
        shown TEXT, is_unsure INTEGER, is_settled INTEGER, is_confirmed INTEGER, file TEXT
    );
    CREATE INDEX by_text ON entries (text_key, place);
    CREATE INDEX by_template ON entries (template_key, changed) WHERE place = '';
    CREATE INDEX by_place ON entries (id) WHERE place != '';
    CREATE TABLE near (id INTEGER PRIMARY KEY, words_key INTEGER UNIQUE, words TEXT);
"""
# These are in the order of `Entry`.
_ENTRY_COLUMNS = "source, target, context, changed, place, draft, shown, is_unsure, is_settled, is_confirmed"
_INSERT_ENTRY = f"""
    REPLACE INTO entries (id, identity, source_key, text_key, template_key, is_part, file, {_ENTRY_COLUMNS})
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
# A row replaces an existing row with the same words, unless the existing row is newer.
_INSERT_NEAR = """
    INSERT INTO near VALUES (?, ?, ?) ON CONFLICT (words_key) DO UPDATE SET id = excluded.id
    WHERE (SELECT changed FROM entries WHERE entries.id = near.id) <= ?
"""
_HAS_ANY = """
    SELECT 1 FROM entries WHERE text_key = ?
    UNION ALL SELECT 1 FROM entries WHERE template_key = ? AND place = '' LIMIT 1
"""
_WITH_MARKS = """
    SELECT target FROM (SELECT target, place, is_part FROM entries ORDER BY id DESC LIMIT 20000)
    WHERE place = '' AND NOT is_part AND target GLOB '*[''’"“”«「]*' LIMIT 1000
"""
_NEWEST_FIRST = f"changed DESC, id DESC LIMIT {MAX_ROWS}"
_BLOCK_ROWS = 1000
_MAX_MAPPED_BYTES = 1 << 31


class StoredEntry(NamedTuple):
    """A row of a store."""

    entry: Entry
    file: str  # The name of the file that it came from.
    is_part: bool  # It is a sentence that we cut out of an entry.
    number: int  # Rows are numbered in the order in which they were added.


class ReviewedRow(NamedTuple):
    """A row of a store that has a review place."""

    stored: StoredEntry
    text_key: int  # Its source's `Keys.text`.

    @property
    def entry(self) -> Entry:
        return self.stored.entry


class Store:
    """A store keeps entries as rows. Threads can share it.

    Equal entries share a row. Of the rows whose sources have the same words, near matches find only the newest.
    """

    def __init__(self, path: Path | None = None, is_new: bool = True) -> None:
        """Make a store in a new file, or in RAM if there is no `path`. Unless `is_new`, open a file for reading."""
        address = "file::memory:"
        if path:
            address = path.absolute().as_uri()
            if not is_new:
                address += "?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        self._last_number = 0
        self._latest_change = ""
        self._mark_counts: MarkCounts | None = None
        if is_new:
            self._database.executescript(_SCHEMA)
        else:
            # A look-up reads hundreds of scattered rows. Each would cost a system call if the file weren't mapped.
            self._database.executescript(f"PRAGMA mmap_size = {_MAX_MAPPED_BYTES}")

    def add(self, entries: Iterable[Entry], file: str, languages: Languages, supersede: bool = False) -> None:
        """Add entries. One entry may be stored as several rows.

        An entry from a review file gets a row with its review place, which applies only to that sentence of that
        document. An approved entry gets a row with no review place, which applies to any text. So an approved entry
        from a review file is stored twice. An approved entry of several sentences also gets a row for each sentence, if
        its two sides can be paired sentence by sentence.

        An entry with no date gets the latest date seen so far. With `supersede`, each entry first deletes the existing
        rows that have the same source.
        """
        with self._lock, self._database:
            self._mark_counts = None
            for entry in entries:
                self._latest_change = max(self._latest_change, entry.changed_at)
                if not entry.changed_at:
                    entry = entry._replace(changed_at=self._latest_change)
                if supersede:
                    self._delete(entry.source)
                is_from_review_file = bool(entry.place)
                is_approved = not entry.draft
                if is_from_review_file:
                    self._insert(entry, file)
                if is_approved:
                    may_be_reordered = supersede and "\n" in entry.source  # It is a correction of several lines.
                    if not may_be_reordered:
                        self._insert_sentences(entry, file, languages)
                    self._insert(entry._replace(place=""), file)

    def has_any(self, keys: Keys) -> bool:
        """Tell whether any row has a text's key or its template. That is much quicker than to ask for the rows."""
        with self._lock:
            return bool(self._database.execute(_HAS_ANY, (keys.text, keys.template)).fetchone())

    def with_text(self, keys: Keys, source: str, context: str) -> list[StoredEntry]:
        """Return the approved rows with this text key: first those with exactly this source, then with this context."""
        condition = f"text_key = ? AND place = '' ORDER BY source_key = ? DESC, context = ? DESC, {_NEWEST_FIRST}"
        return self._select(condition, keys.text, _source_key(source), context)

    def reviewed_rows(self) -> list[ReviewedRow]:
        """Return the rows that have a review place, in the order in which they were added."""
        rows = self._select("place != '' ORDER BY id")
        with self._lock:
            text_keys = dict(self._database.execute("SELECT id, text_key FROM entries WHERE place != ''"))
        return [ReviewedRow(row, text_keys[row.number]) for row in rows]

    def with_template(self, keys: Keys) -> list[StoredEntry]:
        """Return the rows that differ from a text at most in numbers, placeholders, tags and style, newest first."""
        return self._select(f"template_key = ? AND place = '' ORDER BY {_NEWEST_FIRST}", keys.template)

    def row(self, number: int) -> StoredEntry:
        return self._select("id = ?", number)[0]

    def words_of(self, numbers: Sequence[int]) -> dict[int, str]:
        """Return the `Keys.words` of each of these rows that near matches can find."""
        parameters = ",".join("?" * len(numbers))
        with self._lock:
            return dict(self._database.execute(f"SELECT id, words FROM near WHERE id IN ({parameters})", numbers))

    def all_words(self, after: int = 0) -> Iterator[tuple[int, str]]:
        """Yield the number and words of each row that near matches can find. They come in order, a block at a time."""
        query = f"SELECT id, words FROM near WHERE id > ? LIMIT {_BLOCK_ROWS}"
        while True:
            with self._lock:
                block = self._database.execute(query, [after]).fetchall()
            if not block:
                return
            yield from block
            after, _ = block[-1]

    def mark_counts(self) -> MarkCounts:
        """Count the apostrophes and quote marks in the newest approved translations that have any, outside code."""
        with self._lock:
            if self._mark_counts is None:
                self._mark_counts = MarkCounts()
                self._mark_counts.add(mask(target).text for (target,) in self._database.execute(_WITH_MARKS))
            return self._mark_counts

    def close(self) -> None:
        self._database.close()

    def _select(self, condition: str, *values: object) -> list[StoredEntry]:
        query = f"SELECT file, is_part, id, {_ENTRY_COLUMNS} FROM entries WHERE {condition}"
        with self._lock:
            rows = self._database.execute(query, values).fetchall()
        return [StoredEntry(Entry._make(fields), file, is_part, number) for file, is_part, number, *fields in rows]

    def _delete(self, source: str) -> None:
        """Delete the rows that have this source."""
        ids_query = "SELECT id FROM entries WHERE text_key = ? AND source_key = ?"
        values = (keys_of(source).text, _source_key(source))
        for table in ("near", "entries"):
            self._database.execute(f"DELETE FROM {table} WHERE id IN ({ids_query})", values)

    def _insert_sentences(self, entry: Entry, file: str, languages: Languages) -> None:
        for pair in sentence_pairs(entry.source, entry.target, languages):
            sentence = Entry(pair.source, pair.target, entry.context, entry.changed_at, is_unsure=entry.is_unsure)
            self._insert(sentence._replace(is_settled=entry.is_settled), file, is_part=True)

    def _insert(self, entry: Entry, file: str, is_part: bool = False) -> None:
        """Add a row. It replaces an existing row with the same identity, unless the existing row is newer."""
        kind = f"{is_part}\0{entry.is_settled}"
        identity = hash_of(f"{entry.source}\0{entry.target}\0{entry.context}\0{entry.place}\0{kind}")
        twin = self._database.execute("SELECT changed, id FROM entries WHERE identity = ?", [identity]).fetchone()
        if twin:
            twin_changed, twin_number = twin
            if twin_changed > entry.changed_at:
                return
            self._database.execute("DELETE FROM near WHERE id = ?", [twin_number])

        self._last_number += 1
        number = self._last_number
        keys = keys_of(entry.source)
        values = (number, identity, _source_key(entry.source), keys.text, keys.template, is_part, file, *entry)
        self._database.execute(_INSERT_ENTRY, values)
        if keys.words and not entry.place:
            self._database.execute(_INSERT_NEAR, (number, hash_of(keys.words), keys.words, entry.changed_at))


def _source_key(source: str) -> int:
    return hash_of(tidy_source(source))
