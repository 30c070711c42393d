"""Plain text whose lines are wrapped at a fixed width. A paragraph is translated whole, and wrapped again.

A block is the lines between two blank ones. It may hold several paragraphs, such as the items of a list.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from dragoman.documents import plain
from dragoman.documents.document import Block, Document, InputFile
from dragoman.documents.segments import Segment
from dragoman.documents.spacing import without_wrapping
from dragoman.warnings import WarningKind

# A line was ended on purpose if, with the next word, it wouldn't have reached this share of its block's width.
FULL_SHARE = 0.85
# The same share where the next line begins with a small letter, which suggests that the sentence goes on.
SHARE_BEFORE_SMALL_LETTER = 0.5

_LINE_PARTS = re.compile(
    r"""
    (?P<indent> [\s>]* )
    (?P<marker> (?: [-*+•] | \d{1,3} [.)] | \(? [a-z] \) ) [ ]+ )?
    """,
    re.VERBOSE,
)
_BREAK_AFTER_HYPHEN = re.compile(r"(?<=[^\W\d]-)\n(?!(?:and|or)\b)")  # But not that in "pre-\nand post-war".
_QUOTE_MARKS = re.compile(r"(?<!\S)>+")  # Wrapping may bring them to the start of a line, or take them from it.
_TABLE_GAP = re.compile(r"\t|\S   ")


class _Line(NamedTuple):
    """A line is its indent, its marker and its text."""

    indent: str  # It includes the marks of a quotation.
    marker: str  # A list item's bullet or number, with the spaces after it. It is empty if there is none.
    text: str

    @classmethod
    def parse(cls, line: str) -> "_Line":
        match = _LINE_PARTS.match(line)
        assert match  # The pattern also matches an empty string.
        return cls(indent=match["indent"], marker=match["marker"] or "", text=line[match.end() :])

    @property
    def whole(self) -> str:
        return self.indent + self.marker + self.text


class _Paragraph(NamedTuple):
    lines: list[_Line]
    block_width: int

    @property
    def is_blank(self) -> bool:
        return _is_blank(self.lines[0].whole)


class WrappedSkeleton(NamedTuple):
    paragraphs: list[_Paragraph]  # One for each segment. A blank line is a paragraph too.


def extract(file: InputFile) -> Document[None, WrappedSkeleton]:
    by_line = plain.extract(file)
    paragraphs = list(_find_paragraphs([segment.text for segment in by_line.segments]))
    segments: list[Segment[None]] = []
    line_number = 1
    for paragraph in paragraphs:
        segments.append(Segment(line=line_number, source=[_unwrap(paragraph.lines)]))
        line_number += len(paragraph.lines)
    warnings = [warning for warning in by_line.warnings if warning.warning.kind != WarningKind.LOOKS_WRAPPED]
    return Document(file=file, segments=segments, skeleton=WrappedSkeleton(paragraphs), warnings=warnings)


def render(document: Document[None, WrappedSkeleton]) -> bytes:
    paragraphs = document.skeleton.paragraphs
    file_width = max((paragraph.block_width for paragraph in paragraphs if len(paragraph.lines) > 1), default=0)
    lines_of_paragraphs = [
        _write_paragraph(paragraph, segment, file_width)
        for paragraph, segment in zip(paragraphs, document.segments, strict=True)
    ]
    for block_index, indices in enumerate(_find_blocks(paragraphs)):
        typed = document.carried_blocks.get(block_index)
        if isinstance(typed, str):
            for index in indices:
                lines_of_paragraphs[index] = []
            lines_of_paragraphs[indices[0]] = [typed]
    return "".join(f"{line}\n" for line in chain.from_iterable(lines_of_paragraphs)).encode()


def blocks(document: Document[None, WrappedSkeleton]) -> list[Block]:
    paragraphs = document.skeleton.paragraphs
    text_blocks = []
    for indices in _find_blocks(paragraphs):
        segments = [document.segments[index] for index in indices]
        lines = [line for index in indices for line in paragraphs[index].lines]
        typed = "\n".join(line.whole for line in lines)
        quote_marks = ">" * lines[0].indent.count(">")
        content = quote_marks + without_wrapping(_QUOTE_MARKS.sub("", typed))
        segment_ids = tuple(segment.id for segment in segments)
        text_blocks.append(Block(segments[0].line, "paragraph", content, typed, segment_ids))
    return text_blocks


def carry_over(document: Document[None, WrappedSkeleton], block: Block, translation: Block) -> str:
    return translation.typed


def _find_blocks(paragraphs: Sequence[_Paragraph]) -> Iterator[list[int]]:
    """Yield the indices of each block's paragraphs."""
    for is_blank, group in groupby(range(len(paragraphs)), key=lambda index: paragraphs[index].is_blank):
        indices = list(group)
        if not is_blank and any(_has_text(paragraphs[index].lines[0].whole) for index in indices):
            yield indices


def _find_paragraphs(raw_lines: Sequence[str]) -> Iterator[_Paragraph]:
    for _, raw_block in groupby(raw_lines, key=_is_blank):
        block = [_Line.parse(line) for line in raw_block]
        width = max(len(line.whole) for line in block)
        lines = [block[0]]
        for line, next_line in pairwise(block):
            if not _continues(line, next_line, width, is_list_item=bool(lines[0].marker)):
                yield _Paragraph(lines, width)
                lines = []
            lines.append(next_line)
        yield _Paragraph(lines, width)


def _is_blank(line: str) -> bool:
    return not line.strip(" \t>")


def _has_text(line: str) -> bool:
    """Tell whether a line shows more than quote marks. A line with a form feed doesn't, though it isn't blank."""
    return bool(line.replace(">", "").strip())


def _continues(line: _Line, next_line: _Line, width: int, is_list_item: bool) -> bool:
    """Tell whether a paragraph goes on in the next line."""
    if not _has_words(line) or not _has_words(next_line):
        return False
    if _is_table_row(line) or _is_table_row(next_line):
        return False
    if line.indent.count(">") != next_line.indent.count(">"):
        return False
    # Elsewhere, what looks like a marker may be a dash or a number that was wrapped to the start of a line.
    may_precede_item = is_list_item or line.whole.rstrip().endswith((".", ":", "!", "?"))
    if next_line.marker and may_precede_item:
        return False

    next_word = (next_line.marker + next_line.text).split()[0]
    length_with_next_word = len(line.whole.rstrip()) + 1 + len(next_word)
    may_be_program = line.whole[0].isspace() and length_with_next_word <= plain.MIN_WRAPPED_WIDTH
    if next_word[0].islower() and not may_be_program:
        return length_with_next_word > SHARE_BEFORE_SMALL_LETTER * width
    return length_with_next_word > max(FULL_SHARE * width, plain.MIN_WRAPPED_WIDTH)


def _has_words(line: _Line) -> bool:
    return any(map(str.isalnum, line.whole))


def _is_table_row(line: _Line) -> bool:
    return bool(_TABLE_GAP.search(line.text.rstrip()))


def _unwrap(lines: Sequence[_Line]) -> str:
    """Return a paragraph's text as one line. Only its first line can have a marker that isn't part of the text."""
    texts = [lines[0].text] + [line.marker + line.text for line in lines[1:]]
    text = "\n".join(text.rstrip() for text in texts)
    return _BREAK_AFTER_HYPHEN.sub("", text).replace("\n", " ")


def _write_paragraph(paragraph: _Paragraph, segment: Segment[None], file_width: int) -> list[str]:
    translation = plain.translation_of(segment)
    if not translation or not _has_text(translation):
        return [line.whole for line in paragraph.lines]
    first_line, *later_lines = _wrap(translation, paragraph, file_width)
    lines = [first_line]
    for line in later_lines:
        if _has_text(line) and _has_text(lines[-1]):
            lines.append(line)
        else:  # A line with only a ">" would be taken for a blank one, and divide the block.
            lines[-1] += " " + line.removeprefix(_later_margin(paragraph))
    return lines


def _later_margin(paragraph: _Paragraph) -> str:
    """Return what stands before the text in each line of a paragraph except the first."""
    if len(paragraph.lines) > 1:
        return paragraph.lines[1].indent
    return paragraph.lines[0].indent + " " * len(paragraph.lines[0].marker)


def _wrap(text: str, paragraph: _Paragraph, file_width: int) -> list[str]:
    """Wrap a translation with its paragraph's margins.

    `file_width` is the width in characters of the file's widest wrapped paragraph, or 0 if none is wrapped.
    """
    first_margin = paragraph.lines[0].indent + paragraph.lines[0].marker
    later_margin = _later_margin(paragraph)
    was_wrapped = len(paragraph.lines) > 1
    if was_wrapped:
        width = paragraph.block_width
    else:
        width = len(first_margin + text)  # It stays one line, unless the file shows a width and it isn't a table's row.
        if file_width and "\t" not in text:
            width = max(paragraph.block_width, file_width)
    return textwrap.wrap(
        text,
        width=max(width, len(first_margin) + 1, len(later_margin) + 1),
        initial_indent=first_margin,
        subsequent_indent=later_margin,
        expand_tabs=False,
        replace_whitespace=False,
        break_long_words=was_wrapped and " " not in text,  # Some languages are written without spaces.
        break_on_hyphens=False,
    )
