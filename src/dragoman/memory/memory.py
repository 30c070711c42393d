"""Look a text up in several memories. Where they disagree, the later memory wins.

Here `place` is a review place: the id by which a review file knows a sentence of a document. A draft is a row of a
review file that holds only at its own place, because nobody approved it or because it is joined to another row.
"""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns, Entry, Pair
from dragoman.memory.adapting import AdaptedTranslation, adapt_translation
from dragoman.memory.building import MAX_CHARACTERS, open_index
from dragoman.memory.indexes import Index, Neighbour, RamIndex
from dragoman.memory.keys import Keys, keys_of, similarity
from dragoman.memory.reviews import PlacedRows, Reviews
from dragoman.memory.store import StoredEntry
from dragoman.protect.markers import MARKER, without_tags
from dragoman.results import Match
from dragoman.review.keys import Draft, text_checksum
from dragoman.runtime.files import PathLike, as_path_list
from dragoman.text.lines import tidy_source
from dragoman.text.typography import MarkCounts, Typography

log = logging.getLogger(__name__)

MIN_SIMILARITY = 0.3  # A pair that is less similar is no near match.


class NearMatch(NamedTuple):
    """A near match is an approved pair that may guide the translation of a text."""

    match: Match
    shares_no_rare_word: bool = False  # All the words that it shares with the text are common in its memory.


class Rank(NamedTuple):
    """Of two exact matches, the match of higher rank wins. The fields are compared in this order."""

    is_equal: bool  # Its source equals the text, with no number or placeholder replaced.
    fits_context: bool  # False only if the entry and the text both have a context, and the two differ.
    memory_index: int  # A later memory wins, and the corrections come last.
    is_in_place: bool  # It is a review file's row for this very sentence.
    correction_number: int  # A correction of a sentence wins over an earlier correction of its whole paragraph.


class _Likeness(NamedTuple):
    """Between entries of equal rank, the one that is more like the text wins. The fields are compared in this order."""

    is_whole: bool  # It wasn't cut out of a longer entry.
    has_same_context: bool
    has_same_markup: bool  # Its source has the same tags and variables.


class _FittingEntry(NamedTuple):
    """A fitting entry is one whose translation can be adapted to a text."""

    stored: StoredEntry
    translation: AdaptedTranslation
    rank: Rank
    likeness: _Likeness
    has_same_spaces: bool

    @property
    def priority(self) -> tuple[Rank, _Likeness, bool, str, int]:
        """Return what decides between entries. If all else is equal, the latest date wins, and then the last added."""
        return self.rank, self.likeness, self.has_same_spaces, self.stored.entry.changed_at, self.stored.number

    def is_rival_of(self, other: "_FittingEntry") -> bool:
        """Tell whether two entries have different translations, and only spaces or age decide between them."""
        has_same_rank = self.rank._replace(correction_number=0) == other.rank._replace(correction_number=0)
        is_different = tidy_source(self.translation.text) != tidy_source(other.translation.text)
        return has_same_rank and self.likeness == other.likeness and is_different


class _RankedNeighbour(NamedTuple):
    """A neighbour is an entry whose source is near a text. Of two that are equally near, the later memory's wins."""

    neighbour: Neighbour
    memory_index: int


@dataclass(frozen=True)
class ExactMatch:
    """An exact match gives a text its translation, once any numbers, placeholders and tags have been replaced."""

    translation: AdaptedTranslation
    match: Match
    rank: Rank
    has_other_context: bool
    has_rivals: bool  # Its memory has other translations for the text too.
    is_part: bool  # It was cut out of a longer entry.
    is_unsure: bool  # The aligner wasn't sure of its pair.
    draft: Draft | None  # For a row of a review file that nobody approved.
    shown: str  # If a review file has a row at this place: the checksum of the translation that the row first showed.
    is_settled: bool  # It is from a row that is as the editor left it.

    @property
    def is_approved(self) -> bool:
        """Tell whether a person has approved the translation for this very text."""
        return not self.draft and not self.is_unsure and self.rank.is_equal and self.rank.fits_context

    @property
    def is_untouched_draft(self) -> bool:
        return self.draft is not None and self.draft.is_untouched


class Memory:
    """A translator's memory is a list of indexes, with its corrections last. Threads can share it."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self.languages = languages
        self.reviewed = Reviews()  # The rows of the review files among the memories.
        self._indexes: list[Index] = []
        self._corrections: list[RamIndex] = []  # It has one index at most, and all copies share the list.
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._indexes or self._corrections)

    @property
    def names_languages(self) -> bool:
        """Tell whether the newest memory says which languages it has."""
        return not self._indexes or self._indexes[-1].names_languages

    @property
    def paths(self) -> list[Path]:
        """Return the files that the memories were read from."""
        return [path for index in self._indexes for path in index.paths]

    def with_corpora(self, corpora: PathLike | Sequence[PathLike], columns: Columns = None) -> Self:
        """Return a memory that also has these corpora. Each corpus wins over the corpora before it."""
        if "und" in self.languages:
            raise DragomanError("A memory needs languages, which this model doesn't name. Give --from and --to.")
        extended = copy(self)
        extended._indexes = self._indexes + [
            open_index(name, self.languages, columns) for name in as_path_list(corpora)
        ]
        extended.reviewed = Reviews(extended._indexes)
        return extended

    def remember(self, source: str, target: str, file: str = "") -> None:
        """Add a correction, which wins over every memory and replaces any earlier correction of the same source."""
        check_correction(source, target)
        with self._lock:
            if not self._corrections:
                self._corrections.append(RamIndex(self.languages))
            self._corrections[0].add([Entry(source, target)], file, supersede=True)

    def replace_corrections(self, pairs: Sequence[Pair]) -> None:
        """Forget all corrections, and remember these in order. Look-ups use the old ones until the new are ready."""
        for pair in pairs:
            check_correction(pair.source, pair.target)
        indexes = []
        if pairs:
            index = RamIndex(self.languages)
            index.add((Entry(pair.source, pair.target) for pair in pairs), file="", supersede=True)
            indexes.append(index)
        with self._lock:
            self._corrections[:] = indexes

    def with_entries(self, entries: Iterable[Entry], file: str, wins: bool = False) -> Self:
        """Return a memory that also has these entries. They rank below all the others or, if `wins`, above them."""
        index = RamIndex(self.languages)
        index.add((entry for entry in entries if entry.source.strip() and (entry.target.strip() or entry.draft)), file)
        extended = copy(self)
        if wins:
            extended._indexes = [*self._indexes, index]
        else:
            extended._indexes = [index, *self._indexes]
        if index.store.reviewed_rows():
            extended.reviewed = Reviews(extended._indexes)
        return extended

    @property
    def typography(self) -> Typography:
        """Return the apostrophe and the quote marks that the approved translations use most."""
        return sum((index.store.mark_counts() for index in self._all_indexes()), MarkCounts()).commonest()

    def check_reviews(self, place: str) -> None:
        """Warn if the memory has review files, but none for the document that this review place belongs to."""
        if place and self.reviewed and not self.reviewed.has_review_of(place):
            log.warning("The review file is of another document. Only its approved rows are used.")

    def has_any(self, keys: Keys) -> bool:
        """Tell whether a text with these keys may have an exact match. That is much quicker than to find it."""
        return any(index.store.has_any(keys) for index in self._all_indexes())

    def exact(self, text: str, context: str = "", place: str = "") -> ExactMatch | None:
        """Return the best entry that is equal to a text, or else differs only in numbers, placeholders and style."""
        if not self or len(text) > MAX_CHARACTERS:
            return None
        keys = keys_of(text)
        if not self.has_any(keys):
            return None
        placed = self.reviewed.row_at(place, keys.text)
        entries = self._fitting_entries(text, keys, context, placed, self.reviewed.settled_in(place))
        if not entries:
            return None
        return _best_match(entries, text, shown=placed.rows[0].entry.shown_checksum if placed else "")

    def exact_join(self, join: PlacedRows, text: str, context: str) -> ExactMatch | None:
        """Return the translation of sentences that a reviewer has joined, or None if it lacks one of their fields."""
        _, target_language = self.languages
        stored = join.as_one_entry(text, target_language)
        entries = list(self._adapt([stored], self._indexes.index(join.memory), text, context))
        if not entries:
            return None
        return _best_match(entries, text, shown="")

    def lost_markers(self, text: str) -> list[str]:
        """Return the field markers, such as `{m1}`, that a text's newest translation lacks or adds.

        The list is empty unless the text has a translation in the memory that can't be adapted to it.
        """
        if "{" not in text or not MARKER.search(text) or len(text) > MAX_CHARACTERS:
            return []
        newest = self._newest_entry(text)
        if not newest or adapt_translation(newest.source, newest.target, text, self.languages):
            return []
        return differing_fields(text, newest.target)

    def nearest(self, text: str, count: int) -> list[Match]:
        """Return up to `count` near matches, the nearest first."""
        return [near.match for near in self.near_matches(text, count)]

    def near_matches(self, text: str, count: int) -> list[NearMatch]:
        """Return up to `count` near matches, the nearest first. Of equally worded sources, the latest is taken."""
        words = keys_of(text).words
        if not words:
            return []
        indexes = self._all_indexes()
        neighbours = {}
        for memory_index, index in enumerate(indexes):
            for neighbour in index.nearest(words, count, MIN_SIMILARITY):
                neighbours[neighbour.words] = _RankedNeighbour(neighbour, memory_index)
        ranked = sorted(neighbours.values(), key=attrgetter("neighbour.similarity", "memory_index"), reverse=True)

        matches = []
        for neighbour, memory_index in ranked[:count]:
            shared_words = set(words) & set(neighbour.words)
            shares_no_rare_word = indexes[memory_index].are_common(shared_words)
            matches.append(NearMatch(_inexact_match(neighbour.row, neighbour.similarity), shares_no_rare_word))
        return matches

    def _all_indexes(self) -> list[Index]:
        """Return the indexes in rising order of rank."""
        return [*self._indexes, *self._corrections]

    def _newest_entry(self, text: str) -> Entry | None:
        for index in reversed(self._all_indexes()):
            for stored in index.store.with_text(keys_of(text), text, context=""):
                if tidy_source(stored.entry.source) == tidy_source(text):
                    return stored.entry
        return None

    def _fitting_entries(
        self, text: str, keys: Keys, context: str, placed: PlacedRows | None, settled_in: Index | None
    ) -> list[_FittingEntry]:
        """Return the entries that have a text's words, and whose translations can be adapted to it.

        `placed` is a review file's row for this very sentence. If no entry equals the text, add from each memory the
        newest adaptable entry with the text's template, which may differ in numbers, placeholders and style.

        `settled_in` is the memory with the text's settled rows. They yield only to a later memory, or to a row that was
        corrected after the editor wrote their file.
        """
        indexes = self._all_indexes()
        first_index = 0 if settled_in is None else indexes.index(settled_in)
        entries: list[_FittingEntry] = []
        for memory_index, index in enumerate(indexes[first_index:], first_index):
            stored_entries = index.store.with_text(keys, text, context)
            if index is settled_in:
                stored_entries = [stored for stored in stored_entries if not stored.entry.is_settled]
            entries += self._adapt(stored_entries, memory_index, text, context)

        if placed:
            for row in self._adapt([placed.rows[0].stored], indexes.index(placed.memory), text, context):
                if placed.draft:
                    return [fitting for fitting in entries if _overrules(fitting, row, placed.draft)] or [row]
                entries.append(row)

        if settled_in is None and not any(fitting.rank.is_equal for fitting in entries):
            for memory_index, index in enumerate(indexes):
                entries += _first_of_same_style(
                    self._adapt(index.store.with_template(keys), memory_index, text, context)
                )
        return entries

    def _adapt(
        self, stored_entries: list[StoredEntry], memory_index: int, text: str, context: str
    ) -> Iterator[_FittingEntry]:
        """Yield the entries, all from one memory, whose translations can be adapted to a text."""
        are_corrections = memory_index == len(self._indexes)
        for stored in stored_entries:
            entry = stored.entry
            translation = adapt_translation(entry.source.strip(), entry.target.strip(), text.strip(), self.languages)
            if not translation:
                continue
            rank = Rank(
                is_equal=translation.is_equal,
                fits_context=not context or not entry.context or context == entry.context,
                memory_index=memory_index,
                is_in_place=bool(entry.place),
                correction_number=stored.number if are_corrections else 0,
            )
            likeness = _Likeness(
                is_whole=not stored.is_part,
                has_same_context=entry.context == context,
                has_same_markup=tidy_source(entry.source) == tidy_source(text),
            )
            yield _FittingEntry(stored, translation, rank, likeness, has_same_spaces=entry.source == text)


def _first_of_same_style(entries: Iterable[_FittingEntry]) -> list[_FittingEntry]:
    """Return the first entry that wasn't restyled, or else the first of all. The list is empty if there is none."""
    restyled = []
    for fitting in entries:
        if not fitting.translation.is_restyled:
            return [fitting]
        restyled.append(fitting)
    return restyled[:1]


def check_correction(source: str, target: str) -> None:
    """Refuse a correction that a memory can't hold."""
    if not (isinstance(source, str) and isinstance(target, str)):
        raise TypeError("a correction is two strings")
    if not (source.strip() and target.strip()):
        raise DragomanError("A correction needs text on both sides: the source, and its translation.")
    if max(len(source), len(target)) > MAX_CHARACTERS:
        raise DragomanError(f"A correction may have {MAX_CHARACTERS:,} characters on each side. Divide it.")
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in source + target):
        raise DragomanError("A correction can't hold a NUL or half of a surrogate pair. Take it out.")


def differing_fields(text: str, translation: str) -> list[str]:
    """Return the field markers, such as `{m1}`, that a translation lacks or adds."""
    in_source = Counter(MARKER.findall(without_tags(text)))
    in_target = Counter(MARKER.findall(without_tags(translation)))
    return list((in_source - in_target) + (in_target - in_source))


def _overrules(approved: _FittingEntry, row: _FittingEntry, draft: Draft) -> bool:
    """Tell whether an approved entry wins over a review file's draft, whichever of their memories is the later."""
    if not approved.rank.is_equal or not approved.rank.fits_context or approved.stored.entry.is_unsure:
        return False
    if approved.rank.correction_number:
        return True
    is_from_other_row = bool(approved.stored.entry.shown_checksum)
    if draft.is_untouched:
        return approved.likeness.has_same_context or not is_from_other_row
    is_other_text = tidy_source(approved.translation.text) != tidy_source(row.translation.text)
    return draft.is_rejected and is_other_text and not is_from_other_row


def _best_match(entries: list[_FittingEntry], text: str, shown: str) -> ExactMatch:
    best = max(entries, key=lambda fitting: fitting.priority)
    entry = best.stored.entry
    if best.rank.is_equal:
        is_as_shown = entry.shown_checksum == text_checksum(entry.target)
        is_confirmed = not entry.draft and (is_as_shown or bool(entry.is_confirmed))
        match = Match(entry.source, entry.target, 100, best.stored.file, is_confirmed)
    else:
        match = _inexact_match(best.stored, similarity(keys_of(text).words, keys_of(entry.source).words))
    return ExactMatch(
        translation=best.translation,
        match=match,
        rank=best.rank,
        has_other_context=not best.likeness.has_same_context and not entry.place,
        has_rivals=best.rank.is_equal and any(map(best.is_rival_of, entries)),
        is_part=best.stored.is_part,
        is_unsure=entry.is_unsure,
        draft=Draft.parse(entry.draft) if entry.draft else None,
        shown=shown,
        is_settled=bool(entry.is_settled),
    )


def _inexact_match(stored: StoredEntry, score: float) -> Match:
    """Return an entry as a match whose similarity is below 100, from a score between 0 and 1."""
    percent = int(round(100 * score, 6))
    return Match(stored.entry.source, stored.entry.target, min(99, percent), stored.file)
