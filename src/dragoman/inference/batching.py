"""Batches of sentences of about the same length, limited by their number of tokens."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_batches(
    work: Callable[[list[list[Item]]], Iterable[Iterable[Result]]],
    items: Sequence[Item],
    lengths: Sequence[int],
    max_tokens: int,
    group_key: Callable[[Item], tuple[int, ...]] = lambda _: (),
) -> list[Result]:
    """Give `work` all the items in batches, the longest first, and return its results in the items' order.

    Only items with the same `group_key` share a batch.
    """
    keys = [group_key(item) for item in items]
    order = sorted(range(len(items)), key=lambda index: (keys[index], lengths[index]), reverse=True)
    batches = []
    for _, group in groupby(order, key=lambda index: keys[index]):
        for indices in _cut_by_tokens(group, lengths, max_tokens):
            batches.append([items[index] for index in indices])
    return restore_order([order], work(batches))


def _cut_by_tokens(indices: Iterable[int], lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """Cut sentences, given by index, into batches of at most `max_tokens` once padded.

    A sentence that is longer than that gets a batch of its own.
    """
    batches = []
    batch: list[int] = []
    longest = 0
    for index in indices:
        longest = max(longest, lengths[index])
        if batch and (len(batch) + 1) * longest > max_tokens:
            batches.append(batch)
            batch = []
            longest = lengths[index]
        batch.append(index)
    if batch:
        batches.append(batch)
    return batches


def deal_out(items: list[Item], share_count: int) -> list[list[Item]]:
    """Deal the items into shares in turn, like cards."""
    return [items[first::share_count] for first in range(share_count)]


def restore_order(shares: Iterable[Iterable[int]], results: Iterable[Iterable[Result]]) -> list[Result]:
    """Put results back in the order of their items. `shares` has the items' indices, in the order of `results`."""
    by_index = dict(zip(chain.from_iterable(shares), chain.from_iterable(results), strict=True))
    return [by_index[index] for index in range(len(by_index))]
