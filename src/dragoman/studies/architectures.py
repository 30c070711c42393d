"""The study of Table 2, which finds the kind of model that gets the most from the same training FLOPs.

Every model gets the FLOPs that the base's steps would take, the optimiser's included. The row `auto` shares the base's
vocabulary, and like all rows has no joined pairs or placeholders.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman.config import Settings
from dragoman.errors import DragomanError
from dragoman.model.flops import parameter_count
from dragoman.studies import design, drawing, reports, search
from dragoman.studies.design import Study, StudyCorpus
from dragoman.studies.records import StudyPlan
from dragoman.studies.reports import SPREAD, Report, ReportTable, RowComparison, RowRuns
from dragoman.studies.trials import Dataset, LengthGroup, Trial, TrialResult
from dragoman.training.schedule import peak_rate

LABELS = {
    "transformer": "Transformer",
    "lstm": "LSTM, one vector",
    "lstm-attention": "LSTM with attention",
    "convolutional": "Gated convolutions",
    "auto": "auto's Transformer",
}
CURVE_POINTS = 6
CURVE_MARGIN = 1.1  # A run's steps are only estimated, so its points are spread a little wider.
LENGTH_QUANTILES = (0.2, 0.4, 0.6, 0.8, 0.93, 1.0)  # The long tail gets a group of its own.


class Architectures(Study):
    name = "architectures"
    uses_test_set = True
    uses_auto = True

    def __init__(self, asked_rows: Sequence[str], seed_count: int) -> None:
        self._rows = design.choose_rows(asked_rows, list(LABELS))
        self._rows_were_named = bool(asked_rows)
        self._seed_count = seed_count

    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        """Score on the test set where there is one, as the validation set chooses the rates and model sizes."""
        valid = design.scorable_pairs(corpus.text.valid, corpus.vocabulary, base)
        if corpus.test:
            test_name = "test"
            test = design.scorable_pairs(corpus.test, corpus.vocabulary, base)
        else:
            test_name = "validation"
            test = valid
        source_lengths = design.token_lengths(test, corpus.vocabulary)[:, 0]
        whole = LengthGroup(test_name, float(source_lengths.mean()), np.arange(len(test)))
        edges = [0, *np.quantile(source_lengths, LENGTH_QUANTILES, method="lower")]
        groups = [whole, *design.length_groups(source_lengths, edges)]
        return {"corpus": design.make_dataset(corpus, base, valid=valid, test=test, groups=groups)}

    def trials(self, plan: StudyPlan, results: Mapping[str, TrialResult]) -> list[Trial]:
        tuning_trials = []
        full_trials = []
        for start in self._starting_points(plan):
            row_tuning, best = search.search_settings(start, plan, results)
            tuning_trials += row_tuning
            full_trials += self._full_trials(start, best, plan)
        return tuning_trials + sorted(full_trials, key=lambda trial: trial.seed)

    def _starting_points(self, plan: StudyPlan) -> list[Trial]:
        """Return the trial that each row's tuning starts from."""
        starts = []
        for row in self._rows:
            if row != "auto":
                starts.append(Trial(name=row, row=row, settings=plan.base, architecture=row))
            elif plan.auto:
                starts.append(Trial(name=row, row=row, settings=plan.auto, architecture="transformer"))
            elif self._rows_were_named:
                raise DragomanError("This study began without the row auto, or its settings rule that row out.")
        return starts

    def _full_trials(self, start: Trial, best: Settings, plan: StudyPlan) -> list[Trial]:
        """Return a row's runs on the whole budget, with its best settings."""
        step_ratio = _step_cost(plan.base) / _step_cost(best)
        validate_steps = math.ceil(CURVE_MARGIN * plan.steps * step_ratio / CURVE_POINTS)
        full = best.with_layers({"training.flops": plan.flops, "training.validate_steps": validate_steps})
        return [
            start.model_copy(update={"name": f"{start.row}-seed{settings.training.seed}", "settings": settings})
            for settings in design.with_each_seed(full, self._seed_count)
        ]

    def is_ready(self, trial: Trial, unfinished: Sequence[Trial]) -> bool:
        stages_left = [search.stage_of(other) for other in unfinished if other.row == trial.row]
        return all(stage >= search.stage_of(trial) for stage in stages_left)

    def report(self, plan: StudyPlan, datasets: Mapping[str, Dataset], results: list[TrialResult]) -> Report:
        rows = reports.by_row([result for result in results if not result.trial.tuning], LABELS)
        groups = reports.groups_of(rows)
        test_name = groups[0].group if groups else "test"  # The first group is the whole set.
        tables = [
            _scores_table(rows, plan, test_name),
            reports.length_table("BLEU by source length", rows, LABELS, first_group=1),
            _rates_table(rows, results),
        ]
        if plan.version > 1:
            tables.append(_shapes_table(rows, results))
        question = (
            "Table 2 of the paper has the Transformer beat recurrent and convolutional models for less training. Here "
            "all get the same FLOPs, data, vocabulary, search and tuning."
        )
        if "auto" in rows:
            question += " The row of auto has its own recipe, with later ideas that the others lack."
        return Report(
            title="The Transformer and its rivals",
            question=question,
            figure=_figure(rows, test_name),
            caption=(
                "Left and middle: each run as it trained, by greedy search. The rate falls to zero only at the end, so "
                "a shorter run would score above its point here. Right: the mean and range of the seeds."
            ),
            tables=tables,
        )


def _step_cost(settings: Settings) -> int:
    """Return a number that is roughly proportional to the FLOPs of one step."""
    return settings.training.batch_tokens * parameter_count(settings.model, settings.vocabulary.size)


def _scores_table(rows: Mapping[str, RowRuns], plan: StudyPlan, test_name: str) -> ReportTable:
    comparison = RowComparison({name: row.values("bleu") for name, row in rows.items()}, against="transformer")
    return ReportTable.from_columns(
        "Scores at equal FLOPs",
        f"On the {test_name} set, from the last weights, with a beam of {plan.base.decoding.beam}. {SPREAD} "
        f"{comparison.describe_rule('BLEU')} "
        "Time is that of the training steps, with the cores shared out among the runs.",
        {
            "Model": [LABELS[name] for name in rows],
            **reports.columns_of(rows, "Seeds", "Parameters", "FLOPs", "Epochs", "Time", "Perplexity", "BLEU"),
            "Against the Transformer": [comparison.verdict(name) for name in rows],
        },
    )


def _rates_table(rows: Mapping[str, RowRuns], results: list[TrialResult]) -> ReportTable:
    tries = {}
    for result in results:
        if search.stage_of(result.trial) is search.Stage.RATE:
            tries[result.trial.row, peak_rate(result.trial.settings)] = result
    rates = sorted({rate for _, rate in tries})
    columns = {"Rate": [f"{rate:.3g}" for rate in rates]}
    for name, row in rows.items():
        chosen_rate = peak_rate(row.runs[0].trial.settings)
        columns[LABELS[name]] = [_describe_try(tries.get((name, rate)), rate == chosen_rate) for rate in rates]
    return ReportTable.from_columns(
        "The search for a learning rate",
        f"Validation perplexity after a run of {search.RATE_SHARE:.0%} of the FLOPs. Each model tries half, once and "
        "twice its first rate, and goes further while its best is at an end.",
        columns,
    )


def _shapes_table(rows: Mapping[str, RowRuns], results: list[TrialResult]) -> ReportTable:
    results_by_name = {result.trial.name: result for result in results}
    columns = {
        "Shape": [shape.title() for shape in search.SHAPES],
        "Width": [f"× {scale.width:.2g}" for scale in search.SHAPES.values()],
        "Depth": [f"× {scale.depth}" for scale in search.SHAPES.values()],
    }
    for name, row in rows.items():
        chosen_config = row.runs[0].trial.settings.model
        cells = []
        for shape in search.SHAPES:
            result = results_by_name.get(f"{name}-{shape}")
            is_chosen = result is not None and result.trial.settings.model == chosen_config
            cells.append(_describe_try(result, is_chosen))
        columns[LABELS[name]] = cells
    return ReportTable.from_columns(
        "The search for a shape",
        f"Validation perplexity after a run of {search.SHAPE_SHARE:.0%} of the FLOPs, at the chosen rate. Widths are "
        "rounded to suit the heads.",
        columns,
    )


def _describe_try(result: TrialResult | None, is_chosen: bool) -> str:
    if result is None:
        return ""
    cell = "diverged" if result.diverged else f"{result.valid_perplexity:,.2f}"
    if is_chosen:
        cell += " (chosen)"
    return cell


def _figure(rows: Mapping[str, RowRuns], test_name: str) -> "drawing.Figure":
    figure = drawing.new_figure(11, 3.9)
    by_flops, by_time, by_length = figure.subplots(1, 3, sharey=True)
    for name, row in rows.items():
        style = reports.line_style(list(LABELS).index(name))
        for run in row.succeeded:
            bleu = [point.bleu for point in run.curve]
            by_flops.plot([point.flops / 1e12 for point in run.curve], bleu, linewidth=1, **style)
            by_time.plot([point.step_seconds / 60 for point in run.curve], bleu, linewidth=1, **style)
        reports.plot_by_length(by_length, row, "bleu", first_group=1, **style)
        label = LABELS[name]
        if not row.succeeded:
            label += " (diverged)"
        by_flops.plot([], [], label=label, **style)  # An empty line gives the row one entry in the legend.
    by_flops.set(title="Validation, by cost", xlabel="Training FLOPs, in trillions", ylabel="BLEU", xlim=0, ylim=0)
    by_time.set(title="Validation, by time", xlabel="Minutes of training", xlim=0)
    by_length.set(title=f"{test_name.title()}, by length", xlabel="Source tokens")
    for axes in (by_flops, by_time, by_length):
        axes.grid()
    figure.legend(loc="outside upper center", ncols=len(LABELS))
    return figure
