"""Compare the other commands and the Python API with another checkout's, each on a small and a large input.

Runs are interleaved, and timed from launch to exit. The large input is the first pairs of Multi30k's training set.
"""

from functools import partial

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.files import write_lines, write_pairs
from benchmarks.common.measuring import ROOT
from benchmarks.common.multi30k import multi30k_folder, read_pairs
from benchmarks.compare_checkouts import Checkout, Result, compare

TRANSLATE_BY_API = """
import sys, dragoman
lines = open(sys.argv[2]).read().splitlines()
print(dragoman.Translator.load(sys.argv[1], target="de", device="cpu").translate(lines))
"""
SMALL_PAIRS = 10


def commands(model: str, corpus: str) -> dict[str, tuple[str, ...]]:
    def command(name: str, *arguments: str) -> tuple[str, ...]:
        return "-m", "dragoman", name, model, *arguments, "--to=de", "--device=cpu"

    return {
        "translate": command("translate", f"{corpus}.en"),
        "translate --memory": command("translate", f"{corpus}.en", "--memory=valid"),
        "translate, a Markdown file": command("translate", f"{corpus}.md"),
        "evaluate": command("evaluate", corpus),
        "score": command("score", corpus),
        "Translator.translate": ("-c", TRANSLATE_BY_API, model, f"{corpus}.en"),
    }


def run_command(checkout: Checkout, arguments: tuple[str, ...]) -> Result:
    measurement = checkout.python(*arguments, cache=checkout.folder / f"{checkout.name}-cache")
    return Result(measurement, measurement.output)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("other", lambda: ROOT, "The other checkout's root folder.")
    parser.add_input("model", toys.model, "An English to German model.", type=model_name)
    parser.add_argument("--pairs", type=int, default=2000, help="Of the large input.")
    arguments = parser.parse()
    with multi30k_folder(arguments.toy) as folder:
        checkouts = [Checkout("this", ROOT, folder), Checkout("other", arguments.other, folder)]
        pairs = read_pairs(folder / "train")
        for count in [SMALL_PAIRS] if arguments.toy else [SMALL_PAIRS, arguments.pairs]:
            write_pairs(folder / "input", pairs[:count], "de")
            write_lines(folder / "input.md", [f"{pair.source}\n" for pair in pairs[:count]])
            chosen = list(commands(arguments.model, "input").items())[: 1 if arguments.toy else None]
            for name, command in chosen:
                task = partial(run_command, arguments=command)
                compare(f"{name}, {count:,} lines", "output", task, checkouts, arguments.runs)


if __name__ == "__main__":
    main()
