"""Ablate `auto`: change one of its ingredients, train for the same FLOPs, and score the validation set.

A quarter of Multi30k is seen some twenty times, as the whole is in a long run, and at a fifteenth of the cost.
"""

from functools import partial
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_lines
from benchmarks.common.multi30k import multi30k_folder
from benchmarks.common.results import Figures, measure_once
from dragoman import evaluate, train
from dragoman.config import Layer
from dragoman.runtime.machine import keep_freed_memory
from dragoman.text.lines import read_lines

SHARED: Layer = {"training.flops": 1.6e13, "training.accumulation": 2}
ABLATIONS: dict[str, Layer] = {
    "auto": {},
    "seed-2": {"training.seed": 2},
    "seed-3": {"training.seed": 3},
    "adam": {"training.optimizer": "adam"},
    "sinusoids": {"model.positions": "sinusoidal"},
    "relu": {"model.activation": "relu"},
    "shallow": {"model.d_ff": 384, "model.encoder_layers": 3, "model.decoder_layers": 2},
    "six-heads": {"model.d_model": 96, "model.heads": 6},
    "fewer-pieces": {"vocabulary.size": 2500},
    "not-joined": {"corpus.joined": 0},
    "no-dropout": {"model.dropout": 0, "corpus.joined": 0.5, "training.label_smoothing": 0.1},
    "no-decay": {"training.weight_decay": 0, "training.embedding_decay": 0},
    "no-embedding-decay": {"training.embedding_decay": 0},
    "no-stand-ins": {"corpus.stand_ins": 0},
}


def measure(changes: Layer, out: Path, toy: bool) -> Figures:
    settings = SHARED | (toys.SETTINGS | {"training.flops": 1e8} if toy else {}) | changes
    with multi30k_folder(toy) as folder:
        for language in ("en", "de"):
            write_lines(folder / f"quarter.{language}", read_lines(folder / f"train.{language}")[::4])
        valid = folder / "valid"
        report = train(folder / "quarter", valid=valid, source="en", target="de", out=out, settings=settings)
        scores = evaluate(out, valid)
    return {"epochs": report.epochs, "perplexity": scores.perplexity, "bleu": scores.bleu, "chrf": scores.chrf}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_results("ingredients.csv")
    parser.add_argument("--rows", nargs="+", choices=ABLATIONS, default=ABLATIONS)
    arguments = parser.parse()
    keep_freed_memory()
    folder = arguments.results
    for name in arguments.rows:
        measure_once(folder / "ingredients.csv", name, partial(measure, ABLATIONS[name], folder / name, arguments.toy))


if __name__ == "__main__":
    main()
