"""Work a term that the model didn't choose into the source, and translate that.

Given "paid by the Conseil", a model copies the term, and builds the sentence around it, so that articles, adjectives
and case agree with it. It can't tell that the term stands for a plural, so it is given the plural.
"""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig
from dragoman.protect.casing import to_sentence_case
from dragoman.protect.constraints import Constraints
from dragoman.protect.glossary import Term
from dragoman.protect.term_finder import capitalize_term
from dragoman.text.edits import Edit, EditedText
from dragoman.text.noun_plurals import plural_forms
from dragoman.text.words import has_letters
from dragoman.translation.choices import Choice, likeliest
from dragoman.translation.protect import protect
from dragoman.translation.searching import keep_best, search_whole_beam
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.warnings import TranslationWarning, WarningKind

WIDER_BEAM = 12  # For a sentence that still lacks a term after its first hint.


def hint_terms(sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool) -> list[Sentence]:
    """Translate each sentence that lacks a term again, with the term in its source.

    If that isn't enough, it is tried once more: with all its terms, a wider beam, and no near match to mislead it.
    """
    if config.beam == 1:
        return _search_with_hints(sentences, model, config, guard, is_last_try=True)
    sentences = _search_with_hints(sentences, model, config, guard, is_last_try=False)
    wider = replace(config, beam=max(config.beam, WIDER_BEAM))
    return _search_with_hints(sentences, model, wider, guard, is_last_try=True)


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


def _search_with_hints(
    sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool, is_last_try: bool
) -> list[Sentence]:
    lacking = [index for index, sentence in enumerate(sentences) if _lacks_term(sentence, config)]
    hinted = {}
    for index, terms in zip(lacking, inflect_terms([sentences[index] for index in lacking], model), strict=True):
        sentence = sentences[index]
        if is_last_try:
            sentence = replace(sentence, matches=())
        else:
            missing = sentence.constraints.missing_terms(sentence.best.text)
            terms = [term for term, listed in zip(terms, sentence.constraints.terms, strict=True) if listed in missing]
        sentence = _with_hints(sentence, terms, model)
        if len(sentence.request.source) <= model.manifest.max_scored_tokens:
            hinted[index] = sentence

    sentences = list(sentences)
    for index, result in zip(hinted, search_whole_beam(list(hinted.values()), model, config, guard), strict=True):
        sentences[index] = _take_improvements(sentences[index], result.candidates, config)
    return sentences


def _lacks_term(sentence: Sentence, config: SearchConfig) -> bool:
    """Tell whether the best candidate lacks a term, or any sample does."""
    candidates = sentence.candidates if config.sampling else [sentence.best]
    return any(sentence.constraints.missing_terms(candidate.text) for candidate in candidates)


def _with_hints(sentence: Sentence, terms: Sequence[Term], model: LoadedModel) -> Sentence:
    hinted = replace(sentence, source=hinted_source(sentence.constraints, terms))
    return protect(hinted, model, None, sentence.constraints.protected)


def _take_improvements(sentence: Sentence, hinted: Sequence[Candidate], config: SearchConfig) -> Sentence:
    """Replace a sentence's candidates with those from its hinted source, if they have fewer faults."""

    def count_faults(candidate: Candidate) -> int:
        return sentence.constraints.count_faults(candidate.text)

    if config.sampling:
        samples = []
        for sample, hinted_sample in zip(sentence.candidates, hinted, strict=True):
            samples.append(min(sample, _marked(hinted_sample, sample, sentence.constraints), key=count_faults))
        return replace(sentence, candidates=samples)
    if min(map(count_faults, hinted)) >= count_faults(sentence.best):
        return sentence
    return keep_best(
        sentence, [_marked(candidate, sentence.best, sentence.constraints) for candidate in hinted], config
    )


def _marked(candidate: Candidate, replaced: Candidate, constraints: Constraints) -> Candidate:
    """Warn of the terms that only a hint has brought. A model that doesn't know a word has to guess its gender."""
    terms = constraints.gained_terms(replaced.text, candidate.text)
    for warning in replaced.warnings:
        if warning.kind is WarningKind.TERM_FORCED:
            terms += [term for term in warning.words if term not in terms]
    if not terms:
        return candidate
    return replace(candidate, warnings=(*candidate.warnings, TranslationWarning(WarningKind.TERM_FORCED, *terms)))
