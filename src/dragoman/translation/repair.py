"""The stage `repair`, after which every candidate keeps its sentence's constraints. It works on any backend.

The model has translated freely. If that broke a constraint, the rest of the beam is tried, and for placeholders a wider
beam. Only then is the candidate forced, which means edited to keep the constraint. The word alignment shows where to
edit, so that the words around the fault stay as written.
Numbers come last, as most of their faults can be corrected where they stand.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig
from dragoman.protect.constraints import Audit, Constraints, is_placeholder
from dragoman.protect.glossary import Term
from dragoman.protect.masking import PLACEHOLDERS
from dragoman.protect.number_audit import audit_numbers, separate_numbers
from dragoman.protect.numbers import find_numbers
from dragoman.protect.repair import force_constraints
from dragoman.text.alignment import Alignment
from dragoman.text.edits import EditedText
from dragoman.text.words import Range
from dragoman.translation.copies import check_copies
from dragoman.translation.decode import decode
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.word_alignment import align_words
from dragoman.warnings import TranslationWarning, WarningKind

WIDE_BEAM = 64  # For a sentence whose whole beam has a placeholder too many or too few.
RETRY_LOOKAHEAD = 1  # An exact search for the whole beam would run on nearly to the length limit.

_DIGIT = re.compile(r"\d")


class _Position(NamedTuple):
    """A candidate is known by the index of its sentence, and by its rank there."""

    sentence: int
    rank: int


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
    sentences = list(sentences)
    if config.beam > 1:
        sentences = _search_again(sentences, Constraints.count_faults, config.beam, model, config, guard)
    if 1 < config.beam < WIDE_BEAM:
        sentences = _search_again(sentences, Constraints.has_wrong_placeholders, WIDE_BEAM, model, config, guard)
    sentences = _force_spans_and_terms(sentences, model)
    return _correct_numbers(sentences, model)


def _search_again(
    sentences: list[Sentence],
    is_faulty: Callable[[Constraints, str], object],
    beam: int,
    model: LoadedModel,
    config: SearchConfig,
    guard: bool,
) -> list[Sentence]:
    """Look through the whole beam of each faulty sentence, and keep the candidates with the fewest faults."""
    faulty = []
    for index, sentence in enumerate(sentences):
        if _is_worth_searching(sentence) and is_faulty(sentence.constraints, sentence.best.text):
            faulty.append(index)
    lookahead = config.lookahead or RETRY_LOOKAHEAD
    whole_beam = replace(config, beam=beam, n_best=beam, lookahead=lookahead, beam_threshold=None)
    searched = decode([sentences[index] for index in faulty], model, whole_beam, guard)

    sentences = list(sentences)
    for index, sentence in zip(faulty, searched, strict=True):
        ranked = sorted(sentence.candidates, key=lambda candidate: sentence.constraints.count_faults(candidate.text))
        sentences[index] = replace(sentence, candidates=ranked[: config.n_best])
    return sentences


def _is_worth_searching(sentence: Sentence) -> bool:
    """Tell whether a sentence has constraints that a search could keep.

    No search can keep them if the sentence has more spans than there are distinct placeholders.
    """
    return bool(sentence.spans or sentence.constraints.terms) and len(sentence.spans) <= len(PLACEHOLDERS)


def _force_spans_and_terms(sentences: list[Sentence], model: LoadedModel) -> list[Sentence]:
    faulty = {}
    for position, candidate in _all_candidates(sentences):
        if sentences[position.sentence].constraints.count_faults(candidate.text):
            faulty[position] = candidate
    pairs = [(sentences[position.sentence].constraints.source, faulty[position].text) for position in faulty]

    forced = {}
    for position, alignment in zip(faulty, align_words(pairs, model), strict=True):
        forced[position] = _force(faulty[position], sentences[position.sentence].constraints, alignment)
    return _replace_candidates(sentences, forced)


def _force(candidate: Candidate, constraints: Constraints, alignment: Alignment) -> Candidate:
    """Put a candidate's missing spans and terms in, take its surplus placeholders out, and warn of that."""
    audit = constraints.audit(candidate.text, alignment)
    text = force_constraints(candidate.text, constraints, audit, alignment) or constraints.source
    warnings = list(candidate.warnings)
    is_reordered = constraints.spans and constraints.is_reordered(text)
    if audit.surplus or is_reordered or any(map(is_placeholder, audit.missing)):
        warnings.append(TranslationWarning(WarningKind.SPAN_FORCED, *(span.text for span in constraints.spans)))
    missing_terms = [term.translation for term in audit.missing if not is_placeholder(term)]
    if missing_terms:
        warnings.append(TranslationWarning(WarningKind.TERM_FORCED, *missing_terms))
    return replace(candidate, text=text, warnings=tuple(warnings))


def _correct_numbers(sentences: list[Sentence], model: LoadedModel) -> list[Sentence]:
    """Correct each number where it stands, and use the word alignment to insert the missing numbers."""
    corrected = {}
    missing = {}
    for position, candidate in _all_candidates(sentences):
        constraints = sentences[position.sentence].constraints
        if constraints.protected and (constraints.spans or _DIGIT.search(constraints.source + candidate.text)):
            corrected[position], missing_numbers = _correct_in_place(candidate, constraints, model)
            if missing_numbers:
                missing[position] = missing_numbers

    pairs = [(sentences[position.sentence].constraints.source, corrected[position].text) for position in missing]
    # The alignment is rough because any long text loses some number, and --fast shouldn't load PyTorch just for that.
    for position, alignment in zip(missing, align_words(pairs, model, rough=True), strict=True):
        constraints = sentences[position.sentence].constraints
        corrected[position] = _insert_numbers(corrected[position], missing[position], constraints, alignment, model)
    return _replace_candidates(sentences, corrected)


def _correct_in_place(
    candidate: Candidate, constraints: Constraints, model: LoadedModel
) -> tuple[Candidate, list[Term]]:
    """Return a candidate with the numbers that it has corrected, and the source's numbers that it lacks."""
    audit = audit_numbers(candidate.text, constraints, model.direction.source, model.direction.target)
    forced = audit.forced + [constraints.source[number.start : number.end] for number in audit.missing]
    warnings = list(candidate.warnings)
    if forced:
        warnings.append(TranslationWarning(WarningKind.NUMBER_FORCED, *forced))
    if audit.added:
        warnings.append(TranslationWarning(WarningKind.NUMBER_ADDED, *audit.added))
    if audit.doubted:
        warnings.append(TranslationWarning(WarningKind.NUMBER_DOUBTED, *audit.doubted))
    text = EditedText(candidate.text, audit.edits).text
    text = separate_numbers(text, [edit.text for edit in audit.edits if edit.text])
    return replace(candidate, text=text, warnings=tuple(warnings)), audit.missing


def _insert_numbers(
    candidate: Candidate, missing: list[Term], constraints: Constraints, alignment: Alignment, model: LoadedModel
) -> Candidate:
    present = list(constraints.audit(candidate.text).present)
    present += [
        Range(number.start, number.scale_end) for number in find_numbers(candidate.text, model.direction.target)
    ]
    text = force_constraints(candidate.text, constraints, Audit(missing, present), alignment)
    return replace(candidate, text=separate_numbers(text, [number.translation for number in missing]))


def _all_candidates(sentences: list[Sentence]) -> Iterator[tuple[_Position, Candidate]]:
    for index, sentence in enumerate(sentences):
        for rank, candidate in enumerate(sentence.candidates):
            yield _Position(index, rank), candidate


def _replace_candidates(sentences: list[Sentence], replacements: dict[_Position, Candidate]) -> list[Sentence]:
    sentences = list(sentences)
    for position, candidate in replacements.items():
        sentence = sentences[position.sentence]
        candidates = list(sentence.candidates)
        candidates[position.rank] = candidate
        sentences[position.sentence] = replace(sentence, candidates=candidates)
    return sentences
