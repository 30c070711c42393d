"""What a translator returns for a text."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import NamedTuple

from dragoman.memory.memory import Match
from dragoman.review.keys import Origin
from dragoman.text.alignment import Link
from dragoman.warnings import TranslationWarning


class Sentence(NamedTuple):
    """A sentence has its place in a text and in its translation, and says how far to trust it."""

    source: tuple[int, int]
    target: tuple[int, int]
    confidence: int
    review: bool
    is_unfamiliar: bool = False  # Its source is unlike the text that the model learned from.
    origin: Origin = "model"
    match: Match | None = None  # The nearest approved pair.
    warnings: tuple[TranslationWarning, ...] = ()

    def public(self) -> dict[str, object]:
        """Return the fields that `--json` and the server give."""
        fields = {name: getattr(self, name) for name in ("source", "target", "confidence", "review", "origin")}
        return fields | {"match": self.match and asdict(self.match)}


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # The sum of its sentences' scores in the search. Nearer zero is likelier.
    warnings: tuple[TranslationWarning, ...] = ()
    alignment: tuple[Link, ...] | None = None  # If asked for: a link for each word that the model wrote.
    confidence: int = 100  # From 0 to 100: that of its least sure sentence.
    review: bool = False  # A person should read it, for a warning or for one of its sentences.
    sentences: tuple[Sentence, ...] = ()
    origin: Origin = "model"
    match: Match | None = None  # That of the longest sentence that has one.


def joint_origin(origins: Iterable[Origin]) -> Origin:
    """Return the origin of a whole: that of all its parts, or `guided` if they differ."""
    different = set(origins)
    return "guided" if len(different) > 1 else next(iter(different), "model")
