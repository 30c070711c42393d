"""Have the model read translations, and say how likely it finds each of their words."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Hypothesis
from dragoman.protect.masking import write_placeholders
from dragoman.text.vocabulary import END
from dragoman.translation.word_tokens import TokenizedText, tokenize


class ScoredWord(NamedTuple):
    """A word or a punctuation mark of a translation."""

    start: int
    end: int
    text: str
    log_probability: float  # The sum over its tokens.


class Reading(NamedTuple):
    """A reading is a translation for the model to score."""

    source: list[int]
    text: str
    hypothesis: Hypothesis | None = None  # If it is still the text, and has kept its scores, those are used.


def score_words(readings: Sequence[Reading], model: LoadedModel) -> list[list[ScoredWord]]:
    """Score the words of each translation. A near match has a say only through a reading's hypothesis."""
    max_tokens = model.manifest.max_scored_tokens
    targets = [
        tokenize(reading.text, model.vocabularies.target, max_tokens, write_placeholders) for reading in readings
    ]
    scored = []
    for reading, target, log_probs in zip(readings, targets, _token_log_probs(readings, targets, model), strict=True):
        words = zip(target.words, _sum_by_word(log_probs, target), strict=True)
        scored.append([ScoredWord(start, end, reading.text[start:end], total) for (start, end), total in words])
    return scored


def _token_log_probs(
    readings: Sequence[Reading], targets: list[TokenizedText], model: LoadedModel
) -> list[Sequence[float]]:
    log_probs: dict[int, Sequence[float]] = {}
    pairs = {}
    for index, (reading, target) in enumerate(zip(readings, targets, strict=True)):
        hypothesis = reading.hypothesis
        if hypothesis and hypothesis.log_probs and hypothesis.ids == target.ids:
            log_probs[index] = hypothesis.log_probs
        else:
            pairs[index] = (reading.source, [*target.ids, END])
    if pairs:
        for index, with_end in zip(pairs, model.backend.log_probabilities(list(pairs.values())), strict=True):
            log_probs[index] = with_end[:-1]
    return [log_probs[index] for index in range(len(readings))]


def _sum_by_word(log_probs: Sequence[float], target: TokenizedText) -> list[float]:
    """Add up the tokens of each word. A token that is only a space is the first choice of the word after it."""
    sums = [0.0] * len(target.words)
    pending = 0.0
    for log_prob, in_word in zip(log_probs, target.in_word, strict=True):
        pending += log_prob
        if in_word.any():
            sums[in_word.argmax()] += pending
            pending = 0.0
    return sums
