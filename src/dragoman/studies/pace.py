"""Estimate what a trial will cost, from a few real steps."""

import math
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import torch

from dragoman.config import Settings, TrainingConfig
from dragoman.studies.trials import Dataset, Trial, plan_trial
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.trainer import Trainer
from dragoman.workflows.training.assembly import assemble

MIN_PILOT_STEPS = 2
MAX_PILOT_STEPS = 6
PILOT_SECONDS = 2.0
SCORING_COST = 0.35  # What a token of one hypothesis costs, as a share of training on it. It is roughly measured.


@dataclass(frozen=True)
class Pace:
    """The cost of one training step of a trial, and the total time of its validations and final scoring."""

    step_seconds: float
    step_flops: float
    scoring_seconds: float
    steps_per_epoch: int

    def seconds(self, settings: Settings, share_done: float = 0.0) -> float:
        """Return the time that a trial with this budget still needs."""
        steps = _budget_in_steps(settings.training, self.step_flops)
        return (1 - share_done) * self.step_seconds * steps + self.scoring_seconds


@dataclass
class _Pilot:
    """The measurements of a few steps."""

    step_seconds: list[float] = field(default_factory=list)
    flops: int = 0
    target_tokens: int = 0
    passes: int = 0

    @property
    def is_enough(self) -> bool:
        if len(self.step_seconds) < MIN_PILOT_STEPS:
            return False
        return len(self.step_seconds) >= MAX_PILOT_STEPS or sum(self.step_seconds) >= PILOT_SECONDS

    @property
    def pass_seconds(self) -> float:
        typical_step = statistics.median_low(self.step_seconds[1:])  # The first is slow, as it warms up.
        return typical_step * len(self.step_seconds) / self.passes


def measure_pace(trial: Trial, dataset: Dataset, device: torch.device) -> Pace:
    with (
        tempfile.TemporaryDirectory() as folder,
        assemble(plan_trial(trial, dataset, Path(folder)), dataset, ProcessGroup(device)) as trainer,
    ):
        pilot = _time_steps(trainer)
    accumulation = trainer.sampler.accumulation
    step_flops = pilot.flops / pilot.passes * accumulation
    token_seconds = pilot.pass_seconds * pilot.passes / pilot.target_tokens
    hypothesis_seconds = SCORING_COST * token_seconds * float(dataset.store.lengths[:, 1].mean())
    return Pace(
        step_seconds=pilot.pass_seconds * accumulation,
        step_flops=step_flops,
        scoring_seconds=hypothesis_seconds * _hypothesis_count(trial, dataset, step_flops),
        steps_per_epoch=trainer.sampler.steps_per_epoch,
    )


def _time_steps(trainer: Trainer) -> _Pilot:
    """Time a few steps, with one pass for each worker, as a step of many passes can take minutes."""
    pilot = _Pilot()
    while not pilot.is_enough:
        number = len(pilot.step_seconds)
        began = time.perf_counter()
        batches = trainer.sampler.batches(number)[: trainer.training_step.worker_count]
        result = trainer.training_step.step(number, batches, rate=0.0)
        assert result is not None  # Nothing cancels it.
        pilot.step_seconds.append(time.perf_counter() - began)
        pilot.flops += result.flops
        pilot.target_tokens += result.target_tokens
        pilot.passes += len(batches)
    return pilot


def _hypothesis_count(trial: Trial, dataset: Dataset, step_flops: float) -> int:
    """Count the hypotheses of all a trial's validations and its test. A pair's perplexity costs about one more."""
    config = trial.settings.training
    validations = math.ceil(_budget_in_steps(config, step_flops) / config.validate_steps)
    count = 2 * validations * len(dataset.valid)
    if not trial.tuning:
        count += (1 + trial.settings.decoding.beam) * len(dataset.test)
    return count


def _budget_in_steps(config: TrainingConfig, step_flops: float) -> float:
    return config.steps or (config.flops or 0) / step_flops
