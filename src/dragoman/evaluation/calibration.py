"""Fit a model's confidence to its validation set, and measure how well it foretells chrF on a test set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sacrebleu.metrics.chrf import CHRF

from dragoman.formats.pairs import Pair
from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import mask
from dragoman.storage.calibration import Calibration
from dragoman.translation.familiarity import unfamiliar_share
from dragoman.translation.result import Translation
from dragoman.translation.translator import Translator

BAD_BELOW, GOOD_FROM = 30, 50  # A line's chrF.
MIN_PAIRS, MAX_PAIRS = 50, 1000  # With fewer validation pairs, the defaults are better than a fit.
MAX_CHARACTERS, ENOUGH_PAIRS = 70_000, 300  # Long sources are slow to translate, so fewer of them are taken.
GOOD_MARKED = 0.1  # The share of good lines that may be marked, for any reason.
REVIEW_BELOW = 35, 70  # The bounds of the threshold: a poor model marks most lines, and a flawless one none.
UNFAMILIAR_QUANTILE, MIN_UNFAMILIAR = 0.95, 0.1
EXPONENTS = np.geomspace(0.2, 3, 60)


@dataclass(frozen=True)
class ConfidenceScores:
    """These scores say how well the confidence foretold each line's chrF. One with no lines to count is None."""

    spearman: float | None
    marked: int  # The lines that need review.
    marked_chrf: float | None  # The mean of those, and of the others.
    unmarked_chrf: float | None
    bad_marked: float | None  # The share of the lines under 30 chrF that are marked.
    good_marked: float | None  # The same, of those with 50 or more.


def confidence_scores(translations: Sequence[Translation], references: Sequence[str]) -> ConfidenceScores:
    chrf, marked = line_chrf(translations, references), np.array([each.review for each in translations])
    ranks = _ranks([each.confidence for each in translations]), _ranks(chrf)
    return ConfidenceScores(
        spearman=float(np.corrcoef(*ranks)[0, 1]) if all(map(np.ptp, ranks)) else None,
        marked=int(marked.sum()),
        marked_chrf=_mean(chrf[marked]),
        unmarked_chrf=_mean(chrf[~marked]),
        bad_marked=_mean(marked[chrf < BAD_BELOW]),
        good_marked=_mean(marked[chrf >= GOOD_FROM]),
    )


def calibrate(model: LoadedModel, valid: Sequence[Pair], familiar: frozenset[int] | None) -> Calibration:
    """Fit the confidence to the chrF of the model's translations of the validation set."""
    if len(valid) < MIN_PAIRS:
        return Calibration(familiar=familiar)
    affordable = max(ENOUGH_PAIRS, MAX_CHARACTERS * len(valid) // sum(len(source) for source, _ in valid))
    chosen = np.linspace(0, len(valid), min(len(valid), MAX_PAIRS, affordable), endpoint=False, dtype=int)
    sources, references = zip(*(valid[index] for index in chosen), strict=True)
    ratio = float(np.median([len(reference) / len(source) for source, reference in valid]))
    shares = [unfamiliar_share(mask(source).text, familiar) for source in sources] if familiar else [1]
    usual = max(MIN_UNFAMILIAR, round(np.quantile(shares, UNFAMILIAR_QUANTILE), 3))
    first = Calibration(review_below=0, length_ratio=round(ratio, 3), unfamiliar_above=usual, familiar=familiar)
    translations = [best for best, *_ in Translator(replace(model, calibration=first)).n_best(sources)]
    estimates = (np.array([each.confidence for each in translations]) / 100) ** (1 / first.exponent)
    chrf, warned = line_chrf(translations, references), np.array([each.review for each in translations])
    exponent = min(EXPONENTS, key=lambda exponent: np.square(100 * estimates**exponent - chrf).sum())
    confidences, is_good = np.round(100 * estimates**exponent), chrf >= GOOD_FROM
    thresholds = range(REVIEW_BELOW[0], REVIEW_BELOW[1] + 1)
    allowed = [t for t in thresholds if (_mean((warned | (confidences < t))[is_good]) or 0) <= GOOD_MARKED]
    fitted = {"exponent": round(float(exponent), 3), "review_below": max(allowed, default=thresholds[0])}
    return first.model_copy(update=fitted)


def line_chrf(translations: Sequence[Translation], references: Sequence[str]) -> NDArray[np.float64]:
    chrf, pairs = CHRF(), zip(translations, references, strict=True)
    return np.array([chrf.sentence_score(translation.text, [reference]).score for translation, reference in pairs])


def _ranks(values: ArrayLike) -> NDArray[np.float64]:
    """Rank values, giving equal ones the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts.cumsum() - (counts - 1) / 2)[places]


def _mean(values: NDArray[np.generic]) -> float | None:
    return float(values.astype(float).mean()) if len(values) else None
