"""Hold a corpus's pairs as token ids, and pad them into batches."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dragoman.formats.pairs import Pair
from dragoman.text.vocabulary import END, PAD, Vocabulary

Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Batch:
    """A batch has `[sentences, length]` ids on each side. Every sentence closes with END, and PAD fills the rest."""

    source: Integers
    target: Integers

    def __len__(self) -> int:
        return len(self.source)

    @property
    def target_token_count(self) -> int:
        return int((self.target != PAD).sum())

    @property
    def size(self) -> int:
        """Return the number of tokens on the larger side, padding included."""
        return max(self.source.size, self.target.size)

    def halves(self) -> list["Batch"]:
        """Split the rows into two batches."""
        sources = np.array_split(self.source, 2)
        targets = np.array_split(self.target, 2)
        return [Batch(source, target) for source, target in zip(sources, targets, strict=True)]

    def join_in_twos(self, prefix_tokens: int) -> "Batch":
        """Join each pair of the first half to a pair of the second half, giving half as many rows.

        The count must be even.

        Every source begins with the direction's prefix, which a row must have only once.
        """
        return Batch(_join_halves(self.source, prefix_tokens), _join_halves(self.target, 0))


def _join_halves(side: Integers, prefix_tokens: int) -> Integers:
    first_half, second_half = np.split(side, 2)
    without_end = np.where(first_half == END, PAD, first_half)
    rows = np.hstack([without_end, second_half[:, prefix_tokens:]])
    # A stable sort moves the padding in the middle of each row to its end, and keeps the tokens in order.
    padding_last = np.argsort(rows == PAD, axis=1, kind="stable")
    width = (rows != PAD).sum(axis=1).max()
    return np.take_along_axis(rows, padding_last[:, :width], axis=1)


class TokenStore:
    """A token store has all ids in one array, which may be mapped from disk: source, END, target, END, and so on."""

    def __init__(self, ids: Integers, lengths: Integers | None = None) -> None:
        if lengths is None:
            lengths = _side_lengths(ids)
        self.ids = ids
        self.lengths = lengths  # [pairs, side], END included
        self._pair_ends = lengths.sum(axis=1, dtype=np.int64)
        self._pair_ends.cumsum(out=self._pair_ends)

    def __len__(self) -> int:
        return len(self.lengths)

    def fits(self, max_tokens: int) -> NDArray[np.bool_]:
        """Return which pairs have at most `max_tokens` on each side, END included."""
        return np.maximum(self.lengths[:, 0], self.lengths[:, 1]) <= max_tokens

    def batch(self, pairs: Integers) -> Batch:
        """Return the pairs with these indices as a padded batch."""
        source_starts, target_starts = self.starts(pairs).T
        source_lengths, target_lengths = self.lengths[pairs].T
        return Batch(self._pad(source_starts, source_lengths), self._pad(target_starts, target_lengths))

    def starts(self, pairs: Integers) -> Integers:
        """Return where the sides of these pairs begin among the ids: `[pairs, side]`."""
        source_lengths, target_lengths = self.lengths[pairs].T
        target_starts = self._pair_ends[pairs] - target_lengths
        source_starts = target_starts - source_lengths
        return np.column_stack([source_starts, target_starts])

    def _pad(self, starts: Integers, lengths: Integers) -> Integers:
        """Return the sentences that begin at `starts` as the rows of one array."""
        columns = np.arange(lengths.max())
        offsets = np.minimum(columns, lengths[:, None] - 1)  # This keeps the last sentence from reading past the ids.
        ids = self.ids[starts[:, None] + offsets]
        return np.where(columns < lengths[:, None], ids, PAD).astype(np.int64)


def _side_lengths(ids: Integers) -> Integers:
    """Measure the sentences by the distances between their ENDs: `[pairs, side]`."""
    ends = np.flatnonzero(ids == END)
    return np.diff(ends, prepend=-1).astype(np.int32).reshape(-1, 2)


def id_type(source: Vocabulary, target: Vocabulary) -> str:
    """Return the type code, for `array` and NumPy, of the smallest unsigned integer that holds any id."""
    if max(len(source), len(target)) <= 2**16:
        return "H"
    return "I"


def encode_pairs(pairs: Iterable[Pair], source: Vocabulary, target: Vocabulary, prefix: Sequence[int] = ()) -> Integers:
    """Return the pairs' ids as a `TokenStore` takes them. Every source begins with `prefix`."""
    ids = array(id_type(source, target))
    for pair in pairs:
        ids.fromlist([*prefix, *source.encode(pair.source), END, *target.encode(pair.target), END])
    return np.asarray(ids)
