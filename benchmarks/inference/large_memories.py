"""Measure a memory of 100,000 pairs and one of a million: indexing, opening, look-up, and the matches that it misses.

The corpus is made larger by joining the first half of one pair to the second half of another. So its words become ever
commoner, and none is new, which is the hard case for an inverted index. The peer is RapidFuzz over every source.
"""

import json
import random
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import ratios, run_module, spread
from dragoman.data.locate import locate
from dragoman.data.parts import SETTLED_SECONDS
from dragoman.formats.pairs import Pair
from dragoman.memory.keys import keys_of
from dragoman.memory.memory import MIN_SIMILARITY, Memory
from dragoman.text.lines import read_lines

QUERIES = 500


def spliced(pairs: list[Pair]) -> Iterator[Pair]:
    draw = random.Random(0)
    while True:
        sides = zip(*((side.split() for side in draw.choice(pairs)) for _ in range(2)), strict=True)
        yield Pair(*(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]) for first, second in sides))


def look_up(corpus: str, queries: str, target: str) -> None:
    """Open a memory and look texts up in it. This runs in a process of its own."""
    memory, texts = Memory(("en", target)).with_corpora(corpus), read_lines(Path(queries))
    began = time.perf_counter()
    found = [(memory.exact(text), memory.nearest(text, 4))[1] for text in texts]
    print(
        json.dumps(
            {"seconds": time.perf_counter() - began, "best": [each[0].similarity if each else 0 for each in found]}
        )
    )


def brute_force(corpus: Path, texts: list[str]) -> list[int]:
    sources = [keys_of(line.partition("\t")[0]).words for line in read_lines(corpus)[1:]]
    options = {"scorer": Levenshtein.normalized_similarity, "score_cutoff": MIN_SIMILARITY}
    found = (process.extractOne(keys_of(text).words, sources, **options) for text in texts)
    return [min(99, int(round(100 * each[1], 6))) if each else 0 for each in found]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("corpus", lambda: str(toys.corpora() / "multi30k" / "train"), "A corpus from English.", type=str)
    parser.add_input("test", lambda: str(toys.corpora() / "multi30k" / "test"), "Texts to look up.", type=str)
    parser.add_argument("--to", default="de", help="The target language.")
    arguments, folder = parser.parse(), toys.empty_folder()
    pairs, test = (
        [p for part in locate(name, "en", arguments.to) for p in part.read()]
        for name in (arguments.corpus, arguments.test)
    )
    texts, sizes = [pair.source for pair in test[:QUERIES]], (300, 600) if arguments.toy else (100_000, 1_000_000)
    write_lines(folder / "queries.txt", texts)
    write_lines(folder / "none.txt", [])
    for size in sizes:
        with (folder / f"{size}.tsv").open("w", encoding="utf-8") as file:
            file.writelines(
                f"{a}\t{b}\n" for a, b in chain([("en", arguments.to)], islice(chain(pairs, spliced(pairs)), size))
            )
    time.sleep(0 if arguments.toy else SETTLED_SECONDS)

    def measured(size: int, queries: str):
        command = "benchmarks.inference.large_memories", "--look-up", f"{size}.tsv", queries, arguments.to
        return run_module(*command, folder=folder, environment={"DRAGOMAN_CACHE": str(folder / f"cache-{size}")})

    for size in sizes:
        built, opened = measured(size, "none.txt"), [measured(size, "none.txt") for _ in range(arguments.runs)]
        seconds = [each.seconds for each in opened]
        megabytes = sum(path.stat().st_size for path in (folder / f"cache-{size}").rglob("*")) / 1e6
        print(f"{size:,}: indexed in {built.seconds:.0f} s and {built.peak_gigabytes:.2f} GB, to {megabytes:,.0f} MB")
        print(f"  Opened in {spread(seconds, '.2f')} s from launch, in {opened[0].peak_gigabytes:.2f} GB")
    runs = list(zip(*([measured(size, "queries.txt") for size in sizes] for _ in range(arguments.runs)), strict=True))
    small, large = ([each.json["seconds"] / len(texts) * 1e3 for each in own] for own in runs)
    print(f"Look-up: {spread(small)} and {spread(large)} ms, {ratios(large, small)} times")
    print(f"Peak memory after the look-ups: {runs[1][0].peak_gigabytes:.2f} GB")
    for size, own in zip(sizes, runs, strict=True):
        found = zip(own[0].json["best"], brute_force(folder / f"{size}.tsv", texts), strict=True)
        matched = [(ours >= best, best) for ours, best in found if best]
        for least in (30, 50):
            right = [is_found for is_found, best in matched if best >= least]
            print(f"{size:,}: best matches of {least} or more that were found: {sum(right)} of {len(right)}")


if __name__ == "__main__":
    look_up(*sys.argv[2:]) if sys.argv[1:2] == ["--look-up"] else main()
