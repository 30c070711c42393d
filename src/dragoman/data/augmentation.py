"""Make corpora out of a cleaned one: turned round, or with made pairs after its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from dragoman.data import prepared
from dragoman.data.blocks import in_blocks
from dragoman.data.filtering import sentence_hash
from dragoman.data.pair_file import PairFile, as_lines, fingerprint_of
from dragoman.data.prepared import CleanCorpus
from dragoman.formats.pairs import Pair


def turned(pairs: Iterable[Pair]) -> Iterable[Pair]:
    return (Pair(target, source).tidied() for source, target in pairs)


def reversed_corpus(corpus: CleanCorpus) -> CleanCorpus:
    """Return the corpus from its target language to its source, with the same pairs held out."""
    result = _stored(corpus, lambda: turned(corpus.train), len(corpus.train), "reversed")
    return replace(result, valid=list(turned(corpus.valid)))


def augmented(corpus: CleanCorpus, made: Sequence[Pair], both_directions: bool) -> CleanCorpus:
    """Add made pairs, and then the corpus's own pairs turned round. Its validation set stays as it is."""
    if not (made or both_directions):
        return corpus
    backwards = len(corpus.train) * both_directions
    result = _stored(
        corpus,
        lambda: chain(corpus.train, made, turned(corpus.train if both_directions else ())),
        len(corpus.train) + len(made) + backwards,
        (fingerprint_of(list(made)), both_directions),
    )
    return replace(result, made=len(made), backwards=backwards)


def _stored(corpus: CleanCorpus, pairs: Callable[[], Iterable[Pair]], count: int, recipe: object) -> CleanCorpus:
    fingerprint = prepared.key_of(corpus.fingerprint, recipe)
    if not (path := prepared.folder_of(fingerprint) / prepared.TEXT).exists():
        sources = np.fromiter((sentence_hash(pair.source) for pair in pairs()), np.int64, count)
        prepared.store_text(fingerprint, map(as_lines, in_blocks(pairs())), sources)
    return replace(corpus, train=PairFile(path, count), fingerprint=fingerprint)
