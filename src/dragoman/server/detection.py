"""Which of a server's languages a text is in."""

from collections.abc import Sequence
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from dragoman.text.languages import base_language
from dragoman.text.masking import ANY_STAND_IN, mask
from dragoman.text.words import has_letters

SAMPLE_CHARACTERS = 2000
_LABELS = {"nb": "no", "fil": "tl"}  # Where the identifier's label isn't the usual code.


class Guess(NamedTuple):
    language: str
    confidence: float  # From 0 to 100.


class Detector:
    """py3langid knows about 140 languages. Any other gets the score of the likeliest one that isn't served."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._labels = {code: _LABELS.get(base := base_language(code), base) for code in languages}

    def rank(self, text: str) -> list[Guess]:
        """Every language, the likeliest first. The confidences add up to 100, or all are 0 if there are no words."""
        words = ANY_STAND_IN.sub("", mask(text.strip()[:SAMPLE_CHARACTERS]).text)
        if not has_letters(words):
            return [Guess(code, 0.0) for code in self._labels]
        known: dict[str, float] = dict(self._identifier.rank(words))
        other = max(share for label, share in known.items() if label not in self._labels.values())
        shares = {code: known.get(label, other) for code, label in self._labels.items()}
        total = sum(shares.values()) or 1.0
        guesses = (Guess(code, round(100 * share / total, 1)) for code, share in shares.items())
        return sorted(guesses, key=lambda guess: -guess.confidence)
