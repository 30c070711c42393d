"""The stage `repair`, after which every candidate keeps its sentence's constraints. It works on any backend.

The model has translated freely. If that broke a constraint, the rest of the beam is tried, and for placeholders a wider
beam. A missing term is then put into the source, and a forbidden word is avoided by the wider beam. Only then is the
candidate forced, which means edited to keep the constraint.
Numbers come last, as most of their faults can be corrected where they stand.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig
from dragoman.protect.masking import PLACEHOLDERS
from dragoman.translation.candidates import all_candidates, replace_candidates
from dragoman.translation.copies import check_copies
from dragoman.translation.decode import decode
from dragoman.translation.forcing import force_spans_and_terms
from dragoman.translation.number_repair import correct_numbers
from dragoman.translation.searching import search_again
from dragoman.translation.sentence import Sentence
from dragoman.translation.term_hints import hint_terms
from dragoman.warnings import WarningKind

WIDE_BEAM = 64  # For a sentence whose whole beam has a forbidden word, or a placeholder too many or too few.


class _WrongNumbers(NamedTuple):
    """These counts are compared in order, so a number that was added is worse than any that were forced."""

    added: int
    forced: int


def repair(sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool) -> list[Sentence]:
    """Repair each sentence's candidates.

    A sentence that near matches guided is decoded again without them, if its translation copies a match and so hides a
    changed word, or if it has a wrong number.
    """
    sentences = _enforce_constraints(sentences, model, config, guard)
    sentences = check_copies(sentences, model, config)
    misled = [index for index, sentence in enumerate(sentences) if _is_misled(sentence)]
    if not misled:
        return sentences

    retried = decode([_without_guidance(sentences[index]) for index in misled], model, config, guard)
    retried = _enforce_constraints(retried, model, config, guard)
    for index, unguided in zip(misled, retried, strict=True):
        guided = sentences[index]
        if not guided.candidates or _wrong_numbers(unguided) < _wrong_numbers(guided):
            sentences[index] = unguided
    return sentences


def _is_misled(sentence: Sentence) -> bool:
    if not sentence.candidates:  # `check_copies` has taken them away.
        return True
    return bool(sentence.request.examples) and any(_wrong_numbers(sentence))


def _without_guidance(sentence: Sentence) -> Sentence:
    return replace(sentence, request=replace(sentence.request, examples=()))


def _wrong_numbers(sentence: Sentence) -> _WrongNumbers:
    """Count the best candidate's wrong numbers."""

    def count(kind: WarningKind) -> int:
        return sum(len(warning.words) for warning in sentence.best.warnings if warning.kind == kind)

    return _WrongNumbers(added=count(WarningKind.NUMBER_ADDED), forced=count(WarningKind.NUMBER_FORCED))


def _enforce_constraints(
    sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool
) -> list[Sentence]:
    if config.beam > 1:
        sentences = search_again(sentences, _has_fault, model, config, guard)
    if 1 < config.beam < WIDE_BEAM:
        sentences = search_again(sentences, _needs_wide_beam, model, replace(config, beam=WIDE_BEAM), guard)
    sentences = hint_terms(sentences, model, config, guard)
    sentences = force_spans_and_terms(sentences, model)
    sentences = correct_numbers(sentences, model)
    return _warn_of_terms(sentences)


def _has_fault(sentence: Sentence) -> bool:
    """Tell whether the best candidate has a fault that a search could mend.

    No search can keep the constraints if the sentence has more spans than there are distinct placeholders.
    """
    constraints = sentence.constraints
    if len(sentence.spans) > len(PLACEHOLDERS):
        return False
    if constraints.forbidden_words(sentence.best.text):
        return True
    return bool(sentence.spans or constraints.terms) and constraints.count_faults(sentence.best.text) > 0


def _needs_wide_beam(sentence: Sentence) -> bool:
    constraints = sentence.constraints
    text = sentence.best.text
    if len(sentence.spans) > len(PLACEHOLDERS):
        return False
    if constraints.has_wrong_placeholders(text):
        return True
    # A forbidden word mostly stands where a term is missing, and then a hint does better.
    return bool(constraints.forbidden_words(text)) and not constraints.missing_terms(text)


def _warn_of_terms(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Warn of each term that is still missing, and of each forbidden word that is still there."""
    warned = {}
    for position, candidate in all_candidates(sentences):
        constraints = sentences[position.sentence].constraints
        if constraints.glossary:
            warnings = constraints.glossary.check(constraints.source, candidate.text, constraints.language)
            warned[position] = replace(candidate, warnings=(*candidate.warnings, *warnings))
    return replace_candidates(sentences, warned)
