"""Align the words of sentences and their translations."""

from collections.abc import Callable, Sequence

import numpy as np

from dragoman.inference.loading import LoadedModel
from dragoman.protect.casing import sentence_cased
from dragoman.protect.masking import write_placeholders
from dragoman.text.alignment import Alignment
from dragoman.text.vocabulary import END, Vocabulary
from dragoman.text.words import tidy_words, words
from dragoman.translation.letters import readable

ROUNDS = 2
CROWDING = 0.7  # How far a source word that draws much attention from everywhere is marked down. 1 would level all.
TINY = 1e-9


def align(pairs: Sequence[tuple[str, str]], model: LoadedModel, rough: bool = False) -> list[Alignment]:
    """Align each sentence with its translation. Words beyond the length that the model can read get no weight."""
    vocabularies, prefix, longest = model.vocabularies, model.direction.prefix, model.manifest.longest_scored

    def spell(word: str) -> str:
        return write_placeholders(readable(word, model))

    sources = [_Tokens(source, vocabularies.source, longest - len(prefix), spell) for source, _ in pairs]
    targets = [_Tokens(target, vocabularies.target, longest, write_placeholders) for _, target in pairs]
    ids = [([*prefix, *source.ids, END], [*target.ids, END]) for source, target in zip(sources, targets, strict=True)]
    alignments = []
    for source, target, tokens in zip(sources, targets, model.backend.align(ids, len(prefix), rough), strict=True):
        shares = (target.in_word / target.in_word.sum(axis=0).clip(min=1)).T @ tokens @ source.in_word + TINY
        for _ in range(ROUNDS):
            shares /= shares.sum(axis=1, keepdims=True)
            shares /= shares.sum(axis=0) ** CROWDING
        alignments.append(Alignment(source.words, target.words, shares / shares.sum(axis=1, keepdims=True)))
    return alignments


class _Tokens:
    """The model reads a text as tokens, each of which touches some of its words."""

    def __init__(self, text: str, vocabulary: Vocabulary, longest: int, spell: Callable[[str], str]) -> None:
        self.words = words(text)
        read, places = tidy_words(sentence_cased(text), self.words, spell)
        ids, offsets = vocabulary.locate(read)
        self.ids, offsets = (ids or [END])[: longest - 1], (offsets or [(0, 0)])[: longest - 1]
        tokens, starts, ends = np.array(offsets)[:, :, None], *np.reshape(places, (-1, 2)).T
        # The first bytes of a character, and a lone space, have no width. They go with what follows.
        self.in_word = ((starts < np.maximum(tokens[:, 1], tokens[:, 0] + 1)) & (tokens[:, 0] < ends)).astype(float)
