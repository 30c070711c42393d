"""Decide how long to train, and at what learning rate."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from dragoman.config import Settings, TrainingConfig

MIN_SHARE_LEFT = 0.1  # A phase gets at least this share of the budget, even if earlier phases have overrun it.


class Clock(NamedTuple):
    """The training so far, in each unit that a budget can have."""

    steps: int = 0
    seconds: float = 0.0
    flops: int = 0


def with_budget_left(config: TrainingConfig, earlier: Clock) -> TrainingConfig:
    """Return the settings with the budget that earlier phases have left. Epochs count anew in each phase."""
    budget_left: dict[str, float] = {}
    if config.time:
        budget_left["time"] = _amount_left(config.time, earlier.seconds)
    if config.steps:
        budget_left["steps"] = math.ceil(_amount_left(config.steps, earlier.steps))
    if config.flops:
        budget_left["flops"] = _amount_left(config.flops, earlier.flops)
    return config.model_copy(update=budget_left)


def _amount_left(amount: float, spent: float) -> float:
    return max(amount - spent, MIN_SHARE_LEFT * amount)


def with_budget_spent_added(config: TrainingConfig, earlier: Clock) -> TrainingConfig:
    """Return the settings with a budget that also covers what earlier phases have spent.

    `with_budget_left` undoes this.
    """
    total_budget: dict[str, float] = {}
    if config.time:
        total_budget["time"] = config.time + earlier.seconds
    if config.steps:
        total_budget["steps"] = config.steps + earlier.steps
    if config.flops:
        total_budget["flops"] = config.flops + earlier.flops
    return config.model_copy(update=total_budget)


@dataclass(frozen=True)
class Budget:
    """How long a phase of training may go on. The unit is the name of a field of `Clock`."""

    amount: float
    unit: Literal["steps", "seconds", "flops"]

    @classmethod
    def from_config(cls, config: TrainingConfig, steps_per_epoch: int, earlier: Clock = Clock()) -> Self:  # noqa: B008
        """Return the budget that is left after earlier phases. Epochs become steps, and the default is one epoch."""
        config = with_budget_left(config, earlier)
        if config.time is not None:
            return cls(config.time, "seconds")
        if config.flops is not None:
            return cls(config.flops, "flops")
        if config.steps:
            return cls(config.steps, "steps")
        epochs = config.epochs or 1
        return cls(max(1, round(epochs * steps_per_epoch)), "steps")

    def spent(self, clock: Clock) -> float:
        return float(getattr(clock, self.unit))

    def left(self, clock: Clock) -> float:
        return max(0.0, self.amount - self.spent(clock))


def paper_rate(step: int, d_model: int, warmup_steps: int) -> float:
    """Return the learning rate of equation 3. Steps count from 1."""
    return math.pow(d_model, -0.5) * min(math.pow(step, -0.5), step * math.pow(warmup_steps, -1.5))


def peak_rate(settings: Settings) -> float:
    """Return the learning rate that is set, or else the paper's rate at the end of its warm-up."""
    config = settings.training
    return config.learning_rate or paper_rate(config.warmup_steps, settings.model.d_model, config.warmup_steps)


def learning_rate(settings: Settings, budget: Budget, start: Clock, now: Clock) -> float:
    """Return the next step's rate. `start` is where the present budget took over: zero, unless a run was extended."""
    config = settings.training
    peak = peak_rate(settings)
    if config.schedule == "inverse_sqrt":
        d_model = settings.model.d_model
        paper_peak = paper_rate(config.warmup_steps, d_model, config.warmup_steps)
        return peak / paper_peak * paper_rate(now.steps + 1, d_model, config.warmup_steps)

    # The rate rises, stays level and then falls. A step takes the rate at its middle, so that the first and the last
    # aren't wasted on a rate of zero.
    spent_at_middle = budget.spent(now) + _half_step(budget, now)
    progress = min(1.0, (spent_at_middle - budget.spent(start)) / budget.left(start))
    warmup_factor = 1.0
    if progress < config.warmup_share:
        warmup_factor = progress / config.warmup_share
    decay_factor = (1 - progress) / config.decay_share
    return peak * min(warmup_factor, decay_factor)


def _half_step(budget: Budget, now: Clock) -> float:
    """Return half of what a step spends on average. Before the first step, that is known only for a budget of steps."""
    if now.steps:
        return 0.5 * budget.spent(now) / now.steps
    if budget.unit == "steps":
        return 0.5
    return 0.0
