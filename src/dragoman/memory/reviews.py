"""The rows of a memory's review files, each of which applies only to its own sentence of its own document."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.formats.pairs import Entry
from dragoman.memory.indexes import Index
from dragoman.memory.keys import keys_of
from dragoman.memory.locating import DocumentText, DocumentVersion, Position
from dragoman.memory.store import ReviewedRow, StoredEntry
from dragoman.results import joint_origin
from dragoman.review.keys import Draft
from dragoman.review.places import document_of, segment_place_of, sentence_index_of
from dragoman.text.lines import tidy
from dragoman.text.sentences import respace_gaps

log = logging.getLogger(__name__)


class PlacedRows(NamedTuple):
    """These rows give one translation. They are a single row, or a run of rows that a reviewer has joined."""

    memory: Index  # The memory that they are from.
    rows: Sequence[ReviewedRow]
    start: int  # The index of their first sentence within its text.
    sentences: Sequence[str]  # The sentences that they cover, as the document now has them.

    @property
    def stop(self) -> int:
        return self.start + len(self.rows)

    @property
    def targets(self) -> list[str]:
        return [row.entry.target for row in self.rows if row.entry.target]

    @property
    def draft(self) -> Draft | None:
        """Return how to judge the translation, which is as the worst of its rows. It is None for an approved row."""
        if not self.rows[0].entry.draft:
            return None
        rows = [row for row in self.rows if row.entry.target] or self.rows
        drafts = [Draft.parse(row.entry.draft) for row in rows]
        return Draft(
            origin=joint_origin(draft.origin for draft in drafts),
            confidence=min(draft.confidence for draft in drafts),
            review=any(draft.review for draft in drafts),
            is_rejected=any(draft.is_rejected for draft in drafts) or not self.targets,
            is_joined=drafts[0].is_joined,
        )

    def as_one_entry(self, text: str, target_language: str) -> StoredEntry:
        """Return joined rows as one entry. `text` is their sentences, with all that the document has between them."""
        source = text
        for sentence, row in zip(self.sentences, self.rows, strict=True):
            source = source.replace(sentence, row.entry.source, 1)  # Its markers may have had other numbers.
        _, separator, _ = respace_gaps(["", " ", ""], target_language)
        first = self.rows[0].stored
        entry = first.entry._replace(source=source, target=separator.join(self.targets), draft=str(self.draft))
        return first._replace(entry=entry)


@dataclass
class TextReview:
    """What the review files say about one text of a document."""

    single_rows: dict[int, PlacedRows] = field(default_factory=dict)  # By the index of the sentence.
    joins: list[PlacedRows] = field(default_factory=list)
    is_emptied: bool = False  # A reviewer has deleted its translation, and has given no other.
    settled_in: Index | None = None  # The memory whose rows cover all of it, if any of them is settled.


class _Review(NamedTuple):
    """A review is the rows that one file has for one document."""

    rows: list[ReviewedRow]
    sources: set[int]  # Each row's `Keys.text`.


class _ReviewFile(NamedTuple):
    memory: Index
    reviews: dict[str, _Review]  # By the key of the document.


class Reviews:
    """The review files among some memories. A document's rows can be asked for once `locate` has been given it."""

    def __init__(self, indexes: Sequence[Index] = ()) -> None:
        self._files = [file for index in indexes for file in _read_files(index)]
        self._documents: set[str] = set()  # The keys of the located documents that have a review.
        # By review place and then by text, as two files with the same keys have the same places.
        self._texts: dict[str, dict[str, TextReview]] = {}

    def __bool__(self) -> bool:
        return bool(self._files)

    def locate(self, document: DocumentVersion, is_outdated: Callable[[Entry], bool]) -> None:
        """Find the sentence of each row that belongs to a document, except the untouched drafts that are outdated."""
        candidates: dict[int, list[PlacedRows]] = defaultdict(list)
        for file in self._files:
            rows = _rows_for(document, file)
            if rows:
                self._documents.add(document.key)
                for text_index, placed in _place_rows(rows, document, file.memory):
                    if not (_is_untouched(placed) and is_outdated(placed.rows[0].entry)):
                        candidates[text_index].append(placed)

        for text_index, text in enumerate(document.texts):
            review = _review_text(candidates[text_index])
            review.settled_in = _find_settling_memory(review, text)
            self._texts.setdefault(text.place, {})[text.query] = review

    def has_review_of(self, place: str) -> bool:
        """Tell whether a review was found for the document that this review place belongs to."""
        return document_of(place) in self._documents

    def of_text(self, place: str, text: str) -> TextReview:
        return self._texts.get(place, {}).get(text) or TextReview()

    def settled_in(self, sentence_place: str) -> Index | None:
        """Return the memory that has settled rows for the text around a review place, if one has."""
        for review in self._texts.get(segment_place_of(sentence_place), {}).values():
            if review.settled_in is not None:
                return review.settled_in
        return None

    def row_at(self, sentence_place: str, text_key: int) -> PlacedRows | None:
        """Return the row for the sentence at a review place, if its source has this `Keys.text`."""
        for review in self._texts.get(segment_place_of(sentence_place), {}).values():
            placed = review.single_rows.get(sentence_index_of(sentence_place))
            if placed and placed.rows[0].text_key == text_key:
                return placed
        return None


def _read_files(index: Index) -> Iterator[_ReviewFile]:
    reviews_by_file: dict[str, dict[str, _Review]] = defaultdict(dict)
    for row in index.store.reviewed_rows():
        review = reviews_by_file[row.stored.file].setdefault(document_of(row.entry.place), _Review([], set()))
        review.rows.append(row)
        review.sources.add(row.text_key)
    for reviews in reviews_by_file.values():
        yield _ReviewFile(index, reviews)


def _rows_for(document: DocumentVersion, file: _ReviewFile) -> list[ReviewedRow]:
    """Return a file's rows for this very document, or else for the likest other version of it."""
    if document.key in file.reviews:
        return file.reviews[document.key].rows
    likest = max(file.reviews.values(), key=lambda review: document.likeness(review.sources))
    if document.likeness(likest.sources):
        return likest.rows
    return []


def _place_rows(rows: list[ReviewedRow], document: DocumentVersion, index: Index) -> Iterator[tuple[int, PlacedRows]]:
    """Yield the rows that are found, with the index of their text. Joined rows must be found together."""
    positions = document.locate(rows)
    for run in _group_joined(rows):
        run_positions = [positions[row] for row in run if row in positions]
        if not run_positions:
            continue
        text_index, start = run_positions[0]
        text = document.texts[text_index]
        if run_positions == [Position(text_index, start + offset) for offset in range(len(run))]:
            yield text_index, PlacedRows(index, run, start, text.sentences[start : start + len(run)])
        else:
            log.warning(
                f"The rows of {run[0].stored.file} that were joined with {run[0].entry.source!r} aren't used, as their "
                "sentences have changed or no longer stand together."
            )


def _group_joined(rows: list[ReviewedRow]) -> list[list[ReviewedRow]]:
    """Return each run of joined rows as a group, and every other row by itself."""
    runs: list[list[ReviewedRow]] = []
    continuation = None  # The place at which a joined row would continue the last run.
    for row in sorted(rows, key=_sentence_of):
        is_joined = bool(row.entry.draft) and Draft.parse(row.entry.draft).is_joined
        segment_place, sentence_index = _sentence_of(row)
        if is_joined and (segment_place, sentence_index) == continuation:
            runs[-1].append(row)
        else:
            runs.append([row])
        continuation = (segment_place, sentence_index + 1) if is_joined else None
    return runs


def _sentence_of(row: ReviewedRow) -> tuple[str, int]:
    return segment_place_of(row.entry.place), sentence_index_of(row.entry.place)


def _review_text(candidates: list[PlacedRows]) -> TextReview:
    """Choose among the rows that several review files have for one text. The later file's rows come later."""
    chosen: list[PlacedRows] = []
    for later in candidates:
        overlapped = [placed for placed in chosen if placed.start < later.stop and later.start < placed.stop]
        if all(_replaces(later, earlier) for earlier in overlapped):
            chosen = [placed for placed in chosen if placed not in overlapped]
            chosen.append(later)

    review = TextReview()
    for placed in sorted(chosen, key=lambda placed: placed.start):
        if not placed.targets:
            review.is_emptied = True
        elif len(placed.rows) > 1:
            review.joins.append(placed)
        else:
            review.single_rows[placed.start] = placed
    return review


def _find_settling_memory(review: TextReview, text: DocumentText) -> Index | None:
    """Return the memory of a text's settled rows, unless the text has gained a sentence that has no row."""
    all_placed = [*review.single_rows.values(), *review.joins]
    rows = [row for placed in all_placed for row in placed.rows]
    for placed in all_placed:
        if placed.rows[0].entry.is_settled:
            is_covered = len(rows) >= len(text.sentences) or rows[0].text_key == keys_of(text.text).text
            return placed.memory if is_covered else None
    return None


def _replaces(later: PlacedRows, earlier: PlacedRows) -> bool:
    """Tell whether a later file's row wins. A draft undoes no correction, and a rejection only that of its own text."""
    has_same_text = list(map(tidy, later.targets)) == list(map(tidy, earlier.targets))
    if _is_untouched(later):
        is_rejection_of_other_text = _is_rejected(earlier) and bool(earlier.targets) and not has_same_text
        return _is_untouched(earlier) or is_rejection_of_other_text
    if _is_rejected(later):
        return _is_untouched(earlier) or _is_rejected(earlier) or has_same_text
    return True


def _is_untouched(placed: PlacedRows) -> bool:
    draft = placed.draft
    return draft is not None and draft.is_untouched


def _is_rejected(placed: PlacedRows) -> bool:
    draft = placed.draft
    return draft is not None and draft.is_rejected
