"""Markdown, with GitHub's tables and front matter. Only the prose changes, and the rest stays byte for byte."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from markdown_it.token import Token

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.html.normal_form import common_line_end
from dragoman.documents.markdown.blocks import Carried, blocks, carry_over
from dragoman.documents.markdown.copied import read_copied, read_front_matter
from dragoman.documents.markdown.embedded_html import EmbeddedHtml, read_html, write_html
from dragoman.documents.markdown.inline_reader import Image, InlineMarkup, read_inline
from dragoman.documents.markdown.inline_writer import References, escape, write_inline
from dragoman.documents.markdown.parser import MAX_NESTING, SOURCE_PARSER
from dragoman.documents.markdown.prose import SourceLines, line_range, locate_prose, prose_kind
from dragoman.documents.markdown.skeleton import (
    MarkdownDocument,
    MarkdownPayload,
    MarkdownSkeleton,
    Part,
    Prose,
    parts_with_segments,
)
from dragoman.documents.segments import Segment
from dragoman.errors import DragomanError
from dragoman.text.edits import Edit, EditedText
from dragoman.text.encodings import decode_file
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

__all__ = ["blocks", "carry_over", "extract", "render"]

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
_DEFINED_FOOTNOTE = re.compile(r"\[\^[^\]\s]{1,80}\](?=:)")


def extract(file: InputFile) -> MarkdownDocument:
    decoded = decode_file(file.content, file.name, file.encoding)
    front_matter = _front_matter(decoded.text)
    # Empty lines replace the front matter, so that the other lines keep their numbers.
    body = "\n" * front_matter.count("\n") + decoded.text.removeprefix(front_matter)
    environment: dict[str, Any] = {}  # The parser puts the link definitions here.
    tokens = SOURCE_PARSER.parse(body, environment)

    reader = _PartReader(file, decoded.text)
    if front_matter:
        reader.parts.append(read_front_matter(front_matter))
    tokens.reverse()
    while tokens:  # Tokens take more memory than all else, so each is let go once it is read.
        reader.add(tokens.pop())
    skeleton = MarkdownSkeleton(
        decoded=decoded,
        line_end=common_line_end(decoded.text),
        parts=reader.parts,
        references=environment.get("references", {}),
        footnotes=set(_DEFINED_FOOTNOTE.findall(body)),
    )
    warnings = reader.warnings + _warn_of_heading_links(reader.link_targets, decoded.text)
    return Document(file=file, segments=reader.segments, skeleton=skeleton, warnings=warnings)


def render(document: MarkdownDocument) -> bytes:
    decoded = document.skeleton.decoded
    carried_texts: dict[int, list[Any]] = defaultdict(list)  # By their part's index. Only HTML can have several.
    for carried in document.carried_blocks.values():
        assert isinstance(carried, Carried)
        carried_texts[carried.part_index].append(carried.text)

    edits = []
    for index, (part, segments) in enumerate(parts_with_segments(document)):
        edit = _edit_part(part, segments, carried_texts.get(index, []), document.skeleton)
        if edit:
            edits.append(edit)
    text = EditedText(decoded.text, edits).text
    if _front_matter(text) and not _front_matter(decoded.text):
        text = f"-{text}"  # A colon has made the first words look like a key. With four dashes, the rule stays one.
    if decoded.has_mark:
        return decoded.encode_alike(text)
    return text.encode()


def _front_matter(text: str) -> str:
    match = _FRONT_MATTER.match(text)
    if not match:
        return ""
    return match.group()


def _highlight_tags(inline: Token) -> list[re.Match[str]]:
    without_code_spans = re.sub("`[^`]*`", "", inline.content)
    return list(_HIGHLIGHT_TAG.finditer(without_code_spans))


class _PartReader:
    """Collects a file's parts with their segments, and warns of those that can't be translated."""

    def __init__(self, file: InputFile, text: str) -> None:
        self.parts: list[Part] = []
        self.segments: list[Segment[MarkdownPayload]] = []
        self.warnings: list[DocumentWarning] = []
        self.link_targets: list[str] = []
        self._file = file
        self._source = SourceLines(text)
        self._previous_tag = ""
        self._previous_prose_end = 0
        self._line_after_definition: int | None = None
        self._is_in_program = False  # Between the tags of Jekyll's or Hugo's `highlight`.

    def add(self, token: Token) -> None:
        if token.level >= MAX_NESTING - 1:  # The parser drops what is deeper.
            line = line_range(token).start + 1
            raise DragomanError(f"{self._file.name}, line {line} is nested over {MAX_NESTING} deep. Flatten it.")
        if token.type == "inline" and token.content:
            tags = _highlight_tags(token)
            self._add_prose(token, prose_kind(self._previous_tag), is_program=self._is_in_program or bool(tags))
            if tags:
                self._is_in_program = not (tags[-1]["jekyll_end"] or tags[-1]["hugo_end"])
        elif token.type == "html_block":
            self._add_html(token)
        elif token.type in ("fence", "code_block"):
            self.parts.append(read_copied(token, "code", self._source))
        elif token.type == "definition":
            self.parts.append(read_copied(token, "definition", self._source))
            self._line_after_definition = line_range(token).stop
        self._previous_tag = token.tag

    def _add_prose(self, inline: Token, kind: str, is_program: bool) -> None:
        first_line = line_range(inline).start
        if not is_program:
            self.link_targets += [str(child.attrs["href"]) for child in inline.children or () if "href" in child.attrs]
        follows_definition = first_line == self._line_after_definition
        place = locate_prose(inline, kind, self._source, self._previous_prose_end, follows_definition)
        if not place:
            self.parts.append(read_copied(inline, kind, self._source))
            self._warn_of_lost_text(inline.content, line=first_line + 1)
            return
        self._previous_prose_end = place.end
        content = read_inline(inline)
        self.parts.append(Prose(place, inline.content, content.fragment, content.images, is_program))
        if is_program:
            return
        for image in content.images:
            self.segments.append(Segment(line=place.line, source=[image.description]))
        self.segments.append(Segment(line=place.line, source=content.fragment))

    def _add_html(self, token: Token) -> None:
        part = None
        if not self._is_in_program:
            part = read_html(token, self._file, self._source)
        if not part:
            self.parts.append(read_copied(token, "html", self._source))
            self._warn_of_lost_text(re.sub("<[^>]*>", "", token.content), line=line_range(token).start + 1)
            return
        self.parts.append(part)
        for segment in part.document.segments:
            self.segments.append(replace(segment, line=part.lines_before + segment.line))

    def _warn_of_lost_text(self, text: str, line: int) -> None:
        if has_letters(text) and not self._is_in_program:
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


def _edit_part(
    part: Part, segments: list[Segment[MarkdownPayload]], carried_texts: list[Any], skeleton: MarkdownSkeleton
) -> Edit | None:
    """Return the edit that writes a part's translation or what was carried into it, or None if it stays."""
    if isinstance(part, EmbeddedHtml):
        return Edit(part.start, part.end, write_html(part, segments, carried_texts))
    if carried_texts:
        (text,) = carried_texts
    elif isinstance(part, Prose) and any(segment.is_translated for segment in segments):
        text = _write_prose(part, segments, skeleton.references)
    else:
        return None
    if not isinstance(part, Prose):
        return Edit(part.start, part.end, text)
    if text.endswith("\\") and skeleton.decoded.text.startswith("|", part.place.end):
        text += " "  # The backslash would escape the bar that ends its cell.
    return Edit(part.place.start, part.place.end, text)


def _write_prose(prose: Prose, segments: list[Segment[InlineMarkup]], references: References) -> str:
    *descriptions, segment = segments
    fragment = _with_descriptions(segment.target_or_source, prose.images, descriptions)
    return write_inline(fragment, references, prose.place).replace("\n", prose.place.line_end + prose.place.wrap_margin)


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
