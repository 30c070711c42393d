"""Notice where the two sides of a corpus have slipped against each other, as they do after a lost line.

A sentence and its translation agree in length, punctuation and digits. So in each window of the corpus, the sides
should agree best as they stand, and not when one is moved by a few lines.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dragoman.formats.pairs import Pair

WINDOW, MIN_PAIRS, MAX_SHIFT = 100, 12, 10
# By how many standard deviations of chance the moved sides must agree better. Among thousands of windows some reach
# either figure by luck, so the next must bear it out. The higher one is for the end, where there is no next.
LIKELY, CERTAIN = 3.0, 5.0


def find_shift(pairs: Sequence[Pair], before: int = 0, is_end: bool = True) -> str | None:
    """Return a warning about the first shift, if any. The pairs may be a block of a file, with others `before`."""
    stop = len(pairs) if is_end else len(pairs) - WINDOW
    for start in range(0, stop if len(pairs) >= MIN_PAIRS else 0, WINDOW):
        shift, margin = _best_shift(pairs, start)
        if margin < LIKELY:
            continue
        next_shift, next_margin = _best_shift(pairs, start + WINDOW)
        is_last = start + 2 * WINDOW > len(pairs)
        if margin >= CERTAIN if is_last else next_shift == shift and next_margin >= LIKELY:
            lines = f"{abs(shift)} line{'s' * (abs(shift) > 1)} {'later' if shift > 0 else 'earlier'}"
            return (
                f"The two sides seem shifted from about pair {before + _onset(pairs, start, shift):,}: a source's "
                f"translation seems to come {lines}. Look there for a lost or an extra line."
            )
    return None


def _best_shift(pairs: Sequence[Pair], start: int) -> tuple[int, float]:
    """Return the best shift and its margin for the window from `start`, or for the last whole one."""
    start = max(0, min(start, len(pairs) - WINDOW))
    source, target = _features(window := pairs[start : start + WINDOW])
    products, reach = source @ target.T, min(MAX_SHIFT, len(source) // 4)
    agreement = {shift: products.diagonal(shift).mean() for shift in range(-reach, reach + 1)}
    shift = max(agreement, key=agreement.__getitem__)
    if agreement[shift] <= max(0.01, 2 * agreement[0]):
        return 0, 0.0
    samples = len({pair.source for pair in window[abs(shift) :]})  # A source's other translations tell no more.
    return shift, (agreement[shift] - max(0, agreement[0])) * np.sqrt(samples) / products.std()


def _onset(pairs: Sequence[Pair], start: int, shift: int) -> int:
    """Return the number of the pair from which the moved sides agree better than the straight ones."""
    first = max(0, start - 2 * WINDOW)
    source, target = _features(pairs[first : start + WINDOW])
    gains = (source * (np.roll(target, -shift, axis=0) - target)).sum(axis=1)
    return first + int(np.cumsum([0, *gains[:-1]]).argmin()) + 1


def _features(pairs: Sequence[Pair]) -> NDArray[np.float64]:
    """Return standard scores, `[side, pairs, features]`. Length tells most, and counts twice."""
    counts = [
        [
            (len(text), len(text), text.count(","), "?" in text or "？" in text, "1" in text or "2" in text)
            for text in side
        ]
        for side in zip(*pairs, strict=True)
    ]
    features = np.log1p(np.array(counts, dtype=float))
    scores = (features - features.mean(axis=1, keepdims=True)) / features.std(axis=1, keepdims=True).clip(min=0.05)
    return np.asarray(scores.clip(-2, 2))
