"""Score a bead by the log of how much likelier its sentences are as translations of each other than as unrelated text.

A bead is a group of consecutive sentences with their translation. Its `BeadShape` counts the sentences on each side.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dragoman.data.sentence_alignment.lexicon import Lexicon
from dragoman.data.sentence_alignment.sentences import Bead, Floats, Side


class BeadShape(NamedTuple):
    """How many sentences a bead has on each side."""

    sources: int
    targets: int


MAX_SENTENCES = 5  # On one side of a bead. Both sides together may have one sentence more than this.
SHAPES = [
    BeadShape(sources, targets)
    for sources in range(1, MAX_SENTENCES + 1)
    for targets in range(1, MAX_SENTENCES + 2 - sources)
]

# These are assumed before the first pass. Afterwards, they count as much as `ASSUMED_BEADS` beads that were found.
ASSUMED_BEADS = 10
ASSUMED_EXTRA_SENTENCE = 0.1  # Each further sentence multiplies the probability of a bead shape by this.
ASSUMED_GAP_SHARE = 0.05
ASSUMED_LENGTH_ERROR = 0.6

# The words' evidence counts most in its weaker direction, as one sentence can predict each of two that are alike.
WEAKER_WEIGHT = 0.7
STRONGER_WEIGHT = 0.15
# With a model, the words count as written and as translated, each with this weight. A higher weight would merge similar
# neighbours.
WEIGHT_WITH_A_MODEL = 0.3
# How many times as many sentences one side may have as the other, for the same text. Beyond that ratio, some text is
# missing.
MAX_SPLITTING = 1.3
MIN_BEADS_FOR_RATIO = 3  # From this many sure beads on, the ratio of the sides' lengths is measured on them.


class Scorer:
    """A scorer is fitted to the beads of the last pass, of which there may be none.

    `versions` has the two sides as they are written, and then perhaps with a model's words for one of them.
    `gap` is the log of the chance that a run of sentences with no partner begins, on a given side.
    """

    def __init__(self, versions: Sequence[tuple[Side, Side]], beads: Sequence[Bead]) -> None:
        source, target = versions[0]
        two_sided_beads = [bead for bead in beads if bead.has_both_sides]
        sure_beads = [bead for bead in beads if bead.is_sure]

        self._word_models = [_WordModel(source_side, target_side, sure_beads) for source_side, target_side in versions]
        self._word_weight = WEIGHT_WITH_A_MODEL if len(versions) > 1 else 1.0

        shape_counts = _count_shapes(two_sided_beads)
        gap_count = _count_gaps(beads)
        total = shape_counts.sum() + gap_count
        self._shape_priors = np.log(shape_counts / total)
        self.gap = math.log(gap_count / 2 / total)

        scales, self._length_error = _fit_lengths(source, target, sure_beads)
        source_scale, target_scale = scales
        self._source = _SideModel(source, [bead.source for bead in two_sided_beads], source_scale, self._length_error)
        self._target = _SideModel(target, [bead.target for bead in two_sided_beads], target_scale, self._length_error)

    def scores(self, source: range, target: range) -> Floats:
        """Return `[shapes, sources + 1, targets + 1]`: the score of each bead, by its shape and where it ends.

        `[k, i, j]` is for the bead of `SHAPES[k]` that ends after i source and j target sentences of these ranges.
        """
        evidence = [model.evidence(source, target) for model in self._word_models]
        scores = np.full((len(SHAPES), len(source) + 1, len(target) + 1), -np.inf, np.float32)
        for index, shape in enumerate(SHAPES):
            if shape.sources > len(source) or shape.targets > len(target):
                continue
            word_scores = self._word_weight * sum(version.scores(shape) for version in evidence)
            source_roots, source_scores = self._source.score_runs(source, shape.sources)
            target_roots, target_scores = self._target.score_runs(target, shape.targets)
            length_scores = _log_laplace(source_roots[:, None] - target_roots, self._length_error)
            scores[index, shape.sources :, shape.targets :] = (
                word_scores + length_scores + source_scores[:, None] + target_scores + self._shape_priors[index]
            )
        return scores


def _count_shapes(beads: Sequence[Bead]) -> Floats:
    """Return how many beads have each of the `SHAPES`, the assumed beads included."""
    counts = Counter(BeadShape(len(bead.source), len(bead.target)) for bead in beads)
    observed = np.array([counts[shape] for shape in SHAPES])
    assumed = np.array([ASSUMED_EXTRA_SENTENCE ** (shape.sources + shape.targets - 2) for shape in SHAPES])
    return np.asarray(observed + ASSUMED_BEADS * assumed / assumed.sum())


def _count_gaps(beads: Sequence[Bead]) -> float:
    """Return how often a run of sentences with no partner follows a two-sided bead, the assumed beads included."""
    gap_starts = [bead for previous, bead in pairwise(beads) if previous.has_both_sides and not bead.has_both_sides]
    return len(gap_starts) + ASSUMED_BEADS * ASSUMED_GAP_SHARE


def _fit_lengths(source: Side, target: Side, beads: Sequence[Bead]) -> tuple[Floats, float]:
    """Return the two factors that make the sides' lengths comparable, and the mean error between their roots.

    The variance of a translation's length grows with the length (Gale and Church, 1993), but the variance of the
    length's square root doesn't.
    """
    lengths = np.array([[source.length_of(bead.source), target.length_of(bead.target)] for bead in beads])
    lengths = lengths.reshape(-1, 2)  # It has two columns even if there are no beads.
    if len(beads) >= MIN_BEADS_FOR_RATIO:
        source_total, target_total = lengths.sum(axis=0)
        ratio = target_total / source_total
    else:
        ratio = _guess_length_ratio(source, target)
    scales = np.array([1, 1 / ratio]) * max(1, ratio)  # A dense script counts as its translation's letters.
    source_roots, target_roots = np.sqrt(lengths * scales).T
    errors = np.abs(target_roots - source_roots)
    mean_error = (errors.sum() + ASSUMED_BEADS * ASSUMED_LENGTH_ERROR) / (len(beads) + ASSUMED_BEADS)
    return scales, mean_error


def _guess_length_ratio(source: Side, target: Side) -> float:
    """Estimate how much longer a translation is than its source, before any sentences are paired."""
    ratio: float = target.lengths.mean() / source.lengths.mean()
    sentence_ratio = len(target.lengths) / len(source.lengths)
    if 1 / MAX_SPLITTING < sentence_ratio < MAX_SPLITTING:
        return ratio * sentence_ratio
    return ratio


class _WordEvidence(NamedTuple):
    """What `Lexicon.evidence` says of one window, in both directions."""

    forward: Floats  # For the targets, given the sources.
    backward: Floats

    def scores(self, shape: BeadShape) -> Floats:
        """Return what the words say for every bead of one shape, by its first source and its first target."""
        forward = _moving_sums(self.forward[shape.sources - 1, shape.sources - 1 :].T, shape.targets).T
        backward = _moving_sums(self.backward[shape.targets - 1, shape.targets - 1 :].T, shape.sources)
        weaker = np.minimum(forward, backward)
        stronger = np.maximum(forward, backward)
        return np.asarray(WEAKER_WEIGHT * weaker + STRONGER_WEIGHT * stronger)


class _WordModel:
    """A lexicon for each direction."""

    def __init__(self, source: Side, target: Side, beads: Sequence[Bead]) -> None:
        self._forward = Lexicon(source, target, [(bead.source, bead.target) for bead in beads])
        self._backward = Lexicon(target, source, [(bead.target, bead.source) for bead in beads])

    def evidence(self, source: range, target: range) -> _WordEvidence:
        return _WordEvidence(
            forward=self._forward.evidence(source, target, MAX_SENTENCES),
            backward=self._backward.evidence(target, source, MAX_SENTENCES),
        )


class _SideModel:
    """Scores what one side of a bead shows by itself: how its sentences end, and how unusual its length is.

    A run is some consecutive sentences. `runs` are the runs that the beads of the last pass have on this side.
    """

    def __init__(self, side: Side, runs: Sequence[range], scale: float, length_error: float) -> None:
        self._side = side
        self._scale = scale
        self._ending_scores = _fit_endings(side, runs)
        min_spread = length_error
        if len(side.lengths) < ASSUMED_BEADS:
            min_spread *= 2  # So few sentences may well be alike by accident.
        self._usual_roots = {size: self._fit_roots(size, min_spread) for size in range(1, MAX_SENTENCES + 1)}

    def score_runs(self, sentences: range, size: int) -> tuple[Floats, Floats]:
        """Return the root of the length of every run of `size` sentences, and what each run adds to a score."""
        window = slice(sentences.start, sentences.stop)
        roots = self._roots(self._side.lengths[window], size)
        mean, spread = self._usual_roots[size]
        as_inner, as_last = self._ending_scores[:, self._side.endings[window]]
        # All of a run's sentences are scored as inner ones, and then its last is corrected.
        ending_scores = _moving_sums(as_inner, size) + (as_last - as_inner)[size - 1 :]
        return roots, ending_scores - _log_laplace(roots - mean, spread) / 2

    def _fit_roots(self, size: int, min_spread: float) -> tuple[float, float]:
        """Return the mean and the spread of the root of the length, over all runs of `size` sentences."""
        # The text wraps around, so that even a short text has runs of every size.
        lengths = np.resize(self._side.lengths, len(self._side.lengths) + size - 1)
        roots = self._roots(lengths, size)
        mean = roots.mean()
        return mean, max(min_spread, np.abs(roots - mean).mean())

    def _roots(self, lengths: Floats, size: int) -> Floats:
        return np.asarray(np.sqrt(self._scale * _moving_sums(lengths, size)))


def _fit_endings(side: Side, runs: Sequence[range]) -> Floats:
    """Return how much each kind of ending speaks for the inside of a bead, and for its end: `[2, kinds]`."""
    inner_sentences = [sentence for run in runs for sentence in run[:-1]]
    last_sentences = [run[-1] for run in runs]
    kind_count = side.endings.max() + 1
    inner_counts = np.bincount(side.endings[inner_sentences], minlength=kind_count)
    last_counts = np.bincount(side.endings[last_sentences], minlength=kind_count)
    counts = np.array([inner_counts, last_counts])
    overall_shares = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + 2)
    shares_by_kind = (counts + ASSUMED_BEADS * overall_shares) / (counts.sum(axis=0) + ASSUMED_BEADS)
    return np.asarray(np.log(shares_by_kind / overall_shares))


def _moving_sums(values: Floats, size: int) -> Floats:
    """Return the sum of every `size` consecutive rows."""
    count = len(values) - size + 1
    sums = values[:count].copy()
    for offset in range(1, size):
        sums += values[offset : offset + count]
    return sums


def _log_laplace(errors: Floats, spread: float) -> Floats:
    """Return the log density of a Laplace distribution around 0."""
    return -np.abs(errors) / spread - math.log(2 * spread)
