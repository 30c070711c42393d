"""Publish what a study found: as tables, as a CSV file of its runs, and as one page with a figure."""

import base64
import csv
import io
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragoman.config import flatten
from dragoman.notebook.rendering import as_output
from dragoman.runtime.files import write_atomically
from dragoman.studies import drawing
from dragoman.studies.design import Study
from dragoman.studies.records import StudyPlan
from dragoman.studies.reports import Report, ReportTable
from dragoman.studies.trials import Dataset, RowKey, TrialResult
from dragoman.training.schedule import peak_rate

log = logging.getLogger(__name__)

CSV = "results.csv"
REPORT = "report.html"
FIGURE = "figure.svg"
SCORE_COLUMNS = ("group", "length", "sentences", "perplexity", "bleu", "chrf")
COLLAPSE = 2  # A run has collapsed if its perplexity is over this many times that of its row's best seed.
LEARNED_BLEU = 5
HARDLY_LEARNED = (
    f"No run reached {LEARNED_BLEU} BLEU, so these results say little about models that have learned to translate. "
    "Give a larger budget or corpus, or choose fewer rows."
)


@dataclass(frozen=True)
class Findings:
    """A study's tables, and where its report and its CSV file are."""

    tables: list[ReportTable]
    report: Path
    csv: Path
    verdicts: dict[str, str]  # By row, in `own` and `variations`. The other studies have theirs in the tables.
    html: str = field(repr=False)  # The body of the report, which a notebook shows.

    def _repr_html_(self) -> str:
        return as_output(self.html)


def publish(
    study: Study, plan: StudyPlan, datasets: dict[str, Dataset], results: list[TrialResult], folder: Path
) -> Findings:
    """Write the CSV file, figure and report of all the runs in the folder, whichever launch made them."""
    results = sorted(with_collapses(results), key=lambda run: (run.trial.row, run.trial.seed, run.trial.name))
    with drawing.figure_style("".join(result.trial.row for result in results)):
        report = study.report(plan, datasets, results)
        figure = drawing.render_figure(report.figure, "svg")
    content = _report_content(report, figure, plan, datasets["corpus"], results)
    write_atomically(folder / CSV, _render_csv(report, results))
    write_atomically(folder / FIGURE, figure)
    write_atomically(folder / REPORT, drawing.render_page("report.html", in_cell=False, **content))
    verdicts = {row: cells["verdict"] for row, cells in report.columns.items() if cells.get("verdict")}
    html = drawing.render_page("report.html", in_cell=True, **content)
    return Findings(report.tables, report=folder / REPORT, csv=folder / CSV, verdicts=verdicts, html=html)


def with_collapses(results: list[TrialResult]) -> list[TrialResult]:
    """Mark as diverged any run that stayed finite but failed, as its scores would inflate the noise between seeds."""
    perplexities: dict[RowKey, list[float]] = {}
    for result in results:
        if result.scores:
            perplexities.setdefault(result.trial.row_key, []).append(result.scores[0].perplexity)
    marked = []
    for result in results:
        if result.scores and result.scores[0].perplexity > COLLAPSE * min(perplexities[result.trial.row_key]):
            marked.append(result.model_copy(update={"diverged": True, "scores": []}))
        else:
            marked.append(result)
    return marked


def describe_setting(plan: StudyPlan, dataset: Dataset) -> str:
    """Describe the base model and its training, for the log and the report."""
    model = plan.base.model
    config = plan.base.training
    direction = plan.request.direction
    description = (
        f"The base has {model.encoder_layers}+{model.decoder_layers} layers, d_model {model.d_model} and "
        f"{len(dataset.vocabulary):,} pieces. It learns {direction.source} to {direction.target} from "
        f"{len(dataset.pairs):,} pairs, with {config.optimizer.title()}, in {plan.steps:,} steps of "
        f"{config.batch_tokens:,} tokens: about {plan.flops:.2g} FLOPs."
    )
    if config.schedule == "inverse_sqrt" and plan.steps < config.warmup_steps:
        description += (
            f" Beware: that is within its warm-up of {config.warmup_steps:,} steps, so it will hardly learn. Give a "
            "larger budget, or lower training.warmup_steps."
        )
    return description


def _report_content(
    report: Report, figure: bytes, plan: StudyPlan, dataset: Dataset, results: list[TrialResult]
) -> dict[str, Any]:
    """Return the values for the report's template, and warn if no run has learned to translate."""
    translation_scores = [run.scores[0] for run in results if run.scores and run.trial.task == "corpus"]
    caution = ""
    if all(score.bleu < LEARNED_BLEU for score in translation_scores):
        caution = HARDLY_LEARNED
        log.warning(caution)
    return {
        "report": report,
        "figure": base64.b64encode(figure).decode(),
        "setting": describe_setting(plan, dataset),
        "caution": caution,
        "signature": translation_scores[0].signature if translation_scores else "",
        "settings": flatten(plan.base.model_dump(exclude={"training": {"validate_steps"}}, exclude_none=True)),
    }


def _render_csv(report: Report, results: list[TrialResult]) -> str:
    """Return a line for each run and each group of pairs that it was scored on."""
    lines = []
    for result in results:
        for scores in _score_cells(result):
            line = _run_cells(result) | dict.fromkeys(SCORE_COLUMNS) | scores
            line.update(report.columns.get(result.trial.row, {}))
            lines.append({heading: _round_cell(value) for heading, value in line.items()})
    file = io.StringIO()
    writer = csv.DictWriter(file, fieldnames=lines[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return file.getvalue()


def _run_cells(result: TrialResult) -> dict[str, Any]:
    trial = result.trial
    if result.diverged:
        status = "diverged"
    elif trial.tuning:
        status = "tuning"
    else:
        status = "done"
    return {
        "row": trial.row,
        "task": trial.task,
        "seed": trial.seed,
        "learning_rate": f"{peak_rate(trial.settings):.4g}",
        "status": status,
        **result.model_dump(include={"parameters", "steps", "epochs", "flops", "seconds"}),
    }


def _score_cells(result: TrialResult) -> list[dict[str, Any]]:
    """Return the scores for each of a run's lines. A run with no scores still gets one line."""
    if result.trial.tuning and not result.diverged:
        return [{"group": "validation", "perplexity": result.valid_perplexity}]
    if not result.scores:
        return [{}]
    return [score.model_dump(exclude={"signature"}) for score in result.scores]


def _round_cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 3)
    return value
