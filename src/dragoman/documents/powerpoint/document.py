"""PowerPoint's .pptx: slides with their tables, diagrams, notes and comments. Other parts stay byte for byte."""

from collections import defaultdict
from collections.abc import Mapping
from textwrap import shorten
from typing import NamedTuple, cast

from dragoman.documents.document import Block, Document, DocumentWarning, InputFile
from dragoman.documents.office.editing import FileCopy
from dragoman.documents.office.language import run_language
from dragoman.documents.powerpoint.carrying import can_carry, write_carried
from dragoman.documents.powerpoint.content import content_of_text, typed_text
from dragoman.documents.powerpoint.fitting import fit_text
from dragoman.documents.powerpoint.formatting import prose_fonts
from dragoman.documents.powerpoint.inheritance import TextBox
from dragoman.documents.powerpoint.paragraph_reader import SlidePayload, read_label, read_paragraph
from dragoman.documents.powerpoint.paragraph_writer import set_language, write_text
from dragoman.documents.powerpoint.parts import Presentation, read_presentation
from dragoman.documents.powerpoint.texts import Label, Paragraph, Text, find_copies, find_texts
from dragoman.documents.powerpoint.unread import warn_of_unread_text
from dragoman.documents.segments import Segment
from dragoman.formats.safe_xml import Element
from dragoman.warnings import TranslationWarning, WarningKind

# Blocks are listed kind by kind, so that those that a program drops or repeats when it saves don't displace the rest.
_BLOCK_KINDS = ("paragraph", "notes", "diagram", "chart", "description", "comment", "footer", "master")
_SHOWN_CHARACTERS = 60


class SlidesSkeleton(NamedTuple):
    presentation: Presentation
    texts: list[Text]  # One for each segment.
    plain_properties: list[Element | None]  # For each text, the run properties of its commonest formatting.


Slides = Document[SlidePayload, SlidesSkeleton]
Versions = dict[int, Text]  # A block's texts by their indices. SmartArt holds each twice: as data, and as drawn.
Carried = dict[int, Text]  # By the index of a source's text, the earlier text that replaces it.


def extract(file: InputFile) -> Slides:
    """Take a presentation apart. A segment's line is the number of its slide."""
    presentation = read_presentation(file)
    texts = find_texts(presentation)
    fonts = prose_fonts(texts)
    segments: list[Segment[SlidePayload]] = []
    plain_properties = []
    code_slides = []
    for text in texts:
        content = read_label(text) if isinstance(text, Label) else read_paragraph(text, fonts)
        segments.append(Segment(line=text.part.slide_number, source=content.fragment))
        plain_properties.append(content.plain_properties)
        if content.is_code and any(map(str.isalpha, typed_text(text))):
            code_slides.append(text.part.slide_number)
    return Document(
        file=file,
        segments=segments,
        skeleton=SlidesSkeleton(presentation, texts, plain_properties),
        warnings=warn_of_unread_text(presentation, code_slides),
    )


def render(document: Slides) -> bytes:
    copy = _write_texts(document)
    _fit_boxes(document, copy)
    return copy.to_bytes()


def find_overflows(document: Slides) -> list[DocumentWarning]:
    copy = _write_texts(document)
    warnings = []
    for paragraph in _fit_boxes(document, copy):
        written = paragraph._replace(element=copy.tree(paragraph.part.member_name)[paragraph.element])
        warning = TranslationWarning(WarningKind.OVERFLOWS, shorten(typed_text(written), _SHOWN_CHARACTERS))
        warnings.append(DocumentWarning(warning, paragraph.part.slide_number))
    return warnings


def blocks(document: Slides) -> list[Block]:
    texts = document.skeleton.texts
    originals = find_copies(document.skeleton.presentation, texts)
    all_versions: dict[int, Versions] = defaultdict(dict)
    for index, text in enumerate(texts):
        all_versions[originals.get(index, index)][index] = text

    document_blocks = []
    for index, versions in all_versions.items():
        text = texts[index]
        segments = [document.segments[version_index] for version_index in versions]
        block = Block(
            line=text.part.slide_number,
            kind=text.kind,
            content=content_of_text(text),
            typed=typed_text(text),
            segment_ids=tuple(segment.id for segment in segments if segment.source),
            original=versions,
        )
        document_blocks.append(block)
    return sorted(document_blocks, key=lambda block: _BLOCK_KINDS.index(block.kind))


def carry_over(document: Slides, block: Block, translation: Block) -> Carried | None:
    """Prepare an earlier text to be written. Return None if it has a link to a slide that the source's lacks."""
    versions = cast(Versions, block.original)
    earlier_texts = list(cast(Versions, translation.original).values())
    if len(earlier_texts) != len(versions):
        earlier_texts = earlier_texts[:1] * len(versions)
    carried = dict(zip(versions, earlier_texts, strict=True))
    for index, earlier in carried.items():
        if not can_carry(versions[index], earlier, document.skeleton.presentation):
            return None
    return carried


def _write_texts(document: Slides) -> FileCopy:
    skeleton = document.skeleton
    copy = FileCopy(document.file, skeleton.presentation.roots)
    language = run_language(document.file.target)
    earlier_texts: Carried = {}
    for carried in cast(Mapping[int, Carried], document.carried_blocks).values():
        earlier_texts |= carried

    for index, (text, segment) in enumerate(zip(skeleton.texts, document.segments, strict=True)):
        if index in earlier_texts:
            write_carried(copy, text, earlier_texts[index], skeleton.presentation)
        elif segment.was_attempted:
            element = copy.tree(text.part.member_name)[text.element]
            write_text(element, text, segment.target, skeleton.plain_properties[index])
            if language:
                for run in element.iterchildren("{*}r"):
                    set_language(run, language.tag)
    if language:
        _set_language_of_dates(copy, skeleton.presentation, language.tag)
    return copy


def _set_language_of_dates(copy: FileCopy, presentation: Presentation, tag: str) -> None:
    """Have PowerPoint word today's date in the target language."""
    for member_name, part in presentation.parts.items():
        if any(map(_is_date, part.root.iter("{*}fld"))):
            for field in filter(_is_date, copy.tree(member_name)[part.root].iter("{*}fld")):
                set_language(field, tag)


def _is_date(field: Element) -> bool:
    return field.get("type", "").startswith("datetime")


def _fit_boxes(document: Slides, copy: FileCopy) -> list[Paragraph]:
    """Fit the text of each box. Return the first paragraph of each that still has too little room."""
    first_paragraphs: dict[TextBox, Paragraph] = {}
    for text in document.skeleton.texts:
        if isinstance(text, Paragraph) and text.part.kind != "notes":  # Notes run on over as many pages as they need.
            first_paragraphs.setdefault(text.box, text)
    overflowing = []
    for box, paragraph in first_paragraphs.items():
        if not fit_text(box, copy.tree(paragraph.part.member_name)):
            overflowing.append(paragraph)
    return overflowing
