"""The study of Table 3, which changes one thing at a time and trains for equal steps."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dragoman.config import OPTIMIZERS, RATE_WIDTH, Layer, Settings
from dragoman.errors import DragomanError
from dragoman.presets.workload import Workload
from dragoman.studies import design, drawing, reports
from dragoman.studies.design import FEW_VALID_PAIRS, Study, StudyCorpus
from dragoman.studies.drawing import COLOURS
from dragoman.studies.records import StudyPlan
from dragoman.studies.reports import SPREAD, Report, ReportTable, RowComparison, RowRuns
from dragoman.studies.rows import BASE, StudyRow, papers_rows, scale_row, settings_of
from dragoman.studies.small_base import papers_shape, trainable_weights
from dragoman.studies.trials import Dataset, LengthGroup, Trial, TrialResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Size helps only a model that has converged, and dropout only one that would overfit. Both show by about ten epochs.
EPOCHS = 10
MIN_PAIRS = 1000
# The sizes that the base can have. They are chosen so that each row scales them to whole numbers.
SHAPES = (papers_shape(64, 3, 3), papers_shape(128, 3, 3), papers_shape(256, 3, 3), papers_shape(512, 6, 6))
# The largest row has about this many times the base's weights, and the budget has to be enough for that row too.
LARGEST_ROW = 3
RATE_SHARE = 0.6  # Post-norm layers bear only this share of auto's learning rate.
MAX_LABEL_CHARACTERS = 60


@dataclass(frozen=True)
class _Variation:
    """A row that has been run, with all that the report says of it."""

    name: str
    definition: StudyRow
    runs: RowRuns
    change: str  # How it differs from the base, in words.


class Variations(Study):
    name = "variations"
    title = "Variations on the Transformer"
    question = "Table 3 of the paper changes one thing at a time in its base model. Do its findings hold at this size?"
    comparison_class = RowComparison
    cost_columns: tuple[str, ...] = ("Parameters", "FLOPs")

    def __init__(
        self, asked_rows: Sequence[str], seed_count: int, base_seed_count: int, user_rows: Mapping[str, StudyRow]
    ) -> None:
        self._user_rows = user_rows
        self._seed_count = seed_count
        self._base_seed_count = base_seed_count
        if asked_rows:
            asked_rows = [BASE, *asked_rows]
        self._chosen_rows = design.choose_rows(asked_rows, [*self.given_rows(), *user_rows])

    @classmethod
    def given_rows(cls) -> dict[str, StudyRow]:
        """Return the rows that the study has before a user adds any."""
        return papers_rows()

    def rows(self, base: Settings) -> dict[str, StudyRow]:
        """Return all the rows that there are for this base: the paper's, and then the user's."""
        return {name: scale_row(row, base) for name, row in self.given_rows().items()} | dict(self._user_rows)

    def pair_count(self, workload: Workload, tokens: float) -> int:
        in_hundreds = int(round(workload.pairs * tokens / EPOCHS / workload.tokens, -2))
        return min(workload.pairs, max(MIN_PAIRS, in_hundreds))

    def recipe(self, tokens: float, user_layer: Layer) -> Layer:
        """Return the paper's model in small. The optimiser stays ours, as Adam would be far from converged."""
        affordable = [shape for shape in SHAPES if LARGEST_ROW * shape.weight_count <= trainable_weights(tokens)]
        shape = max(affordable, default=SHAPES[0]).with_overrides(user_layer)
        optimizer = OPTIMIZERS[user_layer.get("training.optimizer", "muon")]
        rate = RATE_SHARE * optimizer.learning_rate * math.sqrt(RATE_WIDTH / shape.d_model)
        return shape.layer() | {
            "model.heads": 8,
            "model.norm": "post",
            "model.dropout": 0.1,
            "training.label_smoothing": 0.1,
            "training.learning_rate": round(rate, 4),
            "training.warmup_share": max(0.1, optimizer.warmup_share),
        }

    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        """Score on the validation set, as the paper's table does."""
        test = design.scorable_pairs(corpus.text.valid, corpus.vocabulary, base)
        source_lengths = design.token_lengths(test, corpus.vocabulary)[:, 0]
        whole = LengthGroup("validation", float(source_lengths.mean()), np.arange(len(test)))
        return {"corpus": design.make_dataset(corpus, base, valid=test[:FEW_VALID_PAIRS], test=test, groups=[whole])}

    def trials(self, plan: StudyPlan, results: Mapping[str, TrialResult]) -> list[Trial]:
        rows = self.rows(plan.base)
        trials = []
        for name in self._chosen_rows:
            trials += self._row_trials(name, rows[name], plan.base)
        return sorted(trials, key=lambda trial: trial.seed)

    def _row_trials(self, name: str, row: StudyRow, base: Settings) -> list[Trial]:
        try:
            row_settings = settings_of(row, base)
        except DragomanError as error:
            raise DragomanError(f"Row {name}: {error}") from error
        if name != BASE and row_settings == base:
            if name in self._user_rows:
                raise DragomanError(f"Row {name} is the same as the base. Give it another value, or take it out.")
            return []  # A very small base can leave no room for one of the paper's rows to differ.
        seed_count = self._base_seed_count if name == BASE else self._seed_count
        trials = []
        for settings in design.with_each_seed(row_settings, seed_count):
            trial_name = f"{name}-seed{settings.training.seed}"
            trials.append(Trial(name=trial_name, row=name, settings=settings, claim=row.claim, expect=row.expect))
        return trials

    def report(self, plan: StudyPlan, datasets: Mapping[str, Dataset], results: list[TrialResult]) -> Report:
        definitions = self.rows(plan.base)
        variations = _variations(results, definitions, plan.base)
        comparisons = {metric: self._compare(variations, metric) for metric in ("perplexity", "bleu")}
        comparison = comparisons["perplexity"]
        tables = [_scores_table(variations, plan, self.cost_columns, _rows_equal_to_base(definitions, plan.base))]
        if variations.keys() - {BASE}:
            tables.append(_claims_table(variations, comparison))
        caption = "Each row against the base. A dot is one seed, and the grey band the noise."
        if variations[BASE].definition.paper:
            caption += " A diamond is the paper's result."
        return Report(
            title=self.title,
            question=self.question,
            figure=_figure(variations, comparisons),
            caption=caption,
            tables=tables,
            columns=_csv_columns(variations, comparison),
        )

    def _compare(self, variations: Mapping[str, _Variation], metric: str) -> RowComparison:
        values = {name: variation.runs.values(metric) for name, variation in variations.items()}
        return self.comparison_class(values, against=BASE, lower_is_better=metric == "perplexity")


def _variations(
    results: list[TrialResult], definitions: Mapping[str, StudyRow], base: Settings
) -> dict[str, _Variation]:
    variations = {}
    for name, runs in reports.by_row(results, definitions).items():
        trial = runs.runs[0].trial
        # A row from an earlier launch's file of rows is known only by what its trials have kept.
        definition = definitions.get(name, StudyRow(claim=trial.claim, expect=trial.expect))
        variations[name] = _Variation(name, definition, runs, describe_change(base, trial.settings))
    return variations


def _rows_equal_to_base(definitions: Mapping[str, StudyRow], base: Settings) -> list[str]:
    return [name for name, row in definitions.items() if row.paper and name != BASE and settings_of(row, base) == base]


def describe_change(base: Settings, settings: Settings) -> str:
    """List the settings that differ from the base, by their short names.

    Settings that only follow from d_model or the number of heads are left out.
    """
    old = base.layer()
    new = settings.layer()
    keys = [key for key in new if new[key] != old[key] and key != "training.seed"]
    if "model.d_model" in keys or "model.heads" in keys:
        size_change = StudyRow(changes={"model.d_model": settings.model.d_model, "model.heads": settings.model.heads})
        implied = settings_of(size_change, base).layer()
        for key in ("model.d_k", "model.d_v", "training.learning_rate"):
            if key in keys and new[key] == implied[key]:
                keys.remove(key)
    changes = {key.split(".")[1]: new[key] for key in keys}
    if "encoder_layers" in changes and changes["encoder_layers"] == changes.get("decoder_layers"):
        del changes["encoder_layers"]
        changes["N"] = changes.pop("decoder_layers")  # It is the paper's name for both.
    return ", ".join(f"{name} {value}" for name, value in changes.items())


def _scores_table(
    variations: Mapping[str, _Variation], plan: StudyPlan, cost_columns: Sequence[str], not_run: list[str]
) -> ReportTable:
    runs = {name: variation.runs for name, variation in variations.items()}
    note = (
        f"On the validation set, from the last weights, with a beam of {plan.base.decoding.beam}. Every row "
        f"trained for {plan.steps:,} steps, or {runs[BASE].mean('epochs'):.1f} epochs. {SPREAD}"
    )
    columns = {
        "Row": list(variations),
        "Change": [variation.change for variation in variations.values()],
        **reports.columns_of(runs, "Seeds", "Perplexity", "BLEU", *cost_columns),
    }
    if not variations[BASE].definition.paper:
        return ReportTable.from_columns("Scores", note, columns)

    note += " The paper's figures are for a far larger model and corpus, so compare the gaps, not the values."
    if not_run:
        note += f" At this size these rows equal the base, and weren't run: {', '.join(not_run)}."
    papers_cells = [_papers_cells(variation.definition) for variation in variations.values()]
    for heading in ("Paper's perplexity", "Paper's BLEU", "Paper's size"):
        columns[heading] = [cells.get(heading, "") for cells in papers_cells]
    return ReportTable.from_columns("Scores", note, columns)


def _papers_cells(row: StudyRow) -> dict[str, str]:
    """Return the figures that the paper gives for a row, by the column's heading."""
    if not row.paper:
        return {}
    cells = {"Paper's perplexity": f"{row.paper.perplexity:.2f}", "Paper's BLEU": f"{row.paper.bleu:.1f}"}
    if row.paper.millions:
        cells["Paper's size"] = f"{row.paper.millions}M"
    return cells


def _claims_table(variations: Mapping[str, _Variation], comparison: RowComparison) -> ReportTable:
    lines: list[tuple[str, ...]] = []
    for name, variation in variations.items():
        if name == BASE:
            continue
        claim = variation.definition.claim or variation.change
        gap = comparison.gap(name)
        gap_cell = "" if gap is None else f"{gap:+.2f}"
        lines.append((name, claim, gap_cell, comparison.verdict(name, variation.definition.expect)))
    return ReportTable(
        title="Claims",
        note=(
            f"{comparison.describe_rule('validation perplexity')} A claim of no difference holds if the gap is "
            "within that noise. Runs that diverged are left out of the means."
        ),
        header=("Row", "Claim", "Perplexity against the base", "Verdict"),
        rows=lines,
    )


def _csv_columns(variations: Mapping[str, _Variation], comparison: RowComparison) -> dict[str, dict[str, Any]]:
    columns = {}
    for name, variation in variations.items():
        definition = variation.definition
        cells: dict[str, Any] = {"change": variation.change, "verdict": comparison.verdict(name, definition.expect)}
        if variations[BASE].definition.paper:
            for figure in ("perplexity", "bleu", "millions"):
                cells[f"paper_{figure}"] = getattr(definition.paper, figure, None)
        columns[name] = cells
    return columns


def _figure(variations: Mapping[str, _Variation], comparisons: Mapping[str, RowComparison]) -> "drawing.Figure":
    figure = drawing.new_figure(11, 1.5 + 0.27 * len(variations))
    perplexity_axes, bleu_axes = figure.subplots(1, 2, sharey=True)
    perplexity_axes.set(xlabel="Perplexity, % above the base's (lower is better)", ylim=(len(variations) - 0.4, -0.6))
    bleu_axes.set(xlabel="BLEU, points above the base's (higher is better)")
    labels = [f"{row.name}: {row.change[:MAX_LABEL_CHARACTERS]}".rstrip(": ") for row in variations.values()]
    perplexity_axes.set_yticks(range(len(variations)), labels)
    has_base = bool(variations[BASE].runs.succeeded)
    for axes, metric in ((perplexity_axes, "perplexity"), (bleu_axes, "bleu")):
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.grid()
        if has_base:
            _plot_gaps(axes, variations, metric, comparisons[metric].widest_noise)
    if has_base and variations[BASE].definition.paper:
        handles, legend_labels = perplexity_axes.get_legend_handles_labels()
        figure.legend(handles, legend_labels, loc="outside upper center", ncols=2)
    return figure


def _plot_gaps(axes: "Axes", variations: Mapping[str, _Variation], metric: str, noise: float) -> None:
    """Plot each row's gap from the base in one metric, for each seed and for the paper, over a band for the noise."""
    base = statistics.fmean(variations[BASE].runs.values(metric))
    papers_base = variations[BASE].definition.paper
    band = _gap(metric, base + noise, base)
    axes.axvspan(-band, band, color="grey", alpha=0.18, linewidth=0)
    for position, variation in enumerate(variations.values()):
        gaps = [_gap(metric, value, base) for value in variation.runs.values(metric)]
        (dots,) = axes.plot(gaps, [position] * len(gaps), "o", color=COLOURS[0], alpha=0.75)
        if position == 0:  # The legend takes its two entries from the first row.
            dots.set_label("Here")
        if variation.definition.paper and papers_base:
            papers_gap = _gap(metric, getattr(variation.definition.paper, metric), getattr(papers_base, metric))
            (diamond,) = axes.plot(papers_gap, position, "D", c=COLOURS[1], mfc="none")
            if position == 0:
                diamond.set_label("In the paper")
        if not gaps:
            axes.annotate("diverged", (0, position), ha="center", va="center")


def _gap(metric: str, value: float, base: float) -> float:
    """Return how far a value is above the base's: in per cent for perplexity, and otherwise in points."""
    if metric == "perplexity":
        return 100 * (value / base - 1)
    return value - base
