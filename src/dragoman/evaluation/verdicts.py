"""Decide what a comparison shows about a system and the baseline."""

from enum import StrEnum, auto
from typing import NamedTuple

from dragoman.evaluation.significance import Estimate, SystemScores

# If fewer translations than this differ, even a gain in all of them happens by chance over one time in 20. The
# bootstrap doesn't see that: on a test set of one sentence, it finds every difference significant.
MIN_DIFFERING = 6


class Conclusion(StrEnum):
    SAME = auto()  # The translations are equal.
    TOO_FEW = auto()
    UNCLEAR = auto()  # At least one gap may be chance.
    BETTER = auto()
    WORSE = auto()
    MIXED = auto()  # One metric is significantly higher, and the other significantly lower.


class Gap(NamedTuple):
    """How far a system's score is above the baseline's."""

    metric: str
    points: float
    is_significant: bool


class Verdict(NamedTuple):
    conclusion: Conclusion
    gaps: list[Gap]
    differing: int  # The number of sentences that the two systems translate differently.


def judge(baseline: SystemScores, system: SystemScores, differing: int) -> Verdict:
    """Return the verdict on a system, of whose translations `differing` aren't the baseline's."""
    gaps = [_gap("BLEU", baseline.bleu, system.bleu), _gap("chrF", baseline.chrf, system.chrf)]
    return Verdict(_conclusion(gaps, differing), gaps, differing)


def _gap(metric: str, baseline: Estimate, estimate: Estimate) -> Gap:
    return Gap(metric, estimate.score - baseline.score, estimate.is_significant)


def _conclusion(gaps: list[Gap], differing: int) -> Conclusion:
    if not differing:
        return Conclusion.SAME
    if differing < MIN_DIFFERING:
        return Conclusion.TOO_FEW
    # Both scores must be significant, since between equally good systems one of the two often is.
    if not all(gap.is_significant for gap in gaps):
        return Conclusion.UNCLEAR
    if all(gap.points > 0 for gap in gaps):
        return Conclusion.BETTER
    if all(gap.points < 0 for gap in gaps):
        return Conclusion.WORSE
    return Conclusion.MIXED
