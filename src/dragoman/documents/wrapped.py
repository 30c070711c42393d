"""Plain text whose lines are wrapped at a fixed width. A paragraph is translated whole, and wrapped again."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from dragoman.documents import plain
from dragoman.documents.document import Document, InputFile
from dragoman.documents.segments import Segment
from dragoman.warnings import WarningKind

# A line was ended on purpose if, with the next word, it wouldn't have reached this share of its block's width.
FULL_SHARE, SHARE_BEFORE_SMALL_LETTER = 0.85, 0.5

_MARGIN = re.compile(r"(?P<quote>[\s>]*)(?P<marker>(?:[-*+•]|\d{1,3}[.)]|\(?[a-z]\)) +)?")

Skeleton = list[tuple[list[str], int]]  # Each paragraph's lines, and the width of its block.


def extract(file: InputFile) -> Document[None, Skeleton]:
    document, units, paragraphs, number = plain.extract(file), [], [], 1
    for _, group in groupby((unit.text for unit in document.segments), key=lambda line: bool(line.strip(" \t>"))):
        width = max(map(len, block := list(group)))
        for lines in _paragraphs(block, width):
            text = "\n".join(line[len(_margin(line, index)) :].rstrip() for index, line in enumerate(lines))
            units.append(
                Segment[None](number, [re.sub(r"(?<=[^\W\d]-)\n(?!(?:and|or)\b)", "", text).replace("\n", " ")])
            )
            paragraphs.append((lines, width))
            number += len(lines)
    warnings = [each for each in document.warnings if each.warning.kind != WarningKind.LOOKS_WRAPPED]
    return Document(file, units, paragraphs, warnings=warnings)


def render(document: Document[None, Skeleton]) -> bytes:
    widest, written = max((width for lines, width in document.skeleton if len(lines) > 1), default=0), []
    for (lines, width), segment in zip(document.skeleton, document.segments, strict=True):
        if segment.is_translated:
            first, text = _margin(lines[0], 0), plain.one_line(str(segment.target[0]))
            rest = _margin(lines[1], 1) if len(lines) > 1 else re.sub(r"[^\s>]", " ", first)
            width = (
                width if len(lines) > 1 else max(width, widest) if widest and "\t" not in text else len(first + text)
            )
            wrapper = textwrap.TextWrapper(max(width, len(first) + 1, len(rest) + 1), first, rest, False, False)
            wrapper.break_long_words, wrapper.break_on_hyphens = " " not in text and len(lines) > 1, False
            lines = wrapper.wrap(text)
        written += lines
    return "".join(f"{line}\n" for line in written).encode()


def _margin(line: str, index: int) -> str:
    """Return a line's indent and marks of quotation, and for a paragraph's first line its list marker too."""
    match = _MARGIN.match(line)
    assert match
    return match["quote"] if index else match[0]


def _paragraphs(block: Sequence[str], width: int) -> Iterator[list[str]]:
    lines = [block[0]]
    for line, following in pairwise(block):
        if _goes_on(line, following, width, is_item=_margin(lines[0], 0) != _margin(lines[0], 1)):
            lines.append(following)
        else:
            yield lines
            lines = [following]
    yield lines


def _goes_on(line: str, following: str, width: int, is_item: bool) -> bool:
    words = following[len(_margin(following, 1)) :].split()
    if not (words and any(map(str.isalnum, line)) and any(map(str.isalnum, following))):
        return False
    is_table = any(re.search(r"\t|\S   ", each[len(_margin(each, 0)) :].rstrip()) for each in (line, following))
    if is_table or _margin(line, 1).count(">") != _margin(following, 1).count(">"):
        return False
    if _margin(following, 0) != _margin(following, 1) and (is_item or line.rstrip().endswith(tuple(".:!?"))):
        return False
    reach = len(line.rstrip()) + 1 + len(words[0])
    if words[0][0].islower() and (reach > plain.MIN_WRAPPED_WIDTH or not line[0].isspace()):  # Or else it is code.
        return reach > SHARE_BEFORE_SMALL_LETTER * width
    return reach > max(FULL_SHARE * width, plain.MIN_WRAPPED_WIDTH)
