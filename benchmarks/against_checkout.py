"""Compare this checkout with another, in alternating runs. Both use this interpreter's packages.

`training` runs `auto` on Multi30k for a number of steps, and `bleu` for a time. `translation` is of a long file, with
and without --fast. `commands` is the other commands and the Python API, on small and large inputs.

Times run from launch to exit. Memory is that of all a command's processes together, in one more run.
"""

import hashlib
import json
import shutil
import statistics
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from safetensors.numpy import load_file

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, path_or_name
from benchmarks.common.files import read_pairs, write_lines, write_pairs
from benchmarks.common.measuring import ROOT, Measurement, as_flags, run, run_dragoman, take_turns
from benchmarks.common.multi30k import multi30k_folder
from benchmarks.common.reporting import Row, print_table, ratios, spread

PARTS = ["training", "translation", "commands", "bleu"]
TRAIN_BY_API = """
import json, sys, dragoman
settings = json.loads(sys.argv[2])
dragoman.train("train", valid="valid", source="en", target="de", device="cpu", out=sys.argv[1], settings=settings)
"""
TRANSLATE_BY_API = """
import sys, dragoman
lines = open(sys.argv[2]).read().splitlines()
print(dragoman.Translator.load(sys.argv[1], target="de", device="cpu").translate(lines))
"""


@dataclass(frozen=True)
class Checkout:
    name: str
    root: Path
    folder: Path  # It holds Multi30k, and each checkout's model and cache.
    sum_memory: bool = False

    @property
    def model(self) -> Path:
        return self.folder / f"{self.name}-model"

    def python(self, *arguments: object, cache: str | None = None) -> Measurement:
        """Run Python with this checkout's source. Unless `cache` is given, its runs share one cache."""
        environment = {
            "PYTHONPATH": str(self.root / "src"),
            "DRAGOMAN_CACHE": cache or str(self.folder / f"{self.name}-cache"),
        }
        return run(sys.executable, *arguments, folder=self.folder, environment=environment, sum_memory=self.sum_memory)


class JobResult(NamedTuple):
    measurement: Measurement
    output: str  # It should be the same in both checkouts.


class Job(NamedTuple):
    title: str
    run: Callable[[Checkout], JobResult]


def run_python(arguments: list[object], checkout: Checkout) -> JobResult:
    measurement = checkout.python(*arguments)
    return JobResult(measurement, measurement.output)


def run_training(arguments: list[object], checkout: Checkout) -> JobResult:
    """Run a training from nothing, with an empty cache. Its output is a hash of the weights."""
    shutil.rmtree(checkout.model, ignore_errors=True)
    with tempfile.TemporaryDirectory() as cache:
        measurement = checkout.python(*arguments, cache=cache)
    # The file itself can't be compared, as safetensors writes its metadata in a random order.
    tensors = load_file(checkout.model / "model.safetensors")
    weights = b"".join(tensors[name].tobytes() for name in sorted(tensors))
    return JobResult(measurement, hashlib.sha256(weights).hexdigest())


def train_by_command(settings: dict[str, object], checkout: Checkout) -> JobResult:
    options = ["--valid=valid", "--from=en", "--to=de", "--device=cpu", *as_flags(settings)]
    return run_training(["-m", "dragoman", "train", "train", "--out", checkout.model, *options], checkout)


def train_by_api(settings: dict[str, object], checkout: Checkout) -> JobResult:
    return run_training(["-c", TRAIN_BY_API, checkout.model, json.dumps(settings)], checkout)


def command_line(command: str, model: str, *arguments: str) -> list[object]:
    """Return Python's arguments for a command that runs a model."""
    return ["-m", "dragoman", command, model, *arguments, "--to=de", "--device=cpu"]


def write_input(folder: Path, line_count: int) -> str:
    """Write the first pairs of the training set as a corpus and as Markdown, and return the files' prefix."""
    prefix = f"input-{line_count}"
    pairs = read_pairs(folder / "train")[:line_count]
    write_pairs(folder / prefix, pairs)
    write_lines(folder / f"{prefix}.md", (f"{pair.source}\n" for pair in pairs))
    return prefix


def training_jobs(steps: int, toy: bool) -> Iterator[Job]:
    settings = toys.settings(toy) | {"training.steps": steps}
    yield Job(f"`train`, {steps:,} steps", partial(train_by_command, settings))
    yield Job("The same from Python", partial(train_by_api, settings))


def translation_jobs(model: str, folder: Path, line_count: int) -> Iterator[Job]:
    arguments = command_line("translate", model, f"{write_input(folder, line_count)}.en")
    yield Job(f"`translate`, {line_count:,} lines", partial(run_python, arguments))
    yield Job("The same with `--fast`", partial(run_python, [*arguments, "--fast"]))


def command_jobs(model: str, folder: Path, line_count: int) -> Iterator[Job]:
    prefix = write_input(folder, line_count)
    commands = {
        "`translate`": command_line("translate", model, f"{prefix}.en"),
        "`translate --memory`": command_line("translate", model, f"{prefix}.en", "--memory=valid"),
        "`translate` of Markdown": command_line("translate", model, f"{prefix}.md"),
        "`evaluate`": command_line("evaluate", model, prefix),
        "`score`": command_line("score", model, prefix),
        "`Translator.translate`": ["-c", TRANSLATE_BY_API, model, f"{prefix}.en"],
    }
    for title, arguments in commands.items():
        yield Job(f"{title}, {line_count:,} lines", partial(run_python, arguments))


@dataclass(frozen=True)
class Comparison:
    this: Checkout
    other: Checkout
    runs: int
    with_memory: bool

    def measure(self, job: Job) -> Row:
        results = take_turns({"this": partial(job.run, self.this), "other": partial(job.run, self.other)}, self.runs)
        seconds = [result.measurement.seconds for result in results["this"]]
        other_seconds = [result.measurement.seconds for result in results["other"]]
        outputs = {result.output for result in results["this"] + results["other"]}
        row: Row = {
            "Job": job.title,
            "Seconds": spread(seconds),
            "Time, relative to the other": ratios(seconds, other_seconds),
            "Same output": "Yes" if len(outputs) == 1 else "No",
        }
        if self.with_memory:
            gigabytes = job.run(replace(self.this, sum_memory=True)).measurement.gigabytes
            other_gigabytes = job.run(replace(self.other, sum_memory=True)).measurement.gigabytes
            row["GB"] = f"{gigabytes:.2f}"
            row["Memory, relative to the other"] = f"{gigabytes / other_gigabytes:.2f}"
        return row

    def convert_model(self, model: str) -> None:
        """Have each checkout convert the model for --fast, so that no timed run includes the conversion."""
        prefix = write_input(self.this.folder, 1)
        for checkout in (self.this, self.other):
            checkout.python(*command_line("translate", model, f"{prefix}.en", "--fast"))


def compare_jobs(comparison: Comparison, arguments: Namespace) -> Iterator[Row]:
    folder = comparison.this.folder
    model = arguments.model or str(comparison.other.model)
    if "training" in arguments.only:
        yield from map(comparison.measure, training_jobs(arguments.steps, arguments.toy))
    if "translation" in arguments.only:
        if not arguments.toy:
            comparison.convert_model(model)
        yield from map(comparison.measure, translation_jobs(model, folder, arguments.lines))
    if "commands" in arguments.only:
        for line_count in arguments.command_lines:
            yield from map(comparison.measure, command_jobs(model, folder, line_count))


def compare_bleu(comparison: Comparison, seconds: float, toy: bool) -> Iterator[Row]:
    """Train each checkout for the same time with each seed. This checkout evaluates both checkouts' models."""
    checkouts = [comparison.this, comparison.other]
    scores: dict[Checkout, list[float]] = {checkout: [] for checkout in checkouts}
    for seed in range(1, comparison.runs + 1):
        for checkout in checkouts:
            train_by_command(toys.settings(toy) | {"training.time": seconds, "training.seed": seed}, checkout)
            evaluation = run_dragoman("evaluate", checkout.model, "valid", "--json", folder=checkout.folder)
            scores[checkout].append(evaluation.json["bleu"])
        checkouts.reverse()
    for checkout, bleus in scores.items():
        yield {
            "Checkout": checkout.name.capitalize(),
            f"Validation BLEU after {seconds:g} s": f"{statistics.fmean(bleus):.1f}",
            "Each seed": ", ".join(f"{bleu:.1f}" for bleu in bleus),
        }


def parse_arguments() -> Namespace:
    parser = Parser(__doc__)
    parser.add_input("other", lambda: str(ROOT), "The other checkout's root folder.")
    parser.add_argument("--model", type=path_or_name, help="From English to German. Default: the other's, as trained.")
    parser.add_parts(PARTS)
    parser.add_runs()
    parser.add_size("--steps", full=1000, toy=toys.STEPS, help="The steps of `training`.")
    parser.add_size("--lines", full=10_000, toy=10, help="The lines of `translation`.")
    parser.add_size("--command-lines", full=[10, 2000], toy=[10], help="The lines of each input to `commands`.")
    parser.add_size("--seconds", full=30, toy=0.2, type=float, help="The budget of `bleu`, which has a seed a run.")
    parser.add_argument("--no-memory", action="store_true", help="Leave out the run that measures memory.")
    arguments = parser.parse()

    if not Path(arguments.other, "src", "dragoman").is_dir():  # Python would silently import the installed package.
        parser.error(f"{arguments.other} has no src/dragoman")
    needs_model = "translation" in arguments.only or "commands" in arguments.only
    if needs_model and not arguments.model and "training" not in arguments.only:
        parser.error("give --model, or add training to --only")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with multi30k_folder(arguments.toy) as folder:
        this = Checkout("this", ROOT, folder)
        other = Checkout("other", Path(arguments.other), folder)
        for checkout in (this, other):  # A fresh checkout would otherwise compile its source in a timed run.
            checkout.python("-m", "compileall", checkout.root / "src")

        with_memory = not (arguments.no_memory or arguments.toy)
        comparison = Comparison(this, other, arguments.runs, with_memory)
        rows = list(compare_jobs(comparison, arguments))
        if rows:
            print_table(rows)
        if "bleu" in arguments.only:
            print_table(list(compare_bleu(comparison, arguments.seconds, arguments.toy)))


if __name__ == "__main__":
    main()
