"""Tell how familiar a sentence is, by the words and word pairs that were common in training.

The record goes into the model folder, which people share. So it has no numbers, no counts and no rare words.
"""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

import regex

from dragoman.text.words import UNSPACED

SAMPLE_SENTENCES = 100_000  # Of a larger corpus, no more are read.
SMOOTHING = 10  # Familiar words and pairs that are added to every sentence, as a short one says little.
MIN_SENTENCES = 5  # A word or pair is recorded only if this many different sentences hold it.

_WORD = regex.compile(rf"[\p{{L}}\p{{M}}--[{UNSPACED}]]+|[{UNSPACED}]", regex.VERSION1)


def familiar_hashes(sentences: Iterable[str]) -> frozenset[int]:
    """Return the hashes of the common words and word pairs. Sentences with the same words count as one."""
    distinct = {tuple(_hashes(sentence)) for sentence in sentences}
    counts = Counter(each for hashes in distinct for each in set(hashes))
    return frozenset(each for each, count in counts.items() if count >= MIN_SENTENCES)


def unfamiliar_share(sentence: str, familiar: frozenset[int]) -> float:
    """Return the share of a sentence's words and word pairs that aren't among the familiar ones."""
    hashes = _hashes(sentence)
    return (len(hashes) - sum(map(familiar.__contains__, hashes))) / (len(hashes) + SMOOTHING)


def shares_unfamiliar_word(sentence: str, other: str, familiar: frozenset[int]) -> bool:
    shared = set(_words(sentence)).intersection(_words(other))
    return not familiar.issuperset(map(crc32, shared))


def _words(sentence: str) -> list[bytes]:
    return [f"{word} ".encode() for word in _WORD.findall(sentence.lower())]


def _hashes(sentence: str) -> list[int]:
    """Return the CRC-32 of each word in lower case, and of each two words in a row, with a space after each word."""
    words = _words(sentence)
    single = list(map(crc32, words))
    return [*single, *map(crc32, words[1:], single)]
