"""Measure one sentence's latency, the time to start, and the memory at two sizes of input, with and without --fast.

The start is timed from launch to exit of a command that translates one line. Its peer is Python importing PyTorch.
"""

import statistics
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dragoman
from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, write_lines
from benchmarks.common.measuring import Measurement, call_in_child, run, run_module, seconds_of, take_turns
from benchmarks.common.reporting import Row, print_table, ratios, spread

SENTENCE = "A man in an orange hat is reading a newspaper in the park."
CALLS = 20


@dataclass(frozen=True)
class Setup:
    model: str
    fast: bool

    @property
    def name(self) -> str:
        if self.fast:
            return f"{Path(self.model).name}, `--fast`"
        return Path(self.model).name

    def translate_file(self, path: Path) -> Measurement:
        flags = ["--to=de", "--device=cpu"]
        if self.fast:
            flags.append("--fast")
        return run_module("dragoman", "translate", self.model, path, *flags, folder=path.parent)


def sentence_seconds(setup: Setup) -> float:
    """Return the median time of a call. Loading the model also converts it for the commands that follow."""
    translator = dragoman.Translator.load(setup.model, target="de", device="cpu", fast=setup.fast)
    return statistics.median(seconds_of(translator.translate, SENTENCE) for _ in range(CALLS))


def repeat_lines(lines: list[str], count: int) -> list[str]:
    """Return `count` lines. Each repeat is numbered, since a line that occurs twice may be translated only once."""
    repeated = list(lines)
    for copy in range(1, count // len(lines) + 1):
        repeated += [f"{copy} {line}" for line in lines]
    return repeated[:count]


def measure_start(setup: Setup, folder: Path, runs: int) -> Row:
    write_lines(folder / "line.txt", [SENTENCE])
    tasks = {
        "translate": partial(setup.translate_file, folder / "line.txt"),
        "import": partial(run, sys.executable, "-c", "import torch", folder=folder),
    }
    launches = take_turns(tasks, runs)
    seconds = [launch.seconds for launch in launches["translate"]]
    import_seconds = [launch.seconds for launch in launches["import"]]
    return {
        "Seconds to start": spread(seconds, ".2f"),
        "Relative to importing PyTorch": ratios(seconds, import_seconds),
    }


def measure_memory(setup: Setup, folder: Path, lines: list[str]) -> Row:
    write_lines(folder / "tenth.txt", lines[::10])
    write_lines(folder / "all.txt", lines)
    small = setup.translate_file(folder / "tenth.txt")
    large = setup.translate_file(folder / "all.txt")
    return {
        f"GB for {len(lines):,} lines": f"{large.gigabytes:.2f}",
        "Relative to a tenth of them": f"{large.gigabytes / small.gigabytes:.2f}",
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("corpus", toys.test_set, "A corpus from English to German, whose sources are translated.")
    parser.add_input("models", lambda: [toys.model()], "Models from English to German.", nargs="*")
    parser.add_runs()
    parser.add_size("--lines", full=6000, toy=30, help="The size of the larger input.")
    arguments = parser.parse()
    lines = repeat_lines([pair.source for pair in read_pairs(arguments.corpus)], arguments.lines)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for model in arguments.models:
            for setup in (Setup(model, fast=False), Setup(model, fast=True)):
                milliseconds = 1000 * call_in_child(sentence_seconds, setup)
                row: Row = {"Model": setup.name, "One sentence, ms": f"{milliseconds:.0f}"}
                row |= measure_start(setup, Path(folder), arguments.runs)
                row |= measure_memory(setup, Path(folder), lines)
                rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    main()
