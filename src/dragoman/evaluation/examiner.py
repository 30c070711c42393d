"""Score a model on sentence pairs. Validation during training and the `evaluate` command both come here."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from dragoman.corpus.pairs import Pair
from dragoman.corpus.store import Integers, TokenStore, encode_pairs
from dragoman.decoding.translator import Translation, Translator
from dragoman.errors import DragomanError
from dragoman.evaluation.metrics import Metrics, Overlap
from dragoman.evaluation.perplexity import perplexity
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction

log = logging.getLogger(__name__)

MAX_SCORED_TOKENS = 8192  # Perplexity takes a pair whole, and attention's cost grows with the square of its length.


@dataclass(frozen=True)
class Scores(Overlap):
    perplexity: float
    sentences: int
    warned: int  # Translations that came with a warning.


class Examiner:
    """Prepares the pairs once, and scores the model's weights as they are at each call."""

    def __init__(self, model: StoredModel, direction: Direction, pairs: Sequence[Pair], split: bool = True) -> None:
        self._network, self._language, self._split = model.network, direction.target, split
        self._translator = Translator(model, direction.source, direction.target)
        self._sources = [pair.source for pair in pairs]

        tidied = [pair.tidied() for pair in pairs]
        self._references = [pair.target for pair in tidied]
        self._metrics = Metrics(self._references, direction.target)
        self._store = TokenStore(
            encode_pairs(tidied, model.source_vocabulary, model.target_vocabulary, direction.prefix)
        )
        shape = model.manifest.model
        longest = shape.learned_positions if shape.positions == "learned" else MAX_SCORED_TOKENS
        self._scored = np.flatnonzero(self._store.lengths.max(axis=1) <= longest)
        if not len(self._scored):
            raise DragomanError(f"Every pair to score has over {longest:,} tokens. Put one sentence on each line.")
        if left_out := len(pairs) - len(self._scored):
            log.warning(f"Pairs of over {longest:,} tokens, which perplexity leaves out: {left_out:,}.")

    def score(self, beam: int | None = None) -> Scores:
        return self._scores(self._metrics, self._translate(beam), self._scored)

    def score_groups(self, groups: Sequence[Integers]) -> list[Scores]:
        """The scores of each group of pairs, given by their numbers, from one translation of them all."""
        translations = self._translate(None)
        return [
            self._scores(
                Metrics([self._references[index] for index in group], self._language),
                [translations[index] for index in group],
                np.intersect1d(group, self._scored),
            )
            for group in groups
        ]

    def _translate(self, beam: int | None) -> list[Translation]:
        return [found[0] for found in self._translator.n_best(self._sources, beam=beam, split=self._split)]

    def _scores(self, metrics: Metrics, translations: list[Translation], scored: Integers) -> Scores:
        return Scores(
            **asdict(metrics.score([translation.text for translation in translations])),
            perplexity=perplexity(self._network, self._store, scored),
            sentences=len(translations),
            warned=sum(bool(translation.warnings) for translation in translations),
        )
