"""Word's .docx: the body, tables, headers, footers, notes, comments, text boxes and labels.

Other parts stay byte for byte.
"""

from collections.abc import Collection, Mapping
from typing import cast
from zipfile import ZipFile

from dragoman.documents.document import Block, Document, InputFile
from dragoman.documents.office.archive import open_archive, parse_member
from dragoman.documents.office.content_types import read_content_types
from dragoman.documents.office.editing import FileCopy, TreeCopy
from dragoman.documents.office.relationships import Relationships, read_relationships
from dragoman.documents.office.runs import is_visible
from dragoman.documents.segments import Segment
from dragoman.documents.word.carrying import CarriedParagraph, can_carry, match_notes, pair_versions, write_carried
from dragoman.documents.word.document_reader import DocumentReader
from dragoman.documents.word.drop_caps import split_initial
from dragoman.documents.word.label_blocks import CarriedLabel, find_label_blocks, show_choices, write_labels
from dragoman.documents.word.labels import Label
from dragoman.documents.word.markup import WordPayload, set_text
from dragoman.documents.word.paragraph_blocks import Original, find_blocks
from dragoman.documents.word.paragraph_writer import with_text_boxes_in_order, write_paragraph
from dragoman.documents.word.proofing import ProofingLanguage, proofing_language, set_proofing_language
from dragoman.documents.word.skeleton import Paragraph, WordSkeleton
from dragoman.documents.word.styles import Styles
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import NOT_XML, Element, local_name

WordDocument = Document[WordPayload, WordSkeleton]
Carried = list[CarriedParagraph] | CarriedLabel  # A paragraph is carried once for each of its versions.

# The root element of each kind of part that has paragraphs, in the order in which the parts are translated.
_ROOT_OF_KIND = {
    "document.main": "document",
    "footnotes": "footnotes",
    "endnotes": "endnotes",
    "comments": "comments",
    "header": "hdr",
    "footer": "ftr",
}
_TRACKED_CHANGES = ("{*}ins", "{*}del", "{*}moveFrom", "{*}moveTo")


def extract(file: InputFile) -> WordDocument:
    """Take a document apart. A segment's line is its paragraph's number, counted from the body on."""
    with open_archive(file) as archive:
        content_types = read_content_types(archive, file.name)
        roots = _parse_parts(archive, content_types, _ROOT_OF_KIND, file.name)
        numbering_roots = _parse_parts(archive, content_types, {"numbering": "numbering"}, file.name)
        style_roots = _parse_parts(archive, content_types, {"styles": "styles"}, file.name)
        relationships = _read_link_addresses(archive, roots, file.name)
    _check_translatable(roots.values(), file.name)

    styles = Styles(next(iter(style_roots.values()), None))
    reader = DocumentReader(styles, numbering_roots)
    for member_name, root in roots.items():
        reader.read_part(member_name, root, relationships.get(member_name, {}))
    reader.tally.add_parts(content_types.values())
    return Document(
        file=file,
        segments=reader.segments,
        skeleton=WordSkeleton(roots, numbering_roots, styles, reader.paragraphs, reader.labels.all),
        warnings=list(reader.tally.warnings()),
    )


def render(document: WordDocument) -> bytes:
    skeleton = document.skeleton
    copy = FileCopy(document.file, skeleton.roots | skeleton.numbering_roots)
    carried_labels = []
    carried_paragraphs = []
    for carried in cast(Mapping[int, Carried], document.carried_blocks).values():
        if isinstance(carried, CarriedLabel):
            carried_labels.append(carried)
        else:
            carried_paragraphs += carried

    # Labels come first, as a carried paragraph takes its lists' items from the copy.
    write_labels(copy, document, carried_labels)
    _write_paragraphs(copy, document, carried_paragraphs)
    show_choices(copy, skeleton.labels)
    return copy.to_bytes()


def blocks(document: WordDocument) -> list[Block]:
    """Return a block for each paragraph that shows anything, and then one for each label.

    A paragraph in a text box may have a segment for each copy.
    """
    return [*find_blocks(document), *find_label_blocks(document)]


def carry_over(document: WordDocument, block: Block, translation: Block) -> Carried | None:
    """Prepare an earlier block to be written. Return None if it has a picture, note or comment of its own."""
    if isinstance(block.original, Label):
        return CarriedLabel(block.original, cast(Label, translation.original))
    carried = pair_versions(source=cast(Original, block.original), earlier=cast(Original, translation.original))
    if not can_carry(carried[0]):
        return None
    return carried


def _write_paragraphs(copy: FileCopy, document: WordDocument, carried_paragraphs: list[CarriedParagraph]) -> None:
    skeleton = document.skeleton
    language = proofing_language(document.file.target)
    carried_indices = {index for carried in carried_paragraphs for index in carried.source.indices}
    for index, paragraph in enumerate(skeleton.paragraphs):
        segment = document.segments[index]
        if segment.was_attempted and index not in carried_indices:
            _write_translation(copy.tree(paragraph.member_name), paragraph, segment, language)
    note_ids = match_notes(carried_paragraphs)
    for carried in carried_paragraphs:
        paragraphs = [skeleton.paragraphs[index] for index in carried.source.indices]
        tree = copy.tree(paragraphs[0].member_name)
        write_carried([tree[paragraph.element] for paragraph in paragraphs], carried, note_ids)


def _write_translation(
    tree: TreeCopy, paragraph: Paragraph, segment: Segment[WordPayload], language: ProofingLanguage | None
) -> None:
    """Write a segment's translation, unless that is blank and so would take a block out of the document."""
    if any(isinstance(part, str) and is_visible(part) for part in segment.target):
        target = with_text_boxes_in_order(segment.target, segment.source)
        if paragraph.drop_cap is not None:
            initial, target = split_initial(target)
            set_text(list(tree[paragraph.drop_cap].iter("{*}t")), initial.translate(NOT_XML))
        write_paragraph(tree, paragraph.element, target, paragraph.plain_properties)
    if language:
        set_proofing_language(tree[paragraph.element], language)
        if paragraph.drop_cap is not None:
            set_proofing_language(tree[paragraph.drop_cap], language)


def _parse_parts(
    archive: ZipFile, content_types: Mapping[str, str], root_of_kind: Mapping[str, str], file_name: str
) -> dict[str, Element]:
    roots = {}
    for kind, root_name in root_of_kind.items():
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
