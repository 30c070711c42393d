"""Align the words of sentences and their translations, by the model's attention."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import write_placeholders
from dragoman.text.alignment import Alignment
from dragoman.text.vocabulary import END
from dragoman.text.words import Range, find_words
from dragoman.translation.letters import to_readable_forms
from dragoman.translation.word_tokens import TokenizedText, tokenize

BALANCING_ROUNDS = 2
CROWDING = 0.7  # How far a source word that draws much attention from everywhere is marked down. 1 would level all.
TINY = 1e-9


Seams = tuple[tuple[int, int], ...]
"""Where each part but the first begins, in a sentence and in its translation."""


class WordAttention(NamedTuple):
    """How much each word of a translation attends to each word of its source."""

    source: list[Range]
    target: list[Range]
    weights: NDArray[np.float64]  # (target words, source words)


def align_words(pairs: Sequence[tuple[str, str]], model: LoadedModel, rough: bool = False) -> list[Alignment]:
    """Align each sentence with its translation."""
    return list(map(_balance, read_attention(pairs, model, rough)))


def align_in_parts(sentences: Sequence[tuple[str, str, Seams]], model: LoadedModel) -> list[Alignment]:
    """Align each sentence with its translation a part at a time, as the model made it."""
    sentences = [(source, target, _at_word_starts(seams, source, target)) for source, target, seams in sentences]
    pairs = []
    for source, target, seams in sentences:
        bounds = [(0, 0), *seams, (len(source), len(target))]
        for (source_start, target_start), (source_end, target_end) in pairwise(bounds):
            pairs.append((source[source_start:source_end], target[target_start:target_end]))
    alignments = iter(align_words(pairs, model))
    return [_join_alignments(list(islice(alignments, len(seams) + 1)), seams) for _, _, seams in sentences]


def _at_word_starts(seams: Seams, source: str, target: str) -> Seams:
    """Move each seam on to the start of a word, since a frame or a space may have been added before it."""
    if not seams:
        return ()
    source_starts = [word.start for word in find_words(source)]
    target_starts = [word.start for word in find_words(target)]
    return tuple((_next_start(source_starts, cut), _next_start(target_starts, seam)) for cut, seam in seams)


def _next_start(starts: list[int], position: int) -> int:
    return starts[min(bisect_left(starts, position), len(starts) - 1)]


def _join_alignments(alignments: list[Alignment], seams: Seams) -> Alignment:
    """Return the alignment of a whole sentence, in which no word comes from another part than its own."""
    source: list[Range] = []
    target: list[Range] = []
    shares = np.zeros(np.sum([alignment.shares.shape for alignment in alignments], axis=0))
    for alignment, (source_start, target_start) in zip(alignments, [(0, 0), *seams], strict=True):
        rows = slice(len(target), len(target) + len(alignment.target))
        columns = slice(len(source), len(source) + len(alignment.source))
        shares[rows, columns] = alignment.shares
        source += [Range(source_start + word.start, source_start + word.end) for word in alignment.source]
        target += [Range(target_start + word.start, target_start + word.end) for word in alignment.target]
    return Alignment(source, target, shares)


def read_attention(pairs: Sequence[tuple[str, str]], model: LoadedModel, rough: bool) -> list[WordAttention]:
    """Return the attention within each pair. Words beyond the length that the model can read get no weight."""
    prefix = model.direction.prefix
    max_tokens = model.manifest.max_scored_tokens

    def spell_source(word: str) -> str:
        return write_placeholders(to_readable_forms(word, model))

    sources = []
    targets = []
    id_pairs = []
    for source_text, target_text in pairs:
        source = tokenize(source_text, model.vocabularies.source, max_tokens - len(prefix), spell_source)
        target = tokenize(target_text, model.vocabularies.target, max_tokens, write_placeholders)
        sources.append(source)
        targets.append(target)
        id_pairs.append(([*prefix, *source.ids, END], [*target.ids, END]))
    attention_maps = model.backend.align(id_pairs, len(prefix), rough)
    return list(map(_between_words, sources, targets, attention_maps))


def _between_words(source: TokenizedText, target: TokenizedText, attention: NDArray[Any]) -> WordAttention:
    """Turn the attention between tokens, which is (target tokens, source tokens), into that between words."""
    mean_over_word = target.in_word / target.in_word.sum(axis=0).clip(min=1)
    return WordAttention(source.words, target.words, mean_over_word.T @ attention @ source.in_word)


def _balance(attention: WordAttention) -> Alignment:
    """Turn attention into the share of each target word that goes to each source word."""
    shares = attention.weights + TINY
    for _ in range(BALANCING_ROUNDS):
        shares /= shares.sum(axis=1, keepdims=True)
        shares /= shares.sum(axis=0) ** CROWDING
    return Alignment(attention.source, attention.target, shares / shares.sum(axis=1, keepdims=True))
