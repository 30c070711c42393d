"""Notice where the two sides of a corpus have slipped against each other, as they do after a lost line.

A sentence and its translation agree in length, punctuation and digits. So in each stretch of the corpus, the sides
should agree best as they stand, and not when one is moved by a few lines.
"""

from collections.abc import Sequence

import numpy as np

from dragoman.corpus.pairs import Pair

STRETCH, MIN_PAIRS, MAX_SHIFT = 100, 12, 10
MARGIN = 3.0  # By how many standard deviations of chance the moved sides must agree better.


def find_shift(pairs: Sequence[Pair]) -> str | None:
    """A warning about the first such place, if there is one."""
    for start in range(0, len(pairs), STRETCH):
        start = max(0, min(start, len(pairs) - STRETCH))
        if len(stretch := pairs[start : start + STRETCH]) < MIN_PAIRS:
            break
        source, target = (_traits([pair[side] for pair in stretch]) for side in (0, 1))
        products = source @ target.T
        reach = min(MAX_SHIFT, len(stretch) // 4)
        agreement = {shift: products.diagonal(shift).mean() for shift in range(-reach, reach + 1)}
        shift = max(agreement, key=agreement.__getitem__)
        chance = products.std() / np.sqrt(len(stretch) - abs(shift))
        if agreement[shift] > max(2 * agreement[0], max(0, agreement[0]) + MARGIN * chance):
            # The slip is where the moved sides begin to do better than the straight ones.
            low, high = max(0, start - 2 * STRETCH), start + len(stretch)
            source, target = (_traits([pair[side] for pair in pairs[low:high]]) for side in (0, 1))
            gains = (source * (np.roll(target, -shift, axis=0) - target)).sum(axis=1)
            place = low + int(np.cumsum([0, *gains[:-1]]).argmin()) + 1
            lines = f"{abs(shift)} line{'s' * (abs(shift) > 1)} {'later' if shift > 0 else 'earlier'}"
            return (
                f"The two sides seem shifted from about pair {place:,}: a source's translation seems to come {lines}. "
                "Look there for a lost or an extra line."
            )
    return None


def _traits(texts: Sequence[str]) -> np.ndarray:
    """`[texts, traits]`, as standard scores."""
    counts = [
        (len(text), len(text), text.count(","), "?" in text or "？" in text, "1" in text or "2" in text)
        for text in texts
    ]
    traits = np.log1p(np.array(counts, dtype=float))
    return np.clip((traits - traits.mean(axis=0)) / traits.std(axis=0).clip(min=0.05), -2, 2)  # type: ignore[no-any-return]
