"""Find where a guided translation breaks off from its near match in a way that the model would never write.

The votes for a match's words take probability from every other word. So the search can gain by skipping a word to get
away from them, as in "Eine tanzt" for "Eine Dame singt", and its score doesn't show that. The model alone does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Example
from dragoman.protect.masking import ANY_PLACEHOLDER, write_placeholders
from dragoman.text.vocabulary import END
from dragoman.translation.sentence import Sentence
from dragoman.translation.word_tokens import TokenizedText, tokenize
from dragoman.warnings import TranslationWarning, WarningKind

IMPROBABLE_BELOW = math.log(0.01)  # It was chosen on validation sets.


def check_seams(sentences: Sequence[Sentence], model: LoadedModel) -> list[Sentence]:
    """Warn of each guided sentence whose best candidate has an improbable token where it leaves its examples."""
    sentences = list(sentences)
    targets = {}
    for index, sentence in enumerate(sentences):
        if sentence.best.origin == "guided" and not sentence.best.warnings:
            max_tokens = model.manifest.max_scored_tokens
            targets[index] = tokenize(sentence.best.text, model.vocabularies.target, max_tokens, write_placeholders)
    if not targets:
        return sentences

    pairs = [(sentences[index].request.source, [*target.ids, END]) for index, target in targets.items()]
    for (index, target), log_probs in zip(targets.items(), model.backend.log_probabilities(pairs), strict=True):
        sentence = sentences[index]
        seams = _find_seams(target.ids, sentence.request.examples)
        improbable = [position for position in seams if log_probs[position] < IMPROBABLE_BELOW]
        if improbable:
            phrases = [_phrase_around(position, sentence.best.text, target) for position in improbable]
            sentences[index] = _with_warning(sentence, TranslationWarning(WarningKind.GUIDED_BADLY, *phrases))
    return sentences


def _find_seams(ids: list[int], examples: Sequence[Example]) -> list[int]:
    """Return the position of each token that no example has after the previous token, though one led up to that."""
    known_pairs = {pair for example in examples for pair in pairwise((END, *example.target))}
    is_known = [pair in known_pairs for pair in pairwise((END, *ids))]  # END stands for the start here.
    return [position for position in range(1, len(ids)) if is_known[position - 1] and not is_known[position]]


def _phrase_around(position: int, text: str, target: TokenizedText) -> str:
    """Return the words that a token and the token before it are part of."""
    (indexes,) = target.in_word[position - 1 : position + 1].any(axis=0).nonzero()
    phrase = text[target.words[indexes[0]].start : target.words[indexes[-1]].end]
    return ANY_PLACEHOLDER.sub("…", phrase)


def _with_warning(sentence: Sentence, warning: TranslationWarning) -> Sentence:
    best, *others = sentence.candidates
    return replace(sentence, candidates=[replace(best, warnings=(*best.warnings, warning)), *others])
