"""The processes that make a study's runs.

A study's models are small, and their threads would mostly wait for the interpreter. So the runs share out the cores.
"""

import logging
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import torch

from dragoman.runtime.devices import memory_bytes
from dragoman.runtime.machine import keep_freed_memory
from dragoman.runtime.processes import ProcessPool
from dragoman.runtime.threads import thread_count
from dragoman.studies.pace import Pace, measure_pace
from dragoman.studies.trials import Dataset, RowKey, Trial, TrialResult, run_trial

MAX_WORKERS = 16
PROCESS_BYTES = 1.5e9
BYTES_PER_PARAMETER = 60  # It is generous, and covers weights, gradients, the optimiser, a checkpoint and activations.
REPORT_EVERY = 0.005  # A run reports its progress whenever it has spent another such share of its budget.

_stop: Connection  # These two are set only in a worker's process.
_progress: Connection


class TrialPool(ProcessPool):
    """A process pool for models of up to `parameters` weights. Leaving the `with` block saves the runs in progress.

    It has a worker for each core, as far as memory goes. An accelerator takes one run at a time.
    """

    def __init__(self, device: torch.device, parameters: int) -> None:
        size = _worker_count(device, parameters)
        threads = max(1, thread_count() // size)
        # The workers can share these pipes without a lock: a short write is atomic, and the stop is never read.
        stop_reader, self._stop_writer = Pipe(duplex=False)
        self._progress_reader, progress_writer = Pipe(duplex=False)
        super().__init__(size, partial(_initialize, threads, stop_reader, progress_writer))
        self._device = device
        self.running: dict[Future[TrialResult], Trial] = {}

    def paces(self, trials: Sequence[Trial], datasets: dict[str, Dataset]) -> dict[RowKey, Pace]:
        """Time a few steps of the first trial with each `row_key`."""
        futures: dict[RowKey, Future[Pace]] = {}
        for trial in trials:
            if trial.row_key not in futures:
                futures[trial.row_key] = self.submit(measure_pace, trial, datasets[trial.task], self._device)
        return {key: future.result() for key, future in futures.items()}

    def start(self, trial: Trial, dataset: Dataset, folder: Path) -> None:
        future = self.submit(_run, trial, dataset, folder, self._device)
        self.running[future] = trial

    def collect(self, timeout: float) -> Iterator[TrialResult]:
        """Wait up to `timeout` seconds for a run to end, and yield the results of all the runs that have ended."""
        for future in wait(self.running, timeout, FIRST_COMPLETED).done:
            del self.running[future]
            yield future.result()

    def progress(self) -> dict[str, float]:
        """Return the share that is done of each run that has advanced since the last call."""
        shares = {}
        while self._progress_reader.poll():
            name, share = self._progress_reader.recv()
            shares[name] = share
        return shares

    def __exit__(self, *_: object) -> None:
        try:
            self._stop_writer.send(None)
            wait(self.running)
        finally:
            self.kill()


def _worker_count(device: torch.device, parameters: int) -> int:
    if device.type != "cpu":
        return 1
    room = memory_bytes(device) / (PROCESS_BYTES + BYTES_PER_PARAMETER * parameters)
    return max(1, int(min(thread_count(), MAX_WORKERS, room)))


def _initialize(threads: int, stop: Connection, progress: Connection) -> None:
    global _stop, _progress
    _stop = stop
    _progress = progress
    logging.getLogger("dragoman").addHandler(logging.NullHandler())  # The study reports what came of each run.
    torch.set_num_threads(threads)
    keep_freed_memory()


def _run(trial: Trial, dataset: Dataset, folder: Path, device: torch.device) -> TrialResult:
    reported = 0.0

    def report(share: float) -> None:
        nonlocal reported
        if _stop.poll():
            signal.raise_signal(signal.SIGINT)  # The trainer takes it as Ctrl-C, and saves.
        elif share - reported >= REPORT_EVERY:
            _progress.send((trial.name, share))
            reported = share

    return run_trial(trial, dataset, folder, device, report)
