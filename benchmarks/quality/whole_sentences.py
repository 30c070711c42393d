"""Measure what the guard against omissions gains, what it costs, and how many lines it marks.

Each test set is translated with the guard and without it. A sentence that is known to be too long for the model is cut
either way. No script can tell whether a clause is still missing, so `--readings` writes the lines to be read.
"""

import time
from pathlib import Path

import numpy as np
import sacrebleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.reporting import Row, print_table
from dragoman import Translator
from dragoman.formats.pairs import Pair
from dragoman.results import Translation
from dragoman.warnings import WarningKind


def share_with(kind: WarningKind, translations: list[Translation]) -> str:
    has_kind = [any(warning.kind == kind for warning in translation.warnings) for translation in translations]
    return f"{np.mean(has_kind):.1%}"


def measure(translator: Translator, pairs: list[Pair], guard: bool) -> tuple[Row, list[Translation]]:
    started = time.process_time()
    translations = [best for (best,) in translator.n_best([pair.source for pair in pairs], guard=guard)]
    seconds = time.process_time() - started
    texts = [translation.text for translation in translations]
    references = [[pair.target for pair in pairs]]
    row: Row = {
        "Guard": "On" if guard else "Off",
        "BLEU": f"{sacrebleu.corpus_bleu(texts, references).score:.1f}",
        "chrF": f"{sacrebleu.corpus_chrf(texts, references).score:.1f}",
        "Marked as made in parts": share_with(WarningKind.WAS_SPLIT, translations),
        "Marked as incomplete": share_with(WarningKind.INCOMPLETE, translations),
        "CPU seconds": f"{seconds:.1f}",
    }
    return row, translations


def describe(pair: Pair, translation: Translation) -> str:
    reasons = ", ".join(reason.kind for reason in translation.reasons) or "none"
    return f"Source: {pair.source}\nReference: {pair.target}\nTranslation: {translation.text}\nReasons: {reasons}\n"


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model.")
    parser.add_input("tests", lambda: [toys.test_set()], "Test sets.", nargs="*")
    parser.add_target()
    parser.add_size("--lines", full=3003, toy=12, help="The most lines of each test set.")
    parser.add_argument("--readings", type=Path, help="Write each line here, with its reference and its translation.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, target=arguments.to)

    rows = []
    readings = []
    for test in arguments.tests:
        pairs = thin_out(read_pairs(test, arguments.to), arguments.lines)
        title: Row = {"Test set": Path(test).name, "Lines": f"{len(pairs):,}"}
        unguarded_row, _ = measure(translator, pairs, guard=False)
        guarded_row, translations = measure(translator, pairs, guard=True)
        rows += [title | unguarded_row, title | guarded_row]
        readings += map(describe, pairs, translations)
    print_table(rows)
    if arguments.readings:
        arguments.readings.write_text("\n".join(readings), encoding="utf-8")


if __name__ == "__main__":
    main()
