"""Word alignment, read from encoder-decoder attention.

A head looks at a source word either as it predicts that word's translation, or one step later, as it reads it (Chen
and others, 2020, "Accurate Word Alignment Induction from Neural Machine Translation"). Which heads do which differs
between models, and many do neither. The last layer does the first, so each head is shifted and weighted by how well it
then agrees with that layer, and then with their consensus.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from dragoman.decoding.requests import Engine
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.alignment import Alignment, Shares
from dragoman.text.capitals import quietened
from dragoman.text.masking import spelled
from dragoman.text.vocabulary import END, Vocabulary
from dragoman.text.words import Range, words

ROUNDS = 2
CROWDING = 0.7  # How far a source word that draws much attention from everywhere is marked down. 1 would level all.
TINY = 1e-9


def token_origins(cross: Shares) -> Shares:
    """`[layers, heads, target tokens and END, source tokens]` to `[target tokens, source tokens]`."""
    heads = cross.reshape(-1, *cross.shape[2:])
    views = np.stack([heads[:, :-1], heads[:, 1:]])
    consensus: Shares = cross[-1, :, :-1].mean(axis=0)
    for _ in range(ROUNDS):
        agreement = np.einsum("vhts,ts->vh", views, consensus - consensus.mean(axis=0)).clip(min=TINY)
        weights = agreement * (agreement == agreement.max(axis=0))
        consensus = np.einsum("vhts,vh->ts", views, weights / weights.sum())
    return consensus


def align(
    pairs: Sequence[tuple[str, str]], engine: Engine, vocabularies: Vocabularies, prefix: Sequence[int], longest: int
) -> list[Alignment]:
    """Of sentences and their translations. The model reads at most `longest` tokens of each."""
    sources = [_Tokens(source, vocabularies.source, longest - len(prefix)) for source, _ in pairs]
    targets = [_Tokens(target, vocabularies.target, longest) for _, target in pairs]
    ids = [([*prefix, *source.ids, END], [*target.ids, END]) for source, target in zip(sources, targets, strict=True)]
    alignments = []
    for source, target, origins in zip(sources, targets, engine.origins(ids, len(prefix)), strict=True):
        shares = (target.in_word / target.in_word.sum(axis=0).clip(min=1)).T @ origins @ source.in_word + TINY
        for _ in range(ROUNDS):
            shares /= shares.sum(axis=1, keepdims=True)
            shares /= shares.sum(axis=0) ** CROWDING
        alignments.append(Alignment(source.words, target.words, shares / shares.sum(axis=1, keepdims=True)))
    return alignments


class _Tokens:
    """A text as the model reads it, and the words of the text as given that each token touches."""

    def __init__(self, text: str, vocabulary: Vocabulary, longest: int) -> None:
        self.words, read, places = words(text), "", []
        quiet = quietened(text)
        for (_, last_end), (start, end) in zip([Range(0, len(text)), *self.words], self.words, strict=False):
            read += " " * (start > last_end)
            word = unicodedata.normalize("NFC", spelled(quiet[start:end]))
            places.append((len(read), len(read) + len(word)))
            read += word
        ids, offsets = vocabulary.locate(read)
        self.ids, offsets = (ids or [END])[: longest - 1], (offsets or [(0, 0)])[: longest - 1]
        tokens, starts, ends = np.array(offsets)[:, :, None], *np.reshape(places, (-1, 2)).T
        # The first bytes of a character, and a lone space, have no width. They go with what follows.
        self.in_word = ((starts < np.maximum(tokens[:, 1], tokens[:, 0] + 1)) & (tokens[:, 0] < ends)).astype(float)
