"""Look up what the record knows of a text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby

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
        for entry in sorted(self._read_entries(), key=lambda entry: entry.is_past):
            entries[entry.translation].append(entry)
        return entries


NO_ENTRIES = EntryIndex(tuple)


class History:
    """A history is all that is known of the translations that one file has had."""

    def __init__(
        self,
        entries: Sequence[RecordEntry] = (),
        language: EntryIndex = NO_ENTRIES,
        gone: EntryIndex = NO_ENTRIES,
        private: EntryIndex = NO_ENTRIES,
        archive_hash: str = "",
    ) -> None:
        self.entries = entries
        self.archive_hash = archive_hash  # As in `FileRecord`.
        self.current = [entry for entry in entries if not entry.is_past]
        self.file = EntryIndex(lambda: entries)
        self.language = language  # The entries of all the project's files in this language.
        self.gone = gone  # Those of its files that are no longer there, and of which this may be one under a new name.
        # What this machine has written into the file. It outlasts a lock that is lost, or that git has turned back.
        self.private = private

    def with_entries(self, entries: Sequence[RecordEntry]) -> "History":
        return History(entries, self.language, self.gone, self.private, self.archive_hash)

    def past_beside(self, entry: RecordEntry) -> Sequence[RecordEntry]:
        """Return the past entries just before and after a current one, which are of texts that stood in its place."""
        return self._past_neighbours.get(entry, ())

    @cached_property
    def _past_neighbours(self) -> dict[RecordEntry, list[RecordEntry]]:
        runs = [list(run) for _, run in groupby(self.entries, key=lambda entry: entry.is_past)]
        neighbours: dict[RecordEntry, list[RecordEntry]] = defaultdict(list)
        for index, run in enumerate(runs):
            if run[0].is_past and index > 0:
                neighbours[runs[index - 1][-1]] += run
            if run[0].is_past and index + 1 < len(runs):
                neighbours[runs[index + 1][0]] += run
        return neighbours
