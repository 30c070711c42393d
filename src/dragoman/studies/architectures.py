"""The study of Table 2, which finds the kind of model that gets the most from the same training FLOPs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman.config import Settings
from dragoman.errors import DragomanError
from dragoman.model.flops import parameter_count
from dragoman.studies import design, drawing, reports, search
from dragoman.studies.design import Study, StudyCorpus
from dragoman.studies.records import Plan
from dragoman.studies.reports import SPREAD, Comparison, Report, ReportTable, RowRuns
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
LENGTH_QUANTILES = (0.2, 0.4, 0.6, 0.8, 0.93, 1.0)  # The long tail gets a group of its own.


class Architectures(Study):
    name = "architectures"
    uses_test_set = uses_auto = True

    def __init__(self, asked: Sequence[str], seeds: int) -> None:
        self._chosen, self._seeds = design.choose_rows(asked, list(LABELS)), seeds
        self._is_named = bool(asked)

    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        """Score on the test set where there is one, as the validation set chooses the rates and shapes."""
        valid = design.scorable(corpus.text.valid, corpus.vocabulary, base)
        test = design.scorable(corpus.test, corpus.vocabulary, base) if corpus.test else valid
        lengths = design.token_lengths(test, corpus.vocabulary)[:, 0]
        whole = LengthGroup("test" if corpus.test else "validation", float(lengths.mean()), np.arange(len(test)))
        groups = design.length_groups(lengths, [0, *np.quantile(lengths, LENGTH_QUANTILES, method="lower")])
        return {"corpus": design.make_dataset(corpus, base, valid, test, [whole, *groups])}

    def trials(self, plan: Plan, done: Mapping[str, TrialResult]) -> list[Trial]:
        tunings, finals = [], []
        for row in self._chosen:
            if not (first := plan.auto if row == "auto" else plan.base):
                if self._is_named:
                    raise DragomanError("This study began without the row auto, or its settings rule that row out.")
                continue
            start = Trial(name=row, row=row, settings=first, architecture="transformer" if row == "auto" else row)
            tried, best = search.search(start, plan, done)
            tunings += tried
            between_points = math.ceil(1.1 * plan.steps * (_step_cost(plan.base) / _step_cost(best)) / CURVE_POINTS)
            whole = best.changed({"training.flops": plan.flops, "training.validate_steps": between_points})
            for each in design.seeded(whole, self._seeds):
                finals.append(start.model_copy(update={"name": f"{row}-seed{each.training.seed}", "settings": each}))
        return tunings + sorted(finals, key=lambda trial: trial.settings.training.seed)

    def is_ready(self, trial: Trial, unfinished: Sequence[Trial]) -> bool:
        return all(search.stage(other) >= search.stage(trial) for other in unfinished if other.row == trial.row)

    def report(self, plan: Plan, datasets: Mapping[str, Dataset], outcomes: list[TrialResult]) -> Report:
        rows = reports.by_row([outcome for outcome in outcomes if not outcome.trial.tuning], LABELS)
        groups = reports.groups_of(rows)
        scored_on = groups[0].group if groups else "test"  # The first group is the whole set.
        comparison = Comparison({name: seeds.values("bleu") for name, seeds in rows.items()}, "transformer")
        scores = ReportTable.of(
            "Scores at equal FLOPs",
            f"On the {scored_on} set, from the last weights, with a beam of {plan.base.decoding.beam}. {SPREAD} "
            f"{comparison.rule('BLEU')} Time is that of the training steps, with the cores shared out among the runs.",
            {"Model": [LABELS[name] for name in rows]}
            | reports.columns_of(rows, "Seeds", "Parameters", "FLOPs", "Epochs", "Time", "Perplexity", "BLEU")
            | {"Against the Transformer": [comparison.verdict(name) for name in rows]},
        )
        searches = [_rates(rows, outcomes), _shapes(rows, outcomes)] if plan.version > 1 else [_rates(rows, outcomes)]
        return Report(
            "The Transformer and its rivals",
            "Table 2 of the paper has the Transformer beat recurrent and convolutional models for less training. Here "
            "all get the same FLOPs, data, vocabulary, search and tuning."
            + (" The row of auto has its own recipe, with later ideas that the others lack." if "auto" in rows else ""),
            _figure(rows, scored_on),
            "Left and middle: each run as it trained, by greedy search. The rate falls to zero only at the end, so "
            "a shorter run would score above its point here. Right: the mean and range of the seeds.",
            [scores, reports.length_table("BLEU by source length", rows, LABELS, first=1), *searches],
        )


def _step_cost(settings: Settings) -> int:
    return settings.training.batch_tokens * parameter_count(settings.model, settings.vocabulary.size)


def _rates(rows: Mapping[str, RowRuns], outcomes: list[TrialResult]) -> ReportTable:
    tried = {(run.trial.row, peak_rate(run.trial.settings)): run for run in outcomes if search.is_for_rate(run.trial)}

    def cell(name: str, rate: float) -> str:
        return _perplexity(tried.get((name, rate)), rate == peak_rate(rows[name].runs[0].trial.settings))

    return ReportTable(
        "The search for a learning rate",
        f"Validation perplexity after a run of {search.RATE_SHARE:.0%} of the FLOPs. Each model tries half, once and "
        "twice its first rate, and goes further while its best is at an end.",
        ("Rate", *(LABELS[name] for name in rows)),
        [(f"{rate:.3g}", *(cell(name, rate) for name in rows)) for rate in sorted({rate for _, rate in tried})],
    )


def _shapes(rows: Mapping[str, RowRuns], outcomes: list[TrialResult]) -> ReportTable:
    tried = {run.trial.name: run for run in outcomes}

    def cell(name: str, shape: str) -> str:
        run = tried.get(f"{name}-{shape}")
        return _perplexity(run, run is not None and run.trial.settings.model == rows[name].runs[0].trial.settings.model)

    return ReportTable(
        "The search for a shape",
        f"Validation perplexity after a run of {search.SHAPE_SHARE:.0%} of the FLOPs, at the chosen rate. Widths are "
        "rounded to suit the heads.",
        ("Shape", "Width", "Depth", *(LABELS[name] for name in rows)),
        [
            (shape.title(), f"× {width:.2g}", f"× {depth}", *(cell(name, shape) for name in rows))
            for shape, (width, depth) in search.SHAPES.items()
        ],
    )


def _perplexity(run: TrialResult | None, is_chosen: bool) -> str:
    return ("diverged" if run.diverged else f"{run.valid_perplexity:,.2f}") + " (chosen)" * is_chosen if run else ""


def _figure(rows: Mapping[str, RowRuns], scored_on: str) -> "drawing.Figure":
    figure = drawing.new_figure(11, 3.9)
    by_flops, by_time, by_length = figure.subplots(1, 3, sharey=True)
    for name, seeds in rows.items():
        style = reports.line_style(list(LABELS).index(name))
        for run in seeds.succeeded:
            bleu = [point.bleu for point in run.curve]
            by_flops.plot([point.flops / 1e12 for point in run.curve], bleu, linewidth=1, **style)
            by_time.plot([point.step_seconds / 60 for point in run.curve], bleu, linewidth=1, **style)
        reports.plot_by_length(by_length, seeds, "bleu", first=1, **style)
        by_flops.plot([], [], label=LABELS[name] + ("" if seeds.succeeded else " (diverged)"), **style)
    by_flops.set(title="Validation, by cost", xlabel="Training FLOPs, in trillions", ylabel="BLEU", xlim=0, ylim=0)
    by_time.set(title="Validation, by time", xlabel="Minutes of training", xlim=0)
    by_length.set(title=f"{scored_on.title()}, by length", xlabel="Source tokens")
    for axes in (by_flops, by_time, by_length):
        axes.grid()
    figure.legend(loc="outside upper center", ncols=5)
    return figure
