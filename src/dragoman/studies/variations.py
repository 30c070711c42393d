"""The study of Table 3, which changes one thing at a time and trains for equal steps."""

import math
import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman.config import OPTIMIZERS, Layer, Settings
from dragoman.errors import DragomanError
from dragoman.presets.workload import Workload
from dragoman.studies import design, drawing, reports
from dragoman.studies.design import FEW_VALID_PAIRS, Study, StudyCorpus
from dragoman.studies.drawing import COLOURS
from dragoman.studies.records import Plan
from dragoman.studies.reports import SPREAD, Comparison, Report, ReportTable, RowRuns
from dragoman.studies.rows import BASE, StudyRow, papers_rows, scaled, settings_of
from dragoman.studies.small_base import papers_shape, trainable_weights
from dragoman.studies.trials import Dataset, LengthGroup, Trial, TrialResult

# Size helps only a model that has converged, and dropout only one that would overfit. Both show by about ten epochs.
EPOCHS, MIN_PAIRS = 10, 1000
# Each row scales these to whole numbers.
SHAPES = (papers_shape(64, 3, 3), papers_shape(128, 3, 3), papers_shape(256, 3, 3), papers_shape(512, 6, 6))
LARGEST_ROW = 3  # Times the base's weights, about. The budget has to be enough for that too.
RATE_SHARE = 0.6  # Of auto's learning rate, which post-norm layers don't bear.


class Variations(Study):
    name = "variations"

    def __init__(self, asked: Sequence[str], seeds: int, base_seeds: int, own: Mapping[str, StudyRow]) -> None:
        self._own, self._seeds, self._base_seeds = own, seeds, base_seeds
        self._chosen = design.choose_rows([BASE, *asked] if asked else [], [*papers_rows(), *own])

    def rows(self, base: Settings) -> dict[str, StudyRow]:
        return {name: scaled(row, base) for name, row in papers_rows().items()} | dict(self._own)

    def pairs(self, workload: Workload, tokens: float) -> int:
        return min(workload.pairs, max(MIN_PAIRS, int(round(workload.pairs * tokens / EPOCHS / workload.tokens, -2))))

    def recipe(self, tokens: float, given: Layer) -> Layer:
        """Return the paper's model in small. The optimiser stays ours, as Adam would be far from converged."""
        fitting = (shape for shape in SHAPES if LARGEST_ROW * shape.weights <= trainable_weights(tokens))
        shape = max(fitting, default=SHAPES[0]).under(given)
        rate, warmup_share = OPTIMIZERS[given.get("training.optimizer", "muon")]
        return shape.layer() | {
            "model.heads": 8,
            "model.norm": "post",
            "model.dropout": 0.1,
            "training.label_smoothing": 0.1,
            "training.learning_rate": round(RATE_SHARE * rate * math.sqrt(128 / shape.d_model), 4),
            "training.warmup_share": max(0.1, warmup_share),
        }

    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        """Score on the validation set, as the paper's table does."""
        valid = design.scorable(corpus.text.valid, corpus.vocabulary, base)
        length = design.token_lengths(valid, corpus.vocabulary)[:, 0].mean()
        whole = LengthGroup("validation", float(length), np.arange(len(valid)))
        return {"corpus": design.make_dataset(corpus, base, valid[:FEW_VALID_PAIRS], valid, [whole])}

    def trials(self, plan: Plan, done: Mapping[str, TrialResult]) -> list[Trial]:
        trials, rows = [], self.rows(plan.base)
        for name in self._chosen:
            try:
                settings = settings_of(rows[name], plan.base)
            except DragomanError as error:
                raise DragomanError(f"Row {name}: {error}") from error
            if name in self._own and settings == plan.base:
                raise DragomanError(f"Row {name} is the same as the base. Give it another value, or take it out.")
            if name == BASE or settings != plan.base:  # A very small base can leave no room for a row to differ.
                about = rows[name].model_dump(include={"claim", "expect"})
                for each in design.seeded(settings, self._base_seeds if name == BASE else self._seeds):
                    trials.append(Trial(name=f"{name}-seed{each.training.seed}", row=name, settings=each, **about))
        return sorted(trials, key=lambda trial: trial.settings.training.seed)

    def report(self, plan: Plan, datasets: Mapping[str, Dataset], outcomes: list[TrialResult]) -> Report:
        known = self.rows(plan.base)
        runs = reports.by_row(outcomes, known)
        firsts = {name: seeds.runs[0].trial for name, seeds in runs.items()}
        rows = {
            name: known.get(name, StudyRow(claim=trial.claim, expect=trial.expect)) for name, trial in firsts.items()
        }
        changes = {name: describe_change(plan.base, trial.settings) for name, trial in firsts.items()}
        perplexities = {name: seeds.values("perplexity") for name, seeds in runs.items()}
        comparison = Comparison(perplexities, BASE, lower_is_better=True)
        verdicts = {name: comparison.verdict(name, row.expect) for name, row in rows.items()}
        gaps = {name: "" if (gap := comparison.gap(name)) is None else f"{gap:+.2f}" for name in rows}
        published = (name for name, row in known.items() if row.paper and name != BASE)
        same = [name for name in published if settings_of(known[name], plan.base) == plan.base]
        papers = [row.paper for row in rows.values()]

        scores = ReportTable.of(
            "Scores",
            f"On the validation set, from the last weights, with a beam of {plan.base.decoding.beam}. Every row "
            f"trained for {plan.steps:,} steps, or {runs[BASE].mean('epochs'):.1f} epochs. {SPREAD} The paper's "
            "figures are for a far larger model and corpus, so compare the gaps, not the values."
            + (f" At this size these rows equal the base, and weren't run: {', '.join(same)}." if same else ""),
            {"Row": list(runs), "Change": list(changes.values())}
            | reports.columns_of(runs, "Seeds", "Perplexity", "BLEU", "Parameters", "FLOPs")
            | {
                "Paper's perplexity": [f"{paper.perplexity:.2f}" if paper else "" for paper in papers],
                "Paper's BLEU": [f"{paper.bleu:.1f}" if paper else "" for paper in papers],
                "Paper's size": [f"{paper.millions}M" if paper and paper.millions else "" for paper in papers],
            },
        )
        claims = ReportTable(
            "Claims",
            f"{comparison.rule('validation perplexity')} A claim of no difference holds if the gap is within that "
            "noise. Runs that diverged are left out of the means.",
            ("Row", "Claim", "Perplexity against the base", "Verdict"),
            [(name, rows[name].claim or changes[name], gaps[name], verdicts[name]) for name in rows if name != BASE],
        )
        columns = {
            name: {"change": changes[name], "verdict": verdicts[name]}
            | {f"paper_{key}": getattr(row.paper, key, None) for key in ("perplexity", "bleu", "millions")}
            for name, row in rows.items()
        }
        return Report(
            "Variations on the Transformer",
            "Table 3 of the paper changes one thing at a time in its base model. Do its findings hold at this size?",
            _figure(runs, rows, changes),
            "Each row against the base. A dot is one seed, a diamond the paper's result, and the grey band the noise.",
            [scores, claims] if claims.rows else [scores],
            columns,
        )


def describe_change(base: Settings, settings: Settings) -> str:
    old, new = base.layer(), settings.layer()
    changes = {key.split(".")[1]: value for key, value in new.items() if value != old[key] and key != "training.seed"}
    if changes.keys() & {"d_model", "heads"}:  # Leave out what follows from these.
        shape = StudyRow(changes={key: new[key] for key in ("model.d_model", "model.heads")})
        implied = settings_of(shape, base).layer()
        for key in ("model.d_k", "model.d_v", "training.learning_rate"):
            if new[key] == implied[key]:
                changes.pop(key.split(".")[1], None)
    if changes.get("encoder_layers", "encoder") == changes.get("decoder_layers", "decoder"):
        del changes["encoder_layers"]
        changes["N"] = changes.pop("decoder_layers")
    return ", ".join(f"{name} {value}" for name, value in changes.items())


def _figure(runs: Mapping[str, RowRuns], rows: Mapping[str, StudyRow], changes: Mapping[str, str]) -> "drawing.Figure":
    figure = drawing.new_figure(11, 1.5 + 0.27 * len(runs))
    left, right = figure.subplots(1, 2, sharey=True)
    left.set(xlabel="Perplexity, % above the base's (lower is better)", ylim=(len(runs) - 0.4, -0.6))
    right.set(xlabel="BLEU, points above the base's (higher is better)")
    left.set_yticks(range(len(runs)), [f"{name}: {changes[name][:60]}".rstrip(": ") for name in runs])

    for axes, metric in ((left, "perplexity"), (right, "bleu")):
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.grid()
        if not runs[BASE].succeeded:
            continue
        base, papers_base = statistics.fmean(runs[BASE].values(metric)), getattr(rows[BASE].paper, metric)

        def gap(value: float, base: float, relative: bool = axes is left) -> float:
            return 100 * (value / base - 1) if relative else value - base

        deviation = Comparison({name: seeds.values(metric) for name, seeds in runs.items()}, BASE).deviation or 0
        noise = gap(base + reports.DEVIATIONS * deviation, base)
        axes.axvspan(-noise, noise, color="grey", alpha=0.18, linewidth=0)
        for place, (name, seeds) in enumerate(runs.items()):
            gaps = [gap(value, base) for value in seeds.values(metric)]
            axes.plot(gaps, [place] * len(gaps), "o", color=COLOURS[0], alpha=0.75, label=None if place else "Here")
            if paper := rows[name].paper:
                label = None if place else "In the paper"
                axes.plot(gap(getattr(paper, metric), papers_base), place, "D", c=COLOURS[1], mfc="none", label=label)
            if not gaps:
                axes.annotate("diverged", (0, place), ha="center", va="center")
    if runs[BASE].succeeded:
        figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
