"""The stage `explain`, in which each candidate whose confidence is too low gets the words that a person should look at.

If its source is unlike the training text, those are the source's unfamiliar words. Otherwise they are the words of the
candidate that the model is least sure of.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import ANY_PLACEHOLDER
from dragoman.translation.candidates import all_candidates, replace_candidates
from dragoman.translation.familiarity import unfamiliar_words
from dragoman.translation.sentence import Sentence
from dragoman.translation.word_scores import Reading, ScoredWord, score_words
from dragoman.warnings import TranslationWarning, WarningKind

MAX_UNSURE_WORDS = 3
UNSURE_BELOW = math.log(0.25)  # The least sure word is always named, and any other only below this log-probability.
SHORT_WORD_BYTES = 4  # A word that is this short is hard to find, so it is named with its neighbour.


def explain(sentences: Sequence[Sentence], model: LoadedModel) -> list[Sentence]:
    """Give its doubts to each candidate whose confidence is under the model's threshold."""
    doubted = {}
    readings = {}
    for position, candidate in all_candidates(sentences):
        if candidate.confidence >= model.calibration.review_below:
            continue
        sentence = sentences[position.sentence]
        words = _unfamiliar_words(sentence, model)
        if words:
            doubted[position] = replace(candidate, doubts=(TranslationWarning(WarningKind.UNFAMILIAR_WORDS, *words),))
        else:
            doubted[position] = candidate
            readings[position] = Reading(sentence.request.source, candidate.text, candidate.hypothesis)

    for position, scored_words in zip(readings, score_words(list(readings.values()), model), strict=True):
        candidate = doubted[position]
        doubt = TranslationWarning(WarningKind.UNSURE_WORDS, *_least_sure_phrases(candidate.text, scored_words))
        doubted[position] = replace(candidate, doubts=(doubt,))
    return replace_candidates(sentences, doubted)


def _unfamiliar_words(sentence: Sentence, model: LoadedModel) -> list[str]:
    familiar = model.calibration.familiar
    if familiar is None or not sentence.is_unfamiliar:
        return []
    return unfamiliar_words(sentence.constraints.source, familiar)


def _least_sure_phrases(text: str, words: list[ScoredWord]) -> list[str]:
    """Return a text's least likely words. A short word takes in a neighbour, and neighbours make one phrase."""
    words = [word for word in words if word.text[0].isalnum()]
    runs: list[range] = []
    for index in _least_sure_indexes(words):
        run = range(index, index + 1)
        if len(words[index].text.encode()) <= SHORT_WORD_BYTES:
            stop = min(index + 2, len(words))
            run = range(max(0, stop - 2), stop)
        if runs and run.start <= runs[-1].stop:
            run = range(runs.pop().start, run.stop)
        runs.append(run)
    phrases = [text[words[run[0]].start : words[run[-1]].end] for run in runs] or [text]
    return [ANY_PLACEHOLDER.sub("…", phrase) for phrase in phrases]


def _least_sure_indexes(words: list[ScoredWord]) -> list[int]:
    """Return the indices of the least likely words, in the order of the text."""
    ranked = sorted(range(len(words)), key=lambda index: words[index].log_probability)
    runners_up = [index for index in ranked[1:MAX_UNSURE_WORDS] if words[index].log_probability < UNSURE_BELOW]
    return sorted(ranked[:1] + runners_up)
