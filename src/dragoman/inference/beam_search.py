"""One sentence's beam search, with the paper's length penalty (section 6.1). A beam of 1 is greedy, or samples."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from dragoman.inference.requests import Hypothesis, Request, SearchConfig, length_penalty
from dragoman.text.vocabulary import END


class OpenHypothesis(NamedTuple):
    log_probability: float = 0.0
    ids: tuple[int, ...] = ()
    parent: int = 0  # The place in the beam of the one that it grew from.


class Beam:
    """A beam ends once no open hypothesis could enter its n best, however it went on, or within the `lookahead`.

    Pruning would leave too few for n. So a pruned search finds the `first` alone, and its `sequel` finds the others
    without pruning. Either way, the first doesn't depend on n.
    """

    def __init__(self, request: Request, config: SearchConfig, first: Hypothesis | None = None) -> None:
        self.request = request
        self.config = config
        self.first = first
        self.threshold = math.inf if first or config.beam_threshold is None else config.beam_threshold
        self.wanted = config.n_best - bool(first) if self.threshold == math.inf else 1
        self.finished: list[Hypothesis] = []  # The best first.
        self.open = [OpenHypothesis()]
        self.length = 0  # Of every open hypothesis.
        self._is_settled = False  # The search would have ended, had it been for the best alone.

    @property
    def found(self) -> list[Hypothesis]:
        return [self.first, *self.finished] if self.first else self.finished

    @property
    def forced_token(self) -> int | None:
        """Return the token that must come next: one of the prefix, or END at the length limit."""
        if self.length == self.request.limit:
            return END
        return self.request.prefix[self.length] if self.length < len(self.request.prefix) else None

    def sequel(self) -> "Beam | None":
        """Return the search for the rest of the n best, if this one was for the best alone."""
        is_due = self.threshold < math.inf and self.config.n_best > 1 and self.finished
        return Beam(self.request, self.config, self.finished[0]) if is_due else None

    def advance(self, log_probs: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]) -> None:
        """Go on by one token, given each open hypothesis's likeliest ones in order."""
        ways = [
            (total + log_prob, parent, token)
            for parent, (total, _, _) in enumerate(self.open)
            for log_prob, token in zip(log_probs[parent], tokens[parent], strict=True)
            if log_prob > -math.inf
        ]
        ways.sort(key=itemgetter(0), reverse=True)
        earlier, self.open, self.length = self.open, [], self.length + 1
        penalty = length_penalty(self.length, self.config.alpha)
        for total, parent, token in ways[: self.config.beam]:
            if total < ways[0][0] - self.threshold:
                break
            if token == END:
                self._finish(Hypothesis(list(earlier[parent].ids), total / penalty, self.length > self.request.limit))
            else:
                self.open.append(OpenHypothesis(total, (*earlier[parent].ids, token), parent))
        if self.finished and self.open:
            self._close_hopeless(penalty)

    def _finish(self, new: Hypothesis) -> None:
        would_displace = self._is_settled and not self.first and new.score > self.finished[0].score
        if not (would_displace or (self.first and new.ids == self.first.ids)):
            self.finished = sorted([*self.finished, new], key=lambda each: -each.score)[: self.wanted]

    def _close_hopeless(self, penalty: float) -> None:
        """A log-probability only falls, and the penalty is largest at the limit: that bounds an open hypothesis."""
        best, limit, lookahead = self.finished[0].score, self.request.limit, self.config.lookahead
        reach = limit if lookahead is None else min(limit, self.length - 1 + lookahead)
        bound = self.open[0].log_probability / length_penalty(reach + 1, self.config.alpha)
        self._is_settled |= bound <= best
        if len(self.finished) == self.wanted and bound <= self.finished[-1].score:
            self.open = []
        self.open = [each for each in self.open if each.log_probability >= best * penalty - self.threshold]
