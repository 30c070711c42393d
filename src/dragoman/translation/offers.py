"""Offer a near match's translation for a sentence that the model can't do, since that is less work to mend."""

import re
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.memory.keys import without_markup
from dragoman.protect.spans import find_spans
from dragoman.results import Match
from dragoman.text.negation import may_differ_in_negation
from dragoman.translation.copies import changed_phrases
from dragoman.translation.familiarity import shares_unfamiliar_word
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.warnings import TranslationWarning, WarningKind

MIN_SIMILARITY = 75
MAX_CONFIDENCE = 35  # Both were chosen on validation sets.

_DIGITS = re.compile(r"\d+")


def offer_match(sentence: Sentence, model: LoadedModel) -> Sentence:
    """Put the nearest match first if the model is lost, and the match has words of the sentence that are new to it."""
    familiar = model.calibration.familiar
    if not sentence.matches or familiar is None or sentence.best.confidence > MAX_CONFIDENCE:
        return sentence
    match = sentence.matches[0].match
    if match.similarity < MIN_SIMILARITY or not shares_unfamiliar_word(sentence.source, match.source, familiar):
        return sentence
    source = without_markup(match.source)
    target = without_markup(match.target).strip()
    if not _is_safe(replace(match, source=source, target=target), sentence, model):
        return sentence

    warning = TranslationWarning(WarningKind.MATCH_COPIED, *changed_phrases(source, sentence.constraints.source))
    best = sentence.best
    offer = Candidate(target, best.score, warnings=(warning,), origin="guided", confidence=best.confidence)
    return replace(sentence, candidates=[offer, *sentence.candidates[:-1]])


def _is_safe(match: Match, sentence: Sentence, model: LoadedModel) -> bool:
    """Tell whether a match's translation has the sentence's numbers, negations and terms, and neither has a span."""
    source = sentence.constraints.source
    if sentence.spans or sentence.prefix or find_spans(match.target):
        return False
    if _DIGITS.findall(match.source) != _DIGITS.findall(source):
        return False
    if may_differ_in_negation(source, match.source, model.direction.source):
        return False
    return not sentence.constraints.count_faults(match.target)
