"""Most scripts run on Multi30k, or under `--toy` on a generated corpus in its place."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.files import write_pairs
from dragoman.data.locate import locate
from dragoman.formats.pairs import Pair
from dragoman.text.lines import read_lines


def corpus(role: str, toy: bool) -> str:
    """Return the name by which Dragoman finds `train`, `valid` or `test`."""
    return str(toys.corpora() / "multi30k" / role) if toy else f"multi30k:{role}"


def read_pairs(name: object, target: str = "de") -> list[Pair]:
    """Return the pairs of any corpus from English."""
    return [pair for part in locate(str(name), "en", target) for pair in part.read()]


@contextmanager
def multi30k_folder(toy: bool) -> Iterator[Path]:
    """Yield a temporary folder that holds `train`, `valid` and `test`, each as `.en` and `.de`."""
    with tempfile.TemporaryDirectory() as name:
        for role in toys.ROLES:
            write_pairs(Path(name, role), read_pairs(corpus(role, toy)), "de")
        yield Path(name)


def bleu(translations: Path, references: Path) -> float:
    return corpus_bleu(read_lines(translations), [read_lines(references)]).score
