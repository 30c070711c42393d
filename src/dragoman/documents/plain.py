"""Plain text as a document, in which each line is a segment, and a block unless it is blank.

This is for text that is already in memory, such as an upload. `workflows.translate_text` streams a file of any size.
"""

import re
from collections.abc import Sequence
from io import BufferedIOBase, BytesIO
from itertools import pairwise
from typing import cast

from dragoman.documents.document import Block, Document, DocumentWarning, InputFile
from dragoman.documents.segments import Segment
from dragoman.documents.spacing import collapse_spaces
from dragoman.text.lines import stream_blocks
from dragoman.warnings import TranslationWarning, WarningKind

# Text counts as wrapped only if its longest line has a number of characters between these two.
MIN_WRAPPED_WIDTH = 25
MAX_WRAPPED_WIDTH = 132
_SAMPLED_LINES = 200
_FULL_LINE_SHARE = 0.7  # A line reaches the margin if it has this share of the longest line's length.


def extract(file: InputFile) -> Document[None, None]:
    warnings = []

    def warn(warning: TranslationWarning) -> None:
        warnings.append(DocumentWarning(warning))

    stream = cast(BufferedIOBase, BytesIO(file.content))
    lines = []
    for block in stream_blocks(stream, file.name, warn, file.encoding):
        lines += block
    if looks_wrapped(lines):
        warn(TranslationWarning(WarningKind.LOOKS_WRAPPED, file.name))
    segments: list[Segment[None]] = [Segment(number, [line]) for number, line in enumerate(lines, start=1)]
    return Document(file, segments, skeleton=None, warnings=warnings)


def render(document: Document[None, None]) -> bytes:
    lines = [translation_of(segment) or segment.text for segment in document.segments]
    block_starts = [index for index, line in enumerate(lines) if line.strip()]
    for block_index, typed in document.carried_blocks.items():
        assert isinstance(typed, str)
        lines[block_starts[block_index]] = typed
    return "".join(f"{line}\n" for line in lines).encode()


def blocks(document: Document[None, None]) -> list[Block]:
    line_blocks = []
    for segment in document.segments:
        line = segment.text
        if line.strip():
            line_blocks.append(Block(segment.line, "line", collapse_spaces(line), line, (segment.id,)))
    return line_blocks


def carry_over(document: Document[None, None], block: Block, translation: Block) -> str:
    return translation.typed


def translation_of(segment: Segment[None]) -> str | None:
    """Return a segment's translation as one line, or None if its source is to be written.

    A blank translation counts as none, as it would take a block out of the file.
    """
    if not segment.is_translated:
        return None
    translation = one_line("".join(map(str, segment.target))).rstrip("\r")
    if not translation.strip():
        return None
    return translation


def one_line(translation: str) -> str:
    """Replace a translation's line ends with spaces. A translation from a memory may have line ends."""
    return re.sub(r"\r?\n", " ", translation)


def looks_wrapped(lines: Sequence[str]) -> bool:
    """Tell whether many of a text's first lines reach one margin and are followed by a line in lower case."""
    sample = [line.rstrip() for line in lines[:_SAMPLED_LINES]]
    width = max(map(len, sample), default=0)
    if not MIN_WRAPPED_WIDTH <= width <= MAX_WRAPPED_WIDTH:
        return False

    broken_count = 0
    for line, next_line in pairwise(sample):
        if len(line) <= _FULL_LINE_SHARE * width:
            continue
        ends_mid_sentence = line[-1].isalnum() or line[-1] == ","
        if ends_mid_sentence and next_line.lstrip()[:1].islower():
            broken_count += 1
    filled_count = len([line for line in sample if line])
    return broken_count >= max(2, filled_count / 4)
