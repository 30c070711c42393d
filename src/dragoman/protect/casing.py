"""Sentences in capitals. A model has hardly seen any, so it is given them in ordinary case."""

import re

from dragoman.text.languages import base_language
from dragoman.text.words import first_letter_index

MIN_LETTERS = 5  # Fewer capitals are likely to be an acronym.

_NUMBER_OR_SPAN_FIRST = re.compile(r"[\d\ufdd0-\ufdd9]+ ")  # As in "17 FILES". See `masking` for the placeholders.
_DOTTED_CAPITAL_I = ("tr", "az")  # The languages in which the capital of i is İ.


def is_all_caps(sentence: str) -> bool:
    if not sentence.isupper():
        return False
    letters = list(filter(str.isalpha, sentence))
    return len(letters) >= MIN_LETTERS and all(map(str.isupper, letters))  # `isupper` alone passes "DNA 검사".


def to_sentence_case(sentence: str) -> str:
    """Put a sentence in capitals into sentence case, keeping its length. Any other sentence stays as it is."""
    if not is_all_caps(sentence):
        return sentence
    cut = first_letter_index(sentence)
    if not _NUMBER_OR_SPAN_FIRST.match(sentence):
        cut += 1
    rest = sentence[cut:].replace("İ", "i")  # `lower` would make it two characters.
    return sentence[:cut] + rest.lower()


def to_upper_case(text: str, language: str) -> str:
    """Put a text into capitals, as its language writes them."""
    if base_language(language) in _DOTTED_CAPITAL_I:
        text = text.replace("i", "İ")
    return text.upper()
