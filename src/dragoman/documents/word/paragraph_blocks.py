"""Find the blocks of a Word document, which are its paragraphs that show any text or object.

A drop cap is stored as a paragraph of its own, which LibreOffice joins to the next. So the two are one block.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from lxml import etree

from dragoman.documents.document import Block, Document
from dragoman.documents.word.content import content_of_paragraph
from dragoman.documents.word.drop_caps import is_drop_cap
from dragoman.documents.word.inventory import Inventory
from dragoman.documents.word.markup import WordPayload
from dragoman.documents.word.parts import Part, read_parts
from dragoman.documents.word.skeleton import WordSkeleton
from dragoman.formats.safe_xml import Element, namespace_of


class Version(NamedTuple):
    """A version is one place where a block is stored. A text box is often stored twice, for new and old programs."""

    elements: tuple[Element, ...]  # Its paragraph, after its drop cap if it has one.
    indices: tuple[int, ...]  # Where they are among the skeleton's paragraphs.


class Original(NamedTuple):
    """An original is what a block was read from."""

    part: Part
    versions: tuple[Version, ...]  # The first is the one that is shown.


def find_blocks(document: Document[WordPayload, WordSkeleton]) -> Iterator[Block]:
    skeleton = document.skeleton
    indices = {paragraph.element: index for index, paragraph in enumerate(skeleton.paragraphs)}
    for member_name, part in read_parts(document.file, skeleton.roots, skeleton.styles).items():
        root = skeleton.roots[member_name]
        versions = _find_versions(root, indices)
        copies = _find_copies(root, versions)
        copied = {copy for paragraph_copies in copies.values() for copy in paragraph_copies}
        for element, version in versions.items():
            inventory = Inventory(*version.elements)
            if element not in copied and inventory.shows_anything:
                other_versions = [versions[copy] for copy in copies.get(element, [])]
                yield _make_block(document, Original(part, (version, *other_versions)), inventory)


def _make_block(document: Document[WordPayload, WordSkeleton], original: Original, inventory: Inventory) -> Block:
    segments = [document.segments[index] for version in original.versions for index in version.indices]
    return Block(
        line=segments[0].line,
        kind=original.part.kind,
        content=content_of_paragraph(original.versions[0].elements[-1], inventory, original.part),
        typed="".join(text.text for text in inventory.texts),
        segment_ids=tuple(segment.id for segment in segments if segment.source),
        original=original,
    )


def _find_versions(root: Element, indices: Mapping[Element, int]) -> dict[Element, Version]:
    """Return a version for each paragraph of a part, except its drop caps.

    Those in a text box come before the paragraph that holds it, where they stood if LibreOffice made it of a frame.
    """
    versions: dict[Element, Version] = {}
    for _, element in etree.iterwalk(root, events=("end",), tag=f"{namespace_of(root)}p"):
        if element not in indices:
            continue
        elements: tuple[Element, ...] = (element,)
        previous = element.getprevious()
        if previous in versions and is_drop_cap(previous):
            elements = (*versions.pop(previous).elements, element)
        versions[element] = Version(elements, tuple(indices[member] for member in elements))
    return versions


def _find_copies(root: Element, paragraphs: Collection[Element]) -> dict[Element, list[Element]]:
    """Map each paragraph of a text box to its copies in the box's other alternatives."""
    copies: dict[Element, list[Element]] = defaultdict(list)
    for alternatives in root.iter("{*}AlternateContent"):
        shown = [_shown_paragraphs(alternative, paragraphs) for alternative in alternatives]
        for fallback in shown[1:]:
            if len(fallback) == len(shown[0]):
                for paragraph, copy in zip(shown[0], fallback, strict=True):
                    copies[paragraph].append(copy)
    return copies


def _shown_paragraphs(alternative: Element, paragraphs: Collection[Element]) -> list[Element]:
    elements = [element for element in alternative.iter("{*}p") if element in paragraphs]
    return [element for element in elements if Inventory(element).shows_anything]
