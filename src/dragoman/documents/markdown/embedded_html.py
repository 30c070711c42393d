"""Blocks of HTML in Markdown. Each is read and written as a page, and has to remain a block of HTML."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from markdown_it.token import Token

from dragoman.documents.codes import Code
from dragoman.documents.document import InputFile
from dragoman.documents.html import document as html_document
from dragoman.documents.html.blocks import CarriedHtml, HtmlDocument
from dragoman.documents.html.runs import HtmlPayload
from dragoman.documents.markdown.parser import SOURCE_PARSER
from dragoman.documents.markdown.prose import SourceLines, line_range, margin_after
from dragoman.documents.segments import Segment
from dragoman.errors import DragomanError

# A block that begins so goes on until that is closed. Any other ends at a blank line.
_SELF_CONTAINED_START = re.compile(r"<(?:[!?]|(?:pre|script|style|textarea)(?![^\s>]))", re.IGNORECASE)
_OPENING_TAG = re.compile(r"""(?P<name></?[\w-]+)(?:"[^"]*"|'[^']*'|[^"'>])*+>""")
_INVISIBLE_OPENING = "<div></div>"


class EmbeddedHtml(NamedTuple):
    """A block of HTML, which is a document of its own."""

    start: int
    end: int
    lines_before: int
    margin: str  # What a further line of it begins with.
    document: HtmlDocument

    @property
    def segment_count(self) -> int:
        return len(self.document.segments)

    @property
    def source(self) -> str:
        return self.document.skeleton.decoded.text

    @property
    def ends_at_blank_line(self) -> bool:
        return not _SELF_CONTAINED_START.match(self.source)


def read_html(token: Token, file: InputFile, source: SourceLines) -> EmbeddedHtml | None:
    """Read a block of HTML. Return None if it is malformed, or if a block quote's > marks run through it."""
    lines = line_range(token)
    text = "".join(source.lines[lines.start : lines.stop])
    first_line, _, _ = token.content.lstrip().partition("\n")
    column = max(0, text.find(first_line))  # This passes over the margin.
    markup = text[column:]
    if markup.split() != token.content.split():
        return None
    try:
        document = html_document.extract(file._replace(content=markup.encode(), encoding="utf-8"))
    except DragomanError:
        return None
    return EmbeddedHtml(
        start=source.offsets[lines.start] + column,
        end=source.offsets[lines.stop],
        lines_before=lines.start,
        margin=margin_after(text[:column]),
        document=document,
    )


def write_html(part: EmbeddedHtml, segments: list[Segment[HtmlPayload]], carried: Sequence[CarriedHtml]) -> str:
    if part.source.startswith(("<!", "<?")):
        first_run = len(part.document.skeleton.attributes)
        segments = list(segments)
        segments[first_run] = _with_first_code_in_front(segments[first_run])
    document = replace(part.document, segments=segments, carried_blocks=dict(enumerate(carried)))
    markup = html_document.render(document).decode()
    if not part.ends_at_blank_line:
        return markup

    source_tag = _OPENING_TAG.match(part.source)
    tag = _OPENING_TAG.match(markup)
    has_moved = source_tag and (not tag or tag["name"].lower() != source_tag["name"].lower())
    if has_moved:
        return _INVISIBLE_OPENING + markup
    if not tag or SOURCE_PARSER.parse(markup)[0].type == "html_block":
        return markup
    # An inline tag begins a block only if it is on a line of its own, so the line end after it is put back.
    line_end = part.document.skeleton.line_end or "\n"
    return tag.group() + line_end + part.margin + markup[tag.end() :].removeprefix(" ")


def _with_first_code_in_front(segment: Segment[HtmlPayload]) -> Segment[HtmlPayload]:
    """Return a segment whose translation begins with the comment or instruction that makes it a block of HTML."""
    codes = [part for part in segment.source if isinstance(part, Code)]
    if not codes or not segment.is_translated:
        return segment
    rest = list(segment.target)
    rest.remove(codes[0])
    return replace(segment, target=[codes[0], *rest])
