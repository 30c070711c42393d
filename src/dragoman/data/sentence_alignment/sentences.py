"""The sentences of both languages, as the arrays that the aligner works on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from dragoman.text.words import WORD

Indices = NDArray[np.intp]
Floats = NDArray[np.floating]

SURE = 0.7  # The probability from which a bead is learned from, or trained on.
STEM_LETTERS = 5
MAX_WORDS = 100  # Of a longer sentence, only the first and the last words are compared.

_SIMILAR_LETTERS = str.maketrans("kzy", "cci")


class DocumentSentence(NamedTuple):
    text: str
    ends_paragraph: bool = False
    translation: str = ""  # A model's translation into the other language, if there is one.


class Bead(NamedTuple):
    """A bead (Brown et al., 1991) is a few sentences with their translation. One side may be empty."""

    source: range
    target: range
    probability: float

    @property
    def has_both_sides(self) -> bool:
        return bool(self.source and self.target)

    @property
    def is_sure(self) -> bool:
        return self.has_both_sides and self.probability >= SURE

    @property
    def sentence_count(self) -> int:
        return len(self.source) + len(self.target)

    def shift(self, source_offset: int, target_offset: int) -> "Bead":
        """Return the bead with these offsets added to its sentences' indices."""
        source = range(self.source.start + source_offset, self.source.stop + source_offset)
        target = range(self.target.start + target_offset, self.target.stop + target_offset)
        return Bead(source, target, self.probability)


@dataclass(frozen=True)
class Side:
    """A side is all the sentences of one language."""

    words: Indices  # The ids of the words' stems. Both sides use the same ids.
    bounds: Indices  # Where each sentence's words begin, followed by where the last sentence's words end.
    lengths: Floats  # Of each sentence, in characters.
    endings: Indices  # For each sentence, an id for how it ends and how the next begins.

    def words_of(self, sentences: range) -> Indices:
        return self.words[self.bounds[sentences.start] : self.bounds[sentences.stop]]

    def length_of(self, sentences: range) -> float:
        return float(self.lengths[sentences.start : sentences.stop].sum())


class _Ending(NamedTuple):
    """What can be seen at the end of a sentence, which hints at whether a bead ends there."""

    punctuation: str
    ends_paragraph: bool
    next_is_lower_case: bool


def encode_sides(source: Sequence[DocumentSentence], target: Sequence[DocumentSentence]) -> list[tuple[Side, Side]]:
    """Return both sides as arrays, in one or two versions. No sentence may be blank.

    The first version has the words as they are written. If a model has translated any sentence, the second has the
    words of the model's translations instead.
    """
    stem_ids: dict[str, int] = {}
    source_side = _encode_side(source, stem_ids, use_translations=False)
    target_side = _encode_side(target, stem_ids, use_translations=False)
    versions = [(source_side, target_side)]
    if any(sentence.translation for sentence in chain(source, target)):
        source_side = _encode_side(source, stem_ids, use_translations=True)
        target_side = _encode_side(target, stem_ids, use_translations=True)
        versions.append((source_side, target_side))
    return versions


def _encode_side(sentences: Sequence[DocumentSentence], stem_ids: dict[str, int], use_translations: bool) -> Side:
    """Return the arrays of one side. Stems that are new are added to `stem_ids`."""
    sentence_words = []
    for sentence in sentences:
        text = sentence.text
        if use_translations:
            text = sentence.translation.strip() or sentence.text
        ids = [stem_ids.setdefault(_stem(word), len(stem_ids)) for word in _words(text)]
        sentence_words.append(np.array(ids, np.intp))
    lengths_without_spaces = [len("".join(sentence.text.split())) for sentence in sentences]
    return Side(
        words=np.concatenate(sentence_words),
        bounds=np.cumsum([0] + [len(words) for words in sentence_words]),
        lengths=np.array(lengths_without_spaces, float),
        endings=_encode_endings(sentences),
    )


def _encode_endings(sentences: Sequence[DocumentSentence]) -> Indices:
    ending_ids: dict[_Ending | None, int] = {}
    endings = []
    for index, sentence in enumerate(sentences):
        ending = None  # All sentences that end inside brackets have the same kind of ending.
        if not _ends_in_brackets(sentence.text):
            punctuation = re.sub(r"\w", "", sentence.text[-1])
            next_is_lower_case = index + 1 < len(sentences) and sentences[index + 1].text[0].islower()
            ending = _Ending(punctuation, sentence.ends_paragraph, next_is_lower_case)
        endings.append(ending_ids.setdefault(ending, len(ending_ids)))
    return np.array(endings)


def _ends_in_brackets(text: str) -> bool:
    """Tell whether a text ends with a bracket open, as where an abbreviation was taken for a sentence's end."""
    return text.rfind("(") > text.rfind(")")


def _words(text: str) -> list[str]:
    words = WORD.findall(text)
    if len(words) <= MAX_WORDS:
        return words
    half = MAX_WORDS // 2
    return words[:half] + words[-half:]


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    """Return the start of a word in plain Latin letters, so that Expedition, expédition and экспедиция come near."""
    if len(word) == 1 and word.isalpha():
        return word.lower()
    latin = anyascii(word).lower() or word
    if latin.isdigit():
        return latin
    return latin.translate(_SIMILAR_LETTERS)[:STEM_LETTERS]
