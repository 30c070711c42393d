"""Make one run of a study: train a model with the product's trainer, and score its last weights."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

from dragoman.config import Record, Settings, TrainingConfig
from dragoman.data.packing import Packing
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Integers, TokenStore
from dragoman.formats.pairs import Pair
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.studies.baselines import ARCHITECTURES
from dragoman.text.vocabulary import Vocabulary
from dragoman.training.checkpoints import read_checkpoint
from dragoman.training.hardware import open_step
from dragoman.training.run import Launch, Run, Validation
from dragoman.training.trainer import DivergenceError, Trainer
from dragoman.workflows.training.assembly import make_validator, new_model, packing_for

PILOT_STEPS, PILOT_SECONDS = 6, 2.0
SCORING_COST = 0.35  # Of a token for each hypothesis in the beam, as a share of training on it. Roughly measured.

Expectation = Literal["better", "worse", "same"]
RowKey = tuple[str, str, bool]  # Trials that share it are taken to go at one pace.


@dataclass(frozen=True)
class LengthGroup:
    name: str
    length: float  # The mean, in tokens.
    pairs: Integers


@dataclass(frozen=True)
class Dataset:
    """The data that all the runs of one task train on, and are scored on."""

    direction: Direction
    vocabulary: Vocabulary
    fingerprint: str
    store: TokenStore
    pairs: Integers  # Those of the store to train on.
    valid: list[Pair]  # For the trainer's own validations.
    test: list[Pair]
    groups: list[LengthGroup]  # Of `test`.
    packed: bool = False  # Its Transformers train on packed batches.


class Trial(Record):
    name: str  # Of its folder.
    row: str
    settings: Settings
    task: str = "corpus"
    architecture: str = "transformer"
    tuning: bool = False  # It serves to choose a learning rate, and never sees the test pairs.
    claim: str = ""  # These two are its row's, kept for reports that are made without the file of rows.
    expect: Expectation | None = None

    @property
    def row_key(self) -> RowKey:
        return self.row, self.task, self.tuning


class Score(Record):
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
    seconds: float  # Of its steps alone.
    diverged: bool
    curve: list[Validation] = []
    scores: list[Score] = []  # In the order of the task's groups. There are none after tuning or diverging.

    @property
    def valid_perplexity(self) -> float:
        return math.inf if self.diverged else self.curve[-1].perplexity


@dataclass(frozen=True)
class Pace:
    """An estimate of what a trial will cost, from a few real steps."""

    step_seconds: float
    step_flops: float
    scoring_seconds: float
    steps_per_epoch: int

    def seconds(self, settings: Settings, share_done: float = 0.0) -> float:
        return (1 - share_done) * self.step_seconds * _steps(settings.training, self.step_flops) + self.scoring_seconds


def run_trial(
    trial: Trial, dataset: Dataset, folder: Path, device: torch.device, report: Callable[[float], None]
) -> TrialResult:
    """Make the run in `folder`, or resume it. `report` gets the share of its budget that is spent."""
    checkpoint = read_checkpoint(folder)
    packing = checkpoint.run.packing if checkpoint else _new_packing(trial, dataset)
    launch, model, sampler = _assemble(trial, dataset, packing, device)
    run = checkpoint.run if checkpoint else Run(launch=launch, packing=packing)
    validators = [make_validator(model, dataset.valid, split=False)]
    with open_step(model.network, trial.settings.training, sampler) as training_step:
        trainer = Trainer(run, model, training_step, sampler, validators, folder)
        if checkpoint:
            trainer.restore(checkpoint.tensors)
        try:
            trainer.train(lambda progress: report(progress.share_done))
            # Numbers can stay finite in a ruined model. Guessing at random has the vocabulary's size as perplexity.
            diverged = run.validations[-1].perplexity > 2 * len(dataset.vocabulary)
        except DivergenceError:
            diverged = True
    model.network.eval()
    return TrialResult(
        trial=trial,
        parameters=model.parameters,
        steps=run.clock.steps,
        epochs=run.clock.steps / sampler.steps_per_epoch,
        flops=run.clock.flops,
        seconds=run.step_seconds,
        diverged=diverged,
        curve=run.validations,
        scores=[] if diverged or trial.tuning else _scores(model, dataset),
    )


def measure_pace(trial: Trial, dataset: Dataset, device: torch.device) -> Pace:
    """Time a few steps, with one pass for each worker, as a step of many passes can take minutes."""
    _, model, sampler = _assemble(trial, dataset, _new_packing(trial, dataset), device)
    seconds: list[float] = []
    flops = tokens = passes = 0
    with open_step(model.network, trial.settings.training, sampler) as training_step:
        while len(seconds) < 2 or (len(seconds) < PILOT_STEPS and sum(seconds) < PILOT_SECONDS):
            began, batches = time.perf_counter(), sampler.batches(len(seconds))[: training_step.workers]
            result = training_step.step(len(seconds), batches, rate=0.0)
            assert result is not None  # Nothing cancels it.
            seconds.append(time.perf_counter() - began)
            flops, tokens, passes = flops + result.flops, tokens + result.target_tokens, passes + len(batches)
    pass_seconds = statistics.median_low(seconds[1:]) * len(seconds) / passes
    pair_seconds = SCORING_COST * pass_seconds * passes / tokens * sampler.store.lengths[:, 1].mean()
    config, step_flops = trial.settings.training, flops / passes * sampler.accumulation
    validations = math.ceil(_steps(config, step_flops) / config.validate_steps)
    hypotheses = 2 * validations * len(dataset.valid)  # Perplexity costs about as much as one.
    hypotheses += 0 if trial.tuning else (1 + trial.settings.decoding.beam) * len(dataset.test)
    step_seconds = pass_seconds * sampler.accumulation
    return Pace(step_seconds, step_flops, float(pair_seconds * hypotheses), sampler.steps_per_epoch)


def _steps(config: TrainingConfig, step_flops: float) -> float:
    return config.steps or (config.flops or 0) / step_flops


def _new_packing(trial: Trial, dataset: Dataset) -> Packing | None:
    if dataset.packed and trial.architecture == "transformer":
        return packing_for(dataset.store.lengths[dataset.pairs], trial.settings)
    return None


def _assemble(
    trial: Trial, dataset: Dataset, packing: Packing | None, device: torch.device
) -> tuple[Launch, StoredModel, BatchSampler]:
    settings, config, direction = trial.settings, trial.settings.training, dataset.direction
    launch = Launch(preset="study", settings=settings, direction=direction, corpus_fingerprint=dataset.fingerprint)
    sampler = BatchSampler(
        dataset.store, dataset.pairs, config.batch_tokens, config.accumulation or 1, config.seed, packing=packing
    )
    # A study must see long sentences translated whole.
    model = new_model(
        launch, dataset.vocabulary, settings.corpus.max_tokens, sampler, ARCHITECTURES[trial.architecture]
    )
    model.network.to(device)
    return launch, model, sampler


def _scores(model: StoredModel, dataset: Dataset) -> list[Score]:
    validator = make_validator(model, dataset.test, split=False)
    found = validator.score_groups([group.pairs for group in dataset.groups])
    return [
        Score.model_validate(vars(scores) | {"group": group.name, "length": group.length}, extra="ignore")
        for group, scores in zip(dataset.groups, found, strict=True)
    ]
