"""The stage `decode`, in which the backend's search gives each segment its candidates."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Hypothesis, Request, SearchConfig
from dragoman.protect.casing import sentence_cased
from dragoman.protect.masking import ANY_PLACEHOLDER, read_placeholders, write_placeholders
from dragoman.review.keys import Origin
from dragoman.text.lines import tidy
from dragoman.text.vocabulary import UNKNOWN
from dragoman.translation import letters, loops
from dragoman.translation.segment import Candidate, Segment
from dragoman.warnings import TranslationWarning, WarningKind


def decode(segments: Sequence[Segment], model: LoadedModel, config: SearchConfig, guard: bool) -> list[Segment]:
    """Search for each segment's translations. With `guard`, one that loops is made again with repeats banned."""
    jobs = [(segment, request) for segment in segments for request in _requests(segment, config)]
    requests = [request for _, request in jobs]
    found = model.backend.translate(requests, config)
    guarded = range(len(requests) if guard and not config.no_repeat else 0)
    looped = [index for index in guarded if loops.is_loop(found[index][0], requests[index], model.vocabularies)]
    strict = replace(config, no_repeat=loops.NO_REPEAT)
    again = dict(zip(looped, model.backend.translate([requests[index] for index in looped], strict), strict=True))
    candidates = (
        [_candidate(hypothesis, segment, model, index in again) for hypothesis in again.get(index, found[index])]
        for index, (segment, _) in enumerate(jobs)
    )
    searches = config.sampling.samples if config.sampling else 1
    return [replace(segment, candidates=list(chain(*islice(candidates, searches)))) for segment in segments]


def _requests(segment: Segment, config: SearchConfig) -> list[Request]:
    """Return the segment's request, or one for each sample, with a seed that depends on no other sentence."""
    if not (sampling := config.sampling):
        return [segment.request]
    return [replace(segment.request, seed=f"{sampling.seed} {n} {segment.source}") for n in range(sampling.samples)]


def _candidate(hypothesis: Hypothesis, segment: Segment, model: LoadedModel, looped: bool) -> Candidate:
    constraints, text = segment.constraints, letters.decoded(hypothesis.ids, model.vocabularies.target)
    kinds = [WarningKind.LOOPED] * looped + [WarningKind.HIT_LIMIT] * hypothesis.hit_limit
    warnings = list(map(TranslationWarning, kinds))
    if UNKNOWN in hypothesis.ids:
        text, guessed = letters.with_lost_letters(text, constraints.source, segment.request.source, model)
        warnings += [TranslationWarning(WarningKind.LETTER_GUESSED, *guessed)] * bool(guessed)
    text = tidy(text) or write_placeholders(constraints.source)
    prefix, rest = text[: len(constraints.prefix)], text[len(constraints.prefix) :]
    rest = letters.respelled(rest, sentence_cased(constraints.source), model)
    text = ANY_PLACEHOLDER.sub("", prefix) + read_placeholders(rest) if constraints.protected else prefix + rest
    origin: Origin = "guided" if segment.request.examples else "model"
    return Candidate(text, hypothesis.score, tuple(warnings), len(hypothesis.ids) + 1, origin=origin)
