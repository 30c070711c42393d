"""Blocks of HTML in Markdown. Each is read and written as a page, and has to remain a block of HTML."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from markdown_it.token import Token

from dragoman.documents.codes import Code
from dragoman.documents.document import Block, InputFile
from dragoman.documents.html import document as html_document
from dragoman.documents.html.blocks import PREFORMATTED_KINDS, CarriedHtml, HtmlDocument
from dragoman.documents.html.normal_form import with_line_ends
from dragoman.documents.html.runs import HtmlPayload
from dragoman.documents.markdown.masks import MASK, MAX_UNCLOSED, mask_role, unmask
from dragoman.documents.markdown.parser import EMOJI, STANDARD_PARSER
from dragoman.documents.markdown.prose import SourceLines, join_lines, line_range, margin_after
from dragoman.documents.patterns import insert_codes
from dragoman.documents.segments import Segment
from dragoman.errors import DragomanError

# A block that begins so goes on until that is closed. Any other ends at a blank line.
_SELF_CONTAINED_START = re.compile(r"<(?:[!?]|(?:pre|script|style|textarea)(?![^\s>]))", re.IGNORECASE)
_OPENING_TAG = re.compile(r"""(?P<name></?[\w-]+)(?:"[^"]*"|'[^']*'|[^"'>])*+>""")
_COMMENT_STARTS = ("<!", "<?")  # A declaration and an instruction count as comments here.
_BLANK_LINE = re.compile(r"\n[ \t]*\r?\n")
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

    def can_hold(self, carried: CarriedHtml) -> bool:
        """Tell whether it is still one block of HTML with a text carried into it."""
        if self.ends_at_blank_line:
            return not _BLANK_LINE.search(carried.text)
        replaces_start = isinstance(carried.place, range) and carried.place.start == 0
        return not replaces_start or carried.text.startswith(_COMMENT_STARTS)


def read_html(token: Token, file: InputFile, source: SourceLines) -> EmbeddedHtml | None:
    """Read a block of HTML. Return None if it is malformed, or if a block quote's > marks run through it."""
    lines = line_range(token)
    text = "".join(source.lines[lines.start : lines.stop])
    first_line, _, _ = token.content.lstrip().partition("\n")
    column = max(0, text.find(first_line))  # This passes over the margin.
    markup = text[column:]
    if markup.split() != token.content.split():
        return None
    _, _, after_comments = markup.rpartition("-->")
    if after_comments.count("<!--") > MAX_UNCLOSED:
        return None
    try:
        document = html_document.extract(file._replace(content=markup.encode(), encoding="utf-8"))
    except DragomanError:
        return None
    return EmbeddedHtml(
        start=source.offsets[lines.start] + column,
        end=source.offsets[lines.stop],
        lines_before=source.numbers[lines.start] - 1,
        margin=margin_after(text[:column]),
        document=replace(document, segments=[_with_markdown_codes(segment) for segment in document.segments]),
    )


def _with_markdown_codes(segment: Segment[HtmlPayload]) -> Segment[HtmlPayload]:
    """Return a segment with codes for what a page of HTML doesn't have: masked tags and emoji."""
    source = segment.source
    if MASK.search(segment.text):
        source = insert_codes(source, MASK, _template_code)
    if EMOJI.search(segment.text):
        source = insert_codes(source, EMOJI, _emoji_code)
    return replace(segment, source=source)


def _emoji_code(emoji: re.Match[str]) -> Code[HtmlPayload]:
    return Code("point", emoji.group(), address=emoji.group())


def _template_code(mask: re.Match[str]) -> Code[HtmlPayload]:
    tag = unmask(mask.group())
    if mask_role(mask.group()) in ("word", "program"):
        return Code("word", mask.group(), text=tag)
    return Code("divider", mask.group(), address=tag)


def html_blocks(part: EmbeddedHtml, segments: list[Segment[HtmlPayload]]) -> Iterator[Block]:
    """Yield the blocks of a part as a page of its own, with the margin left out of their content."""
    for block in html_document.blocks(replace(part.document, segments=segments)):
        if block.kind in PREFORMATTED_KINDS:
            content = _change_margin("\n" + block.content, part.margin, "").removeprefix("\n")
            block = block._replace(content=content)
        yield block


def carry_html(part: EmbeddedHtml, block: Block, origin: EmbeddedHtml, translation: Block) -> CarriedHtml | None:
    """Prepare one of the blocks of `origin` to be written in the place of one of a part's blocks."""
    carried = html_document.carry_over(part.document, block, translation)
    if not carried or not part.can_hold(carried):
        return None
    text = carried.text
    if ">" in part.margin and "\n" in text:  # HTML can't be read with the marks of a quotation running through it.
        if carried.is_preformatted or block.kind == "script":
            return None
        text = join_lines(text)
    elif part.margin != origin.margin:
        text = _change_margin(text, origin.margin, part.margin)
    return carried._replace(text=with_line_ends(text, part.document.skeleton.line_end))


def _change_margin(text: str, old_margin: str, new_margin: str) -> str:
    """Indent the lines after a text's first line anew. A line may have less than the old margin."""
    return re.sub(rf"\n[ \t]{{0,{len(old_margin)}}}", "\n" + new_margin, text)


def write_html(part: EmbeddedHtml, segments: list[Segment[HtmlPayload]], carried: Sequence[CarriedHtml]) -> str:
    if part.source.startswith(_COMMENT_STARTS):
        first_run = len(part.document.skeleton.attributes)
        segments = list(segments)
        segments[first_run] = _with_first_code_in_front(segments[first_run])
    document = replace(part.document, segments=segments, carried_blocks=dict(enumerate(carried)))
    markup = html_document.render(document).decode()
    if part.ends_at_blank_line:
        return _with_block_opening(markup, part)
    return markup


def _with_block_opening(markup: str, part: EmbeddedHtml) -> str:
    """Return a part's translation so that it still begins a block of HTML, wherever its first tag has moved."""
    source_tag = _OPENING_TAG.match(part.source)
    tag = _OPENING_TAG.match(markup)
    has_moved = source_tag and (not tag or tag["name"].lower() != source_tag["name"].lower())
    if has_moved:
        return _INVISIBLE_OPENING + markup
    if not tag or STANDARD_PARSER.parse(markup)[0].type == "html_block":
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
