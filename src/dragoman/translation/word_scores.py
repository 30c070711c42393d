"""Have the model read translations, and say how likely it finds each of their words."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import write_placeholders
from dragoman.text.vocabulary import END
from dragoman.translation.word_tokens import TokenizedText, tokenize


class ScoredWord(NamedTuple):
    """A word or a punctuation mark of a translation."""

    start: int
    end: int
    text: str
    log_probability: float  # The sum over its tokens.


def score_words(pairs: Sequence[tuple[list[int], str]], model: LoadedModel) -> list[list[ScoredWord]]:
    """Score the words of each translation, which is paired with its source's ids. No near match has a say."""
    if not pairs:
        return []
    max_tokens = model.manifest.max_scored_tokens
    targets = [tokenize(text, model.vocabularies.target, max_tokens, write_placeholders) for _, text in pairs]
    id_pairs = [(source, [*target.ids, END]) for (source, _), target in zip(pairs, targets, strict=True)]

    scored = []
    for (_, text), target, log_probs in zip(pairs, targets, model.backend.log_probabilities(id_pairs), strict=True):
        words = zip(target.words, _sum_by_word(log_probs[:-1], target), strict=True)
        scored.append([ScoredWord(start, end, text[start:end], total) for (start, end), total in words])
    return scored


def _sum_by_word(log_probs: list[float], target: TokenizedText) -> list[float]:
    """Add up the tokens of each word. A token that is only a space is the first choice of the word after it."""
    sums = [0.0] * len(target.words)
    pending = 0.0
    for log_prob, in_word in zip(log_probs, target.in_word, strict=True):
        pending += log_prob
        if in_word.any():
            sums[in_word.argmax()] += pending
            pending = 0.0
    return sums
