"""Line up two lists of hashes, as a diff does."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

# A longest common subsequence takes a bit of memory for each pair of items, so longer lists are first cut in two.
_MAX_PAIRS = 10**8


class Gap(NamedTuple):
    """A gap is what has no equal, on either side, between two items that are lined up."""

    left: list[int]
    right: list[int]


class LineUp(NamedTuple):
    equals: dict[int, int]  # From an index on the left to that of an equal item on the right, which may have moved.
    gaps: list[Gap]


def line_up(left: Sequence[str], right: Sequence[str]) -> LineUp:
    """Pair equal items, keeping as many as can be in order, and then pair those that have moved."""
    in_order = _common_subsequence(left, right, range(len(left)), range(len(right)))
    if len(left) == len(right):  # Of equally long subsequences, one in which nothing has moved is the likeliest.
        in_place = [(index, index) for index, item in enumerate(left) if item == right[index]]
        in_order = max(in_place, in_order, key=len)
    equals = dict(in_order)

    unpaired: dict[str, deque[int]] = defaultdict(deque)
    for index in sorted(set(range(len(right))) - set(equals.values())):
        unpaired[right[index]].append(index)
    for index, item in enumerate(left):
        if index not in equals and unpaired[item]:
            equals[index] = unpaired[item].popleft()

    paired_on_right = set(equals.values())
    gaps = []
    left_start = 0
    right_start = 0
    for left_stop, right_stop in [*in_order, (len(left), len(right))]:
        gap = Gap(
            left=[index for index in range(left_start, left_stop) if index not in equals],
            right=[index for index in range(right_start, right_stop) if index not in paired_on_right],
        )
        if gap.left or gap.right:
            gaps.append(gap)
        left_start = left_stop + 1
        right_start = right_stop + 1
    return LineUp(equals, gaps)


def _common_subsequence(
    left: Sequence[str], right: Sequence[str], left_range: range, right_range: range
) -> list[tuple[int, int]]:
    """Return the pairs of indices of a longest common subsequence, or of a long one if the ranges are huge."""
    left_items = left[left_range.start : left_range.stop]
    right_items = right[right_range.start : right_range.stop]
    if left_items == right_items:
        return list(zip(left_range, right_range, strict=True))
    if len(left_range) * len(right_range) > _MAX_PAIRS:
        left_cut, right_cut = _find_cut(left_items, right_items)
        before = _common_subsequence(left, right, left_range[:left_cut], right_range[:right_cut])
        return before + _common_subsequence(left, right, left_range[left_cut:], right_range[right_cut:])

    numbers: dict[str, int] = {}  # Python's own hash of a string differs between runs, and ties could follow it.
    left_numbers = [numbers.setdefault(item, len(numbers)) for item in left_items]
    right_numbers = [numbers.setdefault(item, len(numbers)) for item in right_items]
    pairs: list[tuple[int, int]] = []
    for block in LCSseq.editops(left_numbers, right_numbers).as_matching_blocks():
        for offset in range(block.size):
            pairs.append((left_range[block.a + offset], right_range[block.b + offset]))
    return pairs


def _find_cut(left: Sequence[str], right: Sequence[str]) -> tuple[int, int]:
    """Return where to cut both lists: at the first item from the left's middle on that the right has just once."""
    indices: dict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(right):
        indices[item].append(index)
    middle = len(left) // 2
    for index in range(middle, middle + len(left) // 4):
        if len(indices[left[index]]) == 1:
            return index, indices[left[index]][0]
    return middle, len(right) // 2
