"""Text in, text out."""

import heapq
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self, overload

from dragoman.decoding.engine import TorchEngine
from dragoman.decoding.search import Hypothesis
from dragoman.errors import DragomanError
from dragoman.files import PathLike, user_path
from dragoman.hardware import choose_device
from dragoman.storage.folder import StoredModel, load_model
from dragoman.storage.manifest import Direction
from dragoman.text.languages import language_code
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.sentences import Segments, segment
from dragoman.text.vocabulary import END

log = logging.getLogger(__name__)

WAS_SPLIT = "A sentence was longer than the model has learned, and was translated in parts."
HIT_LIMIT = "A translation reached the length limit and was stopped, so it may be incomplete."


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # The sum of its sentences' scores in the search. Nearer zero is likelier.
    warnings: tuple[str, ...] = ()


class Translator:
    """A model, ready to translate in one direction. Threads can share one. Make it with `load`."""

    def __init__(self, model: StoredModel, source: str | None = None, target: str | None = None) -> None:
        self._model = model
        self._direction = choose_direction(model.manifest.directions, source, target)
        self._engine = TorchEngine(model.network, model.target_vocabulary)
        self.source, self.target = self._direction.source, self._direction.target

    @classmethod
    def load(
        cls, model: PathLike, *, source: str | None = None, target: str | None = None, device: str = "auto"
    ) -> Self:
        """Open a model folder. `source` and `target` choose the direction where it has several."""
        return cls(load_model(user_path(model), choose_device(device)), source, target)

    @overload
    def translate(self, text: str, *, beam: int | None = None, split: bool = True) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str], *, beam: int | None = None, split: bool = True) -> list[str]: ...

    def translate(self, text: str | Iterable[str], *, beam: int | None = None, split: bool = True) -> str | list[str]:
        """Translate a string to a string, or a list to a list. Warnings go to the `dragoman` logger.

        Each text is split into sentences, unless `split` is false. `beam` overrides the model's own; 1 is greedy.
        """
        best = [found[0] for found in self.n_best([text] if isinstance(text, str) else text, 1, beam=beam, split=split)]
        for warning in (WAS_SPLIT, HIT_LIMIT):
            if count := sum(warning in translation.warnings for translation in best):
                log.warning(f"In {count:,} of {len(best):,} texts: {warning}")
        return best[0].text if isinstance(text, str) else [translation.text for translation in best]

    def n_best(
        self, texts: Iterable[str], n: int = 1, *, beam: int | None = None, split: bool = True
    ) -> list[list[Translation]]:
        """For each text, its `n` best translations with scores and warnings. A text with no letters has only one."""
        config = self._model.manifest.decoding.with_beam(beam)
        beam = config.beam
        if not 1 <= n <= beam:
            raise DragomanError(f"A beam of {beam} can't give the {n} best. Ask for 1 to {beam}, or widen the beam.")
        if isinstance(texts, str):
            raise TypeError("n_best takes a list of texts, not a string")

        segmented = [segment(text, self.source, self._fits, split) for text in texts]
        sources = [self._source_ids(sentence) for segments in segmented for sentence in segments.sentences]
        found = iter(self._engine.translate(sources, config, n))
        return [self._assemble(segments, list(islice(found, len(segments.sentences))), n) for segments in segmented]

    def _source_ids(self, sentence: str) -> list[int]:
        return [*self._direction.prefix, *self._model.source_vocabulary.encode(tidy_source(sentence)), END]

    def _fits(self, sentence: str) -> bool:
        return len(self._source_ids(sentence)) <= self._model.manifest.max_source_tokens

    def _assemble(self, segments: Segments, found: list[list[Hypothesis]], n: int) -> list[Translation]:
        translations = []
        for chosen in best_combinations(found, n):
            sentences = [tidy(self._model.target_vocabulary.decode(hypothesis.ids)) for hypothesis in chosen]
            applies = {WAS_SPLIT: segments.was_cut, HIT_LIMIT: any(hypothesis.hit_limit for hypothesis in chosen)}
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


def choose_direction(directions: Sequence[Direction], source: str | None, target: str | None) -> Direction:
    matching = [
        direction
        for direction in directions
        if language_code(source or direction.source) == direction.source
        and language_code(target or direction.target) == direction.target
    ]
    if len(matching) != 1:
        known = ", ".join(f"{direction.source} to {direction.target}" for direction in directions)
        raise DragomanError(f"This model translates {known}. Choose among those with --from and --to.")
    return matching[0]
