"""Score a model on sentence pairs. Validation during training and the `evaluate` command both come here."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, Unpack

import numpy as np

from dragoman.data.token_store import Integers
from dragoman.errors import DragomanError
from dragoman.evaluation.calibration import ConfidenceScores, confidence_scores
from dragoman.evaluation.metrics import Metrics, Overlap, multi30k_bleu, paper_bleu
from dragoman.formats.pairs import Pair
from dragoman.notebook.rendering import render_output
from dragoman.options import TranslationOptions
from dragoman.results import Translation
from dragoman.text.lines import tidy
from dragoman.translation.translator import Likelihood, Translator

log = logging.getLogger(__name__)


class _PairResult(NamedTuple):
    """What a model makes of one pair."""

    translation: Translation
    reference_likelihood: Likelihood | None  # None if the pair is too long to score.


@dataclass(frozen=True)
class Scores(Overlap):
    """A model's scores on a set of pairs. The last three fields are None unless they were asked for."""

    perplexity: float
    sentences: int
    warned: int  # The number of translations that came with a warning.
    from_memory: int = 0  # The number of translations that came from a translation memory.
    guided: int = 0  # The number of translations that were guided by near matches from a memory.
    paper_bleu: float | None = None
    multi30k_bleu: float | None = None
    confidence: ConfidenceScores | None = None

    def _repr_html_(self) -> str:
        scores = {
            "BLEU": self.bleu,
            "chrF": self.chrf,
            "Perplexity": self.perplexity,
            "The paper's BLEU": self.paper_bleu,
            "Multi30k's BLEU": self.multi30k_bleu,
        }
        figures = {name: f"{score:.2f}" for name, score in scores.items() if score is not None}
        figures["Sentences"] = f"{self.sentences:,}"
        return render_output("scores.html", figures=figures, signature=self.signature)


class Validator:
    """A validator prepares its references once. Each scoring calls `translator` to get the model as it then is."""

    def __init__(
        self, translator: Callable[[], Translator], pairs: Sequence[Pair], **options: Unpack[TranslationOptions]
    ) -> None:
        first_translator = translator()
        self._get_translator = translator
        self._options = options
        self._sources = [pair.source for pair in pairs]
        self._references = [tidy(pair.target) for pair in pairs]
        self._language = first_translator.target
        self._metrics = Metrics(self._references, self._language)
        _check_lengths(first_translator, pairs)

    def score(
        self, beam: int | None = None, as_paper: bool = False, as_multi30k: bool = False, with_confidence: bool = False
    ) -> Scores:
        """Translate and score all the pairs. Each flag adds one of the optional scores."""
        results = self._run_model(beam)
        translations = [result.translation for result in results]
        texts = [translation.text for translation in translations]
        scores = _summarize(self._metrics, results)
        if as_paper:
            scores = replace(scores, paper_bleu=paper_bleu(texts, self._references, self._language))
        if as_multi30k:
            scores = replace(scores, multi30k_bleu=multi30k_bleu(texts, self._references, self._language))
        if with_confidence:
            scores = replace(scores, confidence=confidence_scores(translations, self._references))
        return scores

    def score_groups(self, groups: Sequence[Integers | range], beam: int | None = None) -> list[Scores]:
        """Return the scores of each group of pairs, given by their indices, from one translation of them all."""
        results = self._run_model(beam)
        scores = []
        for group in groups:
            metrics = Metrics([self._references[index] for index in group], self._language)
            scores.append(_summarize(metrics, [results[index] for index in group]))
        return scores

    def _run_model(self, beam: int | None) -> list[_PairResult]:
        translator = self._get_translator()
        options = self._options | {"beam": beam}
        n_best_lists = translator.n_best(self._sources, **options)
        likelihoods = translator.score(self._sources, self._references)
        results = []
        for n_best, likelihood in zip(n_best_lists, likelihoods, strict=True):
            results.append(_PairResult(n_best[0], likelihood))
        return results


def _check_lengths(translator: Translator, pairs: Sequence[Pair]) -> None:
    """Warn of pairs that are too long for perplexity to count, and refuse a set in which every pair is too long."""
    limit = translator.manifest.max_scored_tokens
    too_long_count = sum(1 for pair in pairs if not translator.can_score(pair.source, pair.target))
    if too_long_count == len(pairs):
        raise DragomanError(f"Every pair to score has over {limit:,} tokens. Put one sentence on each line.")
    if too_long_count:
        log.warning(f"Pairs of over {limit:,} tokens, which perplexity leaves out: {too_long_count:,}.")


def _summarize(metrics: Metrics, results: list[_PairResult]) -> Scores:
    translations = [result.translation for result in results]
    origins = [translation.origin for translation in translations]
    overlap = metrics.score([translation.text for translation in translations])
    return Scores(
        **asdict(overlap),
        perplexity=perplexity(result.reference_likelihood for result in results),
        sentences=len(results),
        warned=sum(1 for translation in translations if translation.warnings),
        from_memory=origins.count("memory"),
        guided=origins.count("guided"),
    )


def perplexity(likelihoods: Iterable[Likelihood | None]) -> float:
    """Return the perplexity for each piece, END included, without label smoothing (as in the paper's Table 3)."""
    scored = [likelihood for likelihood in likelihoods if likelihood]
    log_probability = sum(likelihood.log_probability for likelihood in scored)
    token_count = sum(likelihood.tokens for likelihood in scored)
    with np.errstate(over="ignore"):
        return float(np.exp(-log_probability / token_count))
