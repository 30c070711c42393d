"""Write aligned pairs as TSV or TMX, either of which serves as a corpus or a memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO
from xml.sax.saxutils import escape

from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import NOT_XML
from dragoman.formats.tab_separated import as_cell
from dragoman.text.languages import spelled_tag
from dragoman.text.lines import format_suffix


@dataclass(frozen=True, slots=True)
class AlignedPair:
    """An aligned pair is one or more sentences with their translation. One side is empty if it has no partner."""

    source: str
    target: str
    score: float  # The estimated probability that just these sentences belong together, or that this one is alone.
    source_lines: list[int]  # From 1. In a document, those where the paragraphs begin.
    target_lines: list[int]
    source_file: str | None = None  # These two only where folders were aligned.
    target_file: str | None = None


def writer_for(path: Path) -> Callable[[BinaryIO, Sequence[AlignedPair], tuple[str, str]], None]:
    if (suffix := format_suffix(path)) not in ("", ".tsv", ".tab", ".txt", ".tmx"):
        raise DragomanError(f"Pairs are written as TSV or TMX, and {path} is neither. End its name in .tsv or .tmx.")
    return _write_tmx if suffix == ".tmx" else _write_tsv


def _write_tsv(file: BinaryIO, pairs: Sequence[AlignedPair], languages: tuple[str, str]) -> None:
    file.write("{}\t{}\tScore\n".format(*map(spelled_tag, languages)).encode())
    file.writelines(f"{as_cell(each.source)}\t{as_cell(each.target)}\t{each.score:.2f}\n".encode() for each in pairs)


def _write_tmx(file: BinaryIO, pairs: Sequence[AlignedPair], languages: tuple[str, str]) -> None:
    """Write the pairs that have both sides, as a translator's tool takes no others."""
    tags = list(map(spelled_tag, languages))
    file.write(
        '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
        f'<header creationtool="Dragoman" creationtoolversion="{version("dragoman")}" segtype="sentence" '
        f'o-tmf="Dragoman" adminlang="en" srclang="{tags[0]}" datatype="plaintext"/>\n<body>\n'.encode()
    )
    for pair in (each for each in pairs if each.source and each.target):
        variants = "".join(
            f'  <tuv xml:lang="{tag}"><seg>{escape(text.translate(NOT_XML))}</seg></tuv>\n'
            for tag, text in zip(tags, (pair.source, pair.target), strict=True)
        )
        file.write(f'<tu>\n  <prop type="x-score">{pair.score:.2f}</prop>\n{variants}</tu>\n'.encode())
    file.write(b"</body>\n</tmx>\n")
