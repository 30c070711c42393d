"""What is kept of a Markdown file beside its segments: the parts that have text, in the file's order."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dragoman.documents.codes import Fragment
from dragoman.documents.document import Document
from dragoman.documents.markdown.copied import CopiedLines
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.embedded_html import EmbeddedHtml
from dragoman.documents.markdown.headings import Heading
from dragoman.documents.markdown.inline_reader import InlineLabel, InlineMarkup
from dragoman.documents.markdown.inline_writer import References
from dragoman.documents.markdown.prose import ProsePlace
from dragoman.documents.segments import Segment
from dragoman.text.encodings import DecodedText

MarkdownPayload = Any  # It is an `InlineMarkup` in prose, and an `HtmlPayload` in a block of HTML.


class Prose(NamedTuple):
    """A paragraph, a heading, a title or a table's cell. Its segments are its labels, and then its own text."""

    place: ProsePlace
    text: str  # Without the margin of its quotation or list.
    fragment: Fragment[InlineMarkup]
    labels: list[InlineLabel]
    heading: Heading | None  # The place of a heading or of a tab's title is that of its words alone.

    @property
    def segment_count(self) -> int:
        return len(self.labels) + 1


Part = Prose | EmbeddedHtml | CopiedLines


class MarkdownSkeleton(NamedTuple):
    decoded: DecodedText
    masked_text: str  # Its parts are masked too. It has the offsets of the decoded text.
    dialect: Dialect
    line_end: str | None  # None unless all lines end alike.
    parts: list[Part]
    references: References
    footnotes: set[str]  # The marks that have a note, such as `[^1]`.


MarkdownDocument = Document[MarkdownPayload, MarkdownSkeleton]


def parts_with_segments(document: MarkdownDocument) -> Iterator[tuple[Part, list[Segment[MarkdownPayload]]]]:
    first_segment = 0
    for part in document.skeleton.parts:
        yield part, document.segments[first_segment : first_segment + part.segment_count]
        first_segment += part.segment_count
