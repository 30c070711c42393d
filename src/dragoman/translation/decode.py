"""The stage `decode`, in which the backend's search gives each sentence its candidates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Hypothesis, Request, SearchConfig
from dragoman.protect.casing import to_sentence_case
from dragoman.protect.masking import ANY_PLACEHOLDER, read_placeholders, write_placeholders
from dragoman.results import Origin
from dragoman.text.lines import tidy
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translation import loops
from dragoman.translation.counts import has_numbers, read_numbers, write_numbers
from dragoman.translation.letters import restore_spelling
from dragoman.translation.lost_letters import LOST, find_lost_letters
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.warnings import TranslationWarning, WarningKind

COUNT_BEAM = 64  # A narrower beam may hold nothing but ways to write 1 as "un".


class _SearchResult(NamedTuple):
    hypotheses: Sequence[Hypothesis]
    has_looped: bool = False  # The first search looped, and these hypotheses are from a second search.


def decode(sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool) -> list[Sentence]:
    """Search for each sentence's translations. With `guard`, a search that loops is redone with repeats banned."""
    searches = []
    sentence_indexes = []
    for index, sentence in enumerate(sentences):
        for search in _seed_samples(sentence, config):
            searches.append(search)
            sentence_indexes.append(index)

    candidates: list[list[Candidate]] = [[] for _ in sentences]
    for index, ranked in zip(sentence_indexes, _search_with_counts(searches, model, config, guard), strict=True):
        candidates[index] += ranked
    return [replace(sentence, candidates=candidates[index]) for index, sentence in enumerate(sentences)]


def _search_with_counts(
    sentences: list[Sentence], model: LoadedModel, config: SearchConfig, guard: bool
) -> list[list[Candidate]]:
    """Search with a number in place of each count, and keep the candidates in which the numbers came through.

    If they didn't in the best candidate, a wide beam is tried, and last a search with placeholders for the counts.
    """
    numbered = [write_numbers(sentence, model) for sentence in sentences]
    results = _find_candidates(numbered, model, config, guard)
    counted = [index for index, sentence in enumerate(sentences) if has_numbers(sentence)]

    if config.beam > 1:
        failed = [index for index in counted if not _keep_counts(results[index][:1], sentences[index], model)]
        wide = config.for_whole_beam(max(config.beam, COUNT_BEAM))
        retried = _find_candidates([numbered[index] for index in failed], model, wide, guard)
        for index, candidates in zip(failed, retried, strict=True):
            results[index] = candidates
    for index in counted:
        results[index] = _keep_counts(results[index], sentences[index], model)[: config.n_best]

    failed = [index for index in counted if not results[index]]
    retried = _find_candidates([sentences[index] for index in failed], model, config, guard)
    for index, candidates in zip(failed, retried, strict=True):
        results[index] = candidates
    return results


def _keep_counts(candidates: list[Candidate], sentence: Sentence, model: LoadedModel) -> list[Candidate]:
    """Return the candidates whose numbers can be turned back into placeholders, with that done."""
    kept = []
    for candidate in candidates:
        text = read_numbers(candidate.text, sentence, model.direction.target)
        if text:
            kept.append(replace(candidate, text=text))
    return kept


def _find_candidates(
    sentences: list[Sentence], model: LoadedModel, config: SearchConfig, guard: bool
) -> list[list[Candidate]]:
    if not sentences:
        return []
    results = _search([sentence.request for sentence in sentences], model, config, guard)
    return [
        [_to_candidate(hypothesis, sentence, model, result.has_looped) for hypothesis in result.hypotheses]
        for sentence, result in zip(sentences, results, strict=True)
    ]


def _seed_samples(sentence: Sentence, config: SearchConfig) -> list[Sentence]:
    """Return the sentence, or a copy of it for each sample, with a seed that depends on no other sentence."""
    sampling = config.sampling
    if not sampling:
        return [sentence]
    seeds = [f"{sampling.seed} {number} {sentence.source}" for number in range(sampling.samples)]
    return [replace(sentence, request=replace(sentence.request, seed=seed)) for seed in seeds]


def _search(requests: list[Request], model: LoadedModel, config: SearchConfig, guard: bool) -> list[_SearchResult]:
    results = [_SearchResult(hypotheses) for hypotheses in model.backend.translate(requests, config)]
    if not guard or config.no_repeat:
        return results

    looped = []
    for index, result in enumerate(results):
        if loops.is_loop(result.hypotheses[0], requests[index], model.vocabularies):
            looped.append(index)
    strict_config = replace(config, no_repeat=loops.NO_REPEAT)
    retried = model.backend.translate([requests[index] for index in looped], strict_config)
    for index, hypotheses in zip(looped, retried, strict=True):
        results[index] = _SearchResult(hypotheses, has_looped=True)
    return results


def _to_candidate(hypothesis: Hypothesis, sentence: Sentence, model: LoadedModel, has_looped: bool) -> Candidate:
    warnings = []
    if has_looped:
        warnings.append(TranslationWarning(WarningKind.LOOPED))
    if hypothesis.hit_limit:
        warnings.append(TranslationWarning(WarningKind.HIT_LIMIT))

    vocabulary = model.vocabularies.target
    if UNKNOWN in hypothesis.ids:
        text = vocabulary.decode(hypothesis.ids, unknown=LOST)
        text, guessed_words = find_lost_letters(text, sentence.constraints.source, sentence.request.source, model)
        if guessed_words:
            warnings.append(TranslationWarning(WarningKind.LETTER_GUESSED, *guessed_words))
    else:
        text = vocabulary.decode(hypothesis.ids)

    origin: Origin = "guided" if sentence.request.examples else "model"
    return Candidate(
        text=_clean_up(text, sentence, model),
        score=hypothesis.score,
        warnings=tuple(warnings),
        token_count=len(hypothesis.ids) + 1,
        origin=origin,
        hypothesis=hypothesis,
    )


def _clean_up(text: str, sentence: Sentence, model: LoadedModel) -> str:
    """Restore the spelling of copied words, and read the placeholders. An empty translation becomes the source."""
    constraints = sentence.constraints
    text = tidy(text) or write_placeholders(constraints.source)
    prefix = text[: len(constraints.prefix)]
    written = restore_spelling(text[len(prefix) :], to_sentence_case(constraints.source), model)
    if not constraints.protected:
        return prefix + written
    return ANY_PLACEHOLDER.sub("", prefix) + read_placeholders(written)
