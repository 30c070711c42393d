"""These functions measure the time and memory of commands and of calls."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

ROOT = Path(__file__).resolve().parents[2]
SAMPLE_SECONDS = 0.1
MAX_RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # In bytes.

Environment = Mapping[str, str]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    folder: Path
    environment: Environment  # These variables are added to this process's environment.


@dataclass(frozen=True)
class Measurement:
    """A command's output, its time from launch to exit, and its peak memory.

    The memory is that of its largest process, unless `run` was asked to sum it. Linux counts a child's peak from its
    parent's size at launch, so a script that measures a small command must itself stay small: see `call_in_child`.
    """

    output: str
    seconds: float
    gigabytes: float

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def run(
    *arguments: object, folder: Path, environment: Environment | None = None, sum_memory: bool = False
) -> Measurement:
    """Run a program in `folder`. Summing the memory of all its processes slows it down."""
    command = Command(list(map(str, arguments)), folder, environment or {})
    return _measure(command, start_program, sum_memory)


def run_module(*arguments: object, folder: Path, environment: Environment | None = None) -> Measurement:
    """Run `python -m` with a module of Dragoman or of the benchmarks."""
    command = Command(list(map(str, arguments)), folder, environment or {})
    return _measure(command, start_module, sum_memory=False)


def run_dragoman(*arguments: object, folder: Path) -> Measurement:
    """Run a `dragoman` command with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        return run_module("dragoman", *arguments, folder=folder, environment={"DRAGOMAN_CACHE": cache})


def start_program(command: Command, output: IO, errors: IO) -> int:
    """Start a program, and return its process id."""
    environment = {**os.environ, **command.environment}
    process = subprocess.Popen(command.arguments, cwd=command.folder, env=environment, stdout=output, stderr=errors)
    process.returncode = 0  # The caller waits for it, as only wait4 gives the memory. Popen must not reap it first.
    return process.pid


def start_module(command: Command, output: IO, errors: IO) -> int:
    """Start `python -m`. The smoke test replaces this function with a fork."""
    paths = [str(ROOT)]
    if "PYTHONPATH" in os.environ:
        paths.append(os.environ["PYTHONPATH"])
    environment = {"PYTHONPATH": os.pathsep.join(paths), **command.environment}
    arguments = [sys.executable, "-m", *command.arguments]
    return start_program(replace(command, arguments=arguments, environment=environment), output, errors)


def _measure(command: Command, start: Callable[[Command, IO, IO], int], sum_memory: bool) -> Measurement:
    """Run a command to its end. If it fails, exit with its messages."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process_id = start(command, output, errors)
        summed_bytes = _watch_memory(psutil.Process(process_id)) if sum_memory else 0
        _, status, usage = os.wait4(process_id, 0)
        seconds = time.perf_counter() - began

        output.seek(0)
        errors.seek(0)
        exit_code = os.waitstatus_to_exitcode(status)
        if exit_code:
            sys.exit(f"{' '.join(command.arguments)} ended with status {exit_code}:\n{output.read()}{errors.read()}")
        peak_bytes = summed_bytes or usage.ru_maxrss * MAX_RSS_UNIT
        return Measurement(output.read(), seconds, gigabytes=peak_bytes / 1e9)


def _watch_memory(process: psutil.Process) -> int:
    """Wait until a process ends, and return the peak of `summed_memory`."""
    peak = 0
    while process.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.Error):  # A process may end while it is read.
            peak = max(peak, summed_memory(process))
        time.sleep(SAMPLE_SECONDS)
    return peak


def summed_memory(process: psutil.Process) -> int:
    """Return the bytes that a process and its descendants hold. This is their PSS, which counts shared pages once."""
    family = [process, *process.children(recursive=True)]
    return sum(member.memory_full_info().pss for member in family)


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def call_in_child(work: Callable[..., Result], *arguments: object) -> Result:
    """Call a function in another process, so that this one doesn't grow."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def take_turns(tasks: Mapping[str, Callable[[], Result]], runs: int) -> dict[str, list[Result]]:
    """Run each task `runs` times.

    The order reverses after each round, so that a drift in the machine's speed favours no task.
    """
    results: dict[str, list[Result]] = {name: [] for name in tasks}
    order = list(tasks)
    for _ in range(runs):
        for name in order:
            results[name].append(tasks[name]())
        order.reverse()
    return results


def as_flags(settings: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]
