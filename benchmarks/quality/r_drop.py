"""Measure what R-Drop gives `auto` on parts of Multi30k, against twice as many epochs without it.

Both sides do about the same work. BLEU is on the validation set, at beam 4.
"""

from functools import partial
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_pairs
from benchmarks.common.measuring import as_flags, dragoman
from benchmarks.common.multi30k import corpus, read_pairs
from benchmarks.common.results import Figures, measure_once

TRIALS = (3, 30, 1.5), (3, 70, 2.5), (10, 35, 1.5)  # Of each 29 pairs, so many; the epochs with R-Drop; its weight.


def measure(folder: Path, name: str, valid: str, *options: object) -> Figures:
    flags = "--from=en", "--to=de", "--device=cpu", "--set=training.validate_steps=100000", "--json"
    run = dragoman(folder, "train", "part", "--valid", valid, "--out", name, *flags, *options)
    scores = dragoman(folder, "evaluate", name, valid, "--json").json
    return {"flops": run.json["flops"], "perplexity": scores["perplexity"], "bleu": scores["bleu"]}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_results("r-drop.csv")
    arguments = parser.parse()
    arguments.results.mkdir(parents=True, exist_ok=True)
    pairs = read_pairs(corpus("train", arguments.toy))
    toy_flags = as_flags(toys.SETTINGS) if arguments.toy else []
    for share, epochs, weight in [(29, 1, 1.5)] if arguments.toy else TRIALS:
        part = [pair for number, pair in enumerate(pairs, start=1) if number * share % 29 < share]
        write_pairs(arguments.results / "part", part, "de")
        for r_drop, own_epochs in ((0, 2 * epochs), (weight, epochs)):
            name = f"{len(part)} pairs, {own_epochs} epochs, R-Drop {r_drop}"
            options = f"--epochs={own_epochs}", f"--set=training.r_drop={r_drop}", *toy_flags
            trial = partial(measure, arguments.results, name, corpus("valid", arguments.toy), *options)
            measure_once(arguments.results / "r-drop.csv", name, trial)


if __name__ == "__main__":
    main()
