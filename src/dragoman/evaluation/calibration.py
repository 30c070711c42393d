"""Fit a model's confidence to its validation set, and measure how well it foretells chrF on a test set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sacrebleu.metrics.chrf import CHRF

from dragoman.formats.pairs import Pair
from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import mask
from dragoman.results import Translation
from dragoman.storage.calibration import Calibration
from dragoman.translation.familiarity import unfamiliar_share
from dragoman.translation.translator import Translator

# A line is bad or good by its chrF.
BAD_BELOW = 30
GOOD_FROM = 50

MIN_PAIRS = 50  # With fewer validation pairs, the defaults are better than a fit.
MAX_PAIRS = 1000
# Long sources are slow to translate, so a sample of over `ENOUGH_PAIRS` must keep within `MAX_CHARACTERS`.
ENOUGH_PAIRS = 300
MAX_CHARACTERS = 70_000

MAX_GOOD_MARKED_SHARE = 0.1  # The share of good lines that may be marked, for any reason.
# The threshold for review has bounds, so that a poor model marks most lines, and a flawless model marks none.
MIN_THRESHOLD = 35
MAX_THRESHOLD = 70

# A source is unusual if it has a larger share of unfamiliar words than this quantile of the validation set has.
UNFAMILIAR_QUANTILE = 0.95
MIN_UNFAMILIAR = 0.1

EXPONENTS = np.geomspace(0.2, 3, 60)  # The fit tries each of these.

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class ConfidenceScores:
    """These scores say how well the confidence foretold each line's chrF. A score with no lines to count is None."""

    spearman: float | None
    marked: int  # The number of lines that are marked for review.
    marked_chrf: float | None  # The mean chrF of the marked lines.
    unmarked_chrf: float | None
    bad_marked: float | None  # The share of the lines under 30 chrF that are marked.
    good_marked: float | None  # The share of the lines with 50 chrF or more that are marked.


def confidence_scores(translations: Sequence[Translation], references: Sequence[str]) -> ConfidenceScores:
    chrf = line_chrf(translations, references)
    is_marked = np.array([translation.review for translation in translations])
    confidences = [translation.confidence for translation in translations]
    return ConfidenceScores(
        spearman=_spearman(confidences, chrf),
        marked=int(is_marked.sum()),
        marked_chrf=_mean(chrf[is_marked]),
        unmarked_chrf=_mean(chrf[~is_marked]),
        bad_marked=_mean(is_marked[chrf < BAD_BELOW]),
        good_marked=_mean(is_marked[chrf >= GOOD_FROM]),
    )


def calibrate(model: LoadedModel, valid: Sequence[Pair], familiar: frozenset[int] | None) -> Calibration:
    """Fit the confidence to the chrF of the model's translations of the validation set."""
    if len(valid) < MIN_PAIRS:
        return Calibration(familiar=familiar)
    sample = _affordable_sample(valid)
    sources = [source for source, _ in sample]
    references = [reference for _, reference in sample]

    # With a threshold of 0, a translation is marked only for reasons other than its confidence.
    unfitted = Calibration(
        review_below=0,
        length_ratio=_median_length_ratio(valid),
        unfamiliar_above=_unfamiliar_limit(sources, familiar),
        familiar=familiar,
    )
    translator = Translator(replace(model, calibration=unfitted))
    translations = [n_best[0] for n_best in translator.n_best(sources)]
    chrf = line_chrf(translations, references)
    is_warned = np.array([translation.review for translation in translations])

    # A confidence is 100 times an estimate to the power of the exponent.
    unfitted_confidences = np.array([translation.confidence for translation in translations])
    estimates = (unfitted_confidences / 100) ** (1 / unfitted.exponent)
    exponent = _fit_exponent(estimates, chrf)
    threshold = _fit_threshold(np.round(100 * estimates**exponent), chrf, is_warned)
    return unfitted.model_copy(update={"exponent": round(float(exponent), 3), "review_below": threshold})


def _affordable_sample(pairs: Sequence[Pair]) -> list[Pair]:
    """Return as many evenly spaced pairs as the limits on pairs and on source characters allow."""
    source_characters = sum(len(source) for source, _ in pairs)
    affordable_count = max(ENOUGH_PAIRS, MAX_CHARACTERS * len(pairs) // source_characters)
    count = min(len(pairs), MAX_PAIRS, affordable_count)
    return [pairs[index] for index in np.linspace(0, len(pairs), count, endpoint=False, dtype=int)]


def _median_length_ratio(pairs: Sequence[Pair]) -> float:
    ratios = [len(reference) / len(source) for source, reference in pairs]
    return round(float(np.median(ratios)), 3)


def _unfamiliar_limit(sources: Sequence[str], familiar: frozenset[int] | None) -> float:
    """Return the largest share of unfamiliar words that is usual. With no familiar words, every share is usual."""
    if not familiar:
        return 1.0
    shares = [unfamiliar_share(mask(source).text, familiar) for source in sources]
    return float(max(MIN_UNFAMILIAR, round(np.quantile(shares, UNFAMILIAR_QUANTILE), 3)))


def _fit_exponent(estimates: Floats, chrf: Floats) -> np.float64:
    """Return the exponent that brings the confidences nearest to the chrF, by least squares."""
    errors = [np.square(100 * estimates**exponent - chrf).sum() for exponent in EXPONENTS]
    return np.float64(EXPONENTS[np.argmin(errors)])


def _fit_threshold(confidences: Floats, chrf: Floats, is_warned: NDArray[np.bool]) -> int:
    """Return the highest threshold for review that marks few enough of the good lines, or else `MIN_THRESHOLD`."""
    is_good = chrf >= GOOD_FROM
    for threshold in range(MAX_THRESHOLD, MIN_THRESHOLD, -1):
        is_marked = is_warned | (confidences < threshold)
        good_marked = _mean(is_marked[is_good])
        if good_marked is None or good_marked <= MAX_GOOD_MARKED_SHARE:
            return threshold
    return MIN_THRESHOLD


def line_chrf(translations: Sequence[Translation], references: Sequence[str]) -> Floats:
    """Return the chrF of each translation by itself."""
    metric = CHRF()
    scores = []
    for translation, reference in zip(translations, references, strict=True):
        scores.append(metric.sentence_score(translation.text, [reference]).score)
    return np.array(scores)


def _spearman(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return the rank correlation, or None if all the values on either side are equal."""
    first_ranks = _ranks(first)
    second_ranks = _ranks(second)
    if np.ptp(first_ranks) == 0 or np.ptp(second_ranks) == 0:
        return None
    return float(np.corrcoef(first_ranks, second_ranks)[0, 1])


def _ranks(values: ArrayLike) -> Floats:
    """Rank values, giving equal ones the mean of their ranks."""
    _, group_of_value, group_sizes = np.unique(values, return_inverse=True, return_counts=True)
    mean_ranks = np.asarray(group_sizes.cumsum() - (group_sizes - 1) / 2)
    return mean_ranks[group_of_value]


def _mean(values: NDArray[np.generic]) -> float | None:
    if len(values) == 0:
        return None
    return float(values.astype(float).mean())
