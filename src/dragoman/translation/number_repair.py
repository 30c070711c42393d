"""Give each candidate the numbers of its source."""

import re
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.protect.constraints import Audit, Constraints
from dragoman.protect.glossary import Term
from dragoman.protect.number_audit import audit_numbers, separate_numbers
from dragoman.protect.numbers import find_numbers
from dragoman.protect.repair import force_constraints
from dragoman.text.alignment import Alignment
from dragoman.text.edits import EditedText
from dragoman.text.words import Range
from dragoman.translation.candidates import all_candidates, replace_candidates
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.word_alignment import align_words
from dragoman.warnings import TranslationWarning, WarningKind

_DIGIT = re.compile(r"\d")


def correct_numbers(sentences: list[Sentence], model: LoadedModel) -> list[Sentence]:
    """Correct each number where it stands, and use the word alignment to insert the missing numbers."""
    corrected = {}
    missing = {}
    for position, candidate in all_candidates(sentences):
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
    return replace_candidates(sentences, corrected)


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
