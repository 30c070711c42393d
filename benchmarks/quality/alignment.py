"""Measure the strict F1 of `align`, and how its time and memory grow with the texts.

A corpus becomes two texts to align when each side loses a random tenth of its lines.
"""

import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute, path_or_name
from benchmarks.common.files import read_pairs, write_lines
from benchmarks.common.measuring import Measurement, run_dragoman
from benchmarks.common.reporting import Row, print_table
from dragoman.formats.pairs import Pair

REMOVED_SHARE = 0.1
# In German lines. One feature of the aligner came from its errors in this half, so the second half is the fairer test.
BLEUALIGN_FIRST_HALF = 234


class Bead(NamedTuple):
    """A bead is a group of source lines and the target lines that translate them. Lines are numbered from 1."""

    source: frozenset[int]
    target: frozenset[int]


def align(folder: Path, *arguments: object) -> Measurement:
    return run_dragoman("align", *arguments, "--json", folder=folder)


def parse_beads(output: str) -> set[Bead]:
    """Read the output of `align`. Neighbouring beads are merged if they hold sentences of the same line."""
    beads: list[Bead] = []
    for line in output.splitlines():
        pair = json.loads(line)
        bead = Bead(source=frozenset(pair["source_lines"]), target=frozenset(pair["target_lines"]))
        if not (bead.source and bead.target):
            continue
        if beads and (beads[-1].source & bead.source or beads[-1].target & bead.target):
            previous = beads.pop()
            bead = Bead(source=previous.source | bead.source, target=previous.target | bead.target)
        beads.append(bead)
    return set(beads)


def strict_f1(beads: set[Bead], true_beads: set[Bead]) -> str:
    """Return the F1 in which only the very same lines count as right."""
    return f"{2 * len(beads & true_beads) / (len(beads) + len(true_beads)):.3f}"


def read_bleualign(path: Path) -> set[Bead]:
    """Read the beads that have both sides. A line is like `[0, 1]:[0]`, and numbers from 0."""
    beads = set()
    for line in path.read_text().splitlines():
        source, target = map(json.loads, line.split(":"))
        if source and target:
            beads.add(Bead(frozenset(index + 1 for index in source), frozenset(index + 1 for index in target)))
    return beads


def second_half(beads: set[Bead]) -> set[Bead]:
    return {bead for bead in beads if min(bead.source) > BLEUALIGN_FIRST_HALF}


def bleualign_rows(folder: Path) -> Iterator[Row]:
    true_beads = read_bleualign(folder / "dev.defr")
    cases = {"Bleualign's document, with `--no-split`": ["--no-split"], "The same with splitting": []}
    for name, flags in cases.items():
        beads = parse_beads(align(folder, "dev.de", "dev.fr", "--from=de", "--to=fr", *flags).output)
        yield {
            "Text": name,
            "F1": strict_f1(beads, true_beads),
            "In its second half": strict_f1(second_half(beads), second_half(true_beads)),
        }


def write_with_gaps(path: Path, lines: Sequence[str], rng: random.Random) -> dict[int, int]:
    """Write most of the lines. Map each kept line's index in `lines` to its line number in the file."""
    kept = [index for index in range(len(lines)) if rng.random() >= REMOVED_SHARE]
    write_lines(path, (lines[index] for index in kept))
    return {index: number for number, index in enumerate(kept, start=1)}


class AlignmentRun(NamedTuple):
    f1: str
    measurement: Measurement


def align_with_gaps(pairs: Sequence[Pair], target: str, *flags: str) -> AlignmentRun:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source_numbers = write_with_gaps(folder / "source", [pair.source for pair in pairs], rng)
        target_numbers = write_with_gaps(folder / "target", [pair.target for pair in pairs], rng)
        measurement = align(folder, "source", "target", "--from=en", f"--to={target}", "--no-split", *flags)

    true_beads = set()
    for index in source_numbers.keys() & target_numbers.keys():
        true_beads.add(Bead(frozenset([source_numbers[index]]), frozenset([target_numbers[index]])))
    return AlignmentRun(strict_f1(parse_beads(measurement.output), true_beads), measurement)


def growth_rows(pairs: Sequence[Pair], target: str, sizes: Sequence[int]) -> Iterator[Row]:
    runs = []
    for size in sizes:
        repeated = list(islice(cycle(pairs), round(size / (1 - REMOVED_SHARE))))
        runs.append(align_with_gaps(repeated, target))
    first = runs[0].measurement
    for size, (f1, measurement) in zip(sizes, runs, strict=True):
        yield {
            "Sentences": f"{size:,}",
            "F1": f1,
            "Seconds": f"{measurement.seconds:.1f}",
            "Time, relative to the first": f"{measurement.seconds / first.seconds:.1f}",
            "GB": f"{measurement.gigabytes:.2f}",
            "Memory, relative to the first": f"{measurement.gigabytes / first.gigabytes:.1f}",
        }


def toy_corpus() -> str:
    """Write the toy pairs with numbers, as they are otherwise too alike to be aligned."""
    numbered = [
        Pair(f"{number} {source}", f"{number} {target}") for number, (source, target) in enumerate(toys.pairs())
    ]
    return toys.as_corpus(numbered)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("test", toy_corpus, "Pairs in their natural order.")
    parser.add_input("large", toy_corpus, "More of them, which are repeated to reach each size.")
    parser.add_target()
    parser.add_size("--sentences", full=[10_000, 100_000], toy=[20, 200], help="The sizes of the large texts.")
    parser.add_argument("--bleualign", type=absolute, help="A folder with Bleualign's dev.de, dev.fr and dev.defr.")
    parser.add_argument("--model", type=path_or_name, help="Also align the test pairs with this model.")
    arguments = parser.parse()

    test = read_pairs(arguments.test, arguments.to)
    rows: list[Row] = [{"Text": f"{len(test):,} test pairs, with gaps", "F1": align_with_gaps(test, arguments.to).f1}]
    if arguments.model:
        run = align_with_gaps(test, arguments.to, f"--model={arguments.model}")
        rows.append({"Text": "The same with `--model`", "F1": run.f1})
    if arguments.bleualign:
        rows += bleualign_rows(arguments.bleualign)
    print_table(rows)
    print_table(list(growth_rows(read_pairs(arguments.large, arguments.to), arguments.to, arguments.sentences)))


if __name__ == "__main__":
    main()
