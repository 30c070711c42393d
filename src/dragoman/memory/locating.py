"""Find the sentences that a review file's rows belong to, in a document that may have changed since it was written.

A row's review place holds as long as its document is unchanged, or its segment has a key. The other rows are lined up
with the document by their sources: whole paragraphs first, and then sentences.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from dragoman.memory.keys import keys_of
from dragoman.memory.store import ReviewedRow
from dragoman.review.places import document_of, segment_numbers, segment_of, sentence_index_of

MIN_SHARED = 2  # Two documents that share fewer sentences aren't versions of each other.
MIN_SHARED_WITH_EXCERPT = 5  # A document that lacks most of the reviewed sentences must share this many.


class DocumentText(NamedTuple):
    """A line, paragraph or message of the document in hand."""

    place: str
    context: str
    text: str  # As a review file shows it.
    sentences: Sequence[str]
    query: str  # As the model is given it, which differs for a message.


class Position(NamedTuple):
    """Where a sentence is in a document. A row for a whole text is at its first sentence."""

    text_index: int
    sentence_index: int


class _Unit(NamedTuple):
    """A unit is a sentence or a whole text that a row may belong to."""

    position: Position
    source: tuple[str, int]  # Its context and its `Keys.text`.


class DocumentVersion:
    """The version of a document that is in hand, ready to be compared with review files."""

    def __init__(self, texts: Sequence[DocumentText], has_keys: bool) -> None:
        self.texts = texts
        self.key = document_of(texts[0].place)
        self._has_keys = has_keys
        self._whole_keys = [keys_of(text.text).text for text in texts]
        self._sentence_keys = [[keys_of(sentence).text for sentence in text.sentences] for text in texts]
        self._distinct_sentences = {key for keys in self._sentence_keys for key in keys}
        self._sources = self._distinct_sentences.union(self._whole_keys)

    def likeness(self, reviewed_sources: set[int]) -> int:
        """Count the sources that the document shares with a review, or return 0 if that is of another document.

        A review may list only some of its document's sentences, so it is enough that most of its own are found.
        """
        shared = len(reviewed_sources & self._sources)
        has_most_of_review = shared >= MIN_SHARED and shared > len(reviewed_sources) / 2
        is_excerpt = shared >= MIN_SHARED_WITH_EXCERPT and shared > len(self._distinct_sentences) / 2
        if has_most_of_review or is_excerpt:
            return shared
        return 0

    def locate(self, rows: Sequence[ReviewedRow]) -> dict[ReviewedRow, Position]:
        """Return the position of each row whose sentence is still there. The rows are all of one document."""
        positions = {}
        if self._has_keys or document_of(rows[0].entry.place) == self.key:
            positions = self._locate_by_place(rows)
        if len(positions) == len(rows):
            return positions

        rows = self._in_document_order(rows)
        units = self._units({row.text_key for row in rows})
        for locate_by_source in (_locate_paragraphs, _locate_sentences):
            taken = set(positions.values())
            free_units = [unit for unit in units if unit.position not in taken]
            positions |= locate_by_source([row for row in rows if row not in positions], free_units)
        return positions

    def _locate_by_place(self, rows: Sequence[ReviewedRow]) -> dict[ReviewedRow, Position]:
        """Locate the rows whose segment still has their source at their place."""
        known = {}
        for text_index, text in enumerate(self.texts):
            keys = [(0, self._whole_keys[text_index]), *enumerate(self._sentence_keys[text_index])]
            for sentence_index, key in keys:
                known[segment_of(text.place), sentence_index, key] = Position(text_index, sentence_index)

        positions = {}
        shown_at: dict[Position, str] = {}
        for row in rows:
            position = known.get((segment_of(row.entry.place), sentence_index_of(row.entry.place), row.text_key))
            # Release 778c690 gave equal units without ids one place. Rows that showed other texts are of other units.
            if position and shown_at.setdefault(position, row.entry.shown_checksum) == row.entry.shown_checksum:
                positions[row] = position
        return positions

    def _in_document_order(self, rows: Sequence[ReviewedRow]) -> list[ReviewedRow]:
        """Undo any sorting of a review file. Segments that have keys, or can't be numbered, stay in its order."""
        numbers: dict[str, int] = {}
        if not self._has_keys:
            numbers = segment_numbers(2 * (len(self.texts) + len(rows)))
        for row in rows:
            numbers.setdefault(segment_of(row.entry.place), len(numbers) + 1)
        return sorted(rows, key=lambda row: (numbers[segment_of(row.entry.place)], sentence_index_of(row.entry.place)))

    def _units(self, reviewed_sources: set[int]) -> list[_Unit]:
        """Return a unit for each text that a review has as a whole, and for each sentence of the other texts."""
        units = []
        for text_index, text in enumerate(self.texts):
            keys = self._sentence_keys[text_index]
            if self._whole_keys[text_index] in reviewed_sources:
                keys = [self._whole_keys[text_index]]
            for sentence_index, key in enumerate(keys):
                units.append(_Unit(Position(text_index, sentence_index), (text.context.strip(), key)))
        return units


def _locate_paragraphs(rows: list[ReviewedRow], units: list[_Unit]) -> dict[ReviewedRow, Position]:
    old = [list(group) for _, group in groupby(rows, key=lambda row: segment_of(row.entry.place))]
    new = [list(group) for _, group in groupby(units, key=lambda unit: unit.position.text_index)]
    old_sources = [tuple(map(_source_of, paragraph)) for paragraph in old]
    new_sources = [tuple(unit.source for unit in paragraph) for paragraph in new]
    positions = {}
    for old_index, new_index in _pair_equal(old_sources, new_sources).items():
        for row, unit in zip(old[old_index], new[new_index], strict=True):
            positions[row] = unit.position
    return positions


def _locate_sentences(rows: list[ReviewedRow], units: list[_Unit]) -> dict[ReviewedRow, Position]:
    pairs = _pair_equal(list(map(_source_of, rows)), [unit.source for unit in units])
    return {rows[row_index]: units[unit_index].position for row_index, unit_index in pairs.items()}


def _source_of(row: ReviewedRow) -> tuple[str, int]:
    return row.entry.context.strip(), row.text_key


def _pair_equal(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """Map indices of `old` to those of equal items of `new`: first the items that keep their order, then the rest."""
    pairs = {}
    for block in Levenshtein.opcodes(old, new).as_matching_blocks():
        for offset in range(block.size):
            pairs[block.a + offset] = block.b + offset

    taken = set(pairs.values())
    free: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(new):
        if index not in taken:
            free[item].append(index)
    for index, item in enumerate(old):
        if index not in pairs and free[item]:
            pairs[index] = free[item].popleft()
    return pairs
