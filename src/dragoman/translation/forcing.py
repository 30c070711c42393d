"""Edit a candidate so that it keeps its spans and terms. This is the last resort, and each edit gets a warning.

The word alignment shows where to edit, so that the words around the fault stay as written. A term is pasted in the
source's number, and the model then chooses its ending and the form of the determiner before it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.protect.constraints import Constraints, is_placeholder
from dragoman.protect.glossary import Term
from dragoman.protect.repair import force_constraints
from dragoman.protect.term_finder import find_occurrences
from dragoman.text.alignment import Alignment
from dragoman.text.determiners import determiner_choices
from dragoman.text.edits import Edit, EditedText
from dragoman.text.noun_plurals import plural_forms
from dragoman.text.words import Range, overlaps_any
from dragoman.translation.candidates import Position, all_candidates, replace_candidates
from dragoman.translation.choices import Choice, likeliest
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.term_forms import hinted_source, inflect_terms
from dragoman.translation.word_alignment import align_words
from dragoman.warnings import TranslationWarning, WarningKind


class _PastedTerm(NamedTuple):
    position: Position  # Of its candidate.
    hinted_source: str
    edits: list[Edit]  # Each is one way to write it with its determiner.


def force_spans_and_terms(sentences: Sequence[Sentence], model: LoadedModel) -> list[Sentence]:
    """Force each candidate that has a fault. A term that has no words to replace is left out."""
    faulty = {}
    for position, candidate in all_candidates(sentences):
        if sentences[position.sentence].constraints.count_faults(candidate.text):
            faulty[position] = candidate
    pairs = [(sentences[position.sentence].constraints.source, faulty[position].text) for position in faulty]
    indexes = sorted({position.sentence for position in faulty})
    inflected = dict(zip(indexes, inflect_terms([sentences[index] for index in indexes], model), strict=True))

    forced = {}
    pasted = []
    for position, alignment in zip(faulty, align_words(pairs, model), strict=True):
        constraints = sentences[position.sentence].constraints
        terms = inflected[position.sentence]
        forced[position] = _force(faulty[position], constraints, terms, alignment)
        for edits in _agreement_edits(faulty[position].text, forced[position].text, constraints):
            pasted.append(_PastedTerm(position, hinted_source(constraints, terms), edits))
    return replace_candidates(sentences, _choose_agreement(forced, pasted, model))


def _force(candidate: Candidate, constraints: Constraints, inflected: list[Term], alignment: Alignment) -> Candidate:
    """Put a candidate's missing spans and terms in, take its surplus placeholders out, and warn of that."""
    audit = constraints.audit(candidate.text, alignment)
    forms = dict(zip(constraints.terms, inflected, strict=True))
    to_paste = replace(audit, missing=[forms.get(term, term) for term in audit.missing])
    text = force_constraints(candidate.text, constraints, to_paste, alignment) or constraints.source

    warnings = list(candidate.warnings)
    is_reordered = constraints.spans and constraints.is_reordered(text)
    if audit.surplus or is_reordered or any(map(is_placeholder, audit.missing)):
        warnings.append(TranslationWarning(WarningKind.SPAN_FORCED, *(span.text for span in constraints.spans)))
    pasted = constraints.gained_terms(candidate.text, text)
    if pasted:
        warnings.append(TranslationWarning(WarningKind.TERM_FORCED, *pasted))
    return replace(candidate, text=text, warnings=tuple(warnings))


def _agreement_edits(unforced: str, text: str, constraints: Constraints) -> list[list[Edit]]:
    """Return the ways to write each term that was pasted after a determiner, in the order of the text."""
    taken_ranges = [Range(0, len(constraints.prefix))]
    all_edits = []
    for term in constraints.gained_terms(unforced, text):
        for start, end in find_occurrences(term, text, constraints.language):
            edits = []
            forms = dict.fromkeys([text[start:end], *plural_forms(term, constraints.language)])
            for determiner in determiner_choices(text, start, constraints.language):
                edits += [Edit(determiner.start, end, determiner.text + form) for form in forms]
            if edits and not overlaps_any(Range(edits[0].start, end), taken_ranges):
                taken_ranges.append(Range(edits[0].start, end))
                all_edits.append([edit for edit in edits if _keeps_constraints(edit, text, constraints)])
    return sorted(edits for edits in all_edits if edits)


def _keeps_constraints(edit: Edit, text: str, constraints: Constraints) -> bool:
    """Tell whether an edit does no harm, as it would if the determiner were the end of another term."""
    return constraints.count_faults(EditedText(text, [edit]).text) <= constraints.count_faults(text)


def _choose_agreement(
    forced: dict[Position, Candidate], pasted: list[_PastedTerm], model: LoadedModel
) -> dict[Position, Candidate]:
    """Write each pasted term as the model finds likeliest. With the term in its source, it expects no other word."""
    choices = []
    for term in pasted:
        text = forced[term.position].text
        choices.append(Choice(term.hinted_source, [EditedText(text, [edit]).text for edit in term.edits]))

    chosen: dict[Position, list[Edit]] = defaultdict(list)
    for term, index in zip(pasted, likeliest(choices, model), strict=True):
        chosen[term.position].append(term.edits[index])
    return {
        position: replace(candidate, text=EditedText(candidate.text, chosen[position]).text)
        for position, candidate in forced.items()
    }
