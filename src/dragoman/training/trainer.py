"""Run the training loop: step, validate, keep the best weights and save, until the budget is spent."""

import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from dragoman.config import describe_duration
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Batch
from dragoman.errors import DragomanError
from dragoman.model.transformer import Transformer
from dragoman.runtime.interrupts import deferred_interrupts
from dragoman.runtime.machine import release_freed_memory
from dragoman.storage.folder import StoredModel, save_model
from dragoman.storage.tensors import Tensors
from dragoman.training.checkpoints import BestWeights, Checkpoint, Snapshots
from dragoman.training.curve import TensorBoardWriter, can_draw, draw_curve, write_metrics
from dragoman.training.distributed.process_group import ProcessGroupError
from dragoman.training.run import LossPoint, Run, Validation
from dragoman.training.schedule import Budget, Clock, learning_rate
from dragoman.training.step import StepResult, TrainingStep
from dragoman.training.validation import ValidationSuite, describe_validation

log = logging.getLogger(__name__)

MAX_SKIPS_IN_A_ROW = 10
POINTS_PER_VALIDATION = 20
DRAW_AFTER_SECONDS = 300  # Drawing takes half a second, so a shorter run draws its curve only when it stops.
BEST_PREFIX = "best."  # In a checkpoint, it marks the best weights so far.


class DivergenceError(DragomanError):
    """The run's numbers are no longer finite."""


@dataclass(frozen=True)
class StepProgress:
    """How far a run has come, as it is reported after each step."""

    step: int
    epochs: float
    loss: float
    target_tokens_per_second: float
    share_done: float
    seconds_left: float

    def describe(self) -> str:
        status = f"step {self.step:,}, loss {self.loss:.2f}, {self.target_tokens_per_second:,.0f} tokens/s"
        return f"{status}, {describe_duration(round(self.seconds_left))} left"


class Trainer:
    """A trainer advances `run`, keeping the model folder usable and resumable all the while."""

    def __init__(
        self,
        run: Run,
        model: StoredModel,
        training_step: TrainingStep,
        sampler: BatchSampler,
        validation_suite: ValidationSuite,
        folder: Path,
        tensorboard: TensorBoardWriter | None = None,
    ) -> None:
        self.run = run
        self.model = model
        self.training_step = training_step
        self.sampler = sampler
        self.folder = folder
        self.first_step = run.clock.steps
        self._validation_suite = validation_suite
        self._tensorboard = tensorboard
        self._config = run.launch.settings.training
        self._budget = Budget.from_config(self._config, sampler.steps_per_epoch, run.earlier)
        self._snapshots = Snapshots(folder)
        self._best_weights = BestWeights(folder)
        self._skips_in_a_row = 0
        self._rate = 0.0
        self._clock_origin = 0.0  # The time at which the run would have begun, had it never stopped.
        self._saved_at_seconds = run.clock.seconds

    @property
    def epochs(self) -> float:
        return self.run.clock.steps / self.sampler.steps_per_epoch

    def restore(self, tensors: Tensors) -> None:
        """Load a checkpoint's tensors, emptying `tensors` to free their memory."""
        for name, tensor in self.training_step.state().items():
            tensor.copy_(tensors.pop(name))
        self._best_weights.keep({name.removeprefix(BEST_PREFIX): tensor for name, tensor in tensors.items()})
        tensors.clear()

    def train(self, report: Callable[[StepProgress], None]) -> None:
        """Run to the end. After an interrupt, save and then raise KeyboardInterrupt."""
        run = self.run
        step_batches = self.sampler.prefetch(run.clock.steps, rank=0, ranks=self.training_step.group.size)
        with deferred_interrupts() as interrupt, closing(step_batches):
            if run.launch.init and not run.validations:
                self._validate()  # The initial weights are the best until later weights beat them.
            self._clock_origin = time.perf_counter() - run.clock.seconds
            while not run.finished and self._has_more_to_do():
                result = self._step(step_batches, interrupt.is_set)
                report(self._progress(result))
                # While steps fail, the weights are suspect, and must not replace the last good checkpoint.
                if not self._skips_in_a_row and self._has_more_to_do():
                    self._validate_and_save_if_due()
            if not run.finished:
                self._finish()
            self._save(draw=True)

    def _has_more_to_do(self) -> bool:
        patience = self._config.patience or math.inf
        return self._budget.left(self.run.clock) > 0 and self.run.validations_since_best < patience

    def _step(self, step_batches: Iterator[list[Batch]], cancelled: Callable[[], bool]) -> StepResult:
        """Take one step and record it. If it is cancelled or a process is lost, save and then raise."""
        run = self.run
        began = time.perf_counter()
        self._rate = learning_rate(run.launch.settings, self._budget, run.budget_start, run.clock)
        self.model.network.train()
        try:
            result = self.training_step.step(run.clock.steps, next(step_batches), self._rate, cancelled)
        except ProcessGroupError:  # It is raised before the update, so the last step's state is whole.
            self._save(draw=False)
            raise
        if result is None:
            self._save(draw=True)
            raise KeyboardInterrupt

        run.clock = Clock(
            steps=run.clock.steps + 1,
            seconds=time.perf_counter() - self._clock_origin,
            flops=run.clock.flops + result.flops,
        )
        run.step_seconds += time.perf_counter() - began
        run.target_tokens += result.target_tokens
        if math.isnan(result.loss):
            self._record_skip()
        else:
            self._record_loss(result.loss)
        return result

    def _record_skip(self) -> None:
        self.run.skipped_steps += 1
        self._skips_in_a_row += 1
        log.warning(f"Skipped step {self.run.clock.steps:,}: its gradient isn't finite.")
        if self._skips_in_a_row == MAX_SKIPS_IN_A_ROW:
            raise self._divergence_error()

    def _record_loss(self, loss: float) -> None:
        self._skips_in_a_row = 0
        self.run.recent_losses.append(loss)
        if len(self.run.recent_losses) >= self._config.validate_steps / POINTS_PER_VALIDATION:
            self._add_point()

    def _add_point(self) -> None:
        """Turn the recent losses into a point of the learning curve."""
        run = self.run
        loss = statistics.fmean(run.recent_losses)
        run.points.append(
            LossPoint(step=run.clock.steps, seconds=run.clock.seconds, loss=loss, learning_rate=self._rate)
        )
        run.recent_losses = []

    def _progress(self, result: StepResult) -> StepProgress:
        run = self.run
        spent = self._budget.spent(run.clock)
        return StepProgress(
            step=run.clock.steps,
            epochs=self.epochs,
            loss=run.points[-1].loss if run.points else result.loss,
            target_tokens_per_second=run.target_tokens_per_second,
            share_done=min(1.0, spent / self._budget.amount),
            seconds_left=self._budget.left(run.clock) * run.clock.seconds / spent,
        )

    def _validate_and_save_if_due(self) -> None:
        clock = self.run.clock
        is_validation_due = clock.steps % self._config.validate_steps == 0
        is_checkpoint_due = clock.seconds - self._saved_at_seconds >= self._config.checkpoint_seconds
        if is_validation_due:
            self._validate()
        if is_validation_due or is_checkpoint_due:
            self._save(draw=clock.seconds > DRAW_AFTER_SECONDS)
            self._saved_at_seconds = clock.seconds

    def _validate(self, averaged: int = 1) -> None:
        """Score the network's weights, and keep them if they are the best so far."""
        run = self.run
        network = self.model.network.eval()
        validation = self._score(averaged)
        run.validations.append(validation)
        run.validations_since_best += 1
        is_worse_than_initial = run.initial_validation is not None and validation.bleu < run.initial_validation.bleu
        if validation.beats(run.best) and not is_worse_than_initial:
            run.best = validation
            run.validations_since_best = 0
            self._best_weights.keep(network.state_dict())
        may_be_averaged = self._config.average > 1 and averaged == 1 and validation.step > 0
        if may_be_averaged:
            self._snapshots.add(validation.step, network.state_dict())
        log.info(describe_validation(validation, is_best=run.best is validation))

    def _score(self, averaged: int) -> Validation:
        release_freed_memory()
        try:
            validation = self._validation_suite.validate(self.run, averaged)
        except DragomanError as error:
            raise self._divergence_error() from error
        if not math.isfinite(validation.perplexity):
            raise self._divergence_error()
        release_freed_memory()
        return validation

    def _finish(self) -> None:
        run = self.run
        if self._budget.left(run.clock):
            log.info(f"Stopping early: the last {run.validations_since_best} validations brought nothing better.")
        if run.recent_losses:
            self._add_point()
        if not run.validations or run.validations[-1].step < run.clock.steps:
            self._validate()
        steps = self._steps_to_average()
        if len(steps) > 1:
            self._validate_mean(steps)
        run.finished = True

    def _steps_to_average(self) -> list[int]:
        steps = [validation.step for validation in self.run.validations if validation.averaged == 1]
        return self._snapshots.saved_steps(steps[-self._config.average :])

    def _validate_mean(self, steps: list[int]) -> None:
        """Validate the mean of some snapshots. The last weights are put back, as a larger budget goes on from them."""
        network = self.model.network
        last_weights = {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items()}
        network.load_state_dict(self._snapshots.mean(steps))
        self._validate(averaged=len(steps))
        network.load_state_dict(last_weights)

    def _save(self, draw: bool) -> None:
        """Write a checkpoint, the best model and the learning curve, unless the latest step failed."""
        if self._skips_in_a_row and not self.run.finished:
            return
        release_freed_memory()
        best_weights = self._best_weights.read()
        tensors = self.training_step.state() | {BEST_PREFIX + name: tensor for name, tensor in best_weights.items()}
        Checkpoint(self.run, self.model.vocabularies.source, tensors).write(self.folder)
        del tensors  # The step's state may be a copy, which saving the model has no need of.
        self._snapshots.keep_only(self._steps_to_average())
        if isinstance(self.model.network, Transformer):  # A model folder can't describe a study's baselines.
            save_model(self.folder, self.model, best_weights or self.model.network.state_dict())
        write_metrics(self.folder, self.run)
        if self._tensorboard:
            self._tensorboard.update(self.run)
        if draw and can_draw():
            draw_curve(self.folder, self.run)

    def _divergence_error(self) -> DivergenceError:
        message = f"Training has diverged: by step {self.run.clock.steps:,} its numbers are no longer finite."
        if self.run.best:
            message += f" {self.folder} keeps the last good checkpoint, and the best model."
        return DivergenceError(f"{message} Train into another --out with a lower training.learning_rate.")
