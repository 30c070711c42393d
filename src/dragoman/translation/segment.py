"""The record that goes through the stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.inference.requests import Request
from dragoman.memory.memory import NearMatch
from dragoman.protect.constraints import Constraints
from dragoman.protect.masking import MaskedSpan
from dragoman.review.keys import Origin
from dragoman.warnings import TranslationWarning


class SourceText(NamedTuple):
    """A source text is a text to translate, with what its document knows of it."""

    text: str
    context: str = ""  # Such as gettext's msgctxt.
    place: str = ""  # By which a review file knows it.

    def place_of(self, sentence: int) -> str:
        return self.place and f"{self.place}.{sentence + 1}"

    @classmethod
    def of(cls, text: "str | SourceText") -> "SourceText":
        return text if isinstance(text, SourceText) else cls(text)


@dataclass(frozen=True)
class Candidate:
    """A candidate is one translation of a segment, which still has placeholders in it."""

    text: str
    score: float
    warnings: tuple[TranslationWarning, ...] = ()
    tokens: int = 1  # That the model wrote, with END.
    confidence: int = 100  # These two are from `assess`.
    review: bool = False
    origin: Origin = "model"
    spans: Sequence[MaskedSpan] = ()  # What its placeholders become, from `look up` or else from `restore`.


@dataclass(frozen=True)
class Segment:
    """A segment is one sentence on its way to a translation. Each stage returns a copy with more filled in."""

    # From `split`.
    source: str  # With numbered placeholders, and without markup.
    spans: Sequence[MaskedSpan] = ()  # What the placeholders stand for.
    prefix: str = ""  # How the user wants the translation to begin.
    # From `look up`, which gives a segment with an exact match its candidate too.
    matches: Sequence[NearMatch] = ()  # The nearest first.
    is_matched: bool = False
    held_markup: frozenset[int] = frozenset()  # The numbers of the paragraph's markup that this candidate has in it.
    # From `protect`.
    constraints: Constraints = Constraints("", (), [])  # noqa: RUF009
    request: Request = Request([], 0)  # noqa: RUF009
    warnings: tuple[TranslationWarning, ...] = ()  # Those that hold for every candidate.
    # From `decode`, and made to keep the constraints by `repair`.
    candidates: Sequence[Candidate] = ()  # The best first, or samples in the order drawn.
    # From `assess`.
    is_unfamiliar: bool = False
