"""Which words of a sentence each word of its translation comes from."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.text.words import Range

AlignmentMatrix = NDArray[np.floating]

_NEUTRAL_SHARE = 0.5  # A target word with this share from some source words belongs to them as much as to the rest.


class Link(NamedTuple):
    """A link joins a source word and a word that translates it, each given as a range of characters."""

    source: tuple[int, int]
    target: tuple[int, int]


@dataclass(frozen=True)
class Alignment:
    """A soft word alignment: the share of each target word that comes from each source word."""

    source: list[Range]
    target: list[Range]
    shares: AlignmentMatrix  # [target words, source words]. Each row adds up to 1.

    def shares_from(self, start: int, end: int) -> AlignmentMatrix:
        """Return how much each target word comes from the source words that these characters touch."""
        first = bisect_right(self.source, start, key=lambda word: word.end)
        stop = bisect_left(self.source, end, key=lambda word: word.start)
        return np.asarray(self.shares[:, first:stop].sum(axis=1))

    def links(self) -> list[Link]:
        """Link each target word to the source word that it mostly comes from."""
        return [Link(self.source[row.argmax()], word) for word, row in zip(self.target, self.shares, strict=True)]

    def counterpart(self, start: int, end: int, free: Sequence[bool]) -> range:
        """Return the run of free target words that best translates these source characters, or an empty run.

        A word counts for a run by as much as its share exceeds a half, and against it otherwise. The run with the
        largest sum is found by Kadane's algorithm. It is empty only if no word is free.
        """
        best_run = range(0)
        best_gain = -np.inf
        run_start = 0
        gain = 0.0
        for index, share in enumerate(self.shares_from(start, end).tolist()):
            if not free[index]:
                gain = -np.inf
                continue
            if gain <= 0:
                run_start = index
                gain = 0.0
            gain = gain + share - _NEUTRAL_SHARE
            if gain > best_gain:
                best_run = range(run_start, index + 1)
                best_gain = gain
        return best_run

    def best_cut(self, at: int, choices: Sequence[int]) -> int:
        """Choose how many target words go before a position in the source, so that the fewest are on the wrong side."""
        gain_by_word = self.shares_from(0, at) - _NEUTRAL_SHARE
        gain_by_cut = np.cumsum([0, *gain_by_word])
        return max(choices, key=gain_by_cut.__getitem__)
