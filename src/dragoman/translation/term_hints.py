"""Work a term that the model didn't choose into the source, and translate that.

Given "paid by the Conseil", a model copies the term, and builds the sentence around it, so that articles, adjectives
and case agree with it. It can't tell that the term stands for a plural, so it is given the plural.

A foreign word can also upset the model. So the results are judged by the true source too, and the first translation
with the term pasted in competes with them.
"""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig, length_penalty
from dragoman.protect.constraints import Constraints
from dragoman.protect.glossary import Term
from dragoman.translation.choices import log_probabilities
from dragoman.translation.forcing import force_spans_and_terms
from dragoman.translation.protect import protect
from dragoman.translation.searching import keep_best, search_whole_beam
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.term_forms import hinted_source, inflect_terms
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


def _search_with_hints(
    sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool, is_last_try: bool
) -> list[Sentence]:
    hinted = _hinted_sentences(sentences, model, config, is_last_try)
    sentences = list(sentences)
    improved = {}
    for index, result in zip(hinted, search_whole_beam(list(hinted.values()), model, config, guard), strict=True):
        if config.sampling:
            sentences[index] = _replace_samples(sentences[index], result.candidates)
        elif _improves(result.candidates, sentences[index]):
            improved[index] = result
    originals = [sentences[index] for index in improved]
    for index, sentence in zip(improved, _choose(originals, list(improved.values()), model, config), strict=True):
        sentences[index] = sentence
    return sentences


def _hinted_sentences(
    sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, is_last_try: bool
) -> dict[int, Sentence]:
    """Return each sentence that lacks a term, by its index, with hints in its source and its request."""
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
    return hinted


def _lacks_term(sentence: Sentence, config: SearchConfig) -> bool:
    """Tell whether the best candidate lacks a term, or any sample does."""
    candidates = sentence.candidates if config.sampling else [sentence.best]
    return any(sentence.constraints.missing_terms(candidate.text) for candidate in candidates)


def _with_hints(sentence: Sentence, terms: Sequence[Term], model: LoadedModel) -> Sentence:
    hinted = replace(sentence, source=hinted_source(sentence.constraints, terms))
    return protect(hinted, model, None, sentence.constraints.protected)


def _improves(candidates: Sequence[Candidate], sentence: Sentence) -> bool:
    count_faults = sentence.constraints.count_faults
    return min(count_faults(candidate.text) for candidate in candidates) < count_faults(sentence.best.text)


def _replace_samples(sentence: Sentence, hinted_samples: Sequence[Candidate]) -> Sentence:
    """Replace each sample with the one from the hinted source, if that has fewer faults."""
    constraints = sentence.constraints
    samples = []
    for sample, hinted_sample in zip(sentence.candidates, hinted_samples, strict=True):
        if constraints.count_faults(hinted_sample.text) < constraints.count_faults(sample.text):
            samples.append(_marked(hinted_sample, sample, constraints))
        else:
            samples.append(sample)
    return replace(sentence, candidates=samples)


def _choose(
    sentences: Sequence[Sentence], hinted: Sequence[Sentence], model: LoadedModel, config: SearchConfig
) -> list[Sentence]:
    """Rank the candidates of each hinted source, with the sentence's pasted translation, by both sources."""
    pasted = force_spans_and_terms([replace(sentence, candidates=[sentence.best]) for sentence in sentences], model)
    pools = []
    pairs = []
    for sentence, hinted_sentence, pasted_sentence in zip(sentences, hinted, pasted, strict=True):
        pool = _pool(sentence, hinted_sentence.candidates, pasted_sentence.best)
        pools.append(pool)
        for candidate in pool:
            pairs.append((sentence.request.source, candidate.text))
            pairs.append((hinted_sentence.request.source, candidate.text))

    results = iter(log_probabilities(pairs, model))
    chosen = []
    for sentence, pool in zip(sentences, pools, strict=True):
        scores = {candidate.text: _joint_score(next(results), next(results), config) for candidate in pool}
        chosen.append(keep_best(sentence, sorted(pool, key=lambda candidate: -scores[candidate.text]), config))
    return chosen


def _pool(sentence: Sentence, hinted: Sequence[Candidate], pasted: Candidate) -> list[Candidate]:
    """Return the candidates that compete. The pasted one is left out while a further hint could do better."""
    constraints = sentence.constraints
    pool = {candidate.text: _marked(candidate, sentence.best, constraints) for candidate in hinted}
    has_forced_span = any(warning.kind is WarningKind.SPAN_FORCED for warning in pasted.warnings)
    is_hint_enough = any(not constraints.count_faults(text) for text in pool)
    if is_hint_enough and not has_forced_span:
        pool.setdefault(pasted.text, pasted)
    return list(pool.values())


def _joint_score(given_source: list[float], given_hints: list[float], config: SearchConfig) -> float:
    """Return the score of a translation under the product of the two distributions."""
    return (sum(given_source) + sum(given_hints)) / length_penalty(len(given_source), config.alpha)


def _marked(candidate: Candidate, replaced: Candidate, constraints: Constraints) -> Candidate:
    """Warn of the terms that only a hint has brought. A model that doesn't know a word has to guess its gender."""
    terms = constraints.gained_terms(replaced.text, candidate.text)
    for warning in replaced.warnings:
        if warning.kind is WarningKind.TERM_FORCED:
            terms += [term for term in warning.words if term not in terms]
    if not terms:
        return candidate
    return replace(candidate, warnings=(*candidate.warnings, TranslationWarning(WarningKind.TERM_FORCED, *terms)))
