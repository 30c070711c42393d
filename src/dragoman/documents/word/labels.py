"""Labels, which are the texts that Word keeps in attributes: alt text, WordArt, choices, and the text of numbering."""

import re
from typing import Literal, NamedTuple

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.office.editing import FileCopy
from dragoman.documents.word.choices import item_text
from dragoman.documents.word.markup import WordPayload, attribute_of, is_in_fallback
from dragoman.documents.word.numbering import NUMBER
from dragoman.documents.word.untranslated import Tally, Untranslated
from dragoman.formats.safe_xml import NOT_XML, Element, local_name, namespace_of
from dragoman.text.words import has_letters

LabelKind = Literal["alt text", "WordArt", "choice", "numbering"]

# Drawings have their alt text in `docPr`, and often again in `cNvPr`. The others are the shapes of the older VML.
_VML_SHAPES = ("shape", "group", "rect", "roundrect", "oval", "line", "image")
_ALT_ATTRIBUTE = {"docPr": "descr", "cNvPr": "descr"} | dict.fromkeys(_VML_SHAPES, "alt")
LABEL_ELEMENTS = (*_ALT_ATTRIBUTE, "textpath", "listItem")

_LINE_ENDS = re.compile(r"([\r\n]\s*)")
# Word takes a picture's file name or address as its alt text.
_FILE_NAME = re.compile(r"[A-Za-z]:\\.*|\w+:\S+|.*\.(?i:png|jpe?g|gif|bmp|tiff?|svg|[ew]mf|webp)")


class Place(NamedTuple):
    """A place is an attribute that holds a label."""

    member_name: str
    element: Element
    attribute: str


class Label(NamedTuple):
    kind: LabelKind
    text: str
    line: int
    places: list[Place]  # A label may be stored several times.


class Labels:
    """Collects a document's labels, in the order of the text."""

    def __init__(self, tally: Tally) -> None:
        self.all: list[Label] = []
        self._tally = tally
        self._latest: dict[tuple[LabelKind, str], Label] = {}

    def add_element(self, member_name: str, element: Element, line: int) -> None:
        """Add the labels of one of the `LABEL_ELEMENTS`."""
        kind, attribute, text = _label_of(element)
        if not text.strip():
            return
        place = Place(member_name, element, attribute)
        is_fallback = is_in_fallback(element)
        if local_name(element) != "cNvPr" and not is_fallback:
            self._add(Label(kind, text, line, [place]))
        elif (kind, text) in self._latest:
            self._latest[kind, text].places.append(place)
        elif not is_fallback and has_letters(text) and not _FILE_NAME.fullmatch(text):
            self._tally.add(Untranslated.ALT_TEXT, line)

    def add_numbering(self, member_name: str, level_text: Element, line: int) -> None:
        """Add a `w:lvlText`. Equal texts are one label, as programs divide and join lists when they save them."""
        text = attribute_of(level_text, "val")
        if ("numbering", text) not in self._latest:
            self._add(Label("numbering", text, line, places=[]))
        self._latest["numbering", text].places.append(Place(member_name, level_text, f"{namespace_of(level_text)}val"))

    def _add(self, label: Label) -> None:
        self.all.append(label)
        self._latest[label.kind, label.text] = label


def read_label(label: Label) -> Fragment[WordPayload]:
    """Return a label as a fragment, with codes for its numbers or its line ends."""
    if label.kind == "alt text" and _FILE_NAME.fullmatch(label.text):
        return []
    fragment: Fragment[WordPayload] = []
    pattern = _LINE_ENDS
    if label.kind == "numbering":
        pattern = NUMBER
    for index, string in enumerate(pattern.split(label.text)):
        if index % 2 == 0:
            fragment.append(string)
        elif label.kind == "numbering":
            fragment.append(Code("word", string, text=string))
        else:
            fragment.append(Code("line end", string))
    return [part for part in fragment if part]


def label_text(fragment: Fragment[WordPayload]) -> str:
    """Return the text of a label's translation."""
    strings = [part if isinstance(part, str) else str(part.payload) for part in fragment]
    return "".join(strings).translate(NOT_XML)


def write_label(copy: FileCopy, label: Label, text: str) -> None:
    """Write a label wherever it is stored, unless the text has no words and so would take it out of the document."""
    is_blank = not text.strip() or (has_letters(label.text) and not has_letters(text))
    if is_blank or text == label.text:
        return
    for place in label.places:
        copy.tree(place.member_name)[place.element].set(place.attribute, text)


def _label_of(element: Element) -> tuple[LabelKind, str, str]:
    """Return the kind, the attribute and the text of an element's label."""
    name = local_name(element)
    if name == "listItem":
        return "choice", f"{namespace_of(element)}displayText", item_text(element)
    if name == "textpath":
        return "WordArt", "string", element.get("string", "")
    return "alt text", _ALT_ATTRIBUTE[name], element.get(_ALT_ATTRIBUTE[name], "")
