"""Make one run of a study: train a model with the trainer that `train` assembles, and score its last weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import torch

from dragoman.config import Record, Settings
from dragoman.data.token_store import Integers
from dragoman.formats.pairs import Pair
from dragoman.model.signature import plugin_signature
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.studies.baselines import ARCHITECTURES
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.checkpoints import read_checkpoint
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.plugin_checks import can_pack
from dragoman.training.run import Launch, Run, Validation
from dragoman.training.trainer import DivergenceError
from dragoman.workflows.training.assembly import assemble, make_validator
from dragoman.workflows.training.builders import FromScratch
from dragoman.workflows.training.plan import ModelPlan
from dragoman.workflows.training.preparing import TrainingData

# Numbers can stay finite in a ruined model. Guessing at random has the vocabulary's size as its perplexity, and a
# model counts as diverged at this many times that.
RUINED_PERPLEXITY = 2

Expectation = Literal["better", "worse", "same"]


class RowKey(NamedTuple):
    """Trials that share this key differ only in their seed, or in what is being tuned."""

    row: str
    task: str
    tuning: bool


@dataclass(frozen=True)
class LengthGroup:
    """Some of a dataset's test pairs, which are scored together."""

    name: str
    length: float  # The mean, in tokens.
    pairs: Integers  # Their indexes among the test pairs.


@dataclass(frozen=True, kw_only=True)
class Dataset(TrainingData):
    """The data that all the runs of one task train on, and are scored on."""

    direction: Direction
    vocabulary: Vocabulary
    test: list[Pair]
    groups: list[LengthGroup]
    packed: bool = False  # Its Transformers train on packed batches.


class Trial(Record):
    """A run that a study asks for."""

    name: str  # It is also the name of its folder.
    row: str
    settings: Settings
    task: str = "corpus"
    architecture: str = "transformer"
    tuning: bool = False  # The run only helps to choose a learning rate or a model size, and never sees the test pairs.
    # `claim` and `expect` are copied from the trial's row, for reports that are made without the file of rows.
    claim: str = ""
    expect: Expectation | None = None

    @property
    def row_key(self) -> RowKey:
        return RowKey(self.row, self.task, self.tuning)

    @property
    def seed(self) -> int:
        return self.settings.training.seed


class Score(Record):
    """A run's scores on one group of test pairs."""

    group: str
    length: float
    sentences: int
    bleu: float
    chrf: float
    perplexity: float
    signature: str


class TrialResult(Record):
    """The costs and scores of a run that has ended."""

    trial: Trial
    parameters: int
    steps: int
    epochs: float
    flops: int
    seconds: float  # The time of its steps alone.
    diverged: bool
    curve: list[Validation] = []
    scores: list[Score] = []  # In the order of the task's groups. There are none after tuning or diverging.
    plugin_signature: tuple[float, ...] = ()

    @property
    def valid_perplexity(self) -> float:
        if self.diverged:
            return math.inf
        return self.curve[-1].perplexity


def plan_trial(trial: Trial, dataset: Dataset, folder: Path) -> ModelPlan:
    """Plan a trial from its start, or from the checkpoint in its folder."""
    launch = Launch(
        preset="study", settings=trial.settings, direction=dataset.direction, corpus_fingerprint=dataset.fingerprint
    )
    builder = FromScratch(
        dataset.vocabulary,
        architecture=ARCHITECTURES[trial.architecture],
        min_source_limit=trial.settings.corpus.max_tokens,  # A study must see long sentences translated whole.
    )
    plan = ModelPlan(
        folder=folder,
        run=Run(launch=launch, plugin_signature=plugin_signature(trial.settings.model)),
        settings=trial.settings,
        builder=builder,
        packed=dataset.packed and trial.architecture == "transformer" and can_pack(trial.settings.model),
        validates_whole=True,
    )
    checkpoint = read_checkpoint(folder)
    if not checkpoint:
        return plan
    return replace(
        plan,
        run=checkpoint.run,
        settings=checkpoint.run.launch.settings,
        builder=replace(builder, skips_corpus_initialization=True),
        packed=checkpoint.run.packing is not None,
        state=checkpoint.tensors,
    )


def run_trial(
    trial: Trial, dataset: Dataset, folder: Path, device: torch.device, report: Callable[[float], None]
) -> TrialResult:
    """Make the run in `folder`, or resume it. `report` gets the share of its budget that is spent."""
    plan = plan_trial(trial, dataset, folder)
    run = plan.run
    with assemble(plan, dataset, ProcessGroup(device)) as trainer:
        try:
            trainer.train(lambda progress: report(progress.share_done))
            diverged = run.validations[-1].perplexity > RUINED_PERPLEXITY * len(dataset.vocabulary)
        except DivergenceError:
            diverged = True
    scores = []
    if not diverged and not trial.tuning:
        scores = _score(trainer.model, dataset)
    return TrialResult(
        trial=trial,
        parameters=trainer.model.parameter_count,
        steps=run.clock.steps,
        epochs=trainer.epochs,
        flops=run.clock.flops,
        seconds=run.step_seconds,
        diverged=diverged,
        curve=run.validations,
        scores=scores,
        plugin_signature=run.plugin_signature,
    )


def _score(model: StoredModel, dataset: Dataset) -> list[Score]:
    model.network.eval()
    validator = make_validator(model, dataset.test, split=False)
    group_scores = validator.score_groups([group.pairs for group in dataset.groups])
    return [
        Score(
            group=group.name,
            length=group.length,
            sentences=scores.sentences,
            bleu=scores.bleu,
            chrf=scores.chrf,
            perplexity=scores.perplexity,
            signature=scores.signature,
        )
        for group, scores in zip(dataset.groups, group_scores, strict=True)
    ]
