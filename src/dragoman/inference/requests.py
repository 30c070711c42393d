"""What a translator asks of a backend, in ids. Nothing here needs PyTorch."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from dragoman.text.alignment import AlignmentMatrix

Result = TypeVar("Result")

IdPair = tuple[list[int], list[int]]
"""A source and a target. Both close with END."""


class Example(NamedTuple):
    """An example is an approved pair whose source is near that of a request. Both sides close with END."""

    source: tuple[int, ...]
    target: tuple[int, ...]
    similarity: float  # From 0 to 1.


@dataclass(frozen=True)
class Request:
    source: list[int]  # It closes with END.
    limit: int  # The most tokens in the translation, END aside: 2 or more.
    prefix: Sequence[int] = ()  # The tokens that the translation must begin with.
    seed: str = ""  # For sampling.
    examples: Sequence[Example] = ()  # They guide its search.

    def draw(self, length: int) -> float:
        """Return the random number that samples the token after so many. The rest of the batch has no say in it."""
        return random.Random(f"{self.seed} {length}").random()


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: int = 0
    samples: int = 1  # Of each sentence. Each is a request of its own.


@dataclass(frozen=True)
class SearchConfig:
    beam: int
    alpha: float  # Of the length penalty.
    n_best: int = 1
    no_repeat: int = 0  # Unless 0, no run of so many tokens may come twice.
    sampling: Sampling | None = None  # It needs a beam of 1.
    lookahead: int | None = None  # For how many more tokens a hypothesis may hope to cost nothing. None is exact.
    beam_threshold: float | None = None  # A hypothesis is pruned if its log-probability is this far below the best.


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # Without the end token.
    score: float  # The log-probability, end token included, over the length penalty.
    hit_limit: bool


class Backend(Protocol):
    """A backend runs a model on ids. It keeps nothing between calls, so threads can share it."""

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        """Return the best hypotheses for each request, best first."""

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[float]:
        """Return the log-probability of each target, given its source."""

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        """Return how much each target token owes to each source token, leaving out END and the source's `prefix`.

        If it may be `rough`, a backend that has only the last layer's attention at hand gives that.
        """


ShareWork = Callable[[Backend, Sequence[int]], list[Result]]
"""Work on some of a job's items, given by their numbers, with the backend to use for them. It gives a result each."""


@runtime_checkable
class DividingBackend(Protocol):
    """A backend that can give shares of a job to other processes, with whatever the job does around the model."""

    @property
    def block_texts(self) -> int:
        """Return how many texts a job needs in order to keep the hardware busy."""

    def divided(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        """Return the result of each item, in order. `sizes` are their lengths in characters."""


def length_penalty(length: int, alpha: float) -> float:
    return math.pow((5 + length) / 6, alpha)
