"""Go through the parts of a Word document, and collect its paragraphs, its labels and what stays untranslated."""

from dataclasses import replace

from dragoman.documents.office.relationships import Relationships
from dragoman.documents.segments import Segment
from dragoman.documents.word.controls import find_automatic_controls
from dragoman.documents.word.drop_caps import initial_of, is_drop_cap, with_initial
from dragoman.documents.word.fields import find_bibliographies
from dragoman.documents.word.labels import LABEL_ELEMENTS, Labels, read_label
from dragoman.documents.word.markup import WordPayload, is_in_fallback
from dragoman.documents.word.numbering import Numbering
from dragoman.documents.word.paragraph_reader import ParagraphReader, PartContext
from dragoman.documents.word.skeleton import Paragraph
from dragoman.documents.word.styles import Styles
from dragoman.documents.word.untranslated import UNREAD_ELEMENTS, Tally
from dragoman.formats.safe_xml import Element, local_name, namespace_of

_OTHER_TAGS = [f"{{*}}{name}" for name in (*LABEL_ELEMENTS, *UNREAD_ELEMENTS)]


class DocumentReader:
    """Reads the parts in turn. A line is the number of a paragraph, counted through all of them."""

    def __init__(self, styles: Styles, numbering_roots: dict[str, Element]) -> None:
        self.paragraphs: list[Paragraph] = []
        self.tally = Tally()
        self.labels = Labels(self.tally)
        self._styles = styles
        self._lines: dict[Element, int] = {}
        self._numberings = {member_name: Numbering(root, styles) for member_name, root in numbering_roots.items()}
        self._segments: list[Segment[WordPayload]] = []

    @property
    def segments(self) -> list[Segment[WordPayload]]:
        """Return a segment for each paragraph, and then one for each label."""
        return self._segments + [Segment(line=label.line, source=read_label(label)) for label in self.labels.all]

    def read_part(self, member_name: str, root: Element, relationships: Relationships) -> None:
        context = PartContext(self._styles, relationships, find_bibliographies(root), find_automatic_controls(root))
        # Drawings have paragraphs of another namespace.
        for element in root.iter(f"{namespace_of(root)}p", *_OTHER_TAGS):
            name = local_name(element)
            if name == "p":
                self._read_paragraph(member_name, element, context)
            if name in UNREAD_ELEMENTS:
                self.tally.add_element(element, self._line_of(element))
            if name in LABEL_ELEMENTS:
                self.labels.add_element(member_name, element, self._line_of(element))

    def _read_paragraph(self, member_name: str, element: Element, context: PartContext) -> None:
        line = len(self.paragraphs) + 1
        self._lines[element] = line
        reader = ParagraphReader(element, context)
        fragment, plain_properties = reader.read()
        drop_cap = None
        if fragment and self._follows_drop_cap(element):
            drop_cap = self.paragraphs[-1].element
            fragment = with_initial(initial_of(self._segments[-1].source), fragment)
            self._segments[-1] = replace(self._segments[-1], source=[])
        self._segments.append(Segment(line=line, source=fragment))
        self.paragraphs.append(Paragraph(member_name, element, plain_properties, drop_cap))

        if reader.untranslated and not is_in_fallback(element):
            for kind in reader.untranslated:
                self.tally.add(kind, line)
        for numbering_name, numbering in self._numberings.items():
            for level_text in numbering.new_texts(element):
                self.labels.add_numbering(numbering_name, level_text, line)

    def _follows_drop_cap(self, element: Element) -> bool:
        if not self.paragraphs or self.paragraphs[-1].element is not element.getprevious():
            return False
        if is_drop_cap(element) or not is_drop_cap(self.paragraphs[-1].element):
            return False
        return bool(initial_of(self._segments[-1].source))

    def _line_of(self, element: Element) -> int:
        """Return the line of an element's paragraph. What is outside any, such as a table's alt text, has the next."""
        for paragraph in element.iterancestors("{*}p"):
            if paragraph in self._lines:
                return self._lines[paragraph]
        return len(self.paragraphs) + 1
