"""Whether a gap between two rows is more than the luck of their seeds."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Literal

DEVIATIONS = 2

Expectation = Literal["better", "worse", "same"]
Finding = Literal["better", "worse", "within noise"]


def pooled_deviation(rows: Iterable[Sequence[float]]) -> float | None:
    """The standard deviation between seeds, taken to be the same in every row. None if no row has two seeds."""
    repeated = [values for values in rows if len(values) > 1]
    if not repeated:
        return None
    squares = sum((len(values) - 1) * statistics.variance(values) for values in repeated)
    return math.sqrt(squares / sum(len(values) - 1 for values in repeated))


def direction(gain: float, deviation: float) -> Finding:
    if abs(gain) <= DEVIATIONS * deviation:
        return "within noise"
    return "better" if gain > 0 else "worse"


def verdict(expected: Expectation | None, found: Finding) -> str:
    """What became of a claim. One of no difference holds when none is found. With no claim, just what was found."""
    if expected == "same":
        return "holds" if found == "within noise" else "reversed"
    if expected is None or found == "within noise":
        return found
    return "holds" if found == expected else "reversed"
