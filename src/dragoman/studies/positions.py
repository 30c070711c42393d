"""The study of section 3.5's guess, which the paper didn't test, that sinusoids carry over to longer sentences."""

import logging
import random
import statistics
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from dragoman.config import Settings, VocabularyConfig
from dragoman.data.prepared import CleanCorpus
from dragoman.data.token_store import Integers
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.storage.manifest import Direction
from dragoman.studies import design, drawing, reports
from dragoman.studies.design import FEW_VALID_PAIRS, Study, StudyCorpus
from dragoman.studies.records import StudyPlan
from dragoman.studies.reports import SPREAD, Report, ReportTable, RowComparison, RowRuns, describe_spread
from dragoman.studies.trials import Dataset, Trial, TrialResult
from dragoman.text.vocabulary import FIXED_PIECES, learn_vocabulary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger(__name__)

CONTROL = "control"  # Sinusoids, trained on every length. Long sentences are harder even for it.
LABELS = {
    "sinusoidal": "Sinusoids",
    "learned": "Learned",
    "relative": "Relative bias",
    "rotary": "Rotary",
    "none": "No positions",
    CONTROL: "Control: all lengths",
}
TASKS = {"corpus": "Translation", "copy": "Copying"}
SHORT_SHARE = 0.6  # The training limit is the length that this share of a corpus's pairs keep within.
EDGES = (0, 0.75, 1, 1.15, 1.3, 1.5, 2, 3)  # The edges of the groups to test on, as multiples of that limit.
MIN_GROUP = 5  # In pairs.
MAX_GROUP = 150
# The largest share of a group's pairs that is taken for testing. The control needs some long pairs to train on.
SHORT_TEST_SHARE = 0.1
LONG_TEST_SHARE = 0.75

COPY_LIMIT = 20  # The copying task's training limit, in tokens.
COPY_PAIRS = 60_000
COPY_SHARE = 0.5  # Copying is soon learned, so it gets this share of the steps.
MIN_COPY_LETTERS = 4
COPY_VOCABULARY_LINES = 1000
NO_LANGUAGE = "zxx"


class Positions(Study):
    name = "positions"

    def __init__(self, asked_rows: Sequence[str], seed_count: int) -> None:
        self._rows = design.choose_rows(asked_rows, list(LABELS))
        self._seed_count = seed_count

    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        datasets = {}
        for task, task_corpus, limit in [("corpus", corpus, None), ("copy", copying_corpus(), COPY_LIMIT)]:
            short, all_lengths = short_and_all(task_corpus, base, limit)
            datasets[task] = short
            datasets[f"{task}-{CONTROL}"] = all_lengths
        return datasets

    def trials(self, plan: StudyPlan, results: Mapping[str, TrialResult]) -> list[Trial]:
        steps = {"corpus": plan.steps, "copy": max(1, round(COPY_SHARE * plan.steps))}
        trials = []
        for settings in design.with_each_seed(plan.base, self._seed_count):
            for task in TASKS:
                task_settings = settings.with_layers({"training.steps": steps[task]})
                trials += [_make_trial(task, row, task_settings) for row in self._rows]
        return trials

    def report(self, plan: StudyPlan, datasets: Mapping[str, Dataset], results: list[TrialResult]) -> Report:
        rows_by_task = {}
        limits = {}
        tables = []
        for task, label in TASKS.items():
            rows = reports.by_row([run for run in results if run.trial.task.startswith(task)], LABELS)
            rows_by_task[task] = rows
            limits[task] = int(datasets[task].store.lengths[datasets[task].pairs].max())
            tables.append(_summary_table(task, rows, limits[task]))
            tables.append(reports.length_table(f"{label}: BLEU by length", rows, LABELS))
        return Report(
            title="Positions, beyond the lengths seen in training",
            question=(
                "The paper chose sinusoids because they might carry over to longer sentences (section 3.5), and didn't "
                "test that. Here each model trains on short pairs alone, and is tested on others of all lengths. Long "
                "sentences are harder anyway: the control, with sinusoids, trains on all lengths to show by how much."
            ),
            figure=_figure(rows_by_task, limits),
            caption="The mean and range of the seeds. Only the control trained on pairs in the grey area.",
            tables=tables,
        )


def _make_trial(task: str, row: str, settings: Settings) -> Trial:
    name = f"{task}-{row}-seed{settings.training.seed}"
    positions = row
    if row == CONTROL:
        positions = "sinusoidal"
        task = f"{task}-{CONTROL}"
    return Trial(name=name, row=row, task=task, settings=settings.with_layers({"model.positions": positions}))


@cache
def copying_corpus() -> StudyCorpus:
    """Return the copying task: lines of random letters, a token each, whose translation is the line itself."""
    generator = random.Random(0)
    lines = []
    for _ in range(COPY_PAIRS):
        length = generator.randrange(MIN_COPY_LETTERS, int(EDGES[-1] * COPY_LIMIT))
        lines.append(" ".join(generator.choices(string.ascii_lowercase, k=length)))
    lines = list(dict.fromkeys(lines))
    # The added pieces are the space, and each letter with and without a space before it.
    piece_count = FIXED_PIECES + 1 + 2 * len(string.ascii_lowercase)
    vocabulary = learn_vocabulary(lines[:COPY_VOCABULARY_LINES], VocabularyConfig(size=piece_count))
    pairs = [Pair(line, line) for line in lines]
    text = CleanCorpus(name="the copying task", train=pairs, valid=[], held_out=0, dropped=Counter(), fingerprint="")
    direction = Direction(source=NO_LANGUAGE, target=NO_LANGUAGE)
    return StudyCorpus(text, test=[], direction=direction, vocabulary=vocabulary)


def short_and_all(corpus: StudyCorpus, base: Settings, limit: int | None) -> tuple[Dataset, Dataset]:
    """Return data that trains on the pairs within the limit, and data that trains on all. Both test on all lengths.

    A test set has few long sentences, so the test pairs come from the training files, and are kept out of training.
    """
    pairs = design.shuffle_pairs(corpus.text.train)
    lengths = design.token_lengths(pairs, corpus.vocabulary).max(axis=1)
    limit = min(limit or int(np.quantile(lengths, SHORT_SHARE, method="lower")), base.corpus.max_tokens)
    edges = [min(int(edge * limit), base.corpus.max_tokens) for edge in EDGES]

    test_indexes = _choose_test_pairs(lengths, edges, limit)
    test = [pairs[index] for index in test_indexes]
    test_lengths = lengths[test_indexes]
    test_sources = {pair.source for pair in test}
    train_indexes = [index for index, pair in enumerate(pairs) if pair.source not in test_sources]
    short_rows = np.flatnonzero(lengths[train_indexes] <= limit)
    tests_both_sides = (test_lengths <= limit).any() and (test_lengths > limit).any()
    if not len(short_rows) or not tests_both_sides:
        raise DragomanError(
            f"{corpus.text.name} has too few pairs on one side of {limit} tokens to train on short ones and test on "
            "longer ones. Give a corpus of some hundreds of pairs or more, of mixed lengths."
        )

    valid = test[:FEW_VALID_PAIRS]
    text = replace(corpus.text, valid=valid).with_training_pairs([pairs[index] for index in train_indexes])
    groups = design.length_groups(test_lengths, edges)
    all_lengths = design.make_dataset(replace(corpus, text=text), base, valid=valid, test=test, groups=groups)
    log.info(
        f"Of those in {text.name}, all but the control keep to the {len(short_rows):,} pairs of up to {limit} "
        f"tokens. Another {len(test):,} are held out to test on."
    )
    return replace(all_lengths, pairs=short_rows), all_lengths


def _choose_test_pairs(lengths: Integers, edges: list[int], limit: int) -> list[int]:
    """Return the indexes of the pairs to test on: the first pairs of each length group that can spare enough."""
    indexes = []
    for group in design.length_groups(lengths, edges):
        share = LONG_TEST_SHARE if group.length > limit else SHORT_TEST_SHARE
        spare_count = int(len(group.pairs) * share)
        if spare_count >= MIN_GROUP:
            indexes += group.pairs[: min(spare_count, MAX_GROUP)].tolist()
    return indexes


def _summary_table(task: str, rows: Mapping[str, RowRuns], limit: int) -> ReportTable:
    within = {}
    beyond = {}
    for name, row in rows.items():
        within[name] = [_mean_bleu(run, limit, is_beyond=False) for run in row.succeeded]
        beyond[name] = [_mean_bleu(run, limit, is_beyond=True) for run in row.succeeded]
    comparison = RowComparison(beyond, against="sinusoidal")
    return ReportTable.from_columns(
        f"{TASKS[task]}, trained on up to {limit} tokens",
        f"BLEU, averaged over the groups of lengths below. {SPREAD} "
        f"{comparison.describe_rule('BLEU beyond the limit')}",
        {
            "Positions": [LABELS[name] for name in rows],
            **reports.columns_of(rows, "Seeds"),
            "Within the limit": [describe_spread(values, 1) for values in within.values()],
            "Beyond it": [describe_spread(values, 1) for values in beyond.values()],
            "Beyond it, against sinusoids": [comparison.verdict(name) for name in rows],
        },
    )


def _mean_bleu(run: TrialResult, limit: int, is_beyond: bool) -> float:
    """Return a run's mean BLEU over the groups on one side of the limit."""
    return statistics.fmean(score.bleu for score in run.scores if (score.length > limit) == is_beyond)


def _figure(rows_by_task: Mapping[str, Mapping[str, RowRuns]], limits: Mapping[str, int]) -> "drawing.Figure":
    figure = drawing.new_figure(11, 6.4)
    grid = figure.subplots(2, len(rows_by_task), sharex="col")
    for column, (task, rows) in enumerate(rows_by_task.items()):
        bleu_axes, perplexity_axes = grid[:, column]
        for name, row in rows.items():
            style = reports.line_style(list(LABELS).index(name))
            reports.plot_by_length(bleu_axes, row, "bleu", **style)
            reports.plot_by_length(perplexity_axes, row, "perplexity", **style)
            if task == "corpus":
                bleu_axes.plot([], [], label=LABELS[name], **style)  # An empty line gives one entry in the legend.
        _label_axes(bleu_axes, perplexity_axes, TASKS[task])
        _mark_limit(bleu_axes, perplexity_axes, limits[task])
    figure.legend(loc="outside upper center", ncols=len(LABELS))
    return figure


def _label_axes(bleu_axes: "Axes", perplexity_axes: "Axes", title: str) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    bleu_axes.set(title=title, ylabel="BLEU (higher is better)", ylim=0)
    perplexity_axes.set(xlabel="Tokens on the longer side", ylabel="Perplexity (lower is better)", yscale="log")
    perplexity_axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    perplexity_axes.yaxis.set_major_formatter("{x:,.0f}")


def _mark_limit(bleu_axes: "Axes", perplexity_axes: "Axes", limit: int) -> None:
    """Draw the training limit, and shade the lengths beyond it."""
    left, right = bleu_axes.get_xlim()
    right = max(right, limit)
    for axes in (bleu_axes, perplexity_axes):
        axes.axvspan(limit, right, color="grey", alpha=0.12, linewidth=0)
        axes.axvline(limit, color="grey", linestyle="--", linewidth=1)
        axes.set_xlim(left, right)
        axes.grid()
    perplexity_axes.annotate(
        "Training limit",
        xy=(limit, 1),
        xycoords=perplexity_axes.get_xaxis_transform(),
        xytext=(4, -14),
        textcoords="offset points",
        color="dimgrey",
    )
