"""Recognise the regular inflections of a word, with Snowball's stemmers."""

import threading
from functools import lru_cache

from Stemmer import Stemmer

from dragoman.text.languages import base_language

MIN_LETTERS = 3  # A shorter word is its own stem.
MAX_ENDING = 3  # Stemmers cut longer endings too, but those derive a new word.

_lock = threading.Lock()  # A stemmer has state.


def stem(word: str, language: str) -> str:
    """Return a word's stem in lower case. In a language with no stemmer, that is the whole word."""
    if len(word) < MIN_LETTERS or not word.isalpha():
        return word.lower()
    stemmer = _stemmer(language)
    if not stemmer:
        return word.lower()
    with _lock:
        return str(stemmer.stemWord(word.lower()))


def has_stemmer(language: str) -> bool:
    return _stemmer(language) is not None


def is_form_of(word: str, listed_word: str, language: str) -> bool:
    """Tell whether a word is the listed one, or differs from it only by an ending or an umlaut."""
    if word == listed_word:
        return True
    differs_only_in_case = word.lower() == listed_word.lower()
    if differs_only_in_case or word[:1].isupper() != listed_word[:1].isupper():
        return False
    return abs(len(word) - len(listed_word)) <= MAX_ENDING and stem(word, language) == stem(listed_word, language)


@lru_cache(maxsize=256)
def _stemmer(language: str) -> Stemmer | None:
    code = base_language(language)
    if code in ("nb", "nn"):
        code = "no"  # Both written forms of Norwegian share a stemmer.
    try:
        return Stemmer(code, maxCacheSize=0)
    except KeyError:
        return None
