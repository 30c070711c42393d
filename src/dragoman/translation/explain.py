"""The stage `explain`, in which each candidate whose confidence is too low gets the words that a person should look at.

If its source is unlike the training text, those are the source's unfamiliar words. Otherwise the model reads the
candidate once more, which costs far less than its search did, and shows which words it is least sure of.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import ANY_PLACEHOLDER, write_placeholders
from dragoman.text.vocabulary import END
from dragoman.text.words import Range, has_letters
from dragoman.translation.familiarity import unfamiliar_words
from dragoman.translation.sentence import Sentence
from dragoman.translation.word_tokens import tokenize
from dragoman.warnings import TranslationWarning, WarningKind

MAX_UNSURE_WORDS = 3
UNSURE_BELOW = math.log(0.25)  # The least sure word is always named, and any other only below this log-probability.
SHORT_WORD_BYTES = 4  # A word that is this short is hard to find, so it is named with its neighbour.


def explain(sentences: Sequence[Sentence], model: LoadedModel) -> list[Sentence]:
    """Give its doubts to each candidate whose confidence is under the model's threshold."""
    candidates = [list(sentence.candidates) for sentence in sentences]
    to_score = []
    for index, sentence in enumerate(sentences):
        for rank, candidate in enumerate(sentence.candidates):
            if candidate.confidence >= model.calibration.review_below:
                continue
            words = _unfamiliar_words(sentence, model)
            if words:
                doubt = TranslationWarning(WarningKind.UNFAMILIAR_WORDS, *words)
                candidates[index][rank] = replace(candidate, doubts=(doubt,))
            else:
                to_score.append((index, rank))

    pairs = [(sentences[index].request.source, candidates[index][rank].text) for index, rank in to_score]
    for (index, rank), phrases in zip(to_score, _least_sure_phrases(pairs, model), strict=True):
        doubt = TranslationWarning(WarningKind.UNSURE_WORDS, *phrases)
        candidates[index][rank] = replace(candidates[index][rank], doubts=(doubt,))
    return [replace(sentence, candidates=candidates[index]) for index, sentence in enumerate(sentences)]


def _unfamiliar_words(sentence: Sentence, model: LoadedModel) -> list[str]:
    familiar = model.calibration.familiar
    if familiar is None or not sentence.is_unfamiliar:
        return []
    return unfamiliar_words(sentence.constraints.source, familiar)


def _least_sure_phrases(pairs: Sequence[tuple[list[int], str]], model: LoadedModel) -> list[list[str]]:
    """Return the least likely phrases of each translation, which is paired with its source's ids."""
    if not pairs:
        return []
    max_tokens = model.manifest.max_scored_tokens
    targets = [tokenize(text, model.vocabularies.target, max_tokens, write_placeholders) for _, text in pairs]
    id_pairs = [(source, [*target.ids, END]) for (source, _), target in zip(pairs, targets, strict=True)]

    phrases = []
    for (_, text), target, log_probs in zip(pairs, targets, model.backend.log_probabilities(id_pairs), strict=True):
        word_log_probs = np.array(log_probs[:-1]) @ target.in_word
        indexes = _least_sure_indexes(text, target.words, word_log_probs)
        found = _phrases_at(text, target.words, indexes) or [text]
        phrases.append([ANY_PLACEHOLDER.sub("…", phrase) for phrase in found])
    return phrases


def _least_sure_indexes(text: str, words: list[Range], log_probs: NDArray[np.float64]) -> list[int]:
    """Return the indices of the least likely words that have letters, in the order of the text."""
    with_letters = [index for index, word in enumerate(words) if has_letters(text[word.start : word.end])]
    ranked = sorted(with_letters, key=lambda index: log_probs[index])
    runners_up = [index for index in ranked[1:MAX_UNSURE_WORDS] if log_probs[index] < UNSURE_BELOW]
    return sorted(ranked[:1] + runners_up)


def _phrases_at(text: str, words: list[Range], indexes: list[int]) -> list[str]:
    """Return the words at these indices. A short word takes in the next, and neighbours make one phrase."""
    runs: list[range] = []
    for index in indexes:
        run = range(index, index + 1)
        word = text[words[index].start : words[index].end]
        if len(word.encode()) <= SHORT_WORD_BYTES:
            run = range(index, min(index + 2, len(words)))
        if runs and run.start <= runs[-1].stop:
            run = range(runs.pop().start, run.stop)
        runs.append(run)
    return [text[words[run.start].start : words[run.stop - 1].end] for run in runs]
