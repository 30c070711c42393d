"""Find the part of a source that its translation leaves out.

Each word of a translation hands its letters to the source words that it attends to. An omission is a stretch of the
source that gets far fewer letters than it has. Reading the attention costs a quarter as much as the search, so it is
done only for a translation that is short for its source, that lacks its closing mark, or whose source is long.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from dragoman.inference.loading import LoadedModel
from dragoman.text.words import Range
from dragoman.translation import quality
from dragoman.translation.word_alignment import WordAttention, read_attention

# Sizes are in letters of English. All these values were chosen on validation sets.
MAX_SHORTFALL = 3.0  # A translation is short if it lacks this many letters for each root of its source's size.
LONG_SOURCE = 300  # In a longer source, an omission can hide behind wordiness or a repeat.
COVERED_SHARE = 0.4  # A source word is covered if it gets this share of its own letters.
# The smallest omission that is believed, by the sign that raised the doubt.
MIN_SIZE_IF_UNENDED = 5
MIN_SIZE_IF_SHORT = 12
MIN_SIZE = 14

_CLOSING_MARK = re.compile(r"[.!?;:。！？；：]$")
_FINAL_SYMBOL = re.compile(r"[^\w\s]$")
_INNER_SENTENCE_END = regex.compile(r"\p{Ll}{3}[.!?] \p{Lu}")  # As within a quotation.
_INNER_STOP = re.compile(r"[.!?]\W*\s|[。！？].")


class Omission(NamedTuple):
    """An omission is a range of the source's characters that nothing in the translation stands for."""

    range: Range
    size: float  # How many letters are missing.


def find_omissions(
    pairs: Sequence[tuple[str, str]], model: LoadedModel, check_all: bool = False
) -> list[Omission | None]:
    """Return the largest omission from each source's translation, or None. With `check_all`, none is trusted."""
    min_sizes = {}
    for index, (source, translation) in enumerate(pairs):
        min_size = _min_size(source, translation, model, check_all)
        if min_size is not None:
            min_sizes[index] = min_size

    omissions: list[Omission | None] = [None] * len(pairs)
    attentions = read_attention([pairs[index] for index in min_sizes], model, rough=True)
    for index, attention in zip(min_sizes, attentions, strict=True):
        source, translation = pairs[index]
        missing_letters = _missing_letters(source, attention, _length_ratio(source, translation, model))
        omission = _largest_omission(attention.source, missing_letters)
        if omission.size >= min_sizes[index]:
            omissions[index] = omission
    return omissions


def _min_size(source: str, translation: str, model: LoadedModel, check_all: bool) -> int | None:
    """Return the smallest omission to believe in a translation, or None if nothing suggests that it has one."""
    density = quality.script_density(source)
    source_size = len(source) * density
    shortfall = source_size - len(translation) / _length_ratio(source, translation, model) * density
    if shortfall > 0 and _lacks_closing_mark(source, translation):
        return MIN_SIZE_IF_UNENDED
    if shortfall > MAX_SHORTFALL * math.sqrt(source_size):
        return MIN_SIZE_IF_SHORT
    if check_all or source_size > LONG_SOURCE:
        return MIN_SIZE
    return None


def _lacks_closing_mark(source: str, translation: str) -> bool:
    """Tell whether a translation lacks the mark at its source's end, or at the end of a sentence within its source."""
    if _CLOSING_MARK.search(source) and not _FINAL_SYMBOL.search(translation):
        return True
    return len(_INNER_SENTENCE_END.findall(source)) > len(_INNER_STOP.findall(translation))


def _length_ratio(source: str, translation: str, model: LoadedModel) -> float:
    """Return how many characters a whole translation has for each character of the source."""
    if model.calibration.length_ratio:
        return model.calibration.length_ratio
    wordiness = quality.wordiness(model.direction.target) / quality.wordiness(model.direction.source)
    return wordiness * quality.script_density(source) / quality.script_density(translation)


def _missing_letters(source: str, attention: WordAttention, length_ratio: float) -> NDArray[np.float64]:
    """Return how many letters each source word lacks. A word that is well covered lacks a negative number."""
    is_word = np.array([source[word.start].isalnum() for word in attention.source])
    # Squaring gives a target word's letters mostly to the words that it looks at hardest. Punctuation gets none.
    shares = (attention.weights * is_word) ** 2  # (target words, source words)
    shares /= shares.sum(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)

    source_lengths = _lengths(attention.source) * is_word
    received = _lengths(attention.target) @ shares / length_ratio
    missing: NDArray[np.float64] = source_lengths - np.minimum(received, source_lengths) / COVERED_SHARE
    return missing * quality.script_density(source)


def _lengths(words: Sequence[Range]) -> NDArray[np.float64]:
    return np.array([word.end - word.start for word in words], dtype=float)


def _largest_omission(words: Sequence[Range], missing_letters: NDArray[np.float64]) -> Omission:
    """Return the run of words that lacks the most letters, by Kadane's algorithm."""
    largest = Omission(Range(0, 0), 0.0)
    start = 0
    size = 0.0
    for word, missing in zip(words, missing_letters.tolist(), strict=True):
        if size <= 0:
            start = word.start
            size = 0.0
        size += missing
        if size > largest.size:
            largest = Omission(Range(start, word.end), size)
    return largest
