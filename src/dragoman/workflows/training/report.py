"""Report a run's results, as a record for programs."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from dragoman.config import describe_duration
from dragoman.notebook.rendering import render_output
from dragoman.training.curve import CURVE, can_draw
from dragoman.training.run import Run, Validation
from dragoman.training.trainer import Trainer
from dragoman.workflows.training.phases import MadeReport
from dragoman.workflows.training.plan import Plan
from dragoman.workflows.training.preparing import PairCounts
from dragoman.workflows.training.side_by_side import ModelReport


class CorpusReport(TypedDict):
    """The scores on one corpus's own validation set, with the weights that were kept and with those of `init`."""

    corpus: int  # Its position among the corpora, from 1.
    pairs: int
    bleu: float
    chrf: float
    initial_bleu: float | None
    initial_chrf: float | None


class DirectionReport(TypedDict):
    """The scores in one of a model's two directions."""

    source: str
    target: str
    bleu: float
    chrf: float


@dataclass(frozen=True)
class TrainingReport:
    """The results of a whole run, across resumes. The validation scores are those of the weights that were kept."""

    out: str
    steps: int
    epochs: float
    seconds: float  # This and `flops` include what making pairs took.
    target_tokens_per_second: float
    flops: int
    resumed_from_step: int
    skipped_steps: int
    pairs_kept: int  # With `pairs_dropped`, it adds up to the pairs in the training files.
    pairs_held_out: int  # How many of `pairs_kept` were used for validation.
    pairs_dropped: dict[str, int]
    parameters: int
    best_step: int | None
    valid_perplexity: float | None
    valid_bleu: float | None
    valid_chrf: float | None
    initial_perplexity: float | None  # These three are the validation scores of the model of `init`.
    initial_bleu: float | None
    initial_chrf: float | None
    by_corpus: list[CorpusReport]  # Empty unless each corpus was scored by itself. The scores above are then means.
    by_direction: list[DirectionReport]  # Empty unless the model has two directions.
    pairs_split: int  # How many of `pairs_kept` were too long, and were trained on sentence by sentence.
    # The sentences of those pairs that were aligned with low confidence, had no partner, or were still too long.
    pieces_left_out: int
    back_translation: MadeReport | None
    distillation: MadeReport | None
    teacher: ModelReport | None = None
    student: ModelReport | None = None

    def _repr_html_(self) -> str:
        """Show the main figures in a notebook, with the learning curve that the run drew."""
        picture = Path(self.out, CURVE)
        curve = ""
        if picture.is_file():
            curve = b64encode(picture.read_bytes()).decode()
        duration = describe_duration(round(self.seconds))
        return render_output("training.html", report=self, duration=duration, curve=curve, can_draw=can_draw())


def make_report(plan: Plan, counts: PairCounts, trainer: Trainer) -> TrainingReport:
    run = trainer.run
    best = run.best
    before = run.initial_validation
    held_out = plan.corpus.original.held_out
    return TrainingReport(
        out=str(plan.folder),
        steps=run.clock.steps,
        epochs=trainer.epochs,
        seconds=run.clock.seconds + run.earlier.seconds,
        target_tokens_per_second=run.target_tokens_per_second,
        flops=run.clock.flops + run.earlier.flops,
        resumed_from_step=trainer.first_step,
        skipped_steps=run.skipped_steps,
        pairs_kept=counts.kept + held_out,
        pairs_held_out=held_out,
        pairs_dropped=dict(counts.dropped),
        parameters=trainer.model.parameter_count,
        best_step=best.step if best else None,
        valid_perplexity=best.perplexity if best else None,
        valid_bleu=best.bleu if best else None,
        valid_chrf=best.chrf if best else None,
        initial_perplexity=before.perplexity if before else None,
        initial_bleu=before.bleu if before else None,
        initial_chrf=before.chrf if before else None,
        by_corpus=_by_corpus(run),
        by_direction=_by_direction(best),
        pairs_split=counts.split,
        pieces_left_out=counts.sentences_left_out,
        back_translation=plan.made_pairs.reports.get("back_translation"),
        distillation=plan.made_pairs.reports.get("distillation"),
    )


def _by_corpus(run: Run) -> list[CorpusReport]:
    if not run.best or not run.best.by_corpus:
        return []
    reports = [
        CorpusReport(
            corpus=scores.corpus,
            pairs=scores.pairs,
            bleu=scores.bleu,
            chrf=scores.chrf,
            initial_bleu=None,
            initial_chrf=None,
        )
        for scores in run.best.by_corpus
    ]
    if run.initial_validation and run.initial_validation.by_corpus:
        for report, initial in zip(reports, run.initial_validation.by_corpus, strict=False):
            report["initial_bleu"] = initial.bleu
            report["initial_chrf"] = initial.chrf
    return reports


def _by_direction(best: Validation | None) -> list[DirectionReport]:
    if not best or not best.by_direction:
        return []
    return [
        DirectionReport(source=scores.source, target=scores.target, bleu=scores.bleu, chrf=scores.chrf)
        for scores in best.by_direction
    ]


def describe_direction(scores: DirectionReport) -> str:
    return f"BLEU {scores['bleu']:.1f} and chrF {scores['chrf']:.1f}"


def describe_corpus(scores: CorpusReport) -> str:
    description = f"BLEU {scores['bleu']:.1f} and chrF {scores['chrf']:.1f}"
    if scores["initial_bleu"] is not None:
        description += f", from {scores['initial_bleu']:.1f} and {scores['initial_chrf']:.1f}"
    return f"{description}, on {scores['pairs']:,} of its pairs"
