"""Choose the form in which each term's translation is used, and write it into the source."""

from collections.abc import Sequence

from dragoman.inference.loading import LoadedModel
from dragoman.protect.casing import to_sentence_case
from dragoman.protect.constraints import Constraints
from dragoman.protect.glossary import Term
from dragoman.protect.term_finder import capitalize_term
from dragoman.text.edits import Edit, EditedText
from dragoman.text.noun_plurals import plural_forms
from dragoman.text.words import has_letters
from dragoman.translation.choices import Choice, likeliest
from dragoman.translation.sentence import Sentence


def inflect_terms(sentences: Sequence[Sentence], model: LoadedModel) -> list[list[Term]]:
    """Return each sentence's terms, with a plural translation wherever the source has a plural."""
    choices = []
    for sentence in sentences:
        choices += [_forms_of(term, sentence.constraints) for term in sentence.constraints.terms]
    forms = (choice.translations[index] for choice, index in zip(choices, likeliest(choices, model), strict=True))
    return [[term._replace(translation=next(forms)) for term in sentence.constraints.terms] for sentence in sentences]


def hinted_source(constraints: Constraints, terms: Sequence[Term]) -> str:
    """Return a source in which each of these terms is replaced by its translation."""
    source = constraints.source
    if constraints.protected:
        source = to_sentence_case(source)
    edits = []
    for start, end, translation in terms:
        if source[start].isupper() and not has_letters(source[:start]):
            translation = capitalize_term(translation)
        edits.append(Edit(start, end, translation))
    return EditedText(source, edits).text


def _forms_of(term: Term, constraints: Constraints) -> Choice:
    words = constraints.source[term.start : term.end]
    if constraints.glossary and constraints.glossary.is_plural(term, constraints.source):
        return Choice(words, plural_forms(term.translation, constraints.language))
    return Choice(words, [term.translation])
