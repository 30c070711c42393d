"""Align the words of sentences and their translations, by the model's attention."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import write_placeholders
from dragoman.text.alignment import Alignment
from dragoman.text.vocabulary import END
from dragoman.translation.letters import to_readable_forms
from dragoman.translation.word_tokens import TokenizedText, tokenize

BALANCING_ROUNDS = 2
CROWDING = 0.7  # How far a source word that draws much attention from everywhere is marked down. 1 would level all.
TINY = 1e-9


def align_words(pairs: Sequence[tuple[str, str]], model: LoadedModel, rough: bool = False) -> list[Alignment]:
    """Align each sentence with its translation. Words beyond the length that the model can read get no weight."""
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
    return list(map(_align_words, sources, targets, attention_maps))


def _align_words(source: TokenizedText, target: TokenizedText, attention: NDArray[Any]) -> Alignment:
    """Turn attention between tokens into the share of each target word that goes to each source word."""
    # `attention` is (target tokens, source tokens), and `shares` is (target words, source words).
    mean_over_word = target.in_word / target.in_word.sum(axis=0).clip(min=1)
    shares = mean_over_word.T @ attention @ source.in_word + TINY
    for _ in range(BALANCING_ROUNDS):
        shares /= shares.sum(axis=1, keepdims=True)
        shares /= shares.sum(axis=0) ** CROWDING
    return Alignment(source.words, target.words, shares / shares.sum(axis=1, keepdims=True))
