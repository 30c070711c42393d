"""Find the likeliest beads by the forward-backward algorithm, a window at a time, so that the cost stays linear.

An alignment is a path through a grid, whose point (i, j) is reached after i source and j target sentences. A bead,
which is a group of sentences with their translation, is a diagonal step. A gap, which is a run of sentences with no
partner, is a series of steps down or across.

`scores[k, i, j]` is the log weight of the bead of `SHAPES[k]` that ends at point (i, j).
"""

import math
from bisect import bisect
from typing import NamedTuple

import numpy as np

from dragoman.data.sentence_alignment.scoring import MAX_SENTENCES, SHAPES, Scorer
from dragoman.data.sentence_alignment.sentences import Bead, Floats

# A window is doubled until the two sides meet again in it. Its size is in sentences on each side.
MIN_WINDOW = 64
MAX_WINDOW = 1024
# A window is trusted up to the last run of this many sure beads that is at least `MARGIN` sentences from its edges.
MIN_SURE_RUN = 4
MARGIN = 8

# The log of the chance that a gap goes on by one sentence. It applies to each side, so two unrelated passages cost next
# to nothing to pass over.
GAP_GOES_ON = math.log(0.45)
UNRELATED = math.log(0.2)  # The odds that two texts have nothing to do with each other, which matter in short texts.
MIN_PROBABILITY = 0.2  # A less likely bead is no candidate.

# These stand in for minus infinity and for zero, where those would give NaN or a warning.
_LOWEST_LOG = -1e30
_TINY = 1e-300

_SHAPE_SOURCES, _SHAPE_TARGETS = np.array(SHAPES).T


class _Window(NamedTuple):
    """The sentences that are aligned at once, and whether each text ends with them."""

    source: range
    target: range
    source_ends: bool
    target_ends: bool


class _UnpairedChances(NamedTuple):
    """For each sentence of a window, the probability that it has no partner."""

    source: Floats
    target: Floats

    def mean_of(self, bead: Bead) -> float:
        return float(np.concatenate([self.source[bead.source], self.target[bead.target]]).mean())

    def beads(self, source: range, target: range) -> list[Bead]:
        """Return a bead of its own for each of these sentences."""
        source_chances = self.source[source.start : source.stop].clip(0, 1).tolist()
        target_chances = self.target[target.start : target.stop].clip(0, 1).tolist()
        return _one_sided_beads(source, target, source_chances, target_chances)


def find_beads(scorer: Scorer, source: range, target: range) -> list[Bead]:
    """Return beads that hold each of these sentences once, in order."""
    beads: list[Bead] = []
    size = MIN_WINDOW
    while source and target:
        if len(source) + len(target) <= 3 * size:  # The rest is hardly more than one window.
            return beads + _align_window(scorer, _Window(source, target, source_ends=True, target_ends=True))
        window = _Window(source[:size], target[:size], source_ends=len(source) <= size, target_ends=len(target) <= size)
        trusted = _trusted_beads(_align_window(scorer, window), window)
        has_advanced = sum(bead.sentence_count for bead in trusted) >= size / 2
        if has_advanced:
            size = MIN_WINDOW
        elif size < MAX_WINDOW:
            size *= 2
            continue
        elif not trusted:
            trusted = _pass_over(source, target, size // 2)
        beads += trusted
        source = range(beads[-1].source.stop, source.stop)
        target = range(beads[-1].target.stop, target.stop)
    return beads + _leave_unpaired(source, target)


def _trusted_beads(beads: list[Bead], window: _Window) -> list[Bead]:
    """Return the first beads of a window, as far as what lies beyond its edges is unlikely to change them."""
    source_limit = window.source.stop
    if not window.source_ends:
        source_limit -= MARGIN
    target_limit = window.target.stop
    if not window.target_ends:
        target_limit -= MARGIN

    trusted_count = 0
    sure_run = 0
    for index, bead in enumerate(beads):
        sure_run = sure_run + 1 if bead.is_sure else 0
        if sure_run >= MIN_SURE_RUN and bead.source.stop <= source_limit and bead.target.stop <= target_limit:
            trusted_count = index + 1
    return beads[:trusted_count]


def _pass_over(source: range, target: range, count: int) -> list[Bead]:
    """Give up on the next `count` sentences: of the side that has many more left, or else of both."""
    if len(source) - len(target) >= count:
        return _leave_unpaired(source[:count], target[:0])
    if len(target) - len(source) >= count:
        return _leave_unpaired(source[:0], target[:count])
    return _leave_unpaired(source[:count], target[:count])


def _leave_unpaired(source: range, target: range) -> list[Bead]:
    """Return a bead of its own for each of these sentences, with a probability of 1."""
    return _one_sided_beads(source, target, [1.0] * len(source), [1.0] * len(target))


def _one_sided_beads(
    source: range, target: range, source_chances: list[float], target_chances: list[float]
) -> list[Bead]:
    """Return a bead for each source and then for each target. A bead's empty side marks its position in that text."""
    before_targets = range(target.start, target.start)
    after_sources = range(source.stop, source.stop)
    beads = []
    for index, chance in zip(source, source_chances, strict=True):
        beads.append(Bead(range(index, index + 1), before_targets, chance))
    for index, chance in zip(target, target_chances, strict=True):
        beads.append(Bead(after_sources, range(index, index + 1), chance))
    return beads


def _align_window(scorer: Scorer, window: _Window) -> list[Bead]:
    """Return beads that hold each of a window's sentences once, in order."""
    candidates, unpaired = _weigh_beads(scorer, window)
    beads = []
    next_source = 0
    next_target = 0
    for bead in _choose_beads(candidates, unpaired):
        beads += unpaired.beads(range(next_source, bead.source.start), range(next_target, bead.target.start))
        beads.append(bead)
        next_source = bead.source.stop
        next_target = bead.target.stop
    beads += unpaired.beads(range(next_source, len(window.source)), range(next_target, len(window.target)))
    return [bead.shift(window.source.start, window.target.start) for bead in beads]


def _weigh_beads(scorer: Scorer, window: _Window) -> tuple[list[Bead], _UnpairedChances]:
    """Return the likely beads, and each sentence's chance of being in no two-sided bead.

    Indices count from the window's start.
    """
    scores = scorer.scores(window.source, window.target)
    forward = _forward(scores, scorer.gap)
    backward = _backward(scores, scorer.gap, window)
    total = backward[0, 0]
    if window.source_ends and window.target_ends:
        total = np.logaddexp(total, UNRELATED)

    candidates = []
    source_unpaired = np.ones(len(window.source))
    target_unpaired = np.ones(len(window.target))
    for index, (sources, targets) in enumerate(SHAPES):
        if sources > len(window.source) or targets > len(window.target):
            continue
        # At [i, j] is the probability of the bead of this shape that begins there.
        paths = forward[:-sources, :-targets] + scores[index, sources:, targets:] + backward[sources:, targets:]
        chances = np.exp(paths - total)
        # A convolution adds up, for each sentence, the chances of all the beads that hold it.
        source_unpaired -= np.convolve(chances.sum(axis=1), np.ones(sources))
        target_unpaired -= np.convolve(chances.sum(axis=0), np.ones(targets))
        for i, j in np.argwhere(chances >= MIN_PROBABILITY).tolist():
            probability = min(1.0, float(chances[i, j]))
            candidates.append(Bead(range(i, i + sources), range(j, j + targets), probability))
    return candidates, _UnpairedChances(source_unpaired, target_unpaired)


def _forward(scores: Floats, gap: float) -> Floats:
    """Return the log of the summed weights of all paths from the window's start to each point."""
    start = np.full(scores.shape[1:], -np.inf)
    start[0, 0] = 0
    return _sum_paths(scores, start, gap)


def _backward(scores: Floats, gap: float, window: _Window) -> Floats:
    """Return the log of the summed weights of all paths from each point out of the window.

    A path may leave the window anywhere along a side whose text goes on.
    """
    exits = np.full(scores.shape[1:], -np.inf)
    exits[-1, -1] = 0
    if not window.source_ends:
        exits[-1, :] = 0
    if not window.target_ends:
        exits[:, -1] = 0

    # This is the forward sum over both texts read backwards. Scores are indexed by where a bead ends, and read
    # backwards a bead ends where it began. So for each bead shape, only the block of points at which such a bead can
    # end is flipped. Flipping the whole grid would index the beads by where they begin.
    reversed_scores = np.full_like(scores, -np.inf)
    for index, (sources, targets) in enumerate(SHAPES):
        reversed_scores[index, sources:, targets:] = np.flip(scores[index, sources:, targets:])
    return np.flip(_sum_paths(reversed_scores, np.flip(exits), gap))


def _sum_paths(scores: Floats, start: Floats, gap: float) -> Floats:
    """Return the log of the summed weights of all paths to each point.

    `start[i, j]` is the log weight of starting at point (i, j), and `gap` is the log weight of beginning a gap.
    """
    _, rows, columns = scores.shape
    # The grid is padded above and to the left, so that a bead may seem to begin outside it, with a weight of zero.
    padding = MAX_SENTENCES
    totals = np.full((padding + rows, padding + columns), -np.inf)
    # For each shape and each column in which it ends, this is where the bead begins, as a flat index from its row.
    origin_rows = padding - _SHAPE_SOURCES[:, None]
    origin_columns = padding - _SHAPE_TARGETS[:, None] + np.arange(columns)
    origins = origin_rows * totals.shape[1] + origin_columns

    gap_costs = GAP_GOES_ON * np.arange(columns)
    gap_entries = np.full(columns, -np.inf)  # The paths that reach each point by a step down in a gap.
    for row in range(rows):
        arrivals = totals[row:].ravel()[origins] + scores[:, row]
        after_bead = np.logaddexp(start[row], _log_sum_exp(arrivals))
        # A gap may also begin with a step across, and may go on across for any distance.
        gap_entries[1:] = np.logaddexp(gap_entries[1:], after_bead[:-1] + gap)
        in_gap = np.logaddexp.accumulate(gap_entries - gap_costs) + gap_costs
        totals[padding + row, padding:] = np.logaddexp(after_bead, in_gap)
        gap_entries = np.logaddexp(after_bead + gap, in_gap + GAP_GOES_ON)
    return totals[padding:, padding:]


def _log_sum_exp(values: Floats) -> Floats:
    """Return the log of the sum of the exponentials in each column."""
    largest = np.maximum(values.max(axis=0), _LOWEST_LOG)
    log_sums: Floats = largest + np.log(np.exp(values - largest).sum(axis=0) + _TINY)
    return log_sums


def _choose_beads(candidates: list[Bead], unpaired: _UnpairedChances) -> list[Bead]:
    """Take the likeliest beads that cross no likelier bead, unless their sentences more likely have no partner."""
    chosen: list[Bead] = []  # In the order of the texts.
    for bead in sorted(candidates, key=lambda candidate: -candidate.probability):
        index = bisect(chosen, bead.source.start, key=lambda other: other.source.start)
        follows_previous = index == 0 or _precedes(chosen[index - 1], bead)
        precedes_next = index == len(chosen) or _precedes(bead, chosen[index])
        if follows_previous and precedes_next and bead.probability > unpaired.mean_of(bead):
            chosen.insert(index, bead)
    return chosen


def _precedes(first: Bead, second: Bead) -> bool:
    return first.source.stop <= second.source.start and first.target.stop <= second.target.start
