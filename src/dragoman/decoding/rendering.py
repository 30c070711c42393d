"""Translate sentences so that each holds what it must. It works on any engine, as it leaves the search alone.

The model translates freely first. If that misses something, the rest of the beam is tried, and only then is the
translation mended: by the word alignment, so that the words around the fault stay as the model wrote them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dragoman.decoding import loops, warnings
from dragoman.decoding.loading import Loaded
from dragoman.decoding.origins import align
from dragoman.decoding.requests import Hypothesis, Request, Strategy
from dragoman.errors import DragomanError
from dragoman.text.alignment import Alignment
from dragoman.text.capitals import is_shouted, quietened, shouted
from dragoman.text.demands import Demands
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.masking import ANY_STAND_IN, spelled, unspelled
from dragoman.text.passages import Sentence
from dragoman.text.vocabulary import END, UNKNOWN


class Job(NamedTuple):
    demands: Demands
    seed: str


@dataclass(frozen=True)
class Rendering:
    sentence: Sentence
    score: float
    warnings: frozenset[str]


class Renderer:
    def __init__(self, model: Loaded) -> None:
        self._model = model

    def source_ids(self, sentence: str) -> list[int]:
        ids = self._model.vocabularies.source.encode(tidy_source(spelled(sentence)))
        return [*self._model.direction.prefix, *ids, END]

    def align(self, pairs: Sequence[tuple[str, str]]) -> list[Alignment]:
        model = self._model
        return align(pairs, model.engine, model.vocabularies, model.direction.prefix, model.manifest.longest_scored)

    def render(self, jobs: Sequence[Job], strategy: Strategy, guard: bool) -> list[list[Rendering]]:
        """The best translations of each sentence, best first."""
        found = self._search(jobs, strategy, guard)
        faults = [[_faults(job, each) for each in drafts] for job, drafts in zip(jobs, found, strict=True)]
        retried = [index for index, counts in enumerate(faults) if counts[0] and strategy.beam > 1]
        beams = self._search([jobs[index] for index in retried], replace(strategy, n_best=strategy.beam), guard)
        for index, drafts in zip(retried, beams, strict=True):
            ranked = sorted(((_faults(jobs[index], each), each) for each in drafts), key=lambda pair: pair[0])
            faults[index], found[index] = ([pair[side] for pair in ranked[: strategy.n_best]] for side in (0, 1))  # type: ignore[assignment]

        faulty = [(index, rank) for index, counts in enumerate(faults) for rank, count in enumerate(counts) if count]
        pairs = [(jobs[index].demands.source, found[index][rank].sentence.text or "?") for index, rank in faulty]
        for (index, rank), (_, text), alignment in zip(faulty, pairs, self.align(pairs), strict=True):
            found[index][rank] = _mended(jobs[index].demands, found[index][rank], text, alignment)
        return [[self._finished(job.demands, each) for each in drafts] for job, drafts in zip(jobs, found, strict=True)]

    def _search(self, jobs: Sequence[Job], strategy: Strategy, guard: bool) -> list[list[Rendering]]:
        engine, vocabularies, requests = self._model.engine, self._model.vocabularies, list(map(self._request, jobs))
        found = engine.translate(requests, strategy)
        guarded = range(len(requests) if guard and not strategy.no_repeat else 0)
        looped = [index for index in guarded if loops.is_loop(found[index][0], requests[index], vocabularies)]
        strict = replace(strategy, no_repeat=loops.NO_REPEAT)
        again = dict(zip(looped, engine.translate([requests[index] for index in looped], strict), strict=True))
        drafts = []
        for index, ((demands, _), request) in enumerate(zip(jobs, requests, strict=True)):
            unreadable = UNKNOWN in request.source or vocabularies.source.flattens(demands.source)
            shared = {warnings.UNREADABLE: unreadable, warnings.LOOPED: index in again}
            drafts.append([self._draft(demands, each, shared) for each in again.get(index, found[index])])
        return drafts

    def _request(self, job: Job) -> Request:
        manifest, vocabulary, prefix = self._model.manifest, self._model.vocabularies.target, job.demands.prefix
        source = self.source_ids(quietened(job.demands.source) if job.demands.protected else job.demands.source)
        forced = vocabulary.encode(prefix) if prefix else []
        if forced and not set(forced).isdisjoint(vocabulary.unspeakable):
            raise DragomanError(f"The model can't write all the characters of the prefix {prefix!r}. Take those out.")
        if len(forced) >= (most := manifest.max_source_tokens):
            raise DragomanError(f"A prefix has {len(forced):,} tokens, and this model takes {most - 1}. Shorten it.")
        return Request(source, manifest.target_limit(len(source) - 1, len(forced)), forced, job.seed)

    def _draft(self, demands: Demands, hypothesis: Hypothesis, applies: dict[str, bool]) -> Rendering:
        text = tidy(self._model.vocabularies.target.decode(hypothesis.ids))
        if demands.protected:
            text = ANY_STAND_IN.sub("", text[: len(demands.prefix)]) + unspelled(text[len(demands.prefix) :])
        applies = applies | {warnings.HIT_LIMIT: hypothesis.hit_limit}
        return Rendering(Sentence(text, []), hypothesis.score, frozenset(filter(applies.get, applies)))

    def _finished(self, demands: Demands, draft: Rendering) -> Rendering:
        text, kept = draft.sentence.text, len(demands.prefix)
        if demands.protected and is_shouted(demands.source):
            text = text[:kept] + shouted(text[kept:], self._model.direction.target)
        elif not demands.hidden:
            return draft
        hidden, reordered = demands.spans_in(text)
        more = {warnings.SPAN_FORCED} if reordered else set()
        return Rendering(Sentence(text, hidden), draft.score, draft.warnings | more)


def _faults(job: Job, draft: Rendering) -> int:
    demands, text = job.demands, draft.sentence.text
    if demands.is_plain(text):
        return 0
    audit = demands.audit(text)
    return len(audit.missing) + len(audit.surplus) or demands.spans_in(text)[1]


def _mended(demands: Demands, draft: Rendering, text: str, alignment: Alignment) -> Rendering:
    audit = demands.audit(text, alignment)
    applies = {warnings.SPAN_FORCED: audit.spans_wrong, warnings.TERM_FORCED: audit.terms_missing}
    mended = Sentence(demands.mended(text, alignment) or demands.source, [])
    return Rendering(mended, draft.score, draft.warnings | set(filter(applies.get, applies)))
