"""Words, as tags, glossaries and alignments count them."""

from typing import NamedTuple

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""The scripts that put no space between words, for a character class."""

_WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|[^\s\x1c-\x1f]\p{{M}}*", regex.VERSION1)


class Range(NamedTuple):
    start: int
    end: int


def words(text: str) -> list[Range]:
    """Runs of letters and digits. A punctuation mark stands alone, and so does a character of an unspaced script."""
    return [Range(*match.span()) for match in _WORD.finditer(text)]


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
