"""The processes that make a study's runs.

A study's models are small, and their threads would mostly wait for the interpreter. So the runs share out the cores.
"""

import logging
import signal
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import torch

from dragoman.runtime.devices import memory_bytes
from dragoman.runtime.machine import keep_freed_memory
from dragoman.runtime.processes import ProcessPool
from dragoman.runtime.threads import thread_count
from dragoman.studies.trials import Dataset, Pace, RowKey, Trial, TrialResult, measure_pace, run_trial

MAX_WORKERS = 16
PROCESS_BYTES, BYTES_PER_PARAMETER = 1.5e9, 60  # Generous: weights, gradients, optimiser, checkpoint, activations.


_stop: Connection  # These two are set only in a worker's process.
_progress: Connection


class TrialPool(ProcessPool):
    """A process pool for models of up to so many parameters. Leaving the `with` block saves the runs in progress.

    It has a worker for each core, as far as memory goes. An accelerator takes one run at a time.
    """

    def __init__(self, device: torch.device, parameters: int) -> None:
        room = memory_bytes(device) / (PROCESS_BYTES + BYTES_PER_PARAMETER * parameters)
        size = max(1, int(min(thread_count(), MAX_WORKERS, room))) if device.type == "cpu" else 1
        # The workers can share these pipes without a lock: a short write is atomic, and the stop is never read.
        (stop, self._stop), (self._progress, progress) = Pipe(duplex=False), Pipe(duplex=False)
        super().__init__(size, partial(_initialize, max(1, thread_count() // size), stop, progress))
        self._device = device
        self.running: dict[Future[TrialResult], Trial] = {}

    def paces(self, trials: Sequence[Trial], datasets: dict[str, Dataset]) -> dict[RowKey, Pace]:
        """Time a few steps of the first trial with each key."""
        samples = {trial.row_key: trial for trial in reversed(trials)}.values()
        futures = {each.row_key: self.submit(measure_pace, each, datasets[each.task], self._device) for each in samples}
        return {key: future.result() for key, future in futures.items()}

    def start(self, trial: Trial, dataset: Dataset, folder: Path) -> None:
        self.running[self.submit(_run, trial, dataset, folder, self._device)] = trial

    def progress(self) -> dict[str, float]:
        """Return the share that is done of each run that has advanced since the last call."""
        shares = {}
        while self._progress.poll():
            name, shares[name] = self._progress.recv()
        return shares

    def __exit__(self, *_: object) -> None:
        try:
            self._stop.send(None)
            wait(self.running)
        finally:
            self.kill()


def _initialize(threads: int, stop: Connection, progress: Connection) -> None:
    global _stop, _progress
    _stop, _progress = stop, progress
    logging.getLogger("dragoman").addHandler(logging.NullHandler())  # The study reports what came of each run.
    torch.set_num_threads(threads)
    keep_freed_memory()


def _run(trial: Trial, dataset: Dataset, folder: Path, device: torch.device) -> TrialResult:
    reported = 0.0

    def report(share: float) -> None:
        nonlocal reported
        if _stop.poll():
            signal.raise_signal(signal.SIGINT)  # The trainer takes it as Ctrl-C, and saves.
        elif share - reported >= 0.005:
            _progress.send((trial.name, reported := share))

    return run_trial(trial, dataset, folder, device, report)
