"""The tables, comparisons and plots that the three reports share."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from dragoman.config import describe_duration
from dragoman.studies.drawing import COLOURS, MARKERS
from dragoman.studies.trials import Expectation, Score, TrialResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DEVIATIONS = 2  # A gap of more standard deviations than this is more than the luck of the seeds.
DOMINANCE = 3  # One row has taken over the noise if it multiplies it by this.
SPREAD = "A figure is the mean over the seeds, ± their standard deviation."


@dataclass(frozen=True)
class ReportTable:
    title: str
    note: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]

    @classmethod
    def of(cls, title: str, note: str, columns: Mapping[str, Iterable[str]]) -> Self:
        return cls(title, note, tuple(columns), list(zip(*columns.values(), strict=True)))


@dataclass(frozen=True)
class Report:
    title: str
    question: str
    figure: "Figure"
    caption: str
    tables: list[ReportTable]
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # More for the CSV file, by row.


@dataclass(frozen=True)
class RowRuns:
    runs: list[TrialResult]

    @property
    def succeeded(self) -> list[TrialResult]:
        return [run for run in self.runs if not run.diverged]

    def values(self, metric: str, group: int = 0) -> list[float]:
        return [getattr(run.scores[group], metric) for run in self.succeeded]

    def mean(self, cost: str) -> float:
        return statistics.fmean(getattr(run, cost) for run in self.succeeded or self.runs)

    def cells(self) -> dict[str, str]:
        """Return what a table can show of the row, by the column's heading."""
        failed = len(self.runs) - len(self.succeeded)
        return {
            "Seeds": f"{failed} of {len(self.runs)} diverged" if failed else str(len(self.runs)),
            "Parameters": f"{self.runs[0].parameters:,}",
            "FLOPs": f"{self.mean('flops'):.2e}",
            "Epochs": f"{self.mean('epochs'):.2f}",
            "Time": describe_duration(self.mean("seconds")),
            "Perplexity": spread(self.values("perplexity"), 2),
            "BLEU": spread(self.values("bleu"), 1),
        }


def columns_of(rows: Mapping[str, RowRuns], *headings: str) -> dict[str, list[str]]:
    return {heading: [seeds.cells()[heading] for seeds in rows.values()] for heading in headings}


def by_row(outcomes: Sequence[TrialResult], order: Iterable[str]) -> dict[str, RowRuns]:
    names = dict.fromkeys([*order, *(outcome.trial.row for outcome in outcomes)])
    return {name: RowRuns(runs) for name in names if (runs := [run for run in outcomes if run.trial.row == name])}


def groups_of(rows: Mapping[str, RowRuns]) -> list[Score]:
    """Return any one run's scores, for the names and sizes of the groups."""
    return next((seeds.succeeded[0].scores for seeds in rows.values() if seeds.succeeded), [])


def spread(values: Sequence[float], digits: int) -> str:
    if not values:
        return "diverged"
    mean = f"{statistics.fmean(values):,.{digits}f}"
    return f"{mean} ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else mean


def pooled_deviation(rows: Iterable[Sequence[float]]) -> float | None:
    """Return the standard deviation between seeds, pooled over the rows, or None if no row has two seeds."""
    repeated = [values for values in rows if len(values) > 1]
    if not repeated:
        return None
    squares = sum((len(values) - 1) * statistics.variance(values) for values in repeated)
    return math.sqrt(squares / sum(len(values) - 1 for values in repeated))


@dataclass(frozen=True)
class Comparison:
    """A comparison of each row with one of them, which allows for the noise between seeds."""

    values: Mapping[str, Sequence[float]]  # By row, one for each seed that didn't diverge.
    against: str
    lower_is_better: bool = False

    @property
    def deviation(self) -> float | None:
        return pooled_deviation(self.values.values())

    def gap(self, row: str) -> float | None:
        if not (self.values[row] and self.values.get(self.against)):
            return None
        return statistics.fmean(self.values[row]) - statistics.fmean(self.values[self.against])

    def verdict(self, row: str, expected: Expectation | None = None) -> str:
        """Say what became of a claim, or with no claim what was found. "same" holds when no difference is found."""
        if not self.values[row]:
            return "diverged"
        if row == self.against or (gap := self.gap(row)) is None:
            return ""
        if self.deviation is None:
            return "needs two seeds"
        if abs(gap) <= DEVIATIONS * self.deviation:
            return "holds" if expected == "same" else "within noise"
        found = "better" if (gap < 0) == self.lower_is_better else "worse"
        return found if expected is None else "holds" if found == expected else "reversed"

    def rule(self, measure: str) -> str:
        rule = f"A gap in {measure} counts if it is above twice the standard deviation between seeds"
        if self.deviation is None:
            return f"{rule}, pooled over the rows. That takes --seeds 2 or more."
        rule += f", pooled over the rows: here, above {DEVIATIONS * self.deviation:.2f}."
        wildest = max(self.values, key=lambda row: pooled_deviation([self.values[row]]) or 0)
        others = pooled_deviation(values for row, values in self.values.items() if row != wildest)
        if others and self.deviation > DOMINANCE * others:
            rule += f" Beware: that is mostly from the row {wildest}."
            rule += f" Without it, it is {DEVIATIONS * others:.2f}."
        return rule


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index], "marker": MARKERS[index], "markersize": 4.5}


def plot_by_length(axes: "Axes", seeds: RowRuns, metric: str, first: int = 0, **style: Any) -> None:
    """Plot the mean over the seeds as a line, and their range as a band, from the `first` group on."""
    if seeds.succeeded:
        lengths = [score.length for score in seeds.succeeded[0].scores[first:]]
        values = [seeds.values(metric, first + index) for index in range(len(lengths))]
        axes.plot(lengths, list(map(statistics.fmean, values)), **style)
        lowest, highest = list(map(min, values)), list(map(max, values))
        axes.fill_between(lengths, lowest, highest, color=style["color"], alpha=0.15, lw=0)


def length_table(title: str, rows: Mapping[str, RowRuns], labels: Mapping[str, str], first: int = 0) -> ReportTable:
    scores = groups_of(rows)[first:]
    columns = {"Length": [score.group for score in scores], "Pairs": [f"{score.sentences:,}" for score in scores]}
    for name, seeds in rows.items():
        columns[labels[name]] = [spread(seeds.values("bleu", first + index), 1) for index in range(len(scores))]
    return ReportTable.of(title, f"Lengths are in tokens, the end token included. {SPREAD}", columns)
