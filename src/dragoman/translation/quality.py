"""Estimate a translation's quality without a reference, and without running the model again."""

import math
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from dragoman.storage.manifest import ANY_LANGUAGE
from dragoman.text.languages import base_language
from dragoman.text.words import has_letters

# What each sign of trouble costs, in log-probability for each token. They were chosen on validation sets.
UNFAMILIAR_WEIGHT = 5.0
LENGTH_WEIGHT = 0.3
REPETITION_WEIGHT = 0.3
UNTRANSLATED_WEIGHT = 0.8

SHORT_BYTES = 40  # A source with fewer bytes of UTF-8 counts as short.

LENGTH_SMOOTHING = 20  # Characters added to both lengths, as a short text's length says little.
MAX_STRETCH = math.log(1.8)  # A translation this much shorter or longer than usual gets a warning.
DENSITIES = {"zh": 3.2, "yue": 3.2, "ja": 2.2, "ko": 1.9}  # Letters of English that one character is worth.
# Characters for each character of English, as measured on gettext catalogues. A language near 1 isn't listed.
WORDINESS = {"ar": 0.8, "he": 0.8, "fr": 1.17} | dict.fromkeys(["ca", "de", "el", "es", "it", "nl", "ro"], 1.15)
MIN_PHRASE_WORDS = 3  # Two words in a row are often a loan, such as "de facto".
SHORT_WORD_BYTES = 3  # In UTF-8, so that one syllable of Korean is as short as "the".

_PUNCTUATION = ".,;:!?…()\"'«»„“”‘’¿¡。、，！？"
_DENSE_SCRIPTS = {
    "zh": regex.compile(r"\p{Han}"),
    "ja": regex.compile(r"[\p{Hiragana}\p{Katakana}]"),
    "ko": regex.compile(r"\p{Hangul}"),
}
_LOWER_CASE = regex.compile(r"[\p{Ll}\p{Lo}\p{Lm}\p{M}'’、，]+")


class Signs(NamedTuple):
    """A translation is judged by these signs, each of which is best at zero."""

    surprise: float  # Minus the model's log-probability for each token, weighted by `shortness`.
    unfamiliar: float  # How far the source's unfamiliar share is above what is usual.
    stretch: float  # The log of how many times longer the translation is than usual.
    repeated: float  # The share of its words that repeat an earlier word, less that share in the source.
    untranslated: float  # The share of its characters that are in phrases copied from the source.

    def estimate(self) -> float:
        """Return the estimated quality, from 0 to 1, of which 1 is best."""
        return math.exp(
            -self.surprise
            - UNFAMILIAR_WEIGHT * self.unfamiliar
            - LENGTH_WEIGHT * abs(self.stretch)
            - REPETITION_WEIGHT * self.repeated
            - UNTRANSLATED_WEIGHT * self.untranslated
        )


def shortness(source: str) -> float:
    """Return the weight of the model's doubt. It counts for more in a short text, where one word is much of it."""
    return math.sqrt(max(1, SHORT_BYTES / (len(source.encode(errors="replace")) or 1)))


def usual_length_ratio(source_language: str, target_language: str) -> float | None:
    """Guess the ratio of a translation's length to its source's, in characters, if the languages are known."""
    if ANY_LANGUAGE in (source_language, target_language):
        return None
    return DENSITIES.get(base_language(source_language), 1.0) / DENSITIES.get(base_language(target_language), 1.0)


def script_density(text: str) -> float:
    """Return how many letters of English each of a text's characters is worth, by its scripts."""
    if text.isascii():
        return 1.0
    extra = sum((DENSITIES[language] - 1) * len(script.findall(text)) for language, script in _DENSE_SCRIPTS.items())
    return 1 + extra / len(text)


def wordiness(language: str) -> float:
    """Return how much longer than English a language is, apart from the density of its script."""
    return WORDINESS.get(base_language(language), 1.0)


def log_length_ratio(source: str, translation: str, length_ratio: float) -> float:
    """Return the log of a translation's length over its expected length. Omissions lower it; inventions raise it."""
    return math.log((len(translation) + LENGTH_SMOOTHING) / (length_ratio * len(source) + LENGTH_SMOOTHING))


def plain_words(text: str) -> list[str]:
    """Return what stands between a text's spaces, without the punctuation around it."""
    return [word.strip(_PUNCTUATION) for word in text.replace(":", " ").split()]


def repeated_share(words: list[str]) -> float:
    """Return the share of the words that repeat an earlier word."""
    if not words:
        return 0.0
    return 1 - len(set(words)) / len(words)


def untranslated_phrases(source: list[str], translation: list[str]) -> list[str]:
    """Return the phrases that a translation has copied from its source, other than names. Both are lists of words."""
    if source == translation:
        if _may_stay_untranslated(source):
            return []
        return [" ".join(source)]

    source_pairs = set(pairwise(source))
    if source_pairs.isdisjoint(pairwise(translation)):
        return []
    phrases = []
    for is_copied, run in groupby(pairwise(translation), key=lambda pair: pair in source_pairs):
        if not is_copied:
            continue
        first_pair, *other_pairs = run
        words = [*first_pair, *(second for _, second in other_pairs)]
        is_long_enough = len(list(filter(has_letters, words))) >= MIN_PHRASE_WORDS
        if is_long_enough and _is_prose(words, min_lower_case=2):
            phrases.append(" ".join(words))
    return phrases


def _may_stay_untranslated(words: list[str]) -> bool:
    """Tell whether a whole text is a name, a loan word or a command, which is the same in any language."""
    is_name_or_loan = len(words) == 1 and words[0].lower() != words[0].upper()
    is_command = any(word.startswith(("[", "-")) and len(word) > 1 for word in words)
    return is_name_or_loan or is_command or not _is_prose(words, min_lower_case=1)


def _is_prose(words: list[str], min_lower_case: int) -> bool:
    """Tell whether a phrase has enough words in lower case, and not only such as "of" in a name or a title."""
    lengths = [len(word.encode()) for word in words if _LOWER_CASE.fullmatch(word)]
    if len(lengths) < min_lower_case:
        return False
    short_length = SHORT_WORD_BYTES
    if words[0][:1].isupper() and words[-1][:1].isupper():
        short_length += 1  # A title may also have "with" or "from" in lower case.
    return max(lengths) > short_length
