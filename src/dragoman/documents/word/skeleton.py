"""What a Word document holds apart from its segments."""

from typing import NamedTuple

from dragoman.formats.safe_xml import Element


class Paragraph(NamedTuple):
    member_name: str  # The name of its part in the archive.
    element: Element
    plain_properties: Element | None  # The run properties of its commonest formatting.


class WordSkeleton(NamedTuple):
    roots: dict[str, Element]  # The XML of each part that has text, by the name of its member.
    paragraphs: list[Paragraph]  # One for each segment.
