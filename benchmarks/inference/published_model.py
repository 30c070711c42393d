"""Compare the speed, memory and BLEU of decoding with CTranslate2's, for a T5 from English to German.

In int8, Dragoman runs with --fast. Each run is a new process, and its time leaves out loading the model. Each takes
another share of the lines, so that together they give the BLEU of all.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, thin_out, write_lines
from benchmarks.common.measuring import run_module
from benchmarks.common.reporting import Row, print_table, ratios, spread
from dragoman.formats.pairs import Pair

CONVERTED_MODEL = "ctranslate2-model"


class Search(NamedTuple):
    weights: str
    beam: int


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    translations: list[str]


@dataclass(frozen=True)
class Toolkits:
    """The two toolkits, with one model and a folder to work in."""

    model: str
    folder: Path

    def convert_model(self, searches: Sequence[Search]) -> None:
        """Convert the model for both toolkits, so that no measured run has to."""
        converter = "ctranslate2.converters.transformers"
        options = [f"--model={self.model}", "--copy_files=spiece.model", f"--output_dir={CONVERTED_MODEL}"]
        run_module(converter, *options, folder=self.folder)
        for weights in sorted({search.weights for search in searches}):
            self.dragoman([Pair("A dog runs.", "")], Search(weights, beam=1))

    def dragoman(self, pairs: Sequence[Pair], search: Search) -> Run:
        return self._translate(pairs, search, "dragoman", self.model)

    def ctranslate2(self, pairs: Sequence[Pair], search: Search, batch: int) -> Run:
        return self._translate(pairs, search, "ctranslate2", CONVERTED_MODEL, f"--batch={batch}")

    def _translate(self, pairs: Sequence[Pair], search: Search, toolkit: str, model: str, *flags: str) -> Run:
        write_lines(self.folder / "input", (pair.source for pair in pairs))
        arguments = [toolkit, model, "input", f"--weights={search.weights}", f"--beam={search.beam}", *flags]
        environment = {"DRAGOMAN_CACHE": str(self.folder / "cache")}
        worker = run_module("benchmarks.workers.t5", *arguments, folder=self.folder, environment=environment)
        report = worker.json
        return Run(seconds=report["seconds"], gigabytes=worker.gigabytes, translations=report["translations"])


def quickest_batch(toolkits: Toolkits, search: Search, pairs: Sequence[Pair], batches: Sequence[int]) -> int:
    """Return the batch size at which CTranslate2 is quickest on these pairs."""
    if len(batches) == 1:
        return batches[0]
    return min(batches, key=lambda batch: toolkits.ctranslate2(pairs, search, batch).seconds)


def overall_bleu(runs: Sequence[Run], shares: Sequence[Sequence[Pair]]) -> float:
    translations = []
    references = []
    for run, share in zip(runs, shares, strict=True):
        translations += run.translations
        references += [pair.target for pair in share]
    return corpus_bleu(translations, [references]).score


def compare(toolkits: Toolkits, search: Search, batch: int, shares: Sequence[Sequence[Pair]]) -> Row:
    ours = []
    theirs = []
    for share in shares:
        theirs.append(toolkits.ctranslate2(share, search, batch))
        ours.append(toolkits.dragoman(share, search))

    seconds = [run.seconds for run in ours]
    gigabytes = max(run.gigabytes for run in ours)
    return {
        "Weights": search.weights,
        "Beam": search.beam,
        f"Seconds for {len(shares[0]):,} lines": spread(seconds),
        "Speed, relative to CTranslate2": ratios([run.seconds for run in theirs], seconds),
        "GB": f"{gigabytes:.2f}",
        "Memory, relative to CTranslate2": f"{gigabytes / max(run.gigabytes for run in theirs):.2f}",
        "BLEU": f"{overall_bleu(ours, shares):.2f}",
        "CTranslate2's BLEU": f"{overall_bleu(theirs, shares):.2f}",
        "Its batch": batch,
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.t5, "A T5, such as google-t5/t5-small.")
    parser.add_input("valid", toys.validation_set, "The pairs on which CTranslate2's batch size is chosen.")
    parser.add_input("test", toys.test_set, "The pairs that are timed and scored.")
    parser.add_runs()
    parser.add_size("--lines", full=3003, toy=12, help="The lines of all runs together.")
    parser.add_size("--beams", full=[1, 4], toy=[4], help="The widths of the search.")
    parser.add_size("--batches", full=[16, 32, 64], toy=[4, 8], help="The sizes at which CTranslate2 is tried.")
    parser.add_argument("--weights", nargs="+", choices=("float32", "int8"), default=("float32", "int8"))
    arguments = parser.parse()

    test = thin_out(read_pairs(arguments.test), arguments.lines)
    shares = [test[first :: arguments.runs] for first in range(arguments.runs)]
    # The best batch size depends on how alike neighbouring lengths are, so it is chosen on as many lines as a run has.
    valid = thin_out(read_pairs(arguments.valid), len(shares[0]))
    searches = [Search(weights, beam) for weights, beam in product(arguments.weights, arguments.beams)]

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        toolkits = Toolkits(arguments.model, Path(folder))
        toolkits.convert_model(searches)
        for search in searches:
            batch = quickest_batch(toolkits, search, valid, arguments.batches)
            rows.append(compare(toolkits, search, batch, shares))
    print_table(rows)


if __name__ == "__main__":
    main()
