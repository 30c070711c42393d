"""The study of section 3.5's guess, which the paper didn't test, that sinusoids carry over to longer sentences."""

import logging
import random
import statistics
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from dragoman.config import Settings, VocabularyConfig
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.storage.manifest import Direction
from dragoman.studies import design, drawing, reports
from dragoman.studies.design import FEW_VALID_PAIRS, Study, StudyCorpus
from dragoman.studies.records import Plan
from dragoman.studies.reports import SPREAD, Comparison, Report, ReportTable, RowRuns, spread
from dragoman.studies.trials import Dataset, Trial, TrialResult
from dragoman.text.vocabulary import FIXED_PIECES, learn_vocabulary

log = logging.getLogger(__name__)

CONTROL = "control"  # Sinusoids, trained on every length. Long sentences are harder even for it.
LABELS = {
    "sinusoidal": "Sinusoids",
    "learned": "Learned",
    "relative": "Relative bias",
    "none": "No positions",
    CONTROL: "Control: all lengths",
}
TASKS = {"corpus": "Translation", "copy": "Copying"}
SHORT_SHARE = 0.6  # Of a corpus's pairs, which sets the training limit.
EDGES = (0, 0.75, 1, 1.15, 1.3, 1.5, 2, 3)  # Of the groups to test on, as multiples of that limit.
MAX_GROUP, MIN_GROUP = 150, 5  # In pairs.
COPY_LIMIT, COPY_PAIRS = 20, 60_000
COPY_SHARE = 0.5  # Of the steps. Copying is soon learned.


class Positions(Study):
    name = "positions"

    def __init__(self, asked: Sequence[str], seeds: int) -> None:
        self._chosen, self._seeds = design.choose_rows(asked, list(LABELS)), seeds

    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        datasets = {}
        for task, each, limit in zip(TASKS, (corpus, copying()), (None, COPY_LIMIT), strict=True):
            datasets[task], datasets[f"{task}-{CONTROL}"] = short_and_all(each, base, limit)
        return datasets

    def trials(self, plan: Plan, done: Mapping[str, TrialResult]) -> list[Trial]:
        steps = {"corpus": plan.steps, "copy": max(1, round(COPY_SHARE * plan.steps))}
        schemes = {row: "sinusoidal" if row == CONTROL else row for row in self._chosen}
        return [
            Trial(
                name=f"{task}-{row}-seed{each.training.seed}",
                row=row,
                task=f"{task}-{CONTROL}" if row == CONTROL else task,
                settings=each.changed({"model.positions": scheme, "training.steps": steps[task]}),
            )
            for each in design.seeded(plan.base, self._seeds)
            for task in TASKS
            for row, scheme in schemes.items()
        ]

    def report(self, plan: Plan, datasets: Mapping[str, Dataset], outcomes: list[TrialResult]) -> Report:
        runs = {task: [run for run in outcomes if run.trial.task.startswith(task)] for task in TASKS}
        tasks = {task: reports.by_row(runs[task], LABELS) for task in TASKS}
        limits = {task: int(dataset.store.lengths[dataset.pairs].max()) for task, dataset in datasets.items()}
        tables = []
        for task, rows in tasks.items():
            tables.append(_summary(task, rows, limits[task]))
            tables.append(reports.length_table(f"{TASKS[task]}: BLEU by length", rows, LABELS))
        return Report(
            "Positions, beyond the lengths seen in training",
            "The paper chose sinusoids because they might carry over to longer sentences (section 3.5), and didn't "
            "test that. Here each model trains on short pairs alone, and is tested on others of all lengths. Long "
            "sentences are harder anyway: the control, with sinusoids, trains on all lengths to show by how much.",
            _figure(tasks, limits),
            "The mean and range of the seeds. Only the control trained on pairs in the grey area.",
            tables,
        )


@cache
def copying() -> StudyCorpus:
    """Return the copying task: lines of random letters, a token each, whose translation is the line itself."""
    generator = random.Random(0)
    sizes = (generator.randrange(4, int(EDGES[-1] * COPY_LIMIT)) for _ in range(COPY_PAIRS))
    lines = list(dict.fromkeys(" ".join(generator.choices(string.ascii_lowercase, k=size)) for size in sizes))
    pieces = FIXED_PIECES + 1 + 2 * len(string.ascii_lowercase)  # The space, and each letter with one and without.
    vocabulary = learn_vocabulary(lines[:1000], VocabularyConfig(size=pieces))
    corpus = CleanCorpus("the copying task", [Pair(line, line) for line in lines], [], 0, Counter(), "")
    return StudyCorpus(corpus, [], Direction(source="zxx", target="zxx"), vocabulary)  # The code for no language.


def short_and_all(corpus: StudyCorpus, base: Settings, limit: int | None) -> tuple[Dataset, Dataset]:
    """Return data that trains on the pairs within the limit, and data that trains on all. Both test on all lengths.

    A test set has few long sentences, so the test pairs come from the training files, and are kept out of training.
    """
    pairs = design.shuffled(corpus.text.train)
    lengths = design.token_lengths(pairs, corpus.vocabulary).max(axis=1)
    limit = min(limit or int(np.quantile(lengths, SHORT_SHARE, method="lower")), base.corpus.max_tokens)
    edges = [min(int(edge * limit), base.corpus.max_tokens) for edge in EDGES]
    chosen = []
    for group in design.length_groups(lengths, edges):
        spare = int(len(group.pairs) * (0.75 if group.length > limit else 0.1))  # The control needs some long ones.
        if spare >= MIN_GROUP:
            chosen += group.pairs[: min(spare, MAX_GROUP)].tolist()
    test = [pairs[index] for index in chosen]
    held = {pair.source for pair in test}
    kept = [index for index, pair in enumerate(pairs) if pair.source not in held]
    short = np.flatnonzero(lengths[kept] <= limit)
    if not (len(short) and chosen and lengths[chosen].min() <= limit < lengths[chosen].max()):
        raise DragomanError(
            f"{corpus.text.name} has too few pairs on one side of {limit} tokens to train on short ones and test on "
            "longer ones. Give a corpus of some hundreds of pairs or more, of mixed lengths."
        )
    valid = test[:FEW_VALID_PAIRS]
    corpus = replace(corpus, text=replace(corpus.text, valid=valid).only([pairs[index] for index in kept]))
    whole = design.make_dataset(corpus, base, valid, test, design.length_groups(lengths[chosen], edges))
    log.info(
        f"Of those in {corpus.text.name}, all but the control keep to the {len(short):,} pairs of up to {limit} "
        f"tokens. Another {len(test):,} are held out to test on."
    )
    return replace(whole, pairs=short), whole


def _summary(task: str, rows: Mapping[str, RowRuns], limit: int) -> ReportTable:
    def bleu(run: TrialResult, longer: bool) -> float:
        return statistics.fmean(score.bleu for score in run.scores if (score.length > limit) == longer)

    within = {name: [bleu(run, longer=False) for run in seeds.succeeded] for name, seeds in rows.items()}
    beyond = {name: [bleu(run, longer=True) for run in seeds.succeeded] for name, seeds in rows.items()}
    comparison = Comparison(beyond, "sinusoidal")
    return ReportTable.of(
        f"{TASKS[task]}, trained on up to {limit} tokens",
        f"BLEU, averaged over the groups of lengths below. {SPREAD} {comparison.rule('BLEU beyond the limit')}",
        {
            "Positions": [LABELS[name] for name in rows],
            **reports.columns_of(rows, "Seeds"),
            "Within the limit": [spread(values, 1) for values in within.values()],
            "Beyond it": [spread(values, 1) for values in beyond.values()],
            "Beyond it, against sinusoids": [comparison.verdict(name) for name in rows],
        },
    )


def _figure(tasks: Mapping[str, Mapping[str, RowRuns]], limits: Mapping[str, int]) -> "drawing.Figure":
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = drawing.new_figure(11, 6.4)
    grid = figure.subplots(2, len(tasks), sharex="col")
    for (task, rows), (above, below) in zip(tasks.items(), grid.T, strict=True):
        for name, seeds in rows.items():
            style = reports.line_style(list(LABELS).index(name))
            reports.plot_by_length(above, seeds, "bleu", **style)
            reports.plot_by_length(below, seeds, "perplexity", **style)
            if task == "corpus":
                above.plot([], [], label=LABELS[name], **style)
        above.set(title=TASKS[task], ylabel="BLEU (higher is better)", ylim=0)
        below.set(xlabel="Tokens on the longer side", ylabel="Perplexity (lower is better)", yscale="log")
        below.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        below.yaxis.set_major_formatter("{x:,.0f}")
        limit, (left, right) = limits[task], above.get_xlim()
        for axes in (above, below):
            axes.axvspan(limit, max(right, limit), color="grey", alpha=0.12, linewidth=0)
            axes.axvline(limit, color="grey", linestyle="--", linewidth=1)
            axes.set_xlim(left, max(right, limit))
            axes.grid()
        top = below.get_xaxis_transform()
        below.annotate("Training limit", (limit, 1), (4, -14), top, "offset points", color="dimgrey")
    figure.legend(loc="outside upper center", ncols=len(LABELS))
    return figure
