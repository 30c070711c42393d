"""Detect which of the server's languages a text is in."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.protect.masking import ANY_PLACEHOLDER, mask
from dragoman.text.identification import label_of, language_classifier
from dragoman.text.words import has_letters

SAMPLE_CHARACTERS = 2000
SURE_ODDS = 9  # One language is surely right, and another wrong, if it is this many times as likely.


class Guess(NamedTuple):
    language: str
    confidence: float  # From 0 to 100.
    rival: str | None = None  # A language that isn't served, but is far likelier than any served language.


class Detector:
    """A language detector, built on py3langid, which knows about 140 languages.

    A served language that py3langid doesn't know gets the probability of the likeliest language that isn't served.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        self._identifier = language_classifier()
        self._labels = {language: label_of(language) for language in languages}  # py3langid's name for each language.

    def rank(self, text: str) -> list[Guess]:
        """Return every served language, the likeliest first. All confidences are 0 if there are no words."""
        sample = text.strip()[:SAMPLE_CHARACTERS]
        words = ANY_PLACEHOLDER.sub("", mask(sample).text)
        if not has_letters(words):
            return [Guess(language, 0.0) for language in self._labels]

        by_label: dict[str, float] = dict(self._identifier.rank(words))  # The probabilities, the highest first.
        served_labels = set(self._labels.values())
        unserved_label = next(label for label in by_label if label not in served_labels)
        unserved_probability = by_label[unserved_label]
        probabilities = {
            language: by_label.get(label, unserved_probability) for language, label in self._labels.items()
        }

        total = sum(probabilities.values())
        # Otherwise a served language was given that probability, so the total already includes it.
        if served_labels <= by_label.keys():
            total += unserved_probability
        rival = None
        if unserved_probability > max(0.5, SURE_ODDS * max(probabilities.values())):
            rival = unserved_label

        ranked = sorted(probabilities, key=lambda language: -probabilities[language])
        return [Guess(language, round(100 * probabilities[language] / total, 1), rival) for language in ranked]
