"""Compare `auto` with one fixed recipe, for ten minutes each, on four corpora of other sizes and kinds than Multi30k.

The fixed recipe is the best that a first trial found for three epochs of Multi30k. It keeps auto's placeholders
and search.
"""

import random
from functools import partial
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_pairs
from benchmarks.common.multi30k import corpus, read_pairs
from benchmarks.common.results import Figures, measure_once
from dragoman import evaluate, train
from dragoman.config import Layer
from dragoman.presets.auto import PLAIN_TRAINING
from dragoman.runtime.machine import keep_freed_memory
from dragoman.studies.small_base import PAPERS_LAYERS

FIXED: Layer = {
    **PAPERS_LAYERS,
    **PLAIN_TRAINING,
    "training.initialization": "random",
    "model.d_model": 128,
    "model.d_ff": 512,
    "model.heads": 4,
    "model.encoder_layers": 3,
    "model.decoder_layers": 2,
    "model.dropout": 0.1,
    "vocabulary.size": 4000,
    "corpus.joined": 0,
    "training.batch_tokens": 2048,
    "training.label_smoothing": 0.1,
    "training.learning_rate": 0.01,
    "training.weight_decay": 0.05,
    "training.embedding_decay": 0,
    "training.warmup_share": 0.05,
    "training.decay_share": 0.95,
}
Sets = tuple[str, Path | str, Path | str | None, Path | str]  # The target language, then train, valid and test.


def corpora(tatoeba: Path, korean: Path, folder: Path, toy: bool) -> dict[str, Sets]:
    few_pairs, held_out = (100, 12) if toy else (2000, 500)
    captions = read_pairs(corpus("train", toy))
    write_pairs(folder / "few-captions", random.Random(0).sample(captions, few_pairs), "de")

    pairs = read_pairs(korean / "tatoeba-kor.txt", "ko")
    test = random.Random(0).sample(pairs, held_out)
    unseen = {text for pair in test for text in pair}
    write_pairs(folder / "korean-test", test, "ko")
    write_pairs(folder / "korean-train", [pair for pair in pairs if unseen.isdisjoint(pair)], "ko")

    roles = "train", "valid", "test"
    return {
        "captions": ("de", folder / "few-captions", corpus("valid", toy), corpus("test", toy)),
        "tatoeba-de": ("de", *(tatoeba / f"{role}.tsv.gz" for role in roles)),
        "tatoeba-ko": ("ko", folder / "korean-train", None, folder / "korean-test"),
        "pydocs": ("ko", *(korean / f"pydocs-{role}" for role in roles)),
    }


def measure(sets: Sets, settings: Layer, out: Path) -> Figures:
    target, training, valid, test = sets
    report = train(training, valid=valid, source="en", target=target, out=out, settings=settings)
    scores = evaluate(out, test)
    return {
        "pairs": report.pairs_kept - report.pairs_held_out,
        "epochs": report.epochs,
        "flops": report.flops,
        "valid_greedy_chrf": report.valid_chrf,
        "bleu": scores.bleu,
        "chrf": scores.chrf,
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("tatoeba", lambda: toys.corpora() / "tatoeba", "The folder with {train,valid,test}.tsv.gz.")
    parser.add_input("korean", toys.korean, "The folder with tatoeba-kor.txt and pydocs-{train,valid,test}.")
    parser.add_results("corpora.csv")
    arguments = parser.parse()
    budget = toys.SETTINGS | {"training.steps": toys.STEPS} if arguments.toy else {"training.time": "10m"}
    keep_freed_memory()
    folder = arguments.results
    for label, sets in corpora(arguments.tatoeba, arguments.korean, folder, arguments.toy).items():
        for recipe, settings in (("auto", {}), ("fixed", FIXED)):
            name = f"{label}-{recipe}"
            measure_once(folder / "corpora.csv", name, partial(measure, sets, settings | budget, folder / name))


if __name__ == "__main__":
    main()
