"""Publish what a study found: as tables, as a CSV file of its runs, and as one page with a figure."""

import base64
import csv
import io
import logging
from dataclasses import dataclass
from pathlib import Path

from dragoman.config import flatten
from dragoman.runtime.files import write_whole
from dragoman.studies import drawing
from dragoman.studies.design import Study
from dragoman.studies.records import Plan
from dragoman.studies.reports import Report, ReportTable
from dragoman.studies.trials import Dataset, TrialResult
from dragoman.training.schedule import peak_rate

log = logging.getLogger(__name__)

CSV, REPORT, FIGURE = "results.csv", "report.html", "figure.svg"
COLLAPSE = 2  # Times the perplexity of the best seed of the same row.
LEARNED_BLEU = 5
HARDLY_LEARNED = (
    f"No run reached {LEARNED_BLEU} BLEU, so these results say little about models that have learned to translate. "
    "Give a larger budget or corpus, or choose fewer rows."
)


@dataclass(frozen=True)
class Findings:
    tables: list[ReportTable]
    report: Path
    csv: Path


def publish(
    study: Study, plan: Plan, datasets: dict[str, Dataset], outcomes: list[TrialResult], folder: Path
) -> Findings:
    """Write the CSV file, figure and report of all the runs in the folder, whichever launch made them."""
    outcomes = sorted(
        with_collapses(outcomes), key=lambda run: (run.trial.row, run.trial.settings.training.seed, run.trial.name)
    )
    with drawing.styled("".join(outcome.trial.row for outcome in outcomes)):
        report = study.report(plan, datasets, outcomes)
        figure = drawing.rendered(report.figure, "svg")
    settings = flatten(plan.base.model_dump(exclude={"training": {"validate_steps"}}, exclude_none=True))
    translating = [run.scores[0] for run in outcomes if run.scores and run.trial.task == "corpus"]
    caution = HARDLY_LEARNED if all(score.bleu < LEARNED_BLEU for score in translating) else ""
    if caution:
        log.warning(caution)
    page = drawing.render_page(
        "report.html",
        report=report,
        figure=base64.b64encode(figure).decode(),
        setting=describe_setting(plan, datasets["corpus"]),
        caution=caution,
        signature=translating[0].signature if translating else "",
        settings=settings,
    )
    write_whole(folder / CSV, _csv(report, outcomes))
    write_whole(folder / FIGURE, figure)
    write_whole(folder / REPORT, page)
    return Findings(report.tables, folder / REPORT, folder / CSV)


def with_collapses(outcomes: list[TrialResult]) -> list[TrialResult]:
    """Mark as diverged any run that stayed finite but failed, as it would make all gaps look like noise."""

    def has_collapsed(run: TrialResult) -> bool:
        siblings = (other.scores for other in outcomes if other.trial.row_key == run.trial.row_key and other.scores)
        return bool(run.scores) and run.scores[0].perplexity > COLLAPSE * min(each[0].perplexity for each in siblings)

    return [run.model_copy(update={"diverged": True, "scores": []}) if has_collapsed(run) else run for run in outcomes]


def describe_setting(plan: Plan, dataset: Dataset) -> str:
    shape, config, direction = plan.base.model, plan.base.training, plan.request.direction
    caution = ""
    if config.schedule == "inverse_sqrt" and plan.steps < config.warmup_steps:
        caution = (
            f" Beware: that is within its warm-up of {config.warmup_steps:,} steps, so it will hardly learn. Give a "
            "larger budget, or lower training.warmup_steps."
        )
    return (
        f"The base has {shape.encoder_layers}+{shape.decoder_layers} layers, d_model {shape.d_model} and "
        f"{len(dataset.vocabulary):,} pieces. It learns {direction.source} to {direction.target} from "
        f"{len(dataset.pairs):,} pairs, with {config.optimizer.title()}, in {plan.steps:,} steps of "
        f"{config.batch_tokens:,} tokens: about {plan.flops:.2g} FLOPs.{caution}"
    )


def _csv(report: Report, outcomes: list[TrialResult]) -> str:
    """Return a line for each run and each group of pairs that it was scored on."""
    lines = []
    for outcome in outcomes:
        trial = outcome.trial
        run = {
            "row": trial.row,
            "task": trial.task,
            "seed": trial.settings.training.seed,
            "learning_rate": f"{peak_rate(trial.settings):.4g}",
            "status": "diverged" if outcome.diverged else "tuning" if trial.tuning else "done",
        } | outcome.model_dump(include={"parameters", "steps", "epochs", "flops", "seconds"})
        scores = [score.model_dump(exclude={"signature"}) for score in outcome.scores]
        if trial.tuning and not outcome.diverged:
            scores = [{"group": "validation", "perplexity": outcome.valid_perplexity}]
        for score in scores or [{}]:
            blank = dict.fromkeys(("group", "length", "sentences", "perplexity", "bleu", "chrf"))
            line = run | blank | score | dict(report.columns.get(trial.row, {}))
            lines.append({key: round(value, 3) if isinstance(value, float) else value for key, value in line.items()})
    file = io.StringIO()
    writer = csv.DictWriter(file, lines[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return file.getvalue()
