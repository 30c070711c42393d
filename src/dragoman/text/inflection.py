"""Recognise the regular inflections of a word, with Snowball's stemmers."""

import re
import threading
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

from dragoman.text.languages import base_language

MIN_LETTERS = 3  # A shorter word is its own stem.
MAX_ENDING = 3  # Stemmers cut longer endings too, but those derive a new word.

_DERIVED_NOUN = re.compile("[ctz]i[oó]n(?:s|e[nsr]?|i)?$")  # Stemmers take "incitation" for a form of "incitatif".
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
    if abs(len(word) - len(listed_word)) > MAX_ENDING or stem(word, language) != stem(listed_word, language):
        return False
    if bool(_DERIVED_NOUN.search(word)) != bool(_DERIVED_NOUN.search(listed_word)):
        return False
    return listed_word in word or _has_short_endings(_without_accents(word), _without_accents(listed_word))


def _has_short_endings(word: str, other_word: str) -> bool:
    """Tell whether two words differ as little as "cheval" and "chevaux". "Opérateur" and "opératoire" don't."""
    shared_length = 0
    for letter, other_letter in zip(word, other_word, strict=False):
        if letter != other_letter:
            break
        shared_length += 1
    shorter_ending, longer_ending = sorted([len(word) - shared_length, len(other_word) - shared_length])
    return shorter_ending < MAX_ENDING and longer_ending <= MAX_ENDING


def _without_accents(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))


@lru_cache(maxsize=256)
def _stemmer(language: str) -> Stemmer | None:
    code = base_language(language)
    if code in ("nb", "nn"):
        code = "no"  # Both written forms of Norwegian share a stemmer.
    try:
        return Stemmer(code, maxCacheSize=0)
    except KeyError:
        return None
