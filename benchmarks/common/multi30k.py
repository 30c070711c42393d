"""Many scripts run on Multi30k, or under `--toy` on a generated corpus instead."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.files import read_pairs, write_pairs
from benchmarks.common.measuring import Measurement, run_dragoman
from dragoman.formats.pairs import Pair
from dragoman.text.lines import read_lines


def multi30k_pairs(split: str, toy: bool) -> list[Pair]:
    """Return the pairs of `train`, `valid` or `test`."""
    if toy:
        return read_pairs(toys.corpus(split))
    return read_pairs(f"multi30k:{split}")


def write_multi30k(folder: Path, toy: bool) -> None:
    """Write `train`, `valid` and `test`, each as `.en` and `.de`."""
    for split in toys.SPLITS:
        write_pairs(folder / split, multi30k_pairs(split, toy))


@contextmanager
def multi30k_folder(toy: bool) -> Iterator[Path]:
    """Yield a temporary folder that `write_multi30k` has filled."""
    with tempfile.TemporaryDirectory() as name:
        write_multi30k(Path(name), toy)
        yield Path(name)


def train_on_multi30k(folder: Path, out: str, *options: object) -> Measurement:
    """Run `dragoman train` in a folder that `write_multi30k` has filled."""
    corpus = ["train", "--valid=valid", "--from=en", "--to=de"]
    return run_dragoman("train", *corpus, f"--out={out}", "--device=cpu", "--json", *options, folder=folder)


def file_bleu(translations: Path, references: Path) -> float:
    return corpus_bleu(read_lines(translations), [read_lines(references)]).score
