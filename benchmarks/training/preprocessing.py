"""Measure the time and memory from raw text to the first step, against SentencePiece's encoding alone.

Each pair is two of Multi30k's, joined at random, which gives about the length of WMT's. A made-up name stands between
them, as real text never runs out of new words. Memory is that of all the processes together.
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import Measurement, run
from benchmarks.common.multi30k import multi30k_pairs
from benchmarks.common.reporting import Row, print_table
from dragoman.config import Layer, parse_assignments
from dragoman.data.parts import SETTLED_SECONDS
from dragoman.runtime.machine import usable_cores

BLOCK_LINES = 10_000
TRAIN_TO_FIRST_STEP = """
import json, os, sys, dragoman
settings = json.loads(sys.argv[1])
dragoman.train("large", source="en", target="de", out="out", steps=1, settings=settings, progress=lambda _: os._exit(0))
"""


def joined_lines(lines: list[str], count: int) -> Iterator[str]:
    """Yield lines of two sentences and a name. The draws are seeded, so both sides of a corpus stay aligned."""
    rng = random.Random(0)
    for _ in range(count):
        first = rng.choice(lines)
        name = "".join(rng.choices("etaoinshrdlu", k=8)).title()
        second = rng.choice(lines)
        yield f"{first} {name} {second}"


def write_corpus(folder: Path, size: int, toy: bool) -> None:
    pairs = multi30k_pairs("train", toy)
    write_lines(folder / "large.en", joined_lines([pair.source for pair in pairs], size))
    write_lines(folder / "large.de", joined_lines([pair.target for pair in pairs], size))
    if not toy:
        time.sleep(SETTLED_SECONDS)  # The cache doesn't trust a file that was modified more recently than this.


def train_to_first_step(folder: Path, settings: Layer) -> Measurement:
    environment = {"DRAGOMAN_CACHE": str(folder / "cache")}
    arguments = [sys.executable, "-c", TRAIN_TO_FIRST_STEP, json.dumps(settings)]
    return run(*arguments, folder=folder, environment=environment, sum_memory=True)


def sentencepiece_seconds(folder: Path) -> float:
    """Return the seconds to encode the corpus on every core with the same vocabulary, without reading or storing."""
    (vocabulary,) = (folder / "cache").rglob("vocabulary-*.model")
    processor = SentencePieceProcessor(str(vocabulary))
    seconds = 0.0
    for language in ("en", "de"):
        for lines in read_blocks(folder / f"large.{language}"):
            began = time.perf_counter()
            processor.encode(lines, num_threads=usable_cores())
            seconds += time.perf_counter() - began
    return seconds


def read_blocks(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8") as file:
        while True:
            lines = [line.rstrip("\n") for line in islice(file, BLOCK_LINES)]
            if not lines:
                return
            yield lines


def measure(folder: Path, size: int, settings: Layer) -> Row:
    first = train_to_first_step(folder, settings)
    second = train_to_first_step(folder, settings)
    peer_seconds = sentencepiece_seconds(folder)
    return {
        "Pairs": f"{size:,}",
        "Seconds, from launch": f"{first.seconds:.0f}",
        "Relative to SentencePiece alone": f"{first.seconds / peer_seconds:.2f}",
        "GB": f"{first.gigabytes:.2f}",
        "Seconds again, from the cache": f"{second.seconds:.0f}",
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_size("--pairs", full=[500_000, 5_000_000], toy=[500], help="The sizes of the corpus.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="As for `dragoman train`.")
    arguments = parser.parse()
    settings = toys.settings(arguments.toy) | parse_assignments(arguments.set)
    rows = []
    for size in arguments.pairs:
        with tempfile.TemporaryDirectory() as folder:
            write_corpus(Path(folder), size, arguments.toy)
            rows.append(measure(Path(folder), size, settings))
    print_table(rows)


if __name__ == "__main__":
    main()
