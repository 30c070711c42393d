"""Test whether systems differ by more than the luck of the test set, with sacreBLEU's paired bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from sacrebleu.significance import PairedTest, Result

from dragoman.evaluation.metrics import Metrics
from dragoman.notebook.rendering import render_output

RESAMPLES = 1000
SIGNIFICANCE_LEVEL = 0.05
MAX_SENTENCES = 20_000  # sacreBLEU holds all the resamples at once, at about 70 kB for each sentence.


@dataclass(frozen=True)
class Estimate:
    """A score, with its 95% confidence interval from `low` to `high`."""

    score: float
    low: float
    high: float
    p_value: float | None  # For the difference from the first system. It is None for the first system itself.

    @property
    def is_significant(self) -> bool:
        """Tell whether the difference from the first system is unlikely to be chance."""
        return self.p_value is not None and self.p_value < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class SystemScores:
    name: str
    bleu: Estimate
    chrf: Estimate


@dataclass(frozen=True)
class Comparison:
    systems: list[SystemScores]
    sentences: int
    signature: str
    chrf_signature: str

    def _repr_html_(self) -> str:
        return render_output("comparison.html", comparison=self)


def paired_bootstrap(references: list[str], systems: Sequence[tuple[str, list[str]]], language: str) -> Comparison:
    """Compare each named list of translations with the first."""
    metrics = Metrics(references, language)
    test = PairedTest(
        list(systems),
        metrics={"bleu": metrics.bleu, "chrf": metrics.chrf},
        references=None,
        test_type="bs",
        n_samples=RESAMPLES,
    )
    signatures, results = test()
    bleu_key, chrf_key = signatures  # sacreBLEU gives the metrics names of its own, and keeps their order.
    bleu_estimates = _estimates(cast(list[Result], results[bleu_key]))
    chrf_estimates = _estimates(cast(list[Result], results[chrf_key]))
    scores = []
    for (name, _), bleu, chrf in zip(systems, bleu_estimates, chrf_estimates, strict=True):
        scores.append(SystemScores(name, bleu=bleu, chrf=chrf))
    return Comparison(
        scores, len(references), signature=str(signatures[bleu_key]), chrf_signature=str(signatures[chrf_key])
    )


def _estimates(results: list[Result]) -> list[Estimate]:
    """Convert one metric's results, of which the first is the baseline's."""
    baseline = results[0]
    estimates = []
    for result in results:
        p_value = result.p_value
        # sacreBLEU counts the resamples that differ by more. For equal systems no resample does, which reads as
        # significant.
        if p_value is not None and result.score == baseline.score:
            p_value = 1.0
        mean = cast(float, result.mean)
        margin = cast(float, result.ci)
        low = float(max(0, mean - margin))
        high = float(min(100, mean + margin))
        estimates.append(Estimate(result.score, low=low, high=high, p_value=p_value))
    return estimates
