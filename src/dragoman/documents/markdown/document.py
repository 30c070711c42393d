"""Markdown, with GitHub's tables and front matter. Only the prose changes, and the rest stays byte for byte."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from markdown_it.token import Token

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.html import document as html_document
from dragoman.documents.html.runs import HtmlPayload
from dragoman.documents.markdown.inline_reader import Image, InlineMarkup, read_inline
from dragoman.documents.markdown.inline_writer import References, escape, write_inline
from dragoman.documents.markdown.parser import MAX_NESTING, SOURCE_PARSER
from dragoman.documents.markdown.prose import ProsePlace, SourceLines, line_range, locate_prose
from dragoman.documents.segments import Segment
from dragoman.errors import DragomanError
from dragoman.text.edits import Edit, EditedText
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

_FRONT_MATTER = re.compile(
    r"""
    (?P<fence>
        # YAML must begin with a key, perhaps after comments and blank lines. Otherwise the dashes are a rule.
        --- (?= [ \t]* \r?\n (?: \#.*\n | \s*\n )*+ [^\s:] [^:\n]*+ : \s )
        | \+\+\+  # TOML
    ) [ \t]* \r?\n
    (?: .*\n )*?
    (?: (?P=fence) | \.\.\. ) [ \t]* \r? (?: \n | \Z )
    """,
    re.VERBOSE,
)
# The tags with which Jekyll and Hugo begin and end a block of program text.
_HIGHLIGHT_TAG = re.compile(r"\{%-? *(?P<jekyll_end>end)?highlight\b|\{\{< *(?P<hugo_end>/)?highlight\b")
_EXPLICIT_ANCHOR = re.compile(r"""(?:\{#|\b(?:id|name)=["'])(?P<name>[^"'}\s]*)""")
_UNESCAPED_BAR = re.compile(r"(?<!\\)(?P<backslashes>(?:\\\\)*)\|")

MarkdownPayload = Any  # It is an `InlineMarkup` in prose, and an `HtmlPayload` in a block of HTML.


class _ProseBlock(NamedTuple):
    """A paragraph, a heading or a table's cell. Its segments are its images' descriptions, and then its own text."""

    place: ProsePlace
    images: list[Image]

    @property
    def segment_count(self) -> int:
        return len(self.images) + 1


class _HtmlBlock(NamedTuple):
    """A block of HTML, which is a document of its own."""

    start: int
    end: int
    document: Document[HtmlPayload, html_document.HtmlSkeleton]

    @property
    def segment_count(self) -> int:
        return len(self.document.segments)


class MarkdownSkeleton(NamedTuple):
    decoded: DecodedText
    blocks: list[_ProseBlock | _HtmlBlock]  # In the order of their segments.
    references: References


def extract(file: InputFile) -> Document[MarkdownPayload, MarkdownSkeleton]:
    decoded = decode_file(file.content, file.name, file.encoding)
    environment: dict[str, Any] = {}  # The parser puts the link definitions here.
    tokens = SOURCE_PARSER.parse(_blank_front_matter(decoded.text), environment)

    reader = _BlockReader(file, decoded.text)
    for index in _translatable_indices(tokens, file.name):
        token = tokens[index]
        if token.type == "html_block":
            reader.add_html(token)
        elif token.type == "inline" and token.content:
            reader.add_prose(token, block_tag=tokens[index - 1].tag)
    return Document(
        file=file,
        segments=reader.segments,
        skeleton=MarkdownSkeleton(decoded, reader.blocks, environment.get("references", {})),
        warnings=reader.warnings + _warn_of_heading_links(reader.link_targets, decoded.text),
    )


def render(document: Document[MarkdownPayload, MarkdownSkeleton]) -> bytes:
    skeleton = document.skeleton
    edits = []
    first_segment = 0
    for block in skeleton.blocks:
        segments = document.segments[first_segment : first_segment + block.segment_count]
        first_segment += block.segment_count
        if isinstance(block, _HtmlBlock):
            edits.append(Edit(block.start, block.end, _render_html(block, segments, skeleton.decoded.text)))
        elif any(segment.is_translated for segment in segments):
            edits.append(Edit(block.place.start, block.place.end, _render_prose(block, segments, skeleton.references)))
    text = EditedText(skeleton.decoded.text, edits).text
    if skeleton.decoded.has_mark:
        return skeleton.decoded.encode_alike(text)
    return text.encode()


def _blank_front_matter(text: str) -> str:
    """Replace the front matter with empty lines, so that the other lines keep their numbers."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return text
    return "\n" * match.group().count("\n") + text[match.end() :]


def _translatable_indices(tokens: Sequence[Token], file_name: str) -> Iterator[int]:
    """Yield the indices of the tokens that are outside Jekyll's and Hugo's `highlight` blocks of program text."""
    is_in_program = False
    for index, token in enumerate(tokens):
        if token.level >= MAX_NESTING - 1:  # The parser drops what is deeper.
            line = line_range(token).start + 1
            raise DragomanError(f"{file_name}, line {line} is nested over {MAX_NESTING} deep. Flatten it.")
        tags = _highlight_tags(token)
        if tags:
            last_tag = tags[-1]
            is_in_program = not (last_tag["jekyll_end"] or last_tag["hugo_end"])
        elif not is_in_program:
            yield index


def _highlight_tags(token: Token) -> list[re.Match[str]]:
    if token.type != "inline":
        return []
    without_code_spans = re.sub("`[^`]*`", "", token.content)
    return list(_HIGHLIGHT_TAG.finditer(without_code_spans))


class _BlockReader:
    """Collects a file's blocks with their segments, and warns of those that can't be translated."""

    def __init__(self, file: InputFile, text: str) -> None:
        self.blocks: list[_ProseBlock | _HtmlBlock] = []
        self.segments: list[Segment[MarkdownPayload]] = []
        self.warnings: list[DocumentWarning] = []
        self.link_targets: list[str] = []
        self._file = file
        self._text = text
        self._source = SourceLines(text)
        self._previous_prose_end = 0

    def add_prose(self, inline: Token, block_tag: str) -> None:
        line = line_range(inline).start + 1
        self.link_targets += [str(child.attrs["href"]) for child in inline.children or () if "href" in child.attrs]
        place = locate_prose(inline, block_tag, self._source, self._previous_prose_end)
        if not place:
            self._warn_of_lost_text(inline.content, line)
            return
        content = read_inline(inline)
        self.blocks.append(_ProseBlock(place, content.images))
        for image in content.images:
            self.segments.append(Segment(line=line, source=[image.description]))
        self.segments.append(Segment(line=line, source=content.fragment))
        self._previous_prose_end = place.end

    def add_html(self, token: Token) -> None:
        lines_before = line_range(token).start
        block = self._read_html(token)
        if not block:
            self._warn_of_lost_text(re.sub("<[^>]*>", "", token.content), line=lines_before + 1)
            return
        self.blocks.append(block)
        for segment in block.document.segments:
            self.segments.append(replace(segment, line=lines_before + segment.line))

    def _read_html(self, token: Token) -> _HtmlBlock | None:
        """Read a block of HTML. Return None if it is malformed, or if a block quote's > marks run through it."""
        lines = line_range(token)
        start = self._source.offsets[lines.start]
        end = self._source.offsets[lines.stop]
        first_line, _, _ = token.content.lstrip().partition("\n")
        start += max(0, self._text[start:end].find(first_line))  # This passes over the margin.
        markup = self._text[start:end]
        if markup.split() != token.content.split():
            return None
        try:
            document = html_document.extract(self._file._replace(content=markup.encode(), encoding="utf-8"))
        except DragomanError:
            return None
        return _HtmlBlock(start, end, document)

    def _warn_of_lost_text(self, text: str, line: int) -> None:
        if has_letters(text):
            self.warnings.append(DocumentWarning(TranslationWarning(WarningKind.MARKUP_LOST), line))


def _warn_of_heading_links(link_targets: Sequence[str], text: str) -> list[DocumentWarning]:
    """Warn of links to anchors that are made from a heading's words, as translation changes those."""
    explicit_anchors = {f"#{match['name']}" for match in _EXPLICIT_ANCHOR.finditer(text)}
    heading_links = []
    for target in dict.fromkeys(link_targets):
        if target.startswith("#") and target != "#" and target not in explicit_anchors:
            heading_links.append(target)
    if not heading_links:
        return []
    return [DocumentWarning(TranslationWarning(WarningKind.HEADING_LINKS, *heading_links))]


def _render_html(block: _HtmlBlock, segments: list[Segment[HtmlPayload]], file_text: str) -> str:
    markup = html_document.render(replace(block.document, segments=segments)).decode()
    if SOURCE_PARSER.parse(markup)[0].type == "html_block":
        return markup
    # An inline tag begins a block only if it is on a line of its own, so the line end after it is put back.
    line_start = file_text.rfind("\n", 0, block.start) + 1
    margin = " " * (block.start - line_start)
    return re.sub(r"(?<=>) ?", f"\n{margin}", markup, count=1)


def _render_prose(block: _ProseBlock, segments: list[Segment[InlineMarkup]], references: References) -> str:
    *descriptions, prose = segments
    fragment = _with_descriptions(prose.target_or_source, block.images, descriptions)
    place = block.place
    text = write_inline(fragment, references, is_paragraph=place.is_paragraph, width=place.width)
    if place.is_cell:
        text = _UNESCAPED_BAR.sub(r"\g<backslashes>\\|", text)
    return text.replace("\n", place.line_break)


def _with_descriptions(
    fragment: Fragment[InlineMarkup], images: Sequence[Image], descriptions: Sequence[Segment[InlineMarkup]]
) -> Fragment[InlineMarkup]:
    """Return a fragment with new codes for the images whose descriptions are translated."""
    new_markup = {}
    for image, description in zip(images, descriptions, strict=True):
        if description.is_translated:
            (translation,) = description.target
            new_markup[image.markup] = InlineMarkup(f"![{escape(str(translation))}{image.tail}")

    parts: Fragment[InlineMarkup] = []
    for part in fragment:
        if isinstance(part, Code) and part.payload in new_markup:
            part = part._replace(payload=new_markup[part.payload])
        parts.append(part)
    return parts
