"""Score a model on sentence pairs. Validation during training and the `evaluate` command both come here."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Unpack

import numpy as np

from dragoman.data.token_store import Integers
from dragoman.errors import DragomanError
from dragoman.evaluation.calibration import ConfidenceScores, confidence_scores
from dragoman.evaluation.metrics import Metrics, Overlap, multi30k_bleu, paper_bleu
from dragoman.formats.pairs import Pair
from dragoman.options import TranslationOptions
from dragoman.text.lines import tidy
from dragoman.translation.result import Translation
from dragoman.translation.translator import Likelihood, Translator

log = logging.getLogger(__name__)

Answer = tuple[Translation, Likelihood | None]


@dataclass(frozen=True)
class Scores(Overlap):
    perplexity: float
    sentences: int
    warned: int  # Translations that came with a warning.
    from_memory: int = 0  # Those whose `origin` is a memory, and those that near matches guided.
    guided: int = 0
    paper_bleu: float | None = None  # These three only if they were asked for.
    multi30k_bleu: float | None = None
    confidence: ConfidenceScores | None = None


class Validator:
    """A validator prepares its references once. Each scoring asks `translator` for the model as it then is."""

    def __init__(
        self, translator: Callable[[], Translator], pairs: Sequence[Pair], **options: Unpack[TranslationOptions]
    ) -> None:
        self._translator, self._options, first = translator, options, translator()
        self._sources, self._references = [pair.source for pair in pairs], [tidy(pair.target) for pair in pairs]
        self._language = first.target
        self._metrics = Metrics(self._references, self._language)
        longest, left_out = first.manifest.longest_scored, sum(not first.can_score(*pair) for pair in pairs)
        if left_out == len(pairs):
            raise DragomanError(f"Every pair to score has over {longest:,} tokens. Put one sentence on each line.")
        if left_out:
            log.warning(f"Pairs of over {longest:,} tokens, which perplexity leaves out: {left_out:,}.")

    def score(
        self, beam: int | None = None, as_paper: bool = False, as_multi30k: bool = False, with_confidence: bool = False
    ) -> Scores:
        answers = self._answers(beam)
        translations = [translation for translation, _ in answers]
        texts = [translation.text for translation in translations], self._references, self._language
        return replace(
            _scores(self._metrics, answers),
            paper_bleu=paper_bleu(*texts) if as_paper else None,
            multi30k_bleu=multi30k_bleu(*texts) if as_multi30k else None,
            confidence=confidence_scores(translations, self._references) if with_confidence else None,
        )

    def score_groups(self, groups: Sequence[Integers | range], beam: int | None = None) -> list[Scores]:
        """Return the scores of each group of pairs, given by their numbers, from one translation of them all."""
        answers = self._answers(beam)
        return [
            _scores(Metrics([self._references[i] for i in group], self._language), [answers[i] for i in group])
            for group in groups
        ]

    def _answers(self, beam: int | None) -> list[Answer]:
        translator, options = self._translator(), self._options | {"beam": beam}
        translations = (found[0] for found in translator.n_best(self._sources, **options))
        return list(zip(translations, translator.score(self._sources, self._references), strict=True))


def _scores(metrics: Metrics, answers: list[Answer]) -> Scores:
    return Scores(
        **asdict(metrics.score([translation.text for translation, _ in answers])),
        perplexity=perplexity(likelihood for _, likelihood in answers),
        sentences=len(answers),
        warned=sum(bool(translation.warnings) for translation, _ in answers),
        from_memory=sum(translation.origin == "memory" for translation, _ in answers),
        guided=sum(translation.origin == "guided" for translation, _ in answers),
    )


def perplexity(likelihoods: Iterable[Likelihood | None]) -> float:
    """Return the perplexity for each piece, END included, without label smoothing (as in the paper's Table 3)."""
    scored = [likelihood for likelihood in likelihoods if likelihood]
    with np.errstate(over="ignore"):
        return float(np.exp(-sum(each.log_probability for each in scored) / sum(each.tokens for each in scored)))
