"""Count and name the text of a Word document that stays in the source language."""

from collections import Counter
from collections.abc import Collection, Iterator
from enum import Enum

from dragoman.documents.document import DocumentWarning
from dragoman.documents.word.markup import attribute_of, is_in_fallback
from dragoman.formats.safe_xml import Element, local_name
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind


class Untranslated(Enum):
    """Each kind of text that stays has the names by which a warning calls one and several of them."""

    HIDDEN = ("passage of hidden text", "passages of hidden text")
    CITATION = ("citation or entry of a bibliography", "citations or entries of a bibliography")
    CODE = ("paragraph of code", "paragraphs of code")
    FIELD = ("field that Word fills in", "fields that Word fills in")
    INDEX_ENTRY = ("entry for an index", "entries for an index")
    PROPERTY = ("field that shows the document's properties", "fields that show the document's properties")
    CONTROL = ("date or prompt of a form", "dates or prompts of a form")
    OLD_LIST = ("list of choices in a legacy form", "lists of choices in a legacy form")
    SCREEN_TIP = ("link's screen tip", "links' screen tips")
    ALT_TEXT = ("alt text of a table or a grouped shape", "alt texts of tables or grouped shapes")
    ALT_TITLE = ("title of an alt text", "titles of alt texts")
    CANVAS = ("text in a locked drawing", "texts in locked drawings")
    EMBEDDED = ("embedded document", "embedded documents")
    CHART = ("chart", "charts")
    SMART_ART = ("SmartArt diagram", "SmartArt diagrams")


_KIND_OF_CONTENT_TYPE = {
    "diagramData+": Untranslated.SMART_ART,
    "drawingml.chart+": Untranslated.CHART,
    "chartex+": Untranslated.CHART,
}
_KIND_OF_ELEMENT = {"altChunk": Untranslated.EMBEDDED, "ddList": Untranslated.OLD_LIST}
UNREAD_ELEMENTS = (*_KIND_OF_ELEMENT, "OLEObject", "docPr", "hyperlink", "tblCaption", "tblDescription", "txBody")


class Tally:
    """A tally counts untranslated text by its kind, and knows the paragraph in which each kind first occurs."""

    def __init__(self) -> None:
        self._counts = Counter[Untranslated]()
        self._first_lines: dict[Untranslated, int | None] = {}

    def add(self, kind: Untranslated, line: int | None) -> None:
        self._counts[kind] += 1
        self._first_lines.setdefault(kind, line)

    def add_parts(self, content_types: Collection[str]) -> None:
        """Count the parts that have text of their own, such as charts."""
        for content_type in content_types:
            for type_name, kind in _KIND_OF_CONTENT_TYPE.items():
                if type_name in content_type:
                    self.add(kind, line=None)

    def add_element(self, element: Element, line: int) -> None:
        """Count one of the `UNREAD_ELEMENTS`, if it has words."""
        kind = _kind_of(element)
        if kind and not is_in_fallback(element):
            self.add(kind, line)

    def warnings(self) -> Iterator[DocumentWarning]:
        for kind, count in self._counts.items():
            name, plural_name = kind.value
            if count > 1:
                name = plural_name
            warning = TranslationWarning(WarningKind.LEFT_UNTRANSLATED, f"{count:,} {name}")
            yield DocumentWarning(warning, self._first_lines[kind])


def _kind_of(element: Element) -> Untranslated | None:
    name = local_name(element)
    if name == "hyperlink" and has_letters(attribute_of(element, "tooltip")):
        return Untranslated.SCREEN_TIP
    if name in ("tblCaption", "tblDescription") and has_letters(attribute_of(element, "val")):
        return Untranslated.ALT_TEXT
    if name == "docPr" and has_letters(element.get("title", "")):  # LibreOffice drops it, so it can't be a block.
        return Untranslated.ALT_TITLE
    if name == "txBody" and any(has_letters(text.text or "") for text in element.iter("{*}t")):
        return Untranslated.CANVAS
    if name == "OLEObject" and not element.get("ProgID", "").startswith("Equation"):
        return Untranslated.EMBEDDED
    return _KIND_OF_ELEMENT.get(name)
