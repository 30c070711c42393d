"""List a Markdown file's blocks, and carry a block from an earlier translation into a new one."""

from collections import ChainMap
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.codes import Code
from dragoman.documents.document import Block
from dragoman.documents.html.blocks import CarriedHtml
from dragoman.documents.html.normal_form import with_line_ends
from dragoman.documents.markdown.copied import CopiedLines, carry_copied, copied_content
from dragoman.documents.markdown.embedded_html import EmbeddedHtml, carry_html, html_blocks
from dragoman.documents.markdown.inline_reader import read_inline
from dragoman.documents.markdown.inline_writer import write_inline
from dragoman.documents.markdown.masks import unmask
from dragoman.documents.markdown.normal_form import normal_fragment
from dragoman.documents.markdown.parser import source_parser
from dragoman.documents.markdown.prose import ProsePlace, join_lines
from dragoman.documents.markdown.skeleton import (
    MarkdownDocument,
    MarkdownPayload,
    MarkdownSkeleton,
    Part,
    Prose,
    parts_with_segments,
)
from dragoman.documents.segments import Segment


class Carried(NamedTuple):
    """What is to be written in the place of a part, or of one block of embedded HTML."""

    part_index: int
    text: str | CarriedHtml


class _Original(NamedTuple):
    skeleton: MarkdownSkeleton
    part_index: int
    html_block: Block | None = None

    @property
    def part(self) -> Part:
        return self.skeleton.parts[self.part_index]


def blocks(document: MarkdownDocument) -> list[Block]:
    file_blocks = []
    for index, (part, segments) in enumerate(parts_with_segments(document)):
        original = _Original(document.skeleton, index)
        if isinstance(part, Prose):
            file_blocks.append(_prose_block(part, segments, original))
        elif isinstance(part, EmbeddedHtml):
            file_blocks += _html_blocks(part, segments, original)
        else:
            typed = document.skeleton.decoded.text[part.start : part.end]
            segment_ids = tuple(segment.id for segment in segments)
            file_blocks.append(Block(part.line, part.kind, copied_content(part), typed, segment_ids, original))
    return file_blocks


def carry_over(document: MarkdownDocument, block: Block, translation: Block) -> Carried | None:
    if block.kind != translation.kind:
        return None
    target = block.original
    origin = translation.original
    assert isinstance(target, _Original)
    assert isinstance(origin, _Original)

    text: str | CarriedHtml | None = None
    if isinstance(target.part, Prose) and isinstance(origin.part, Prose):
        if not _loses_definition(origin.part, origin.skeleton, document.skeleton):
            typed = origin.skeleton.masked_text[origin.part.place.start : origin.part.place.end]
            text = _carry_prose(target.part.place, origin.part, typed, document.skeleton)
    elif isinstance(target.part, CopiedLines) and isinstance(origin.part, CopiedLines):
        typed = origin.skeleton.masked_text[origin.part.start : origin.part.end]
        text = carry_copied(target.part, origin.part, typed, document.skeleton.line_end)
    elif isinstance(target.part, EmbeddedHtml) and isinstance(origin.part, EmbeddedHtml):
        assert target.html_block
        assert origin.html_block
        text = carry_html(target.part, target.html_block, origin.part, origin.html_block)
    if text is None:
        return None
    return Carried(target.part_index, text)


def _prose_block(prose: Prose, segments: list[Segment[MarkdownPayload]], original: _Original) -> Block:
    place = prose.place
    typed = original.skeleton.decoded.text[place.start : place.end]
    # The labels are in the order of their codes' addresses, which a translation doesn't change.
    order = sorted(range(len(prose.labels)), key=lambda index: prose.labels[index].address)
    segment_ids = (*(segments[index].id for index in order), segments[-1].id)
    return Block(place.line, place.kind, normal_fragment(prose.fragment), typed, segment_ids, original)


def _html_blocks(part: EmbeddedHtml, segments: list[Segment[MarkdownPayload]], original: _Original) -> Iterator[Block]:
    for block in html_blocks(part, segments):
        yield block._replace(
            line=part.lines_before + block.line,
            kind=f"html {block.kind}",  # Markdown means nothing there, so its blocks are of other kinds.
            content=unmask(block.content),
            typed=unmask(block.typed),
            original=original._replace(html_block=block),
        )


def _loses_definition(prose: Prose, origin: MarkdownSkeleton, target: MarkdownSkeleton) -> bool:
    """Tell whether prose has a reference link or a footnote's mark that its own file defines, and the other doesn't."""
    for code in prose.fragment:
        if not isinstance(code, Code):
            continue
        markup = code.payload
        if markup.label in origin.references and markup.label not in target.references:
            return True
        if markup.text in origin.footnotes and markup.text not in target.footnotes:
            return True
    return False


def _carry_prose(place: ProsePlace, prose: Prose, typed: str, skeleton: MarkdownSkeleton) -> str | None:
    """Return the spelling of some prose that is nearest to how it was typed, and means the same in a new place."""
    if place.layout == prose.place.layout:
        return with_line_ends(typed, skeleton.line_end)
    content = normal_fragment(prose.fragment)
    for text in _spellings(prose, typed, place, skeleton):
        if _content_in_place(text, place, skeleton) == content:
            return text.replace("\n", place.line_end + place.layout.margin)
    return None


def _spellings(prose: Prose, typed: str, place: ProsePlace, skeleton: MarkdownSkeleton) -> Iterator[str]:
    """Yield some prose without its margin: as it was typed, then on one line, and then escaped for its new place."""
    if place.kind == "cell":
        yield typed
    else:
        yield prose.text
        yield join_lines(prose.text)
    yield write_inline(prose.fragment, skeleton.references, place._replace(width=None), skeleton.dialect)


def _content_in_place(text: str, place: ProsePlace, skeleton: MarkdownSkeleton) -> str | None:
    """Parse a text in a sample of a place. Return its content, or None if it isn't one block of the place's kind."""
    parser = source_parser(skeleton.dialect)
    tokens = parser.parse(place.sample_with(text), {"references": ChainMap({}, skeleton.references)})
    inlines = [token for token in tokens if token.type == "inline" and token.content]
    expected_tokens = parser.parse(place.sample_with("a"))
    if not inlines or [token.type for token in tokens] != [token.type for token in expected_tokens]:
        return None
    return normal_fragment(read_inline(inlines[0], skeleton.dialect).fragment)
