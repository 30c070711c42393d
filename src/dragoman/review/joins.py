"""Find the rows that a reviewer has joined, by emptying one and perhaps moving its meaning to another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from dragoman.review.places import segment_place_of, sentence_index_of
from dragoman.review.returned import ReturnedRow


def find_joined_rows(rows: Sequence[ReturnedRow]) -> set[int]:
    """Return the indices of the emptied rows, and of the rows that may hold their meaning.

    If every row of a paragraph is emptied, those rows are left out, as a paragraph can't be written as nothing.
    """
    joined = set()
    for index, row in enumerate(rows):
        if row.carried == "joined" and row.target and not row.is_changed:
            joined.add(index)
    if not any(row.is_emptied for row in rows):
        return joined

    blank: set[int] = set()
    for paragraph in _group_by_paragraph(rows):
        emptied = [number for number, index in paragraph.items() if rows[index].is_emptied]
        if len(emptied) == len(paragraph):
            blank.update(paragraph.values())
            continue
        for number in emptied:
            joined.update(_join_around(number, paragraph, rows))
    return joined | _find_holders_of_paragraphs(blank, rows)


def _group_by_paragraph(rows: Sequence[ReturnedRow]) -> list[dict[int, int]]:
    """Return each paragraph as a map from the index of a sentence to the index of its row."""
    paragraphs: dict[str, dict[int, int]] = defaultdict(dict)
    for index, row in enumerate(rows):
        if row.key:
            paragraphs[segment_place_of(row.key.place)][sentence_index_of(row.key.place)] = index
    return list(paragraphs.values())


def _join_around(emptied: int, paragraph: dict[int, int], rows: Sequence[ReturnedRow]) -> list[int]:
    """Return the indices of the rows from an emptied sentence to the nearest sentences that a person has changed.

    If the paragraph has none, the sentence was just dropped, and it is joined to a neighbour that has a translation.
    """
    filled = sorted(number for number, index in paragraph.items() if rows[index].target)
    written = [number for number in filled if _is_written(rows[paragraph[number]])]
    before = [number for number in filled if number < emptied]
    after = [number for number in filled if number > emptied]
    neighbours = before[-1:] + after[:1]

    holders = [number for number in neighbours if number in written]
    if not holders and written:
        holders = [min(written, key=lambda number: abs(number - emptied))]
    ends = [emptied, *(holders or neighbours[:1])]
    return [index for number, index in paragraph.items() if min(ends) <= number <= max(ends)]


def _is_written(row: ReturnedRow) -> bool:
    return row.is_changed or row.carried == "joined"


def _find_holders_of_paragraphs(blank: set[int], rows: Sequence[ReturnedRow]) -> set[int]:
    """Return the index of each changed row that is beside an emptied paragraph or cue, and may hold its meaning.

    Such a row's length is nearer to what the two sources would need than to what its own source needs.
    """
    untouched = [row for row in rows if row.source and row.target and not row.is_changed]
    length_ratio = 1.0
    if untouched:
        length_ratio = sum(len(row.target) for row in untouched) / sum(len(row.source) for row in untouched)

    holders = set()
    for first, second in pairwise(range(len(rows))):
        for emptied, neighbour in ((first, second), (second, first)):
            row = rows[neighbour]
            longest_alone = length_ratio * (len(row.source) + len(rows[emptied].source) / 2)
            if emptied in blank and row.is_changed and len(row.target) > longest_alone:
                holders.add(neighbour)
    return holders
