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
    def target_tokens(self) -> int:
        return int((self.target != PAD).sum())

    @property
    def size(self) -> int:
        """Return the number of tokens on the larger side, padding included."""
        return max(self.source.size, self.target.size)

    def halves(self) -> list["Batch"]:
        return list(map(Batch, np.array_split(self.source, 2), np.array_split(self.target, 2)))

    def joined(self, prefix_tokens: int) -> "Batch":
        """Join each pair of the first half to one of the second, giving half as many rows. The count must be even.

        Every source begins with the direction's prefix, which a row must have only once.
        """
        return Batch(_joined(self.source, prefix_tokens), _joined(self.target, 0))


def _joined(side: Integers, prefix_tokens: int) -> Integers:
    first, second = np.split(side, 2)
    rows = np.hstack([np.where(first == END, PAD, first), second[:, prefix_tokens:]])
    padding_last = np.argsort(rows == PAD, axis=1, kind="stable")
    return np.take_along_axis(rows, padding_last[:, : (rows != PAD).sum(axis=1).max()], axis=1)


class TokenStore:
    """A token store has all ids in one array, which may be mapped from disk: source, END, target, END, and so on."""

    def __init__(self, ids: Integers, lengths: Integers | None = None) -> None:
        if lengths is None:
            lengths = np.diff(np.flatnonzero(ids == END), prepend=-1).astype(np.int32).reshape(-1, 2)
        self.ids, self.lengths = ids, lengths  # [pairs, side], END included
        self._ends = lengths.sum(axis=1, dtype=np.int64)
        self._ends.cumsum(out=self._ends)

    def __len__(self) -> int:
        return len(self.lengths)

    def fits(self, max_tokens: int) -> NDArray[np.bool_]:
        """Return which pairs have at most `max_tokens` on each side, END included."""
        return np.maximum(self.lengths[:, 0], self.lengths[:, 1]) <= max_tokens

    def batch(self, pairs: Integers) -> Batch:
        return Batch(*map(self._padded, self.starts(pairs).T, self.lengths[pairs].T))

    def starts(self, pairs: Integers) -> Integers:
        """Return where the sides of these pairs begin among the ids: `[pairs, side]`."""
        source, target = self.lengths[pairs].T
        middles = self._ends[pairs] - target
        return np.column_stack([middles - source, middles])

    def _padded(self, starts: Integers, lengths: Integers) -> Integers:
        columns = np.arange(lengths.max())
        ids = self.ids[starts[:, None] + np.minimum(columns, lengths[:, None] - 1)]
        return np.where(columns < lengths[:, None], ids, PAD).astype(np.int64)


def id_type(source: Vocabulary, target: Vocabulary) -> str:
    return "H" if max(len(source), len(target)) <= 1 << 16 else "I"


def encode_pairs(pairs: Iterable[Pair], source: Vocabulary, target: Vocabulary, prefix: Sequence[int] = ()) -> Integers:
    ids = array(id_type(source, target))
    for pair in pairs:
        ids.fromlist([*prefix, *source.encode(pair.source), END, *target.encode(pair.target), END])
    return np.asarray(ids)
