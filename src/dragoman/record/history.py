"""Look up what the record knows of a text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from dragoman.record.entries import RecordEntry


class EntryIndex:
    """An index finds entries by the hash of their translation. It is built on first use, as most runs never ask."""

    def __init__(self, read_entries: Callable[[], Iterable[RecordEntry]]) -> None:
        self._read_entries = read_entries

    def with_translation(self, translation: str) -> Sequence[RecordEntry]:
        """Return the entries that have this hash, the current ones first."""
        return self._by_translation.get(translation, ())

    @cached_property
    def _by_translation(self) -> dict[str, list[RecordEntry]]:
        entries = defaultdict(list)
        for entry in sorted(self._read_entries(), key=lambda entry: entry.is_earlier):
            entries[entry.translation].append(entry)
        return entries


NO_ENTRIES = EntryIndex(tuple)


class History:
    """A history is all that is known of the translations that one file has had."""

    def __init__(
        self, entries: Sequence[RecordEntry] = (), language: EntryIndex = NO_ENTRIES, private: EntryIndex = NO_ENTRIES
    ) -> None:
        self.entries = entries
        self.current = [entry for entry in entries if not entry.is_earlier]
        self.file = EntryIndex(lambda: entries)
        self.language = language  # The entries of all the project's files in this language.
        # What this machine has written into the file. It outlasts a lock that is lost, or that git has turned back.
        self.private = private
