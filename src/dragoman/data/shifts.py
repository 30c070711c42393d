"""Notice where the two sides of a corpus have slipped against each other, as they do after a lost line.

A sentence and its translation agree in length, punctuation and digits. So in each window of the corpus, the sides
should agree best as they stand, and not when one is moved by a few lines.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.formats.pairs import Pair

WINDOW = 100  # Pairs.
MIN_PAIRS = 12
MAX_SHIFT = 10  # Lines.
MIN_AGREEMENT = 0.01

# By how many standard deviations of chance the moved sides must agree better. Among thousands of windows some reach
# either figure by luck, so the next window must show the same shift. The higher margin is for the last window.
LIKELY_MARGIN = 3.0
CERTAIN_MARGIN = 5.0

MIN_DEVIATION = 0.05  # A feature that hardly varies is not scaled up further than this allows.
MAX_STANDARD_SCORE = 2


class _Shift(NamedTuple):
    lines: int  # How much later a source's translation comes. It is negative if the translation comes earlier.
    margin: float


def find_shift(pairs: Sequence[Pair], before: int = 0, is_end: bool = True) -> str | None:
    """Return a warning about the first shift, if any.

    The pairs may be one block of a file. Then `before` counts the earlier pairs, and `is_end` says that none follow.
    """
    if len(pairs) < MIN_PAIRS:
        return None
    stop = len(pairs) if is_end else len(pairs) - WINDOW
    for start in range(0, stop, WINDOW):
        shift = _best_shift(pairs, start)
        if shift.margin < LIKELY_MARGIN:
            continue
        if _is_confirmed(shift, pairs, start):
            return _describe(shift.lines, first_pair=before + _onset(pairs, start, shift.lines))
    return None


def _is_confirmed(shift: _Shift, pairs: Sequence[Pair], start: int) -> bool:
    """Tell whether the next window has the same shift. If no whole window follows, the shift must be certain."""
    is_last_window = start + 2 * WINDOW > len(pairs)
    if is_last_window:
        return shift.margin >= CERTAIN_MARGIN
    next_shift = _best_shift(pairs, start + WINDOW)
    return next_shift.lines == shift.lines and next_shift.margin >= LIKELY_MARGIN


def _describe(lines: int, first_pair: int) -> str:
    distance = "1 line" if abs(lines) == 1 else f"{abs(lines)} lines"
    direction = "later" if lines > 0 else "earlier"
    return (
        f"The two sides seem shifted from about pair {first_pair:,}: a source's "
        f"translation seems to come {distance} {direction}. Look there for a lost or an extra line."
    )


def _best_shift(pairs: Sequence[Pair], start: int) -> _Shift:
    """Return the best shift for the window from `start`, or for the last whole window if too few pairs remain."""
    start = max(0, min(start, len(pairs) - WINDOW))
    window = pairs[start : start + WINDOW]
    source, target = _standard_scores(window)
    products = source @ target.T
    reach = min(MAX_SHIFT, len(window) // 4)
    agreement = {lines: products.diagonal(lines).mean() for lines in range(-reach, reach + 1)}
    best = max(agreement, key=lambda lines: agreement[lines])
    if agreement[best] <= max(MIN_AGREEMENT, 2 * agreement[0]):
        return _Shift(lines=0, margin=0.0)

    # Further translations of the same source are no new evidence.
    sample_size = len({pair.source for pair in window[abs(best) :]})
    gain = agreement[best] - max(0, agreement[0])
    return _Shift(lines=best, margin=gain * np.sqrt(sample_size) / products.std())


def _onset(pairs: Sequence[Pair], start: int, lines: int) -> int:
    """Return the number of the pair from which the moved sides agree better than the unmoved sides."""
    first = max(0, start - 2 * WINDOW)
    source, target = _standard_scores(pairs[first : start + WINDOW])
    moved_target = np.roll(target, -lines, axis=0)
    gains = (source * (moved_target - target)).sum(axis=1)
    # The running total falls while moving does harm, and rises once it helps.
    running_total = np.cumsum([0, *gains[:-1]])
    return first + int(running_total.argmin()) + 1


def _standard_scores(pairs: Sequence[Pair]) -> NDArray[np.float64]:
    """Return the features as standard scores within each side: `[side, pairs, features]`."""
    sources = [_features(pair.source) for pair in pairs]
    targets = [_features(pair.target) for pair in pairs]
    features = np.log1p(np.array([sources, targets], dtype=float))
    deviations = features.std(axis=1, keepdims=True).clip(min=MIN_DEVIATION)
    scores = (features - features.mean(axis=1, keepdims=True)) / deviations
    return np.asarray(scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE))


def _features(text: str) -> tuple[int, ...]:
    """Return what a translation tends to keep. Length tells most, so it counts twice."""
    is_question = "?" in text or "？" in text
    has_common_digit = "1" in text or "2" in text
    return len(text), len(text), text.count(","), is_question, has_common_digit
