"""Sort a corpus's pairs by length once. An epoch then only shuffles the pairs of equal lengths among themselves."""

from itertools import pairwise

import numpy as np

from dragoman.data.token_store import Integers


class LengthOrder:
    """The pairs, by their longer side and then by the difference of their sides, in four bytes each.

    A bucket is a run of pairs with the same two lengths. So a place in the order always holds a pair of the same size.
    """

    def __init__(self, lengths: Integers, pairs: Integers) -> None:
        source = lengths[pairs, 0]
        target = lengths[pairs, 1]
        spread = 2 * int(max(source.max(), target.max()))
        keys = np.maximum(source, target) * spread + (source - target + spread // 2)
        del source, target
        self.pairs = pairs[keys.argsort(kind="stable")].astype(np.uint32)
        keys.sort()
        bounds = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
        self.buckets = list(pairwise(bounds))

    def shuffle(self, generator: np.random.Generator) -> None:
        """Shuffle each bucket, in a way that doesn't depend on earlier shuffles."""
        for start, stop in self.buckets:
            self.pairs[start:stop].sort()
            generator.shuffle(self.pairs[start:stop])
