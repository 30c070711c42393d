"""Sort a corpus's pairs by length once. An epoch then only shuffles the pairs of equal lengths among themselves."""

from itertools import pairwise

import numpy as np

from dragoman.data.token_store import Integers


class LengthOrder:
    """The pairs' indices, sorted by the longer side and then by the difference between the sides.

    A bucket is a run of pairs with the same two lengths. So a position in the order always holds a pair of the same
    size.
    """

    def __init__(self, lengths: Integers, pairs: Integers) -> None:
        keys = _sort_keys(lengths, pairs)
        self.pairs = pairs[keys.argsort(kind="stable")].astype(np.uint32)  # Four bytes a pair, to save memory.
        keys.sort()
        key_changes = np.flatnonzero(keys[1:] != keys[:-1]) + 1
        self.buckets = list(pairwise([0, *key_changes.tolist(), len(keys)]))  # The start and stop of each.

    def shuffle(self, generator: np.random.Generator) -> None:
        """Shuffle each bucket, in a way that doesn't depend on earlier shuffles."""
        for start, stop in self.buckets:
            self.pairs[start:stop].sort()
            generator.shuffle(self.pairs[start:stop])


def _sort_keys(lengths: Integers, pairs: Integers) -> Integers:
    """Return one number for each pair that sorts as the tuple (longer side, source minus target) would."""
    source = lengths[pairs, 0]
    target = lengths[pairs, 1]
    longest = int(max(source.max(), target.max()))
    keys: Integers = np.maximum(source, target) * (2 * longest) + (source - target + longest)
    return keys
