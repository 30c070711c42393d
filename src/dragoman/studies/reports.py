"""The tables, comparisons and plots that the reports share."""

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
DOMINANCE = 3  # One row dominates the noise if including it multiplies the pooled deviation by more than this.
CRITICAL_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)  # From one degree of freedom up.
SPREAD = "A figure is the mean over the seeds, ± their standard deviation."


@dataclass(frozen=True)
class ReportTable:
    """A table of text, with a note on how to read it."""

    title: str
    note: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]

    @classmethod
    def from_columns(cls, title: str, note: str, columns: Mapping[str, Iterable[str]]) -> Self:
        """Make a table from its columns, given by their headings."""
        return cls(title, note, tuple(columns), list(zip(*columns.values(), strict=True)))


@dataclass(frozen=True)
class Report:
    """What a study's page shows."""

    title: str
    question: str
    figure: "Figure"
    caption: str
    tables: list[ReportTable]
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # Further columns of the CSV file, by row.


@dataclass(frozen=True)
class RowRuns:
    """The runs of one row, which differ only in their seeds."""

    runs: list[TrialResult]

    @property
    def succeeded(self) -> list[TrialResult]:
        return [run for run in self.runs if not run.diverged]

    def values(self, metric: str, group: int = 0) -> list[float]:
        """Return one score of each run that didn't diverge, on one group of the test pairs."""
        return [getattr(run.scores[group], metric) for run in self.succeeded]

    def mean(self, cost: str) -> float:
        """Return the mean of a cost such as "flops". Diverged runs count only if every run diverged."""
        return statistics.fmean(getattr(run, cost) for run in self.succeeded or self.runs)

    def cells(self) -> dict[str, str]:
        """Return what a table can show of the row, by the column's heading."""
        failed = len(self.runs) - len(self.succeeded)
        seeds = str(len(self.runs))
        if failed:
            seeds = f"{failed} of {len(self.runs)} diverged"
        return {
            "Seeds": seeds,
            "Parameters": f"{self.runs[0].parameters:,}",
            "FLOPs": f"{self.mean('flops'):.2e}",
            "Epochs": f"{self.mean('epochs'):.2f}",
            "Time": describe_duration(self.mean("seconds")),
            "Perplexity": describe_spread(self.values("perplexity"), 2),
            "BLEU": describe_spread(self.values("bleu"), 1),
        }


def columns_of(rows: Mapping[str, RowRuns], *headings: str) -> dict[str, list[str]]:
    """Return the columns with these headings, from each row's `cells`."""
    row_cells = [row.cells() for row in rows.values()]
    columns = {}
    for heading in headings:
        columns[heading] = [cells[heading] for cells in row_cells]
    return columns


def by_row(results: Sequence[TrialResult], order: Iterable[str]) -> dict[str, RowRuns]:
    """Group runs by their row. The rows named in `order` come first, and a row with no runs is left out."""
    runs_by_row: dict[str, list[TrialResult]] = {name: [] for name in order}
    for result in results:
        runs_by_row.setdefault(result.trial.row, []).append(result)
    return {name: RowRuns(runs) for name, runs in runs_by_row.items() if runs}


def groups_of(rows: Mapping[str, RowRuns]) -> list[Score]:
    """Return any one run's scores, for the names and sizes of the groups."""
    for row in rows.values():
        if row.succeeded:
            return row.succeeded[0].scores
    return []


def describe_spread(values: Sequence[float], digits: int) -> str:
    """Describe the seeds' values by their mean and standard deviation."""
    if not values:
        return "diverged"
    mean = f"{statistics.fmean(values):,.{digits}f}"
    if len(values) == 1:
        return mean
    return f"{mean} ± {statistics.stdev(values):.{digits}f}"


def pooled_deviation(rows: Iterable[Sequence[float]]) -> float | None:
    """Return the standard deviation between seeds, pooled over the rows, or None if no row has two seeds."""
    repeated = [values for values in rows if len(values) > 1]
    if not repeated:
        return None
    squares = sum((len(values) - 1) * statistics.variance(values) for values in repeated)
    return math.sqrt(squares / sum(len(values) - 1 for values in repeated))


@dataclass(frozen=True)
class RowComparison:
    """A comparison of each row with the row `against`, which allows for the noise between seeds."""

    values: Mapping[str, Sequence[float]]  # By row, one for each seed that didn't diverge.
    against: str
    lower_is_better: bool = False

    @property
    def deviation(self) -> float | None:
        return pooled_deviation(self.values.values())

    def noise(self, row: str) -> float | None:
        """Return the largest gap of this row that is put down to the luck of the seeds."""
        if self.deviation is None:
            return None
        return DEVIATIONS * self.deviation

    @property
    def widest_noise(self) -> float:
        rows = [row for row in self.values if row != self.against] or [self.against]
        return max(self.noise(row) or 0.0 for row in rows)

    def gap(self, row: str) -> float | None:
        """Return how far a row's mean is above that of the row `against`, or None if either has no values."""
        if not self.values[row] or not self.values.get(self.against):
            return None
        return statistics.fmean(self.values[row]) - statistics.fmean(self.values[self.against])

    def verdict(self, row: str, expected: Expectation | None = None) -> str:
        """Say whether the `expected` result holds or, if nothing is expected, how the row compares.

        An expectation of "same" holds when the gap is within the noise.
        """
        if not self.values[row]:
            return "diverged"
        gap = self.gap(row)
        if row == self.against or gap is None:
            return ""
        noise = self.noise(row)
        if noise is None:
            return "needs two seeds"
        if abs(gap) <= noise:
            return "holds" if expected == "same" else "within noise"
        is_better = (gap < 0) == self.lower_is_better
        finding = "better" if is_better else "worse"
        if expected is None:
            return finding
        if finding == expected:
            return "holds"
        return "reversed"

    def describe_rule(self, measure: str) -> str:
        """Explain how large a gap has to be, and warn if that is mostly due to one row."""
        rule = f"A gap in {measure} counts if it is above twice the standard deviation between seeds"
        if self.deviation is None:
            return f"{rule}, pooled over the rows. That takes --seeds 2 or more."
        rule += f", pooled over the rows: here, above {DEVIATIONS * self.deviation:.2f}."
        return rule + self._describe_dominance()

    def _describe_dominance(self) -> str:
        noisiest = max(self.values, key=lambda row: pooled_deviation([self.values[row]]) or 0)
        others_deviation = pooled_deviation(values for row, values in self.values.items() if row != noisiest)
        if not others_deviation or not self.deviation or self.deviation <= DOMINANCE * others_deviation:
            return ""
        others_noise = self.widest_noise * others_deviation / self.deviation
        return f" Beware: that is mostly from the row {noisiest}. Without it, it is {others_noise:.2f}."


class TTestComparison(RowComparison):
    """A comparison by Student's t-test, which allows for how little a few runs say about their deviation."""

    def noise(self, row: str) -> float | None:
        if self.deviation is None or self.gap(row) is None:
            return None
        degrees_of_freedom = sum(len(values) - 1 for values in self.values.values() if values)
        standard_error = self.deviation * math.sqrt(1 / len(self.values[row]) + 1 / len(self.values[self.against]))
        return critical_t(degrees_of_freedom) * standard_error

    def describe_rule(self, measure: str) -> str:
        rule = f"A gap in {measure} counts if it passes a t-test at 5%, with the seeds' deviation pooled over the rows"
        if self.deviation is None:
            return f"{rule}. That takes --seeds 2 or more."
        return f"{rule}: here, above {self.widest_noise:.2f}.{self._describe_dominance()}"


def critical_t(degrees_of_freedom: int) -> float:
    """Return the size that Student's t exceeds one time in twenty. Past the table, it is right to within 1%."""
    if degrees_of_freedom <= len(CRITICAL_T):
        return CRITICAL_T[degrees_of_freedom - 1]
    return 1.96 + 2.5 / degrees_of_freedom


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index], "marker": MARKERS[index], "markersize": 4.5}


def plot_by_length(axes: "Axes", row: RowRuns, metric: str, first_group: int = 0, **style: Any) -> None:
    """Plot the mean over the seeds as a line, and their range as a band, from `first_group` on."""
    if not row.succeeded:
        return
    scores = row.succeeded[0].scores
    groups = range(first_group, len(scores))
    lengths = [scores[group].length for group in groups]
    group_values = [row.values(metric, group) for group in groups]
    axes.plot(lengths, [statistics.fmean(values) for values in group_values], **style)
    lowest = [min(values) for values in group_values]
    highest = [max(values) for values in group_values]
    axes.fill_between(lengths, lowest, highest, color=style["color"], alpha=0.15, lw=0)


def length_table(
    title: str, rows: Mapping[str, RowRuns], labels: Mapping[str, str], first_group: int = 0
) -> ReportTable:
    """Return a table of each row's BLEU on each group of lengths, from `first_group` on."""
    scores = groups_of(rows)
    groups = range(first_group, len(scores))
    columns = {
        "Length": [scores[group].group for group in groups],
        "Pairs": [f"{scores[group].sentences:,}" for group in groups],
    }
    for name, row in rows.items():
        columns[labels[name]] = [describe_spread(row.values("bleu", group), 1) for group in groups]
    return ReportTable.from_columns(title, f"Lengths are in tokens, the end token included. {SPREAD}", columns)
