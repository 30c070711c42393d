"""What a translator asks of a backend, in ids. Nothing here needs PyTorch."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self, TypeVar, runtime_checkable

from dragoman.text.alignment import AlignmentMatrix

Result = TypeVar("Result")

IdPair = tuple[list[int], list[int]]
"""A source and a target. Both close with END."""


class Example(NamedTuple):
    """An example is an approved pair whose source is similar to a request's source. Both sides end with END."""

    source: tuple[int, ...]
    target: tuple[int, ...]
    similarity: float  # From 0 to 1.


@dataclass(frozen=True)
class Request:
    """One sentence to translate."""

    source: list[int]  # It closes with END.
    limit: int  # The most tokens in the translation, not counting END. It is at least 2.
    prefix: Sequence[int] = ()  # The tokens that the translation must begin with.
    seed: str = ""  # It decides the draws when sampling.
    examples: Sequence[Example] = ()  # They guide the search.

    def draw(self, length: int) -> float:
        """Return the random number that samples the token after `length` tokens. It doesn't depend on the batch."""
        return random.Random(f"{self.seed} {length}").random()


@dataclass(frozen=True)
class Sampling:
    """How to draw each token at random, in place of searching for the likeliest."""

    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: int = 0
    samples: int = 1  # How many translations to draw for a sentence. Each is a request of its own.


@dataclass(frozen=True)
class SearchConfig:
    """The settings that all the requests of one search share."""

    beam: int
    alpha: float  # The exponent of the length penalty.
    n_best: int = 1
    no_repeat: int = 0  # No n-gram of this size may occur twice. 0 allows all repeats.
    sampling: Sampling | None = None  # It needs a beam of 1.
    # To decide when to stop, the search assumes that an open hypothesis could add this many tokens at no cost.
    # None assumes as many tokens as fit up to the length limit, which is exact.
    lookahead: int | None = None
    beam_threshold: float | None = None  # A hypothesis is pruned if its log-probability is this far below the best.

    def for_whole_beam(self, beam: int) -> Self:
        """Return a search for all of a beam. It isn't exact, as that would run on nearly to the length limit."""
        return replace(self, beam=beam, n_best=beam, lookahead=self.lookahead or 1, beam_threshold=None)


@dataclass(frozen=True)
class Hypothesis:
    """A finished translation."""

    ids: list[int]  # Without the end token.
    score: float  # The log-probability, end token included, over the length penalty.
    hit_limit: bool  # True if the length limit ended it.
    log_probs: Sequence[float] = field(default=(), compare=False)  # One for each id, if the search has kept them.


class Backend(Protocol):
    """A backend runs a model on ids. It keeps nothing between calls, so threads can share it."""

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        """Return the best hypotheses for each request, best first."""

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        """Return the log-probability of each token of each target, END included, given its source."""

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        """Return how much each target token owes to each source token, leaving out END and the source's prefix.

        Each matrix is `[target, source]`, and `prefix` is the number of tokens in the prefix. If `rough` is true, a
        backend may return just the last layer's attention.
        """


ShareWork = Callable[[Backend, Sequence[int]], list[Result]]
"""A function that takes a backend and the indices of some of a job's items, and returns a result for each."""


@runtime_checkable
class DividingBackend(Protocol):
    """A backend that can give shares of a job to other processes, with whatever the job does around the model."""

    @property
    def block_texts(self) -> int:
        """Return how many texts a job needs in order to keep the hardware busy."""

    def run_divided(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        """Run `work` on shares of the items, and return the results in order. `sizes` are lengths in characters."""


def length_penalty(length: int, alpha: float) -> float:
    """Return what a log-probability is divided by to give a score (section 6.1, after Wu et al., 2016)."""
    return math.pow((5 + length) / 6, alpha)
