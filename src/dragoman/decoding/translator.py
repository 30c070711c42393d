"""Text in, text out."""

import heapq
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self, Unpack, overload

from dragoman.decoding import loops
from dragoman.decoding.loading import Loaded, load
from dragoman.decoding.options import Choices, Options, checked
from dragoman.decoding.requests import Hypothesis, IdPair, Request, Strategy
from dragoman.errors import DragomanError
from dragoman.files import PathLike
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.sentences import Segments, segment
from dragoman.text.vocabulary import END, UNKNOWN

log = logging.getLogger(__name__)

WAS_SPLIT = "A sentence was longer than the model has learned, and was translated in parts."
HIT_LIMIT = "A translation reached the length limit and was stopped, so it may be incomplete."
LOOPED = "A translation repeated itself in a loop, and was made again with repeats forbidden, so it may be poor."
UNREADABLE = "The model's vocabulary lacks some of the characters, so they may be lost or changed."


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # The sum of its sentences' scores in the search. Nearer zero is likelier.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Likelihood:
    """What a model makes of a given translation."""

    log_probability: float
    tokens: int  # Of the translation, its end included.
    unknown: int  # Tokens of either side that the vocabulary lacks.

    @property
    def score(self) -> float:
        """For each token, so that pairs of different lengths can be compared. Nearer zero is likelier."""
        return self.log_probability / self.tokens


class _Found(NamedTuple):
    hypotheses: list[Hypothesis]
    looped: bool
    unreadable: bool


class Translator:
    """A model, ready to translate in one direction. Threads can share one. Make it with `load`."""

    def __init__(self, model: Loaded) -> None:
        self._model, self.manifest = model, model.manifest
        self.source, self.target = model.direction.source, model.direction.target

    @classmethod
    def load(
        cls,
        model: PathLike | Sequence[PathLike],
        *,
        source: str | None = None,
        target: str | None = None,
        device: str = "auto",
        fast: bool = False,
    ) -> Self:
        """Open a model folder or a Hugging Face hub name, or a list of them as an ensemble.

        `source` and `target` choose the direction where it has several. `fast` runs it in int8 on CTranslate2.
        """
        return cls(load(model, source, target, device, fast))

    @overload
    def translate(self, text: str, **options: Unpack[Options]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str], **options: Unpack[Options]) -> list[str]: ...

    def translate(self, text: str | Iterable[str], **options: Unpack[Options]) -> str | list[str]:
        """Translate a string to a string, or a list to a list. Warnings go to the `dragoman` logger."""
        best = [found[0] for found in self.n_best([text] if isinstance(text, str) else text, 1, **options)]
        for warning, count in Counter(warning for translation in best for warning in translation.warnings).items():
            log.warning(f"In {count:,} of {len(best):,} texts: {warning}")
        return best[0].text if isinstance(text, str) else [translation.text for translation in best]

    def n_best(self, texts: Iterable[str], n: int = 1, **options: Unpack[Options]) -> list[list[Translation]]:
        """For each text, its `n` best translations or `n` samples. A text with no letters has only one."""
        if isinstance(texts, str):
            raise TypeError("n_best takes a list of texts, not a string")
        choices = checked(options)
        strategy, draws = choices.strategy(self.manifest.decoding, n), n if choices.sample else 1
        segmented = [segment(text, self.source, self._fits, choices.split) for text in texts]
        requests = [
            self._request(sentence, "" if index else prefix, f"{choices.seed or 0} {draw} {sentence}")
            for segments, prefix in zip(segmented, choices.prefixes(len(segmented)), strict=True)
            for draw in range(draws)
            for index, sentence in enumerate(segments.sentences)
        ]
        found = iter(self._search(requests, strategy, choices))
        return [
            [
                translation
                for _ in range(draws if segments.sentences else 1)
                for translation in self._assemble(segments, list(islice(found, len(segments.sentences))), n)
            ]
            for segments in segmented
        ]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Likelihood | None]:
        """How likely each target is, given its source. Each is read whole; a pair too long for that gives None."""
        if isinstance(sources, str) or isinstance(targets, str):
            raise TypeError("score takes two lists of texts, not strings")
        pairs = [self._pair_ids(source, target) for source, target in zip(sources, targets, strict=True)]
        fits = [max(map(len, pair)) <= self.manifest.longest_scored for pair in pairs]
        found = iter(self._model.engine.log_probabilities([pair for pair, fit in zip(pairs, fits, strict=True) if fit]))
        return [
            Likelihood(next(found), len(target), (source + target).count(UNKNOWN)) if fit else None
            for (source, target), fit in zip(pairs, fits, strict=True)
        ]

    def can_score(self, source: str, target: str) -> bool:
        return max(map(len, self._pair_ids(source, target))) <= self.manifest.longest_scored

    def _pair_ids(self, source: str, target: str) -> IdPair:
        return self._source_ids(source), [*self._model.vocabularies.target.encode(tidy(target)), END]

    def _source_ids(self, sentence: str) -> list[int]:
        return [*self._model.direction.prefix, *self._model.vocabularies.source.encode(tidy_source(sentence)), END]

    def _fits(self, sentence: str) -> bool:
        return len(self._source_ids(sentence)) <= self.manifest.max_source_tokens

    def _request(self, sentence: str, prefix: str, seed: str) -> Request:
        source, vocabulary = self._source_ids(sentence), self._model.vocabularies.target
        forced = vocabulary.encode(tidy(prefix)) if prefix else []
        if forced and not set(forced).isdisjoint(vocabulary.unspeakable):
            raise DragomanError(f"The model can't write all the characters of the prefix {prefix!r}. Take those out.")
        if len(forced) >= (most := self.manifest.max_source_tokens):
            raise DragomanError(f"A prefix has {len(forced):,} tokens, and this model takes {most - 1}. Shorten it.")
        return Request(source, self.manifest.target_limit(len(source) - 1, len(forced)), forced, seed)

    def _search(self, requests: list[Request], strategy: Strategy, choices: Choices) -> list[_Found]:
        engine, vocabularies = self._model.engine, self._model.vocabularies
        found = engine.translate(requests, strategy)
        guarded = range(len(requests) if choices.guard and not strategy.no_repeat else 0)
        looped = [index for index in guarded if loops.is_loop(found[index][0], requests[index], vocabularies)]
        strict = replace(strategy, no_repeat=loops.NO_REPEAT)
        again = dict(zip(looped, engine.translate([requests[index] for index in looped], strict), strict=True))
        return [
            _Found(again.get(index, found[index]), index in again, UNKNOWN in request.source)
            for index, request in enumerate(requests)
        ]

    def _assemble(self, segments: Segments, found: list[_Found], n: int) -> list[Translation]:
        translations, flattened = [], any(map(self._model.vocabularies.source.flattens, segments.sentences))
        for chosen in best_combinations([each.hypotheses for each in found], n):
            sentences = [tidy(self._model.vocabularies.target.decode(hypothesis.ids)) for hypothesis in chosen]
            applies = {
                WAS_SPLIT: segments.was_cut,
                UNREADABLE: any(each.unreadable for each in found) or flattened,
                LOOPED: any(each.looped for each in found),
                HIT_LIMIT: any(hypothesis.hit_limit for hypothesis in chosen),
            }
            score = sum((hypothesis.score for hypothesis in chosen), 0.0)
            warnings = tuple(warning for warning in applies if applies[warning])
            translations.append(Translation(segments.join(sentences, self.target), score, warnings))
        return translations


def best_combinations(found: Sequence[Sequence[Hypothesis]], n: int) -> list[list[Hypothesis]]:
    """The `n` best ways to take one hypothesis from each sentence's sorted list."""
    # A way is its loss against taking each sentence's best, and the sentences where it takes another.
    ways: list[tuple[float, dict[int, Hypothesis]]] = [(0.0, {})]
    for index, (best, *others) in enumerate(found):
        changed = [(loss + best.score - other.score, way | {index: other}) for loss, way in ways for other in others]
        ways = heapq.nsmallest(n, ways + changed, key=lambda way: way[0])
    return [[way.get(index, hypotheses[0]) for index, hypotheses in enumerate(found)] for _, way in ways]
