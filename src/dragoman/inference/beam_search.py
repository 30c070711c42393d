"""One sentence's beam search, with the paper's length penalty (section 6.1). A beam of 1 is greedy, or samples."""

import math
from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from dragoman.inference.requests import Hypothesis, Request, SearchConfig, length_penalty
from dragoman.text.vocabulary import END

_total_of = itemgetter(0)  # The log-probability of a continuation in `Beam.advance`.
_score_of = attrgetter("score")


class OpenHypothesis(NamedTuple):
    """A translation that hasn't reached END yet."""

    log_probability: float = 0.0
    ids: tuple[int, ...] = ()
    parent: int = 0  # The index, in the previous step's beam, of the hypothesis that this one extends.
    previous: "OpenHypothesis | None" = None  # That hypothesis.

    def token_log_probs(self) -> list[float]:
        """Return what each token added to the log-probability."""
        log_probs = []
        hypothesis = self
        while hypothesis.previous:
            log_probs.append(hypothesis.log_probability - hypothesis.previous.log_probability)
            hypothesis = hypothesis.previous
        return log_probs[::-1]


class Beam:
    """The open and finished hypotheses of one sentence.

    The search ends once no open hypothesis could enter the n best, however it continued. With a `lookahead`, the
    search assumes that a hypothesis adds at most that many more tokens.

    Pruning would leave fewer than n hypotheses. So a pruned search finds only the best hypothesis. A second search is
    given it as `known_best`, and finds the other n - 1 without pruning. Either way, the best hypothesis doesn't depend
    on n.
    """

    def __init__(self, request: Request, config: SearchConfig, known_best: Hypothesis | None = None) -> None:
        self.request = request
        self.config = config
        self.known_best = known_best

        self.threshold = math.inf  # A hypothesis is pruned if its log-probability is this far below the best.
        self.needed_count = config.n_best  # How many finished hypotheses this search is to find.
        if known_best:
            self.needed_count = config.n_best - 1
        elif config.beam_threshold is not None and config.beam_threshold < math.inf:
            self.threshold = config.beam_threshold
            self.needed_count = 1

        self.open = [OpenHypothesis()]  # The likeliest comes first.
        self.finished: list[Hypothesis] = []  # The best comes first.
        self.length = 0  # The number of tokens in every open hypothesis.
        self._is_settled = False  # True once a search for the best alone would have ended.

    @property
    def results(self) -> list[Hypothesis]:
        """Return the finished hypotheses of both searches, best first."""
        if self.known_best:
            return [self.known_best, *self.finished]
        return self.finished

    @property
    def forced_token(self) -> int | None:
        """Return the token that must come next, if any: the next token of the prefix, or END at the length limit."""
        if self.length == self.request.limit:
            return END
        if self.length < len(self.request.prefix):
            return self.request.prefix[self.length]
        return None

    def second_search(self) -> "Beam | None":
        """Return the search for the rest of the n best, or None if this search has left nothing to find."""
        is_pruned = self.threshold < math.inf
        if is_pruned and self.config.n_best > 1 and self.finished:
            return Beam(self.request, self.config, known_best=self.finished[0])
        return None

    def advance(self, log_probs: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]) -> None:
        """Extend the beam by one token, given each open hypothesis's likeliest next tokens in order."""
        previous = self.open
        # These are plain tuples, as this is the innermost loop of the search.
        continuations = [
            (hypothesis.log_probability + log_prob, parent, token)
            for parent, hypothesis in enumerate(previous)
            for log_prob, token in zip(log_probs[parent], tokens[parent], strict=True)
            if log_prob > -math.inf
        ]
        continuations.sort(key=_total_of, reverse=True)

        self.open = []
        self.length += 1
        if not continuations:
            return
        cutoff = _total_of(continuations[0]) - self.threshold
        penalty = length_penalty(self.length, self.config.alpha)
        for total, parent, token in continuations[: self.config.beam]:
            if total < cutoff:
                break
            extended = previous[parent]
            if token == END:
                hit_limit = self.length > self.request.limit
                self._finish(Hypothesis(list(extended.ids), total / penalty, hit_limit, extended.token_log_probs()))
            else:
                self.open.append(OpenHypothesis(total, (*extended.ids, token), parent, extended))
        if self.finished and self.open:
            self._close_hopeless(penalty)

    def _finish(self, hypothesis: Hypothesis) -> None:
        """Add a hypothesis to the ranked list of finished hypotheses.

        It is left out if it repeats the known best, or if it would make the best hypothesis depend on n.
        """
        if self.known_best:
            if hypothesis.ids == self.known_best.ids:
                return
        elif self._is_settled and hypothesis.score > self.finished[0].score:
            return
        ranked = sorted([*self.finished, hypothesis], key=_score_of, reverse=True)
        self.finished = ranked[: self.needed_count]

    def _close_hopeless(self, penalty: float) -> None:
        """Drop the open hypotheses that can't enter the n best, or that are too far behind the best finished one.

        A log-probability only falls, and the length penalty only grows. So no open hypothesis can score more than the
        likeliest one does now under the penalty of the greatest length.
        """
        max_length = self.request.limit
        if self.config.lookahead is not None:
            max_length = min(max_length, self.length - 1 + self.config.lookahead)
        score_bound = self.open[0].log_probability / length_penalty(max_length + 1, self.config.alpha)

        best_score = self.finished[0].score
        if score_bound <= best_score:
            self._is_settled = True
        if len(self.finished) == self.needed_count and score_bound <= self.finished[-1].score:
            self.open = []
            return
        cutoff = best_score * penalty - self.threshold
        self.open = [hypothesis for hypothesis in self.open if hypothesis.log_probability >= cutoff]
