"""The record of one sentence, which goes through the stages."""

from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.inference.requests import Hypothesis, Request
from dragoman.memory.memory import NearMatch
from dragoman.protect.constraints import Constraints
from dragoman.protect.masking import MaskedSpan
from dragoman.results import Origin
from dragoman.warnings import TranslationWarning

_NO_CONSTRAINTS = Constraints("", (), [])
_NO_REQUEST = Request([], 0)


@dataclass(frozen=True)
class Candidate:
    """A candidate is one translation of a sentence, which still has placeholders in it."""

    text: str
    score: float
    warnings: tuple[TranslationWarning, ...] = ()
    token_count: int = 1  # How many tokens the model wrote, END included.
    origin: Origin = "model"
    hypothesis: Hypothesis | None = None  # What the search found, before any repair.
    confidence: int = 100  # It is set by `assess`.
    doubts: tuple[TranslationWarning, ...] = ()  # Where to look if its confidence is low. They are set by `explain`.
    # What its placeholders become. It is set by `look_up` for an approved translation, and otherwise by `restore`.
    spans: Sequence[MaskedSpan] = ()
    # If `complete` joined it from parts, this is where each later part begins in the source and in `text`.
    seams: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Sentence:
    """A sentence is on its way to a translation. Each stage returns a copy of it with more filled in."""

    # From `split`, and adjusted by `fit`.
    source: str  # It has numbered placeholders for its spans, and no markup.
    spans: Sequence[MaskedSpan] = ()  # What the placeholders stand for.
    # From `look_up`, which also gives a sentence with an exact match its one candidate.
    matches: Sequence[NearMatch] = ()  # The nearest is first.
    is_matched: bool = False
    has_markup: bool = False  # Its approved translation has the sentence's tags in it already.
    # From `fit`.
    prefix: str = ""  # How the user wants the translation to begin.
    # From `protect`.
    constraints: Constraints = _NO_CONSTRAINTS
    request: Request = _NO_REQUEST
    warnings: tuple[TranslationWarning, ...] = ()  # They apply to every candidate.
    # From `decode`, and made to keep the constraints by `repair`.
    candidates: Sequence[Candidate] = ()  # The best is first. Samples are in the order in which they were drawn.
    # From `assess`.
    is_unfamiliar: bool = False

    @property
    def best(self) -> Candidate:
        return self.candidates[0]
