"""Measure large memories: indexing, opening, look-up, and the matches that are missed.

The corpus is made larger by joining the first half of one pair to the second half of another. So its words become ever
commoner, and none is new, which is the hard case for an inverted index. The peer is RapidFuzz over every source.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, thin_out, write_lines
from benchmarks.common.measuring import Measurement, call_in_child, run_module
from benchmarks.common.reporting import Row, print_table, spread
from dragoman.data.parts import SETTLED_SECONDS
from dragoman.formats.pairs import Pair
from dragoman.memory.keys import keys_of
from dragoman.memory.memory import MIN_SIMILARITY
from dragoman.text.lines import read_lines

MAX_NEAR_SIMILARITY = 99  # Only an exact match has 100.
SIMILARITY_FLOORS = (50, 30)  # In per cent. Missed matches are counted separately from each floor upwards.


class BruteForce(NamedTuple):
    seconds: float
    similarities: list[int]  # The best match's similarity in per cent for each text, or 0 if it has no match.


@dataclass(frozen=True)
class LargeMemory:
    folder: Path
    target: str

    @property
    def path(self) -> Path:
        return self.folder / "memory.tsv"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    def write(self, corpus: str, size: int) -> None:
        pairs = read_pairs(corpus, self.target)
        enlarged = islice(chain(pairs, spliced_pairs(pairs)), size)
        rows = (f"{pair.source}\t{pair.target}" for pair in enlarged)
        write_lines(self.path, chain([f"en\t{self.target}"], rows))

    def build_index(self) -> Measurement:
        """Open the memory for the first time, which indexes it into the empty cache."""
        return self.open()

    def open(self) -> Measurement:
        """Open the memory in a new process, and look nothing up."""
        return self.look_up([])

    def look_up(self, texts: list[str]) -> Measurement:
        """Open the memory in a new process, and look the texts up.

        The output is JSON, with the `seconds` of all the look-ups together, and the best `similarities`, one for each
        text.
        """
        write_lines(self.folder / "queries.txt", texts)
        arguments = ["benchmarks.workers.look_up", self.path, "queries.txt", self.target]
        return run_module(*arguments, folder=self.folder, environment={"DRAGOMAN_CACHE": str(self.cache)})

    def search_by_brute_force(self, texts: list[str]) -> BruteForce:
        _header, *rows = read_lines(self.path)
        sources = [keys_of(row.split("\t")[0]).words for row in rows]
        began = time.perf_counter()
        similarities = [best_similarity(text, sources) for text in texts]
        return BruteForce(time.perf_counter() - began, similarities)


def spliced_pairs(pairs: list[Pair]) -> Iterator[Pair]:
    rng = random.Random(0)
    while True:
        first = rng.choice(pairs)
        second = rng.choice(pairs)
        yield Pair(splice(first.source, second.source), splice(first.target, second.target))


def splice(first: str, second: str) -> str:
    first_words = first.split()
    second_words = second.split()
    return " ".join(first_words[: len(first_words) // 2] + second_words[len(second_words) // 2 :])


def best_similarity(text: str, sources: list) -> int:
    """Return the similarity of the nearest source, on the memory's own scale."""
    scorer = Levenshtein.normalized_similarity
    match = process.extractOne(keys_of(text).words, sources, scorer=scorer, score_cutoff=MIN_SIMILARITY)
    if not match:
        return 0
    _, score, _ = match
    return min(MAX_NEAR_SIMILARITY, int(round(100 * score, 6)))


def count_best_matches(similarities: list[int], best_similarities: list[int], floor: int) -> str:
    """Count how often the memory is as good as brute force, for the texts whose best match reaches `floor`."""
    hits = 0
    total = 0
    for similarity, best in zip(similarities, best_similarities, strict=True):
        if best < floor:
            continue
        total += 1
        if similarity >= best:
            hits += 1
    return f"{hits} of {total}"


def measure(memory: LargeMemory, texts: list[str], runs: int) -> Row:
    """Time indexing, opening and look-up, and count how many of brute force's best matches the memory finds."""
    indexing = memory.build_index()
    megabytes = sum(path.stat().st_size for path in memory.cache.rglob("*")) / 1e6
    openings = [memory.open() for _ in range(runs)]
    look_ups = [memory.look_up(texts).json for _ in range(runs)]
    brute_force = call_in_child(memory.search_by_brute_force, texts)

    seconds = [look_up["seconds"] for look_up in look_ups]  # Each run's total, for all the texts.
    row: Row = {
        "Indexing": f"{indexing.seconds:.0f} s, {indexing.gigabytes:.2f} GB",
        "On disk": f"{megabytes:,.0f} MB",
        "Opening, from launch": f"{spread([run.seconds for run in openings])} s, {openings[0].gigabytes:.2f} GB",
        "A look-up, ms": spread([1000 * run_seconds / len(texts) for run_seconds in seconds]),
        "Speed, relative to brute force": spread([brute_force.seconds / run_seconds for run_seconds in seconds]),
    }
    for floor in SIMILARITY_FLOORS:
        count = count_best_matches(look_ups[0]["similarities"], brute_force.similarities, floor)
        row[f"Best matches of {floor} or more found"] = count
    return row


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("corpus", toys.training_set, "The corpus to enlarge.")
    parser.add_input("test", toys.test_set, "A corpus whose sources are looked up.")
    parser.add_target()
    parser.add_runs()
    parser.add_size("--pairs", full=[100_000, 1_000_000], toy=[600], help="The sizes of the memory.")
    parser.add_size("--lines", full=500, toy=12, help="How many sources to look up.")
    arguments = parser.parse()
    texts = [pair.source for pair in thin_out(read_pairs(arguments.test, arguments.to), arguments.lines)]

    rows = []
    for size in arguments.pairs:
        with tempfile.TemporaryDirectory() as folder:
            memory = LargeMemory(Path(folder), arguments.to)
            call_in_child(memory.write, arguments.corpus, size)
            if not arguments.toy:
                time.sleep(SETTLED_SECONDS)  # The cache doesn't trust a file that was modified more recently than this.
            rows.append({"Pairs": f"{size:,}"} | measure(memory, texts, arguments.runs))
    print_table(rows)


if __name__ == "__main__":
    main()
