"""Make the runs that a study still lacks, several at a time, and tell how it is going."""

import logging
import shutil
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from pathlib import Path

from dragoman.config import describe_duration
from dragoman.runtime.interrupts import deferred_interrupts
from dragoman.studies.design import Study
from dragoman.studies.records import OUTCOME, RUNS, Plan, read_outcomes, write_record
from dragoman.studies.trials import Dataset, Pace, RowKey, Trial, TrialResult
from dragoman.studies.workers import TrialPool
from dragoman.training.checkpoints import RESUME, read_checkpoint
from dragoman.training.schedule import Budget
from dragoman.workflows.training.resuming import refusal

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5


@dataclass(frozen=True)
class StudyProgress:
    runs_done: int
    runs: int
    share_done: float  # Of this launch's work.
    seconds_left: float


class Runner:
    def __init__(self, study: Study, plan: Plan, datasets: dict[str, Dataset], folder: Path) -> None:
        self._study, self._plan, self._datasets, self._folder = study, plan, datasets, folder
        self.done = read_outcomes(folder)
        self._trials = study.trials(plan, self.done)
        self._shares = {trial.name: self._share_stored(trial) for trial in self._trials}
        self._paces: dict[RowKey, Pace] = {}

    def run(self, workers: TrialPool, report: Callable[[StudyProgress], None]) -> None:
        """Make the runs that are lacking. After an interrupt, raise KeyboardInterrupt: the pool saves as it closes."""
        if not self._unfinished():
            log.info(f"All {len(self._trials)} runs are made already.")
            return
        self._paces = workers.paces(self._unfinished(), self._datasets)
        log.info(
            f"Runs to make: {len(self._unfinished())} of {len(self._trials)}, {workers.size} at a time. "
            f"That will take about {_roughly(self._seconds_left(workers.size))}."
        )
        began, running = time.monotonic(), workers.running
        with deferred_interrupts() as interrupt:
            while unfinished := self._unfinished():
                if interrupt.is_set():
                    raise KeyboardInterrupt
                workers.check_alive()
                ready = [t for t in unfinished if t not in running.values() and self._study.is_ready(t, unfinished)]
                for trial in ready[: workers.size - len(running)]:
                    workers.start(trial, self._datasets[trial.task], self._run_folder(trial))
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    del running[future]
                    self._record(future.result())
                self._shares |= workers.progress()
                spent, left = time.monotonic() - began, self._seconds_left(workers.size)
                runs = len(self._trials)
                report(StudyProgress(runs - len(self._unfinished()), runs, spent / (spent + left), left))

    def _unfinished(self) -> list[Trial]:
        return [trial for trial in self._trials if trial.name not in self.done]

    def _run_folder(self, trial: Trial) -> Path:
        return self._folder / RUNS / trial.name

    def _share_stored(self, trial: Trial) -> float:
        """Return the share of a trial that the folder holds, and refuse a row whose settings have changed."""
        if trial.name in self.done:
            stored, share = self.done[trial.name].trial.settings, 1.0
        elif checkpoint := read_checkpoint(self._run_folder(trial)):
            stored = checkpoint.run.launch.settings
            budget = Budget.of(stored.training, steps_per_epoch=1)
            share = min(1.0, budget.spent(checkpoint.run.clock) / budget.amount)
        else:
            return 0.0
        if changes := stored.differences(trial.settings):
            raise refusal(self._folder, f"began with a row {trial.row} that has {changes}", "study")
        return share

    def _seconds_left(self, workers: int) -> float:
        each = [self._paces[t.row_key].seconds(t.settings, self._shares.get(t.name, 0.0)) for t in self._unfinished()]
        return max([sum(each) / workers, *each])

    def _record(self, outcome: TrialResult) -> None:
        trial = outcome.trial
        write_record(self._run_folder(trial) / OUTCOME, outcome)
        shutil.rmtree(self._run_folder(trial) / RESUME, ignore_errors=True)  # It is several times the model's size.
        self.done[trial.name] = outcome
        self._trials = self._study.trials(self._plan, self.done)
        if outcome.diverged:
            log.warning(f"{trial.name} has diverged, by step {outcome.steps:,}.")
        elif trial.tuning:
            log.info(f"{trial.name}: perplexity {outcome.valid_perplexity:,.2f} (validation).")
        else:
            first = outcome.scores[0]
            log.info(f"{trial.name}: perplexity {first.perplexity:,.2f}, BLEU {first.bleu:.1f} ({first.group}).")


def _roughly(seconds: float) -> str:
    unit = 1 if seconds < 120 else 60
    return describe_duration(max(1, round(seconds / unit)) * unit)
