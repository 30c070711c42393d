"""Word's .docx: the body, tables, headers, footers, notes, comments and text boxes. Other parts stay byte for byte."""

from collections.abc import Collection
from typing import NamedTuple
from zipfile import ZipFile

from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.segments import Segment
from dragoman.documents.word.archive import open_archive, read_content_types, replace_members
from dragoman.documents.word.formatting import has_program_style
from dragoman.documents.word.markup import WordPayload
from dragoman.documents.word.paragraph_reader import Content, read_content
from dragoman.documents.word.paragraph_writer import TreeCopy, write_paragraph
from dragoman.documents.word.proofing import proofing_language, set_proofing_language
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import Element, local_name, parse
from dragoman.warnings import TranslationWarning, WarningKind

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


class _Paragraph(NamedTuple):
    member_name: str  # The name of its part in the archive.
    element: Element
    plain_properties: Element | None  # The run properties of its commonest formatting.


class WordSkeleton(NamedTuple):
    roots: dict[str, Element]  # The XML of each part that has text, by the name of its member.
    paragraphs: list[_Paragraph]  # One for each segment.


def extract(file: InputFile) -> Document[WordPayload, WordSkeleton]:
    """Take a document apart. A segment's line is its paragraph's number, counted from the body on."""
    with open_archive(file) as archive:
        content_types = read_content_types(archive, file.name)
        roots = _parse_text_parts(archive, content_types, file.name)
    _check_translatable(roots.values(), file.name)

    segments: list[Segment[WordPayload]] = []
    paragraphs = []
    for member_name, root in roots.items():
        for element in root.iter("{*}p"):
            if element.prefix != root.prefix:  # Drawings have paragraphs of another namespace.
                continue
            content = _read_paragraph(element)
            segments.append(Segment(line=len(segments) + 1, source=content.fragment))
            paragraphs.append(_Paragraph(member_name, element, content.plain_properties))
    return Document(
        file=file,
        segments=segments,
        skeleton=WordSkeleton(roots, paragraphs),
        warnings=_warn_of_unread_text(content_types.values(), roots.values()),
    )


def render(document: Document[WordPayload, WordSkeleton]) -> bytes:
    skeleton = document.skeleton
    language = proofing_language(document.file.target)
    copies: dict[str, TreeCopy] = {}  # Only the parts that change are copied.
    for paragraph, segment in zip(skeleton.paragraphs, document.segments, strict=True):
        if not segment.was_attempted:
            continue
        if paragraph.member_name not in copies:
            copies[paragraph.member_name] = TreeCopy(skeleton.roots[paragraph.member_name])
        tree = copies[paragraph.member_name]
        if segment.is_translated:
            write_paragraph(tree, paragraph.element, segment.target, paragraph.plain_properties)
        if language:
            set_proofing_language(tree[paragraph.element], language)
    return replace_members(document.file, {member_name: tree.to_bytes() for member_name, tree in copies.items()})


def _parse_text_parts(archive: ZipFile, content_types: dict[str, str], file_name: str) -> dict[str, Element]:
    member_names = set(archive.namelist())
    roots = {}
    for kind, root_name in _ROOT_OF_KIND.items():
        for member_name, content_type in content_types.items():
            if content_type.endswith(f"wordprocessingml.{kind}+xml") and member_name in member_names:
                roots[member_name] = parse(archive.read(member_name), f"{file_name}: {member_name}", root_name)
    return roots


def _check_translatable(roots: Collection[Element], file_name: str) -> None:
    if not any(local_name(root) == "document" for root in roots):
        raise DragomanError(f"{file_name} is an archive, but no Word document. Save it as .docx.")
    for root in roots:
        first_change = next(root.iter(*_TRACKED_CHANGES), None)
        if first_change is not None:
            raise DragomanError(f"{file_name} has tracked changes. Accept or reject them all, and save it again.")


def _read_paragraph(paragraph: Element) -> Content:
    if has_program_style(paragraph.find("{*}pPr"), "pStyle"):
        return Content(fragment=[], plain_properties=None)
    return read_content(paragraph)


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
