"""Word's .docx: the body, tables, headers, footers, notes, comments and text boxes. Other parts stay byte for byte."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import cast
from zipfile import ZipFile

from dragoman.documents.document import Block, Document, DocumentWarning, InputFile
from dragoman.documents.office.archive import open_archive, parse_member
from dragoman.documents.office.content_types import read_content_types
from dragoman.documents.office.editing import FileCopy, TreeCopy
from dragoman.documents.office.relationships import Relationships, read_relationships
from dragoman.documents.office.runs import is_visible
from dragoman.documents.segments import Segment
from dragoman.documents.word.carrying import CarriedParagraph, can_carry, match_notes, pair_versions, write_carried
from dragoman.documents.word.formatting import has_program_style
from dragoman.documents.word.markup import WordPayload
from dragoman.documents.word.paragraph_blocks import Original, find_blocks
from dragoman.documents.word.paragraph_reader import Content, read_content
from dragoman.documents.word.paragraph_writer import with_text_boxes_in_order, write_paragraph
from dragoman.documents.word.proofing import ProofingLanguage, proofing_language, set_proofing_language
from dragoman.documents.word.skeleton import Paragraph, WordSkeleton
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import Element, local_name
from dragoman.warnings import TranslationWarning, WarningKind

Carried = list[CarriedParagraph]  # One for each version of a block.

# The root element of each kind of part that has text, in the order in which the parts are translated.
_ROOT_OF_KIND = {
    "document.main": "document",
    "footnotes": "footnotes",
    "endnotes": "endnotes",
    "comments": "comments",
    "header": "hdr",
    "footer": "ftr",
}
_TRACKED_CHANGES = ("{*}ins", "{*}del", "{*}moveFrom", "{*}moveTo")

# These hold text that isn't translated. Each has the name by which a warning calls it.
_UNREAD_CONTENT_TYPES = {"diagramData": "SmartArt", "drawingml.chart+": "charts"}
_UNREAD_ELEMENTS = {"altChunk": "embedded documents", "dataBinding": "fields that show the document's properties"}


def extract(file: InputFile) -> Document[WordPayload, WordSkeleton]:
    """Take a document apart. A segment's line is its paragraph's number, counted from the body on."""
    with open_archive(file) as archive:
        content_types = read_content_types(archive, file.name)
        roots = _parse_text_parts(archive, content_types, file.name)
        relationships = _read_link_addresses(archive, roots, file.name)
    _check_translatable(roots.values(), file.name)

    segments: list[Segment[WordPayload]] = []
    paragraphs = []
    for member_name, root in roots.items():
        for element in root.iter("{*}p"):
            if element.prefix != root.prefix:  # Drawings have paragraphs of another namespace.
                continue
            content = _read_paragraph(element, relationships.get(member_name, {}))
            segments.append(Segment(line=len(segments) + 1, source=content.fragment))
            paragraphs.append(Paragraph(member_name, element, content.plain_properties))
    return Document(
        file=file,
        segments=segments,
        skeleton=WordSkeleton(roots, paragraphs),
        warnings=_warn_of_unread_text(content_types.values(), roots.values()),
    )


def render(document: Document[WordPayload, WordSkeleton]) -> bytes:
    skeleton = document.skeleton
    language = proofing_language(document.file.target)
    carried_paragraphs = list(chain.from_iterable(cast(Mapping[int, Carried], document.carried_blocks).values()))
    carried_indices = {index for carried in carried_paragraphs for index in carried.source.indices}
    copy = FileCopy(document.file, skeleton.roots)

    for index, (paragraph, segment) in enumerate(zip(skeleton.paragraphs, document.segments, strict=True)):
        if segment.was_attempted and index not in carried_indices:
            _write_translation(copy.tree(paragraph.member_name), paragraph, segment, language)
    note_ids = match_notes(carried_paragraphs)
    for carried in carried_paragraphs:
        paragraphs = [skeleton.paragraphs[index] for index in carried.source.indices]
        tree = copy.tree(paragraphs[0].member_name)
        write_carried([tree[paragraph.element] for paragraph in paragraphs], carried, note_ids)
    return copy.to_bytes()


def blocks(document: Document[WordPayload, WordSkeleton]) -> list[Block]:
    """Return a block for each paragraph that shows anything. One in a text box may have a segment for each copy."""
    return list(find_blocks(document))


def carry_over(document: Document[WordPayload, WordSkeleton], block: Block, translation: Block) -> Carried | None:
    """Prepare an earlier paragraph to be written. Return None if it has a picture, note or comment of its own."""
    carried = pair_versions(source=cast(Original, block.original), earlier=cast(Original, translation.original))
    if not can_carry(carried[0]):
        return None
    return carried


def _write_translation(
    tree: TreeCopy, paragraph: Paragraph, segment: Segment[WordPayload], language: ProofingLanguage | None
) -> None:
    """Write a segment's translation, unless that is blank and so would take a block out of the document."""
    if any(isinstance(part, str) and is_visible(part) for part in segment.target):
        target = with_text_boxes_in_order(segment.target, segment.source)
        write_paragraph(tree, paragraph.element, target, paragraph.plain_properties)
    if language:
        set_proofing_language(tree[paragraph.element], language)


def _parse_text_parts(archive: ZipFile, content_types: dict[str, str], file_name: str) -> dict[str, Element]:
    roots = {}
    for kind, root_name in _ROOT_OF_KIND.items():
        for member_name, content_type in content_types.items():
            if content_type.endswith(f"wordprocessingml.{kind}+xml"):
                roots[member_name] = parse_member(archive, member_name, file_name, root_name)
    return roots


def _read_link_addresses(archive: ZipFile, roots: Mapping[str, Element], file_name: str) -> dict[str, Relationships]:
    """Return the relationships of each part that has links."""
    relationships = {}
    for member_name, root in roots.items():
        if next(root.iter("{*}hyperlink"), None) is not None:
            relationships[member_name] = read_relationships(archive, member_name, file_name)
    return relationships


def _check_translatable(roots: Collection[Element], file_name: str) -> None:
    if not any(local_name(root) == "document" for root in roots):
        raise DragomanError(f"{file_name} is an archive, but no Word document. Save it as .docx.")
    for root in roots:
        first_change = next(root.iter(*_TRACKED_CHANGES), None)
        if first_change is not None:
            raise DragomanError(f"{file_name} has tracked changes. Accept or reject them all, and save it again.")


def _read_paragraph(paragraph: Element, relationships: Relationships) -> Content:
    if has_program_style(paragraph.find("{*}pPr"), "pStyle"):
        return Content(fragment=[], plain_properties=None)
    return read_content(paragraph, relationships)


def _warn_of_unread_text(content_types: Collection[str], roots: Collection[Element]) -> list[DocumentWarning]:
    descriptions = []
    for type_name, description in _UNREAD_CONTENT_TYPES.items():
        if any(type_name in content_type for content_type in content_types):
            descriptions.append(description)
    for tag, description in _UNREAD_ELEMENTS.items():
        if any(root.find(f".//{{*}}{tag}") is not None for root in roots):
            descriptions.append(description)
    if not descriptions:
        return []
    return [DocumentWarning(TranslationWarning(WarningKind.PARTS_UNREAD, *descriptions))]
