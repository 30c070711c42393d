"""Look a text up in several memories, of which a later one wins."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns, Entry
from dragoman.memory.adapting import Adapted, adapted
from dragoman.memory.building import MAX_CHARACTERS, open_index
from dragoman.memory.indexes import Index, RamIndex
from dragoman.memory.keys import keys_of, similarity
from dragoman.memory.store import StoredEntry
from dragoman.protect.markers import MARKER, without_tags
from dragoman.review.keys import DOCUMENT_DIGITS, Draft
from dragoman.runtime.files import PathLike, listed
from dragoman.text.lines import tidy_source

log = logging.getLogger(__name__)

MIN_SIMILARITY = 0.3  # Of a near match.


@dataclass(frozen=True, slots=True)
class Match:
    """A match is an approved pair whose source is the same as a text, or near it."""

    source: str
    target: str
    similarity: int  # From 0 to 100, by the edit distance of their words. Only an equal text has 100.
    file: str  # It is empty for a pair from `remember`.


class NearMatch(NamedTuple):
    match: Match
    shares_no_rare_word: bool = False  # With the text, by the counts of its own memory.


class Rank(NamedTuple):
    """Of two exact matches, the one of higher rank wins."""

    is_equal: bool
    fits_context: bool  # It isn't for another context than the text's.
    memory: int  # Its turn among the memories.
    is_in_place: bool  # It is a review file's row for this very sentence.
    turn: int  # Among the corrections, where one of a sentence wins over an earlier one of its paragraph.


class _Candidate(NamedTuple):
    """A candidate is a row that fits a text. They are compared field by field, and the greatest is taken."""

    rank: Rank
    is_whole: bool  # It wasn't cut out of a longer entry.
    has_context: bool
    has_source: bool  # With the same tags and variables.
    has_spaces: bool  # With the same spaces too.
    changed: str
    number: int
    translation: Adapted
    row: StoredEntry

    def rivals(self, other: "_Candidate") -> bool:
        """Tell whether only spaces or age have decided between two different translations."""
        is_alike = self.rank._replace(turn=0) == other.rank._replace(turn=0) and self[1:4] == other[1:4]
        return is_alike and tidy_source(self.translation.text) != tidy_source(other.translation.text)


@dataclass(frozen=True)
class ExactMatch:
    """An exact match gives a text its translation, once any numbers, placeholders and tags have been replaced."""

    translation: Adapted
    match: Match
    rank: Rank
    has_other_context: bool
    has_rivals: bool  # Its memory has other translations for the text too.
    is_part: bool  # It was cut out of a longer entry.
    draft: Draft | None  # For a row of a review file that nobody approved.
    shown: str  # For a row that is in its place: the checksum of the translation that the person was shown.


class Memory:
    """A translator's memory is a list of indexes, with its corrections last. Threads can share it."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self.languages, self._indexes = languages, list[Index]()
        self._corrections: list[RamIndex] = []  # Made on first use, and shared with every copy.
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._indexes or self._corrections)

    @property
    def reviewed(self) -> set[str]:
        """Return the keys of the documents whose review files are among the memories."""
        return {document for index in self._indexes for document in index.reviewed}

    @property
    def names_languages(self) -> bool:
        """Tell whether the newest memory says which languages it has."""
        return all(index.names_languages for index in self._indexes[-1:])

    @property
    def paths(self) -> list[Path]:
        """Return the files that the memories were read from."""
        return [path for index in self._indexes for path in index.paths]

    def with_corpora(self, corpora: PathLike | Sequence[PathLike], columns: Columns = None) -> Self:
        """Return a memory that also has these corpora, each of which wins over those before it."""
        if "und" in self.languages:
            raise DragomanError("A memory needs languages, which this model doesn't name. Give --from and --to.")
        extended, names = copy(self), listed(corpora)
        extended._indexes = [*self._indexes, *(open_index(name, self.languages, columns) for name in names)]
        return extended

    def remember(self, source: str, target: str, file: str = "") -> None:
        """Add a correction, which wins over every memory and replaces any earlier one of the same source."""
        check_correction(source, target)
        with self._lock:
            self._corrections[:] = self._corrections or [RamIndex(self.languages)]
        self._corrections[0].add([Entry(source, target)], file, supersede=True)

    def with_document(self, entries: Iterable[Entry], file: str) -> Self:
        """Return a memory that also has a document's own translations, over which all others win."""
        extended, index = copy(self), RamIndex(self.languages)
        index.add((entry for entry in entries if entry.source.strip() and entry.target.strip()), file)
        extended._indexes = [index, *self._indexes]
        return extended

    def check_reviews(self, place: str) -> None:
        """Say so if there are review files, but none of the document that has this place."""
        if place and self.reviewed and place[:DOCUMENT_DIGITS] not in self.reviewed:
            log.warning(
                "The review file is of another document, or of another version. Only its approved rows are used."
            )

    def exact(self, text: str, context: str = "", place: str = "") -> ExactMatch | None:
        """Return the best entry that is equal to a text, or else differs only in numbers and placeholders."""
        if len(text) > MAX_CHARACTERS:
            return None
        keys, found = keys_of(text), list[_Candidate]()
        for turn, index in self._ranked():
            found += self._fitting(index.store.with_text(keys, text, context, place), turn, text, context)
        if any(each.row.entry.place and not each.row.entry.draft for each in found):  # A draft undoes no correction.
            found = [each for each in found if not each.row.entry.draft]
        for turn, index in () if any(each.rank.is_equal for each in found) else self._ranked():
            found += islice(self._fitting(index.store.with_template(keys), turn, text, context), 1)
        if not found:
            return None
        best = max(found, key=lambda each: each[:-2])
        entry, is_equal = best.row.entry, best.rank.is_equal
        return ExactMatch(
            best.translation,
            _match(best.row, 1.0 if is_equal else similarity(keys.words, keys_of(entry.source).words), is_equal),
            best.rank,
            has_other_context=not (best.has_context or entry.place),
            has_rivals=is_equal and any(map(best.rivals, found)),
            is_part=best.row.is_part,
            draft=Draft.parse(entry.draft) if entry.draft else None,
            shown=entry.shown if entry.place else "",
        )

    def lost_markers(self, text: str) -> list[str]:
        """Return the markers of a document's fields for want of which a text's newest translation can't be used."""
        if not ("{" in text and MARKER.search(text)) or len(text) > MAX_CHARACTERS:
            return []
        rows = (row for _, index in self._ranked()[::-1] for row in index.store.with_text(keys_of(text), text, "", ""))
        newest = next((row.entry for row in rows if tidy_source(row.entry.source) == tidy_source(text)), None)
        if not newest or adapted(newest.source, newest.target, text, self.languages):
            return []
        wanted, written = (Counter(MARKER.findall(without_tags(side))) for side in (text, newest.target))
        return list((wanted - written) + (written - wanted))

    def nearest(self, text: str, count: int) -> list[Match]:
        """Return up to `count` near matches, the nearest first. Of pairs with the same words, the winner's is taken."""
        return [each.match for each in self.near_matches(text, count)]

    def near_matches(self, text: str, count: int) -> list[NearMatch]:
        words, found = keys_of(text).words, dict[str, tuple[float, int, StoredEntry, Index]]()
        for rank, index in self._ranked() if words else ():
            for score, own_words, row in index.nearest(words, count, MIN_SIMILARITY):
                found[own_words] = score, rank, row, index
        best = sorted(found.items(), key=lambda each: each[1][:2], reverse=True)[:count]
        return [
            NearMatch(_match(row, score, is_equal=False), index.are_common(set(words) & set(own_words)))
            for own_words, (score, _, row, index) in best
        ]

    def _ranked(self) -> list[tuple[int, Index]]:
        return list(enumerate([*self._indexes, *self._corrections]))

    def _fitting(self, rows: list[StoredEntry], turn: int, text: str, context: str) -> Iterator[_Candidate]:
        for row in rows:
            entry, age = row.entry, row.number * (turn == len(self._indexes))
            if translation := adapted(entry.source.strip(), entry.target.strip(), text.strip(), self.languages):
                fits_context = not (context and entry.context and context != entry.context)
                rank = Rank(translation.is_equal, fits_context, turn, bool(entry.place), age)
                likeness = (
                    entry.context == context,
                    tidy_source(entry.source) == tidy_source(text),
                    entry.source == text,
                )
                yield _Candidate(rank, not row.is_part, *likeness, entry.changed, row.number, translation, row)


def check_correction(source: str, target: str) -> None:
    if not (isinstance(source, str) and isinstance(target, str)):
        raise TypeError("a correction is two strings")
    if not (source.strip() and target.strip()):
        raise DragomanError("A correction needs text on both sides: the source, and its translation.")
    if max(len(source), len(target)) > MAX_CHARACTERS:
        raise DragomanError(f"A correction may have {MAX_CHARACTERS:,} characters on each side. Divide it.")
    if any(each == "\0" or "\ud800" <= each <= "\udfff" for each in source + target):
        raise DragomanError("A correction can't hold a NUL or half of a surrogate pair. Take it out.")


def _match(row: StoredEntry, score: float, is_equal: bool) -> Match:
    return Match(row.entry.source, row.entry.target, 100 if is_equal else min(99, int(round(100 * score, 6))), row.file)
