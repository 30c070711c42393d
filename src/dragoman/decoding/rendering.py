"""Translate sentences so that each holds what it must. It works on any engine, as it leaves the search alone.

The model translates freely first. If that misses something, the rest of the beam is tried, and for spans a wider one.
Only then is the translation mended: by the word alignment, so that the words around the fault stay as written.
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
from dragoman.text.demands import Demands, is_stand_in
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.masking import ANY_STAND_IN, Hidden, spelled, unspelled
from dragoman.text.mending import mended
from dragoman.text.vocabulary import END, UNKNOWN

WIDE_BEAM = 64  # For a sentence whose whole beam has a stand-in too many or too few.
RETRY_LOOKAHEAD = 1  # An exact search for the whole beam would run on nearly to the length limit.


class Task(NamedTuple):
    demands: Demands
    seed: str


@dataclass(frozen=True)
class Rendering:
    text: str
    score: float
    warnings: frozenset[str]
    hidden: Sequence[Hidden] = ()  # What its stand-ins stand for.


class Renderer:
    def __init__(self, model: Loaded) -> None:
        self._model = model

    def source_ids(self, sentence: str) -> list[int]:
        ids = self._model.vocabularies.source.encode(tidy_source(spelled(sentence)))
        return [*self._model.direction.prefix, *ids, END]

    def align(self, pairs: Sequence[tuple[str, str]]) -> list[Alignment]:
        model = self._model
        return align(pairs, model.engine, model.vocabularies, model.direction.prefix, model.manifest.longest_scored)

    def render(self, tasks: Sequence[Task], strategy: Strategy, guard: bool) -> list[list[Rendering]]:
        """The best translations of each sentence, best first."""
        found = self._search(tasks, strategy, guard)
        if strategy.beam > 1:  # A sentence with no spans or terms never pays for a second search.
            asking = (index for index, (demands, _) in enumerate(tasks) if demands.hidden or demands.terms)
            faulty = [index for index in asking if tasks[index].demands.faults(found[index][0].text)]
            self._retry(tasks, found, faulty, strategy, guard)
        if 1 < strategy.beam < WIDE_BEAM:
            faulty = [index for index in faulty if tasks[index].demands.miscounts(found[index][0].text)]
            self._retry(tasks, found, faulty, replace(strategy, beam=WIDE_BEAM), guard)

        every = ((index, rank) for index, drafts in enumerate(found) for rank in range(len(drafts)))
        unsound = [(index, rank) for index, rank in every if tasks[index].demands.faults(found[index][rank].text)]
        alignments = self.align([(tasks[index].demands.source, found[index][rank].text) for index, rank in unsound])
        for (index, rank), alignment in zip(unsound, alignments, strict=True):
            found[index][rank] = _forced(tasks[index].demands, found[index][rank], alignment)
        return [
            [self._finished(task.demands, each) for each in drafts] for task, drafts in zip(tasks, found, strict=True)
        ]

    def _retry(
        self, tasks: Sequence[Task], found: list[list[Rendering]], chosen: list[int], strategy: Strategy, guard: bool
    ) -> None:
        """Look through the whole beam of each chosen task, and keep the translations with the fewest faults."""
        whole = replace(strategy, n_best=strategy.beam, lookahead=strategy.lookahead or RETRY_LOOKAHEAD)
        beams = self._search([tasks[index] for index in chosen], whole, guard)
        for index, drafts in zip(chosen, beams, strict=True):
            found[index] = sorted(drafts, key=lambda draft: tasks[index].demands.faults(draft.text))[: strategy.n_best]

    def _search(self, tasks: Sequence[Task], strategy: Strategy, guard: bool) -> list[list[Rendering]]:
        engine, vocabularies, requests = self._model.engine, self._model.vocabularies, list(map(self._request, tasks))
        found = engine.translate(requests, strategy)
        guarded = range(len(requests) if guard and not strategy.no_repeat else 0)
        looped = [index for index in guarded if loops.is_loop(found[index][0], requests[index], vocabularies)]
        strict = replace(strategy, no_repeat=loops.NO_REPEAT)
        again = dict(zip(looped, engine.translate([requests[index] for index in looped], strict), strict=True))
        drafts = []
        for index, ((demands, _), request) in enumerate(zip(tasks, requests, strict=True)):
            unreadable = UNKNOWN in request.source or vocabularies.source.flattens(demands.source)
            shared = {warnings.UNREADABLE: unreadable, warnings.LOOPED: index in again}
            drafts.append([self._draft(demands, each, shared) for each in again.get(index, found[index])])
        return drafts

    def _request(self, task: Task) -> Request:
        manifest, vocabulary, prefix = self._model.manifest, self._model.vocabularies.target, task.demands.prefix
        source = self.source_ids(quietened(task.demands.source) if task.demands.protected else task.demands.source)
        forced = vocabulary.encode(prefix) if prefix else []
        if forced and not set(forced).isdisjoint(vocabulary.unspeakable):
            raise DragomanError(f"The model can't write all the characters of the prefix {prefix!r}. Take those out.")
        if len(forced) >= (most := manifest.max_source_tokens):
            raise DragomanError(f"A prefix has {len(forced):,} tokens, and this model takes {most - 1}. Shorten it.")
        return Request(source, manifest.target_limit(len(source) - 1, len(forced)), forced, task.seed)

    def _draft(self, demands: Demands, hypothesis: Hypothesis, applies: dict[str, bool]) -> Rendering:
        text = tidy(self._model.vocabularies.target.decode(hypothesis.ids)) or spelled(demands.source)
        if demands.protected:
            text = ANY_STAND_IN.sub("", text[: len(demands.prefix)]) + unspelled(text[len(demands.prefix) :])
        applies = applies | {warnings.HIT_LIMIT: hypothesis.hit_limit}
        return Rendering(text, hypothesis.score, frozenset(filter(applies.get, applies)))

    def _finished(self, demands: Demands, draft: Rendering) -> Rendering:
        if demands.protected and is_shouted(demands.source):
            start, rest = draft.text[: len(demands.prefix)], draft.text[len(demands.prefix) :]
            draft = replace(draft, text=start + shouted(rest, self._model.direction.target))
        if not demands.hidden:
            return draft
        text = demands.spaced(draft.text)
        return replace(draft, text=text, hidden=demands.spans_in(text))


def _forced(demands: Demands, draft: Rendering, alignment: Alignment) -> Rendering:
    audit = demands.audit(draft.text, alignment)
    text = mended(draft.text, demands, audit, alignment) or demands.source
    spans_wrong = (
        audit.surplus or any(map(is_stand_in, audit.missing)) or (demands.hidden and demands.is_out_of_turn(text))
    )
    applies = {warnings.SPAN_FORCED: spans_wrong, warnings.TERM_FORCED: not all(map(is_stand_in, audit.missing))}
    return Rendering(text, draft.score, draft.warnings.union(filter(applies.get, applies)))
