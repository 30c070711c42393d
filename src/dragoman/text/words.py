"""Words, as tags, glossaries and alignments count them."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""The scripts that put no space between words, for a character class."""

# A run of letters and digits, or any other visible character with its combining marks.
WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|[^\s\x1c-\x1f]\p{{M}}*", regex.VERSION1)


class Range(NamedTuple):
    """The characters of a text from `start` up to, but not including, `end`."""

    start: int
    end: int


def find_words(text: str) -> list[Range]:
    """Find the runs of letters and digits. A punctuation mark is a word too, as is an unspaced script's character."""
    return [Range(*match.span()) for match in WORD.finditer(text)]


def tidy_words(text: str, word_ranges: list[Range], spell: Callable[[str], str] = str) -> tuple[str, list[Range]]:
    """Return the text as a model reads it, in NFC with single spaces, and the new character ranges of its words.

    `word_ranges` locates the text's words, and `spell` can change how each word is written.
    """
    parts: list[str] = []
    new_ranges: list[Range] = []
    length = 0
    previous_end = len(text)  # So that no space comes before the first word.
    for start, end in word_ranges:
        if start > previous_end:
            parts.append(" ")
            length += 1
        word = unicodedata.normalize("NFC", spell(text[start:end]))
        parts.append(word)
        new_ranges.append(Range(length, length + len(word)))
        length += len(word)
        previous_end = end
    return "".join(parts), new_ranges


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def first_letter_index(text: str) -> int:
    """Return where a text's first letter is, or 0 if it has none."""
    for index, character in enumerate(text):
        if character.isalpha():
            return index
    return 0


def overlaps_any(char_range: Range, others: Iterable[Range]) -> bool:
    """Tell whether a range overlaps any of `others`. An empty range does if it lies strictly inside another."""
    return any(other.start < char_range.end and char_range.start < other.end for other in others)
