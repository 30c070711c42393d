"""Read a corpus, or put a document through a translator that has no model. Print the seconds that it took.

The arguments are `corpus` or `document`, and the file.
"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path

from dragoman import Translator, translate_file
from dragoman.data.locate import locate
from dragoman.memory.memory import Memory
from dragoman.results import Translation
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import BLOCK_TEXTS


class LetterChanger(Translator):
    """This stands in for a translator. It changes a letter, so that every text of a document is written anew."""

    block_texts = BLOCK_TEXTS

    def __init__(self) -> None:
        self.source = "en"
        self.target = "de"
        self.memory = Memory((self.source, self.target))

    def n_best(self, texts: Iterable[SourceText], n: int = 1, **options: object) -> list[list[Translation]]:
        return [[Translation(source.text.replace("e", "E"), 0)] for source in texts]


def read_corpus(path: Path) -> None:
    (part,) = locate(path, "en", "de")
    for _ in part.open(print).records:
        pass


def translate_document(path: Path) -> None:
    translate_file(LetterChanger(), path, path.with_stem("translated"), wrapped=path.suffix == ".wrapped", force=True)


def main() -> None:
    kind, file = sys.argv[1:]
    work = {"corpus": read_corpus, "document": translate_document}[kind]
    began = time.perf_counter()
    work(Path(file))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
