"""Markdown and MDX, with what GitHub and docs sites add. Only the prose changes, and the rest stays byte for byte."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, InputFile
from dragoman.documents.html.normal_form import common_line_end
from dragoman.documents.markdown.blocks import Carried, blocks, carry_over
from dragoman.documents.markdown.copied import CopiedLines
from dragoman.documents.markdown.dialect import Dialect, find_dialect
from dragoman.documents.markdown.embedded_html import EmbeddedHtml, write_html
from dragoman.documents.markdown.front_matter import find_front_matter
from dragoman.documents.markdown.headings import keep_anchors
from dragoman.documents.markdown.inline_reader import InlineLabel, InlineMarkup
from dragoman.documents.markdown.inline_writer import write_inline
from dragoman.documents.markdown.labels import Label, write_labels
from dragoman.documents.markdown.masks import MASKED_CHARACTER, MAX_UNCLOSED, UnclosedError, mask_spans, unmask
from dragoman.documents.markdown.mdx import OpenBraceError, find_mdx_spans
from dragoman.documents.markdown.prose import SourceLines
from dragoman.documents.markdown.reader import PartReader
from dragoman.documents.markdown.skeleton import (
    MarkdownDocument,
    MarkdownPayload,
    MarkdownSkeleton,
    Part,
    Prose,
    parts_with_segments,
)
from dragoman.documents.markdown.templates import find_template_spans
from dragoman.documents.markdown.untranslated import warn_of_prose_in_code
from dragoman.documents.segments import Segment
from dragoman.documents.sites import TabIds
from dragoman.errors import DragomanError
from dragoman.text.edits import Edit, EditedText
from dragoman.text.encodings import decode_file

__all__ = ["blocks", "carry_over", "extract", "render"]

_DEFINED_FOOTNOTE = re.compile(r"\[\^[^\]\s]{1,80}\](?=:)")


def extract(file: InputFile) -> MarkdownDocument:
    decoded = decode_file(file.content, file.name, file.encoding)
    reserved = MASKED_CHARACTER.search(decoded.text)
    if reserved:
        place = _place_of(file, decoded.text, reserved.start())
        raise DragomanError(f"{place} has the private character U+{ord(reserved.group()):X}. Write it as a reference.")
    front_matter = find_front_matter(decoded.text)
    body = decoded.text.removeprefix(front_matter)
    dialect = find_dialect(file, front_matter, body)
    masked_text = front_matter + _mask(file, front_matter, body, dialect)

    reader = PartReader(file, masked_text, dialect)
    reader.read(front_matter)
    skeleton = MarkdownSkeleton(
        decoded=decoded,
        masked_text=masked_text,
        dialect=dialect,
        line_end=common_line_end(decoded.text),
        parts=reader.parts,
        references=reader.environment.get("references", {}),
        footnotes=set(_DEFINED_FOOTNOTE.findall(body)),
    )
    warnings = [*reader.warnings, *warn_of_prose_in_code(file, skeleton)]
    return Document(file=file, segments=reader.segments, skeleton=skeleton, warnings=warnings)


def render(document: MarkdownDocument) -> bytes:
    skeleton = document.skeleton
    carried_texts: dict[int, list[Any]] = defaultdict(list)  # By their part's index. Only HTML can have several.
    for carried in document.carried_blocks.values():
        assert isinstance(carried, Carried)
        carried_texts[carried.part_index].append(carried.text)

    edits = {}
    for index, (part, segments) in enumerate(parts_with_segments(document)):
        edit = _edit_part(part, segments, carried_texts.get(index, []), skeleton)
        if edit:
            edits[index] = edit
    edits |= _edit_headings(skeleton, edits, document.file.tab_ids)
    text = unmask(EditedText(skeleton.masked_text, [edits[index] for index in sorted(edits)]).text)
    if find_front_matter(text) and not find_front_matter(skeleton.decoded.text):
        text = f"-{text}"  # A colon has made the first words look like a key. With four dashes, the rule stays one.
    if skeleton.decoded.has_mark:
        return skeleton.decoded.encode_alike(text)
    return text.encode()


def _mask(file: InputFile, front_matter: str, body: str, dialect: Dialect) -> str:
    try:
        if dialect.is_mdx:  # A site's settings may have an .md file read as CommonMark after all.
            return mask_spans(body, find_mdx_spans(body, is_strict=file.format == "mdx"))
        return mask_spans(body, find_template_spans(body, dialect.site))
    except UnclosedError as error:
        place = _place_of(file, front_matter + body, len(front_matter) + error.args[0])
        raise DragomanError(f"{place}: over {MAX_UNCLOSED} tags or braces are never closed. Close them.") from error
    except OpenBraceError as error:
        place = _place_of(file, front_matter + body, len(front_matter) + error.args[0])
        raise DragomanError(f"{place} has a brace that is never closed. Close it, or write it as \\{{.") from error


def _place_of(file: InputFile, text: str, offset: int) -> str:
    return f"{file.name}, line {len(SourceLines(text[: offset + 1]).lines)}"


def _edit_part(
    part: Part, segments: list[Segment[MarkdownPayload]], carried_texts: list[Any], skeleton: MarkdownSkeleton
) -> Edit | None:
    """Return the edit that writes a part's translation or what was carried into it, or None if it stays."""
    if isinstance(part, EmbeddedHtml):
        return Edit(part.start, part.end, write_html(part, segments, carried_texts))
    if carried_texts:
        (text,) = carried_texts
    elif not any(segment.is_translated for segment in segments):
        return None
    elif isinstance(part, CopiedLines):
        text = write_labels(skeleton.masked_text[part.start : part.end], zip(part.labels, segments, strict=True))
    else:
        text = _write_prose(part, segments, skeleton)
    if isinstance(part, CopiedLines):
        return Edit(part.start, part.end, text)
    if text.endswith("\\") and skeleton.masked_text.startswith("|", part.place.end):
        text += " "  # The backslash would escape the bar that ends its cell.
    return Edit(part.place.start, part.place.end, text)


def _edit_headings(skeleton: MarkdownSkeleton, edits: dict[int, Edit], tab_ids: TabIds) -> dict[int, Edit]:
    """Return edits for all headings, by their parts' indices, with which they keep their ids."""
    sources = []
    whole_edits = {}
    for index, part in enumerate(skeleton.parts):
        if not isinstance(part, Prose) or not part.heading:
            continue
        heading = part.heading
        sources.append(heading)
        words = skeleton.masked_text[part.place.start : part.place.end]
        if index in edits:
            words = edits[index].text
        start = part.place.start - len(heading.prefix)
        end = part.place.end + len(heading.suffix)
        whole_edits[index] = Edit(start, end, heading._replace(words=words).text)
    if edits.keys().isdisjoint(whole_edits):
        return {}
    translations = [edit.text for edit in whole_edits.values()]
    texts = keep_anchors(sources, translations, skeleton.dialect, tab_ids)
    return {index: whole_edits[index]._replace(text=text) for index, text in zip(whole_edits, texts, strict=True)}


def _write_prose(prose: Prose, segments: list[Segment[InlineMarkup]], skeleton: MarkdownSkeleton) -> str:
    *label_segments, segment = segments
    fragment = _with_labels(segment.target_or_source, prose.labels, label_segments)
    text = write_inline(fragment, skeleton.references, prose.place, skeleton.dialect)
    return text.replace("\n", prose.place.line_end + prose.place.wrap_margin)


def _with_labels(
    fragment: Fragment[InlineMarkup], labels: Sequence[InlineLabel], segments: Sequence[Segment[InlineMarkup]]
) -> Fragment[InlineMarkup]:
    """Return a fragment with new codes for those whose labels are translated."""
    translated: dict[InlineMarkup, list[tuple[Label, Segment[InlineMarkup]]]] = defaultdict(list)
    for inline_label, segment in zip(labels, segments, strict=True):
        translated[inline_label.markup].append((inline_label.label, segment))

    parts: Fragment[InlineMarkup] = []
    for part in fragment:
        if isinstance(part, Code) and part.payload in translated:
            text = write_labels(part.payload.text, translated[part.payload])
            part = part._replace(payload=replace(part.payload, text=text))
        parts.append(part)
    return parts
