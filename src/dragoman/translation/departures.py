"""Find where a guided translation breaks off from its near match in a way that the model would never write.

The votes for a match's words take probability from every other word. So the search can gain by skipping a word to get
away from them, as in "Eine tanzt" for "Eine Dame singt", and its score doesn't show that. The model alone does.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import ANY_PLACEHOLDER, write_placeholders
from dragoman.text.words import WORD
from dragoman.translation.sentence import Sentence
from dragoman.translation.word_scores import Reading, ScoredWord, score_words
from dragoman.warnings import TranslationWarning, WarningKind

IMPROBABLE_BELOW = math.log(0.01)  # It was chosen on validation sets.


def mend_departures(
    sentences: Sequence[Sentence], translate: Callable[[list[Sentence]], list[Sentence]], model: LoadedModel
) -> list[Sentence]:
    """Translate again, unguided, each sentence that leaves its match badly. If the model is unsure of that, warn."""
    sentences = list(sentences)
    broken = _find_broken_departures(sentences, model)
    if not broken:
        return sentences
    retried = translate([replace(sentences[index], matches=()) for index in broken])
    for (index, phrases), unguided in zip(broken.items(), retried, strict=True):
        sentence = sentences[index]
        if unguided.best.confidence >= model.calibration.review_below and not unguided.best.warnings:
            sentences[index] = replace(unguided, matches=sentence.matches)
        else:
            sentences[index] = _with_warning(sentence, TranslationWarning(WarningKind.GUIDED_BADLY, *phrases))
    return sentences


def _find_broken_departures(sentences: list[Sentence], model: LoadedModel) -> dict[int, list[str]]:
    """Return the words at each departure whose second word is improbable, by the index of their sentence."""
    guided = []
    for index, sentence in enumerate(sentences):
        if sentence.best.origin == "guided" and not sentence.best.warnings:  # What was forced in is improbable too.
            guided.append(index)
    readings = [Reading(sentences[index].request.source, sentences[index].best.text) for index in guided]

    broken = defaultdict(list)
    for index, words in zip(guided, score_words(readings, model), strict=True):
        for previous, word in _find_departures(words, sentences[index], model):
            if word.log_probability < IMPROBABLE_BELOW:
                phrase = sentences[index].best.text[previous.start : word.end]
                broken[index].append(ANY_PLACEHOLDER.sub("…", phrase))
    return broken


def _find_departures(
    words: list[ScoredWord], sentence: Sentence, model: LoadedModel
) -> list[tuple[ScoredWord, ScoredWord]]:
    """Return each two words in a row that no example has, though an example has the first and the word before it."""
    known_pairs: set[tuple[str, str]] = set()
    for example in sentence.request.examples:
        target = model.vocabularies.target.decode(list(example.target[:-1]))
        known_pairs.update(pairwise(["", *WORD.findall(target)]))
    texts = [write_placeholders(word.text) for word in words]
    is_known = [pair in known_pairs for pair in pairwise(["", *texts])]
    positions = [position for position in range(1, len(words)) if is_known[position - 1] and not is_known[position]]
    return [(words[position - 1], words[position]) for position in positions]


def _with_warning(sentence: Sentence, warning: TranslationWarning) -> Sentence:
    best, *others = sentence.candidates
    return replace(sentence, candidates=[replace(best, warnings=(*best.warnings, warning)), *others])
