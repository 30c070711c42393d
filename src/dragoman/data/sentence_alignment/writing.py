"""Write aligned pairs as TSV or TMX, either of which serves as a corpus or a memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO
from xml.sax.saxutils import escape

from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import NOT_XML
from dragoman.formats.scores import SCORE_HEADING, SCORE_PROPERTY
from dragoman.formats.tab_separated import as_cell
from dragoman.text.languages import spell_tag
from dragoman.text.lines import format_suffix


@dataclass(frozen=True, slots=True)
class AlignedPair:
    """An aligned pair is one or more sentences with their translation. One side is empty if it has no partner."""

    source: str
    target: str
    # The estimated probability that just these sentences belong together, or that a lone sentence has no partner.
    score: float
    source_lines: list[int]  # Line numbers, from 1. In a document, they are the lines where the paragraphs begin.
    target_lines: list[int]
    source_file: str | None = None  # The two files are named only where folders were aligned.
    target_file: str | None = None


def writer_for(path: Path) -> Callable[[BinaryIO, Sequence[AlignedPair], tuple[str, str]], None]:
    """Return the function that writes pairs in the format that a file's name asks for."""
    suffix = format_suffix(path)
    if suffix == ".tmx":
        return _write_tmx
    if suffix in ("", ".tsv", ".tab", ".txt"):
        return _write_tsv
    raise DragomanError(f"Pairs are written as TSV or TMX, and {path} is neither. End its name in .tsv or .tmx.")


def _write_tsv(file: BinaryIO, pairs: Sequence[AlignedPair], languages: tuple[str, str]) -> None:
    source_tag, target_tag = map(spell_tag, languages)
    file.write(f"{source_tag}\t{target_tag}\t{SCORE_HEADING}\n".encode())
    for pair in pairs:
        file.write(f"{as_cell(pair.source)}\t{as_cell(pair.target)}\t{pair.score:.2f}\n".encode())


def _write_tmx(file: BinaryIO, pairs: Sequence[AlignedPair], languages: tuple[str, str]) -> None:
    """Write the pairs that have both sides, as a translator's tool takes no one-sided pairs."""
    source_tag, target_tag = map(spell_tag, languages)
    header = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
        f'<header creationtool="Dragoman" creationtoolversion="{version("dragoman")}" segtype="sentence" '
        f'o-tmf="Dragoman" adminlang="en" srclang="{source_tag}" datatype="plaintext"/>\n<body>\n'
    )
    file.write(header.encode())
    for pair in pairs:
        if not pair.source or not pair.target:
            continue
        unit = (
            "<tu>\n"
            f'  <prop type="{SCORE_PROPERTY}">{pair.score:.2f}</prop>\n'
            f"  {_tmx_variant(source_tag, pair.source)}\n"
            f"  {_tmx_variant(target_tag, pair.target)}\n"
            "</tu>\n"
        )
        file.write(unit.encode())
    file.write(b"</body>\n</tmx>\n")


def _tmx_variant(language_tag: str, text: str) -> str:
    return f'<tuv xml:lang="{language_tag}"><seg>{escape(text.translate(NOT_XML))}</seg></tuv>'
