"""One memory, ready for look-up: a corpus indexed in the cache, or a few entries in RAM."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman.formats.pairs import Entry
from dragoman.memory.store import Store, StoredEntry
from dragoman.text.languages import Languages

# What an index's folder holds.
ENTRIES_FILE = "entries.sqlite"
WORDS_FOLDER = "words"

MAX_RAM_CANDIDATES = 2000  # An index in RAM compares a text with at most this many sources.


class Neighbour(NamedTuple):
    """A row whose source is near a text."""

    similarity: float
    words: str  # Its source's `Keys.words`.
    row: StoredEntry


class DiskIndex:
    """This index is fixed. It compares a text with just the sources that its inverted index suggests."""

    def __init__(self, folder: Path, names_languages: bool, paths: Sequence[Path]) -> None:
        from dragoman.memory.candidates import InvertedIndex

        self.names_languages = names_languages  # Each of its files says which languages it has.
        self.paths = paths  # The files that it was read from.
        self.store = Store(folder / ENTRIES_FILE, is_new=False)
        self._inverted_index = InvertedIndex(folder / WORDS_FOLDER)

    def nearest(self, words: str, count: int, least: float) -> list[Neighbour]:
        """Return up to `count` rows with a similarity of at least `least`, the nearest first."""
        candidates = self.store.words_of(self._inverted_index.candidates(words))
        return _nearest_rows(words, candidates, self.store, count, least)

    def are_common(self, words: Iterable[str]) -> bool:
        """Tell whether all these words are in so many sources that sharing them says little."""
        return self._inverted_index.are_common(words)


class RamIndex:
    """This index can grow while it is in use, and never touches the disk.

    While it is small, it compares a text with every source. Then it takes the sources that have the text's rarest words
    and pairs of words, so that a search takes no longer as the index grows.
    """

    names_languages = True
    paths: Sequence[Path] = ()

    def __init__(self, languages: Languages) -> None:
        self.store = Store()
        self._languages = languages
        self._lock = threading.Lock()
        # The rows that near matches can find. Of several rows with the same words, only the newest is here.
        self._words_by_number: dict[int, str] = {}
        self._number_by_words: dict[str, int] = {}
        self._numbers_by_term: defaultdict[str, list[int]] = defaultdict(list)  # These include replaced rows.
        self._last_number = 0

    def add(self, entries: Iterable[Entry], file: str, supersede: bool = False) -> None:
        """Add entries. With `supersede`, each entry replaces the existing entries that have the same source."""
        with self._lock:
            self.store.add(entries, file, self._languages, supersede)
            for number, words in self.store.all_words(after=self._last_number):
                if words in self._number_by_words:
                    del self._words_by_number[self._number_by_words[words]]
                self._words_by_number[number] = words
                self._number_by_words[words] = number
                for term in _terms_of(words):
                    self._numbers_by_term[term].append(number)
                self._last_number = number

    def nearest(self, words: str, count: int, least: float) -> list[Neighbour]:
        """Return up to `count` rows with a similarity of at least `least`, the nearest first."""
        with self._lock:
            return _nearest_rows(words, self._candidates(words), self.store, count, least)

    def are_common(self, words: Iterable[str]) -> bool:
        """Every word of a correction, or of the document in hand, is worth following, so none counts as common."""
        return False

    def _candidates(self, words: str) -> dict[int, str]:
        """Return the words of the rows that are worth comparing with a text, by the rows' numbers."""
        if len(self._words_by_number) <= MAX_RAM_CANDIDATES:
            return self._words_by_number
        postings = [self._numbers_by_term.get(term, []) for term in _terms_of(words)]
        numbers: set[int] = set()
        for term_numbers in sorted(postings, key=len):
            room = MAX_RAM_CANDIDATES - len(numbers)
            if not room:
                break
            numbers.update(term_numbers[-room:])
        return {number: self._words_by_number[number] for number in numbers if number in self._words_by_number}


Index = DiskIndex | RamIndex


def _terms_of(words: str) -> list[str]:
    """Return a text's distinct words and pairs of words. Its start and its end count as words within a pair."""
    padded = f"^{words}$"
    pairs = [padded[start : start + 2] for start in range(len(padded) - 1)]
    return list(dict.fromkeys([*pairs, *words]))


def _nearest_rows(words: str, sources: Mapping[int, str], store: Store, count: int, least: float) -> list[Neighbour]:
    """Return the rows nearest to a text's words. `sources` maps each row's number to the words of its source.

    Of two equally near rows, the row that was added later comes first.
    """
    matches = process.extract(words, sources, scorer=Levenshtein.normalized_similarity, limit=None, score_cutoff=least)
    ranking = sorted(((similarity, number) for _, similarity, number in matches), reverse=True)
    return [Neighbour(similarity, sources[number], store.row(number)) for similarity, number in ranking[:count]]
