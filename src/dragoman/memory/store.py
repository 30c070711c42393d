"""The entries of one memory, in SQLite: a file of the cache, or else RAM."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.pairs import Entry
from dragoman.memory.keys import Keys, hash_of, keys_of
from dragoman.memory.sentence_pairs import sentence_pairs
from dragoman.text.lines import tidy_source

MAX_ROWS = 50  # That one look-up considers, the newest first.

_SCHEMA = """
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -131072;
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, identity INTEGER UNIQUE, source_key INTEGER, text_key INTEGER, template_key INTEGER,
        is_part INTEGER, changed TEXT, source TEXT, target TEXT, context TEXT, place TEXT, draft TEXT,
        shown TEXT, file TEXT
    );
    CREATE INDEX by_text ON entries (text_key, place);
    CREATE INDEX by_template ON entries (template_key, changed) WHERE place = '';
    CREATE TABLE near (id INTEGER PRIMARY KEY, words_key INTEGER UNIQUE, words TEXT);
"""
_COLUMNS = "source, target, context, changed, place, draft, shown, file, is_part, id"
_NEWEST = f"changed DESC, id DESC LIMIT {MAX_ROWS}"


class StoredEntry(NamedTuple):
    entry: Entry
    file: str
    is_part: bool  # It is a sentence that we cut out of an entry.
    number: int  # A later one was added later.


class Store:
    """A store keeps each pair once, and for near matches only the newest of each source. Threads can share it."""

    def __init__(self, path: Path | None = None, is_new: bool = True) -> None:
        address = f"{path.absolute().as_uri()}{'' if is_new else '?immutable=1'}" if path else "file::memory:"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._lock, self._added, self._latest = threading.Lock(), 0, ""
        # A look-up reads hundreds of scattered rows, which would each cost a system call if the file weren't mapped.
        self._database.executescript(_SCHEMA if is_new else f"PRAGMA mmap_size = {1 << 31}")

    def add(self, entries: Iterable[Entry], file: str, languages: tuple[str, str], supersede: bool = False) -> None:
        """Add entries, and the sentences of those that have several. One with no date is the newest so far.

        With `supersede`, each takes the place of any that have its source.
        """
        with self._lock, self._database:
            for entry in entries:
                self._latest = max(self._latest, entry.changed)
                source, target, changed = entry.source, entry.target, entry.changed or self._latest
                entry = entry._replace(changed=changed)
                if supersede:
                    self._delete(source)
                if entry.place:
                    self._insert(entry, file)
                if not entry.draft:
                    for part in sentence_pairs(source, target, languages):
                        self._insert(Entry(*part, entry.context, changed), file, is_part=True)
                    self._insert(entry._replace(place=""), file)

    def with_text(self, keys: Keys, source: str, context: str, place: str) -> list[StoredEntry]:
        """Return the rows at this place, and then those with the same words: first those of this source and context."""
        query = f"WHERE text_key = ? AND place = ? ORDER BY source_key = ? DESC, context = ? DESC, {_NEWEST}"
        asked = hash_of(tidy_source(source)), context
        return [row for each in dict.fromkeys((place, "")) for row in self._rows(query, keys.text, each, *asked)]

    def with_template(self, keys: Keys) -> list[StoredEntry]:
        return self._rows(f"WHERE template_key = ? AND place = '' ORDER BY {_NEWEST}", keys.template)

    def row(self, number: int) -> StoredEntry:
        return self._rows("WHERE id = ?", number)[0]

    def words_of(self, numbers: Sequence[int]) -> dict[int, str]:
        with self._lock:
            query = f"SELECT id, words FROM near WHERE id IN ({','.join('?' * len(numbers))})"
            return dict(self._database.execute(query, numbers))

    def all_words(self, after: int = 0) -> Iterator[tuple[int, str]]:
        """Yield the number and words of each row that near matches can find. They come in order, a block at a time."""
        while True:
            with self._lock:
                block = self._database.execute("SELECT id, words FROM near WHERE id > ? LIMIT 1000", [after]).fetchall()
            if not block:
                return
            yield from block
            after = block[-1][0]

    def close(self) -> None:
        self._database.close()

    def _rows(self, condition: str, *values: object) -> list[StoredEntry]:
        with self._lock:
            found = self._database.execute(f"SELECT {_COLUMNS} FROM entries {condition}", values).fetchall()
        return [StoredEntry(Entry(*row[:7]), *row[7:]) for row in found]

    def _delete(self, source: str) -> None:
        found = "SELECT id FROM entries WHERE text_key = ? AND source_key = ?"
        keys = keys_of(source).text, hash_of(tidy_source(source))
        for table in ("near", "entries"):
            self._database.execute(f"DELETE FROM {table} WHERE id IN ({found})", keys)

    def _insert(self, entry: Entry, file: str, is_part: bool = False) -> None:
        source, target, context, changed, place, draft, shown = entry
        keys, identity = keys_of(source), hash_of(f"{source}\0{target}\0{context}\0{place}\0{is_part}")
        earlier = self._database.execute("SELECT changed, id FROM entries WHERE identity = ?", [identity]).fetchone()
        if earlier and earlier[0] > changed:
            return
        if earlier:
            self._database.execute("DELETE FROM near WHERE id = ?", earlier[1:])
        self._added += 1
        row = self._added, identity, hash_of(tidy_source(source)), keys.text, keys.template, is_part, changed
        values = *row, source, target, context, place, draft, shown, file
        self._database.execute(f"REPLACE INTO entries VALUES ({','.join('?' * len(values))})", values)
        if keys.words and not place:
            self._database.execute(
                "INSERT INTO near VALUES (?, ?, ?) ON CONFLICT (words_key) DO UPDATE SET id = excluded.id "
                "WHERE (SELECT changed FROM entries WHERE entries.id = near.id) <= ?",
                (self._added, hash_of(keys.words), keys.words, changed),
            )
