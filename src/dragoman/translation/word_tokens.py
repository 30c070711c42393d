"""Encode a text for the model, and find which of its tokens belong to which word."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.protect.casing import to_sentence_case
from dragoman.text.vocabulary import END, Vocabulary
from dragoman.text.words import Range, find_words, tidy_words


class TokenizedText(NamedTuple):
    words: list[Range]
    ids: list[int]
    in_word: NDArray[np.float64]  # (tokens, words): 1 where a token touches a word.


def tokenize(text: str, vocabulary: Vocabulary, max_tokens: int, spell: Callable[[str], str]) -> TokenizedText:
    """Encode a text as the model reads it, and find the words that each token touches."""
    text_words = find_words(text)
    as_read, word_ranges = tidy_words(to_sentence_case(text), text_words, spell)
    ids, token_ranges = vocabulary.locate(as_read)
    room = max_tokens - 1  # END follows.
    ids = (ids or [END])[:room]
    token_ranges = (token_ranges or [(0, 0)])[:room]

    token_starts, token_ends = np.array(token_ranges).T[:, :, None]
    word_starts, word_ends = np.reshape(word_ranges, (-1, 2)).T
    # The first bytes of a character, and a lone space, have no width. They go with what follows.
    token_ends = np.maximum(token_ends, token_starts + 1)
    in_word = (word_starts < token_ends) & (token_starts < word_ends)
    return TokenizedText(text_words, ids, in_word.astype(float))
