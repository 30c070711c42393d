"""List what a paragraph holds, however the program that saved it has divided it into runs and spelled its fields."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.documents.office.runs import is_visible
from dragoman.documents.word.controls import shows_property
from dragoman.documents.word.markup import CHARACTER_OF_ELEMENT, RANGE_MARK, attribute_of
from dragoman.formats.safe_xml import Element, local_name

NOTE_REFERENCES = ("footnoteReference", "endnoteReference", "commentReference")

_PICTURES = ("drawing", "pict", "object")
_PICTURE_TAGS = [f"{{*}}{name}" for name in _PICTURES]
_FORMULAS = ("oMath", "oMathPara")
_CHARACTERS = CHARACTER_OF_ELEMENT | {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n"}
# A word processor may work out the results of these fields anew whenever it opens or saves a document.
_COMPUTED_FIELD = re.compile(
    r"""
    PAGE | NUMPAGES | SECTION(PAGES)? | (PAGE|NOTE|STYLE)?REF | SEQ | (AUTO|LIST|REV)NUM\w* | NUMWORDS | NUMCHARS
    | (CREATE|SAVE|PRINT)?DATE | (EDIT)?TIME | FILENAME | FILESIZE | TEMPLATE | LASTSAVEDBY | USER\w+ | AUTHOR
    | TITLE | SUBJECT | KEYWORDS | COMMENTS | DOCPROPERTY | DOCVARIABLE | INFO | MERGEFIELD | MACROBUTTON
    | NEXT | IF | SET | ASK | =
    """,
    re.VERBOSE,
)
_KEYWORD = re.compile(r"\w+|=")


@dataclass(eq=False)
class Field:
    """A field is a `w:fldSimple`, or what lies between the marks "begin" and "end"."""

    simple: Element | None = None
    marks: list[Element] = field(default_factory=list)  # Its `w:fldChar` and `w:instrText`.
    results: list[Element] = field(default_factory=list)  # The `w:t` of its result, but not those of a field within it.

    @property
    def instructions(self) -> list[Element]:
        return [mark for mark in self.marks if local_name(mark) == "instrText"]

    @property
    def instruction(self) -> str:
        if self.simple is not None:
            return attribute_of(self.simple, "instr")
        return "".join(element.text or "" for element in self.instructions)

    @property
    def result(self) -> str:
        return "".join(element.text or "" for element in self.results)

    @property
    def keyword(self) -> str:
        return field_keyword(self.instruction)

    @property
    def is_computed(self) -> bool:
        return bool(_COMPUTED_FIELD.fullmatch(self.keyword))


class RunText(NamedTuple):
    """A run's text is a `w:t`, a tab or the like."""

    element: Element
    text: str
    properties: Element | None
    is_in_hyperlink: bool
    fields: tuple[Field, ...]  # Those that it lies within.


class Inventory:
    """An inventory lists what a paragraph holds, in order. What its text boxes hold isn't listed."""

    def __init__(self, *paragraphs: Element) -> None:
        self.texts: list[RunText] = []
        self.hyperlinks: list[Element] = []
        self.fields: list[Field] = []  # Those that begin and end in the paragraph.
        self.loose_field_marks: list[Element] = []  # The marks of any other fields.
        self.objects: list[Element] = []  # All that `object_kind` knows.
        self.range_marks: list[Element] = []  # The starts and ends of bookmarks and the like.
        self.run_properties: list[Element] = []
        self.others: list[Element] = []
        self._open_fields: list[Field] = []
        for paragraph in paragraphs:
            self._add_children(paragraph, properties=None, is_in_hyperlink=False)
        for open_field in self._open_fields:
            self.loose_field_marks += open_field.marks

    @property
    def shows_anything(self) -> bool:
        """Tell whether there is any text or object, apart from text boxes, whose paragraphs stand for themselves."""
        if any(is_visible(text.text) for text in self.texts):
            return True
        if any(field.is_computed for field in self.fields):  # Its result may be missing until the file is saved.
            return True
        return any(object_kind(element) != "text box" for element in self.objects)

    def _add_children(self, parent: Element, properties: Element | None, is_in_hyperlink: bool) -> None:
        for child in parent:
            name = local_name(child)
            if name == "rPr":
                properties = child
                self.run_properties.append(child)
            elif name == "t" or name in _CHARACTERS:
                self._add_text(child, name, properties, is_in_hyperlink)
            elif name == "r":
                self._add_children(child, None, is_in_hyperlink)
            elif name == "hyperlink":
                self.hyperlinks.append(child)
                self._add_children(child, None, is_in_hyperlink=True)
            elif name == "fldSimple":
                self._add_simple_field(child, is_in_hyperlink)
            elif name and not name.endswith("Pr"):
                self._add_other(child, name, properties, is_in_hyperlink)

    def _add_text(self, element: Element, name: str, properties: Element | None, is_in_hyperlink: bool) -> None:
        text = _CHARACTERS.get(name) or element.text or ""
        self.texts.append(RunText(element, text, properties, is_in_hyperlink, tuple(self._open_fields)))
        if name == "t" and self._open_fields:
            self._open_fields[-1].results.append(element)

    def _add_simple_field(self, element: Element, is_in_hyperlink: bool) -> None:
        simple_field = Field(simple=element)
        self._open_fields.append(simple_field)
        self._add_children(element, None, is_in_hyperlink)
        self._open_fields.remove(simple_field)
        self.fields.append(simple_field)

    def _add_other(self, element: Element, name: str, properties: Element | None, is_in_hyperlink: bool) -> None:
        if name in ("fldChar", "instrText"):
            self._add_field_mark(element)
        elif RANGE_MARK.fullmatch(name):
            self.range_marks.append(element)
        elif object_kind(element):
            self.objects.append(element)
        elif name == "AlternateContent":  # Such as an emoji, which the last alternative has as text.
            for alternative in list(element)[-1:]:
                self._add_children(alternative, properties, is_in_hyperlink)
        else:
            self.others.append(element)
            self._add_children(element, None, is_in_hyperlink)

    def _add_field_mark(self, element: Element) -> None:
        mark = attribute_of(element, "fldCharType")
        if mark == "begin":
            self._open_fields.append(Field())
        if not self._open_fields or self._open_fields[-1].simple is not None:
            self.loose_field_marks.append(element)
            return
        self._open_fields[-1].marks.append(element)
        if mark == "end":
            self.fields.append(self._open_fields.pop())


def field_keyword(instruction: str) -> str:
    """Return the word with which a field's instruction begins, in capitals."""
    match = _KEYWORD.search(instruction)
    if not match:
        return ""
    return match.group().upper()


def object_kind(element: Element) -> str | None:
    """Return "picture", "text box", "formula", "property" or the name of a note's reference, or else None.

    A shape counts as a picture, unless it has a paragraph that shows something.
    """
    name = local_name(element)
    if name in NOTE_REFERENCES:
        return name
    if name in _FORMULAS:
        return "formula"
    if name == "sdt" and shows_property(element):
        return "property"
    if name not in (*_PICTURES, "AlternateContent") or next(element.iter(*_PICTURE_TAGS), None) is None:
        return None
    if any(Inventory(paragraph).shows_anything for paragraph in element.iterfind(".//{*}txbxContent//{*}p")):
        return "text box"
    return "picture"
