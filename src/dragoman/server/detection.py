"""Detect which of the server's languages a text is in."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.protect.masking import ANY_PLACEHOLDER, mask
from dragoman.text.identification import identifier, label_of
from dragoman.text.words import has_letters

SAMPLE_CHARACTERS = 2000
ODDS = 9  # By how much one language must be likelier than another, to be sure.


class Guess(NamedTuple):
    language: str
    confidence: float  # From 0 to 100.
    rival: str | None = None  # A language that isn't served, but is far likelier than any that is.


class Detector:
    """A language detector. One that py3langid's 140 or so lack gets the score of the likeliest that isn't served."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._identifier = identifier()
        self._labels = {code: label_of(code) for code in languages}

    def rank(self, text: str) -> list[Guess]:
        """Return every served language, the likeliest first. All confidences are 0 if there are no words."""
        words = ANY_PLACEHOLDER.sub("", mask(text.strip()[:SAMPLE_CHARACTERS]).text)
        if not has_letters(words):
            return [Guess(code, 0.0) for code in self._labels]
        known: dict[str, float] = dict(self._identifier.rank(words))
        other = next(label for label in known if label not in self._labels.values())
        shares = {code: known.get(label, known[other]) for code, label in self._labels.items()}
        is_sure = known[other] > max(0.5, ODDS * max(shares.values()))
        total = sum(shares.values()) + (known[other] if known.keys() >= set(self._labels.values()) else 0)
        ranked = sorted(shares, key=lambda code: -shares[code])
        return [Guess(code, round(100 * shares[code] / total, 1), other if is_sure else None) for code in ranked]
