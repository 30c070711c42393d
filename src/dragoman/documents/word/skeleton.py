"""What a Word document holds apart from its segments."""

from typing import NamedTuple

from dragoman.documents.word.labels import Label
from dragoman.documents.word.styles import Styles
from dragoman.formats.safe_xml import Element


class Paragraph(NamedTuple):
    member_name: str  # The name of its part in the archive.
    element: Element
    plain_properties: Element | None  # The run properties of its commonest formatting.
    drop_cap: Element | None = None  # The paragraph that has the first letter of its segment.


class WordSkeleton(NamedTuple):
    roots: dict[str, Element]  # The XML of each part that has paragraphs, by the name of its member.
    numbering_roots: dict[str, Element]  # That of the part that defines lists, if there is one.
    styles: Styles
    paragraphs: list[Paragraph]  # One for each of the first segments.
    labels: list[Label]  # One for each of the other segments.
