"""One memory, ready for look-up: a corpus indexed in the cache, or a few entries in RAM."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman.formats.pairs import Entry
from dragoman.memory.store import Store, StoredEntry

ENTRIES, WORDS = "entries.sqlite", "words"


class DiskIndex:
    def __init__(self, folder: Path, reviewed: Sequence[str], names_languages: bool, paths: Sequence[Path]) -> None:
        from dragoman.memory.candidates import InvertedIndex

        self.reviewed, self.names_languages, self.paths = reviewed, names_languages, paths
        self.store, self._inverted = Store(folder / ENTRIES, is_new=False), InvertedIndex(folder / WORDS)

    def nearest(self, words: str, count: int, least: float) -> list[tuple[float, str, StoredEntry]]:
        """Return up to `count` rows of at least this similarity, the nearest first, and their words."""
        candidates = self.store.words_of(self._inverted.candidates(words))
        found = nearest_of(words, candidates, count, least)
        return [(score, candidates[number], self.store.row(number)) for score, number in found]

    def are_common(self, words: Iterable[str]) -> bool:
        return self._inverted.are_common(words)


class RamIndex:
    """This index can grow while it is in use. It compares a text with every source, and never touches the disk."""

    reviewed: Sequence[str] = ()
    names_languages = True
    paths: Sequence[Path] = ()

    def __init__(self, languages: tuple[str, str]) -> None:
        self.store, self._languages, self._lock = Store(), languages, threading.Lock()
        self._words: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        self._last = 0

    def add(self, entries: Iterable[Entry], file: str, supersede: bool = False) -> None:
        """Add entries. With `supersede`, each takes the place of any that have its source."""
        with self._lock:
            self.store.add(entries, file, self._languages, supersede)
            for number, words in self.store.all_words(after=self._last):
                self._words.pop(self._numbers.get(words, 0), None)
                self._words[number], self._numbers[words], self._last = words, number, number

    def nearest(self, words: str, count: int, least: float) -> list[tuple[float, str, StoredEntry]]:
        with self._lock:
            found = nearest_of(words, self._words, count, least)
            return [(score, self._words[number], self.store.row(number)) for score, number in found]

    def are_common(self, words: Iterable[str]) -> bool:
        """Every word of a correction, or of the document in hand, is worth following."""
        return False


Index = DiskIndex | RamIndex


def nearest_of(words: str, sources: Mapping[int, str], count: int, least: float) -> list[tuple[float, int]]:
    """Return the similarities and numbers of the nearest sources. Of equally near ones, the later comes first."""
    found = process.extract(words, sources, scorer=Levenshtein.normalized_similarity, limit=None, score_cutoff=least)
    return sorted(((score, number) for _, score, number in found), reverse=True)[:count]
