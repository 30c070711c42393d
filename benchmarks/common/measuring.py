"""These functions time a command in a process of its own, and summarise several runs."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

ROOT = Path(__file__).resolve().parents[2]
Environment = Mapping[str, str]
SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Measurement:
    """A command's output, its time from launch to exit, and the peak resident memory of its largest process.

    Linux counts a child's peak from its parent's size at launch, so a script that reports memory doesn't import torch.
    """

    output: str
    seconds: float
    peak_gigabytes: float
    summed_gigabytes: float = 0.0  # If asked for: the peak of all its processes' PSS, which counts shared pages once.

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def start(command: list[str], folder: Path, environment: Environment, output: IO, errors: IO) -> int:
    """Start a program, and return its process id."""
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, **environment}, stdout=output, stderr=errors)
    process.returncode = 0  # The caller waits for it, as only wait4 gives the memory. Popen must not reap it first.
    return process.pid


def start_module(command: list[str], folder: Path, environment: Environment, output: IO, errors: IO) -> int:
    """Start `python -m`. The smoke test replaces this function with a fork."""
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return start([sys.executable, "-m", *command], folder, {"PYTHONPATH": paths, **environment}, output, errors)


def run(
    *command: object,
    folder: Path,
    environment: Environment | None = None,
    launch: Callable = start,
    sums_memory: bool = False,
) -> Measurement:
    """Run a program in `folder`, with these additions to the environment. Exit with its messages if it fails."""
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = launch(words, folder, environment or {}, output, errors)
        summed_gigabytes = peak_summed_pss(psutil.Process(process)) if sums_memory else 0.0
        _, status, usage = os.wait4(process, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if code := os.waitstatus_to_exitcode(status):
            raise SystemExit(f"{' '.join(words)} ended with status {code}:\n{output.read()}{errors.read()}")
        peak_gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        return Measurement(output.read(), seconds, peak_gigabytes, summed_gigabytes)


def peak_summed_pss(process: psutil.Process) -> float:
    """Watch a process and its descendants until it ends, and return their peak in GB. This slows them down."""
    peak = 0
    while process.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.Error):  # One may end while it is read.
            peak = max(peak, sum(member.memory_full_info().pss for member in (process, *process.children(True))))
        time.sleep(SAMPLE_SECONDS)
    return peak / 1e9


def run_module(*command: object, folder: Path, environment: Environment | None = None) -> Measurement:
    """Run `python -m` with a module of Dragoman or of the benchmarks."""
    return run(*command, folder=folder, environment=environment, launch=start_module)


def dragoman(folder: Path, *arguments: object) -> Measurement:
    """Run a `dragoman` command in `folder`, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        return run_module("dragoman", *arguments, folder=folder, environment={"DRAGOMAN_CACHE": cache})


def train(folder: Path, out: str, *options: object) -> Measurement:
    """Run `dragoman train` on the corpus that `multi30k_folder` wrote."""
    corpus = "train", "--valid", "valid", "--from", "en", "--to", "de"
    return dragoman(folder, "train", *corpus, "--out", out, "--device", "cpu", "--json", *options)


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def as_flags(settings: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]


def spread(values: Sequence[float], form: str = ",.1f") -> str:
    """Return the median, with the range in brackets."""
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def ratios(above: Sequence[float], below: Sequence[float]) -> str:
    """Return the spread of the ratios of runs that were next to each other in time."""
    return spread([a / b for a, b in zip(above, below, strict=True)], ".2f")
