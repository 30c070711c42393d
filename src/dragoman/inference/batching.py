"""Batches of sentences of about the same length, limited by their number of tokens."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cut_by_tokens(lengths: Iterable[int], max_tokens: int) -> list[slice]:
    """Cut a row of sentences into runs that have at most `max_tokens` once padded. A longer sentence goes alone."""
    bounds, longest, count = [0], 0, 0
    for count, length in enumerate(lengths, start=1):
        longest = max(longest, length)
        size = count - bounds[-1]
        if size > 1 and size * longest > max_tokens:
            bounds.append(count - 1)
            longest = length
    return [slice(start, stop) for start, stop in pairwise([*bounds, count]) if stop > start]


def in_batches(
    work: Callable[[list[list[Item]]], Iterable[Iterable[Result]]],
    items: Sequence[Item],
    lengths: Sequence[int],
    max_tokens: int,
    kind: Callable[[Item], int] = lambda _: 0,
) -> list[Result]:
    """Give `work` the items in batches of one `kind`, the longest first. Return its results in the items' order."""
    order = sorted(range(len(items)), key=lambda index: (-kind(items[index]), -lengths[index]))
    groups = (list(group) for _, group in groupby(order, lambda index: kind(items[index])))
    batches = (group[run] for group in groups for run in cut_by_tokens((lengths[i] for i in group), max_tokens))
    results = work([[items[index] for index in batch] for batch in batches])
    return in_order([order], results)


def in_order(shares: Iterable[Iterable[int]], results: Iterable[Iterable[Result]]) -> list[Result]:
    """Put results back in the order of their items, given the items' numbers as they were dealt out."""
    by_number = dict(zip(chain.from_iterable(shares), chain.from_iterable(results), strict=True))
    return [by_number[number] for number in range(len(by_number))]
