"""Tell how familiar a sentence is, by the words and word pairs that were common in training.

The record goes into the model folder, which people share. So it has no numbers, no counts and no rare words.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from zlib import crc32

import regex

from dragoman.text.words import UNSPACED

SAMPLE_SENTENCES = 100_000  # The most sentences of a corpus that are read.
SMOOTHING = 10  # Every sentence counts as having this many more familiar words, as a short sentence says little.
MIN_SENTENCES = 5  # A word or pair is recorded only if this many different sentences hold it.

_WORD = regex.compile(rf"[\p{{L}}\p{{M}}--[{UNSPACED}]]+|[{UNSPACED}]", regex.VERSION1)


def familiar_hashes(sentences: Iterable[str]) -> frozenset[int]:
    """Return the hashes of the common words and word pairs. Sentences with the same words count as one."""
    distinct = {tuple(_hashes(sentence)) for sentence in sentences}
    counts = Counter[int]()
    for hashes in distinct:
        counts.update(set(hashes))
    return frozenset(word_hash for word_hash, count in counts.items() if count >= MIN_SENTENCES)


def unfamiliar_share(sentence: str, familiar: frozenset[int]) -> float:
    """Return the share of a sentence's words and word pairs that aren't in `familiar`."""
    hashes = _hashes(sentence)
    unfamiliar = [word_hash for word_hash in hashes if word_hash not in familiar]
    return len(unfamiliar) / (len(hashes) + SMOOTHING)


def unfamiliar_words(sentence: str, familiar: frozenset[int]) -> list[str]:
    """Return the words of a sentence that were rare in training, as they are written there."""
    return [word for word in _WORD.findall(sentence) if not familiar.issuperset(map(crc32, _words(word)))]


def shares_unfamiliar_word(sentence: str, other: str, familiar: frozenset[int]) -> bool:
    """Tell whether two sentences have a word in common that was rare in training."""
    shared = set(_words(sentence)).intersection(_words(other))
    return not familiar.issuperset(map(crc32, shared))


def _words(sentence: str) -> list[bytes]:
    return [f"{word} ".encode() for word in _WORD.findall(sentence.lower())]


def _hashes(sentence: str) -> list[int]:
    """Return the CRC-32 of each word in lower case, and of each two words in a row, with a space after each word."""
    words = _words(sentence)
    word_hashes = [crc32(word) for word in words]
    pair_hashes = [crc32(first + second) for first, second in pairwise(words)]
    return word_hashes + pair_hashes
