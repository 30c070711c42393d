"""Make the runs that a study still lacks, several at a time, and tell how it is going."""

import logging
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dragoman.config import describe_duration
from dragoman.errors import DragomanError
from dragoman.model.signature import have_changed
from dragoman.plugins import describe_plugins
from dragoman.runtime.interrupts import deferred_interrupts
from dragoman.studies.design import Study
from dragoman.studies.pace import Pace
from dragoman.studies.records import OUTCOME, RUNS, StudyPlan, read_outcomes, write_record
from dragoman.studies.trials import Dataset, RowKey, Trial, TrialResult
from dragoman.studies.workers import TrialPool
from dragoman.training.checkpoints import RESUME, read_checkpoint
from dragoman.training.schedule import Budget
from dragoman.workflows.training.resuming import mismatch_error

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
WHOLE_MINUTES_FROM = 120  # From this many seconds, an estimate is rounded to minutes.


@dataclass(frozen=True)
class StudyProgress:
    runs_done: int
    runs: int
    share_done: float  # Of this launch's work.
    seconds_left: float

    def describe(self) -> str:
        return f"{self.runs_done} of {self.runs} runs, {describe_duration(round(self.seconds_left))} left"


class Runner:
    """A runner hands a study's trials to the workers, and stores each result as it comes."""

    def __init__(self, study: Study, plan: StudyPlan, datasets: dict[str, Dataset], folder: Path) -> None:
        self._study = study
        self._plan = plan
        self._datasets = datasets
        self._folder = folder
        self.results = read_outcomes(folder)
        self._trials = study.trials(plan, self.results)
        self._shares_done = {trial.name: self._stored_share(trial) for trial in self._trials}
        self._paces: dict[RowKey, Pace] = {}

    def run(self, workers: TrialPool, report: Callable[[StudyProgress], None]) -> None:
        """Make the runs that are lacking. After an interrupt, raise KeyboardInterrupt: the pool saves as it closes."""
        if not self._unfinished_trials():
            log.info(f"All {len(self._trials)} runs are made already.")
            return
        self._paces = workers.paces(self._unfinished_trials(), self._datasets)
        log.info(
            f"Runs to make: {len(self._unfinished_trials())} of {len(self._trials)}, {workers.size} at a time. "
            f"That will take about {_describe_roughly(self._seconds_left(workers.size))}."
        )
        began = time.monotonic()
        with deferred_interrupts() as interrupt:
            while self._unfinished_trials():
                if interrupt.is_set():
                    raise KeyboardInterrupt
                workers.check_alive()
                self._start_ready_trials(workers)
                for result in workers.collect(POLL_SECONDS):
                    self._record(result)
                self._shares_done |= workers.progress()
                report(self._progress(time.monotonic() - began, workers.size))

    def _unfinished_trials(self) -> list[Trial]:
        return [trial for trial in self._trials if trial.name not in self.results]

    def _run_folder(self, trial: Trial) -> Path:
        return self._folder / RUNS / trial.name

    def _start_ready_trials(self, workers: TrialPool) -> None:
        unfinished = self._unfinished_trials()
        for trial in unfinished:
            if len(workers.running) >= workers.size:
                return
            if trial not in workers.running.values() and self._study.is_ready(trial, unfinished):
                workers.start(trial, self._datasets[trial.task], self._run_folder(trial))

    def _stored_share(self, trial: Trial) -> float:
        """Return the share of a trial that earlier launches have done, and refuse a row that has been changed."""
        if trial.name in self.results:
            stored_settings = self.results[trial.name].trial.settings
            signature = self.results[trial.name].plugin_signature
            share = 1.0
        else:
            checkpoint = read_checkpoint(self._run_folder(trial))
            if not checkpoint:
                return 0.0
            stored_settings = checkpoint.run.launch.settings
            signature = checkpoint.run.plugin_signature
            budget = Budget.from_config(stored_settings.training, steps_per_epoch=1)
            share = min(1.0, budget.spent(checkpoint.run.clock) / budget.amount)
        changes = stored_settings.differences(trial.settings)
        if changes:
            raise mismatch_error(self._folder, f"began with a row {trial.row} that has {changes}", "study")
        if have_changed(trial.settings.model, signature):
            raise DragomanError(
                f"The plugin {describe_plugins(trial.settings.model)} computes something else than when the run "
                f"{trial.name} began. Give the row a new name, which keeps the old one in the report. Or delete that "
                f"row's folders in {self._folder / RUNS}, and its runs will be made again."
            )
        return share

    def _progress(self, seconds_spent: float, worker_count: int) -> StudyProgress:
        seconds_left = self._seconds_left(worker_count)
        return StudyProgress(
            runs_done=len(self._trials) - len(self._unfinished_trials()),
            runs=len(self._trials),
            share_done=seconds_spent / (seconds_spent + seconds_left),
            seconds_left=seconds_left,
        )

    def _seconds_left(self, worker_count: int) -> float:
        """Return the remaining time divided among the workers, or that of the longest trial if that is more."""
        seconds = [
            self._paces[trial.row_key].seconds(trial.settings, self._shares_done.get(trial.name, 0.0))
            for trial in self._unfinished_trials()
        ]
        return max(sum(seconds) / worker_count, max(seconds, default=0.0))

    def _record(self, result: TrialResult) -> None:
        trial = result.trial
        write_record(self._run_folder(trial) / OUTCOME, result)
        shutil.rmtree(self._run_folder(trial) / RESUME, ignore_errors=True)  # It is several times the model's size.
        self.results[trial.name] = result
        self._trials = self._study.trials(self._plan, self.results)  # A result may settle what is to be tried next.
        if result.diverged:
            log.warning(f"{trial.name} has diverged, by step {result.steps:,}.")
        elif trial.tuning:
            log.info(f"{trial.name}: perplexity {result.valid_perplexity:,.2f} (validation).")
        else:
            first = result.scores[0]
            log.info(f"{trial.name}: perplexity {first.perplexity:,.2f}, BLEU {first.bleu:.1f} ({first.group}).")


def _describe_roughly(seconds: float) -> str:
    unit = 1 if seconds < WHOLE_MINUTES_FROM else 60
    return describe_duration(max(1, round(seconds / unit)) * unit)
