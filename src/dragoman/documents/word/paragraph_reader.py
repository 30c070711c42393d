"""Read a Word paragraph as a fragment."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.office.relationships import Relationships
from dragoman.documents.office.runs import StyledText, join_runs
from dragoman.documents.word.formatting import appearance_of, has_program_style, shows_on_spaces
from dragoman.documents.word.links import field_address, link_address
from dragoman.documents.word.markup import (
    RANGE_MARK,
    Atom,
    Container,
    WordPayload,
    attribute_of,
    content_of,
)
from dragoman.formats.safe_xml import Element, local_name

_DROPPED_ELEMENTS = {"proofErr", "lastRenderedPageBreak", "rPr", ""}  # An XML comment has an empty name.
_CONTAINERS = {"hyperlink", "smartTag", "sdt", "customXml", "dir", "bdo"}
# Word itself sets the text of these kinds of content control (`w:sdt`).
_AUTOMATIC_CONTROLS = ("dataBinding", "checkbox", "date", "dropDownList", "comboBox", "picture")
_ROLE_OF_ELEMENT: dict[str, CodeRole] = {
    "tab": "divider",
    "ptab": "divider",
    "br": "line end",
    "cr": "line end",
    "footnoteReference": "note",
    "endnoteReference": "note",
    "commentReference": "note",
    "fldSimple": "word",
    "oMath": "word",
    "oMathPara": "word",
    "sym": "word",
    "sdt": "word",
    "ruby": "word",
    "pgNum": "word",
}
_PROSE_FIELD = re.compile(r"\s*(HYPERLINK|REF|FORMTEXT|TOC)\b")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")


class Content(NamedTuple):
    """The content of a paragraph or a container."""

    fragment: Fragment[WordPayload]
    plain_properties: Element | None  # The run properties of the text that has no formatting codes around it.


_Item = StyledText | str | Code[WordPayload]  # A bare string is text within a container, which is read already.


def read_content(holder: Element, relationships: Relationships) -> Content:
    """Read a paragraph or a container."""
    return Content(*join_runs(list(_read_items(_atoms_of(holder), relationships))))


def is_prose_field(instruction: str, result: str) -> bool:
    """Tell whether a field's result is text to translate, as a link's is, and a page number's or a citation's isn't."""
    return bool(_PROSE_FIELD.match(instruction) and _TWO_LETTERS.search(result))


def _atoms_of(holder: Element) -> list[Atom]:
    atoms = []
    for child in content_of(holder):
        if local_name(child) == "r":
            properties = child.find("{*}rPr")
            atoms += [Atom(element, properties, is_in_run=True) for element in child]
        else:
            atoms.append(Atom(child))
    return [atom for atom in atoms if atom.name not in _DROPPED_ELEMENTS]


def _read_items(atoms: list[Atom], relationships: Relationships) -> Iterator[_Item]:
    """Yield the text of the atoms, and codes for all else.

    A field is one code, unless its result is prose. Then the prose is text between a pair of codes.
    """
    field_ends = _find_fields(atoms)
    prose_field_ends = set()
    index = 0
    while index < len(atoms):
        atom = atoms[index]
        text = atom.text
        stop = index + 1
        if index in field_ends:
            field = atoms[index : field_ends[index] + 1]
            opening = _opening_of_prose_field(field)
            if opening:
                prose_field_ends.add(field_ends[index])
                stop = index + len(opening)
                yield Code("open", opening, name="link", address=field_address(_instruction_of(opening)))
            else:
                stop = index + len(field)
                yield _field_code(field)
        elif index in prose_field_ends:
            yield Code("close", [atom], name="link")
        elif text is None:
            yield from _read_non_text(atom, relationships)
        elif _is_program_text(atom):
            while stop < len(atoms) and _is_program_text(atoms[stop]):
                stop += 1
            yield Code("word", atoms[index:stop], text=_visible_text(atoms[index:stop]))
        elif text:
            yield StyledText(text, atom.properties, appearance_of(atom.properties), shows_on_spaces(atom.properties))
        index = stop


def _is_program_text(atom: Atom) -> bool:
    return atom.text is not None and has_program_style(atom.properties, "rStyle")


def _find_fields(atoms: Sequence[Atom]) -> dict[int, int]:
    """Map the index of each field's first atom to the index of its last.

    A field is the mark "begin", an instruction, optionally the mark "separate" and a result, and the mark "end".
    """
    ends = {}
    open_fields = []
    for index, atom in enumerate(atoms):
        mark = _field_mark(atom)
        if mark == "begin":
            open_fields.append(index)
        elif mark == "end" and open_fields:
            ends[open_fields.pop()] = index
    return ends


def _field_mark(atom: Atom) -> str | None:
    if atom.name != "fldChar":
        return None
    return attribute_of(atom.element, "fldCharType")


def _opening_of_prose_field(field: list[Atom]) -> list[Atom] | None:
    """Return the atoms that come before a field's result, or None unless that result is prose."""
    marks = [_field_mark(atom) for atom in field]
    if "separate" not in marks:
        return None
    separator = marks.index("separate")
    if not is_prose_field(_instruction_of(field), _visible_text(field[separator:])):
        return None
    return field[: separator + 1]


def _instruction_of(field: Sequence[Atom]) -> str:
    return "".join(atom.element.text or "" for atom in field if atom.name == "instrText")


def _field_code(field: list[Atom]) -> Code[WordPayload]:
    text = _visible_text(field)
    if text:
        return Code("word", field, text=text)
    return Code("point", field)


def _read_non_text(atom: Atom, relationships: Relationships) -> Fragment[WordPayload]:
    """Return the code of an atom, or a container's content between a pair of codes."""
    if not _holds_prose(atom):
        return [_code_for(atom)]
    content = read_content(atom.element, relationships)
    container = Container(atom.element, content.plain_properties)
    name = id(atom.element)
    address = field_address(attribute_of(atom.element, "instr")) or link_address(atom.element, relationships)
    return [Code("open", container, name=name, address=address), *content.fragment, Code("close", container, name=name)]


def _holds_prose(atom: Atom) -> bool:
    if atom.name in _CONTAINERS and not _is_automatic_control(atom):
        return True
    instruction = attribute_of(atom.element, "instr")  # A simple field is one element, with this attribute.
    return bool(instruction) and is_prose_field(instruction, _visible_text([atom]))


def _is_automatic_control(atom: Atom) -> bool:
    if atom.name != "sdt":
        return False
    return any(atom.element.find(f"{{*}}sdtPr/{{*}}{kind}") is not None for kind in _AUTOMATIC_CONTROLS)


def _code_for(atom: Atom) -> Code[WordPayload]:
    """Return the code of an atom that is written back as it is."""
    range_mark = RANGE_MARK.fullmatch(atom.name)
    if range_mark:
        name = (range_mark["kind"], attribute_of(atom.element, "id"))
        if range_mark["edge"] == "Start":
            return Code("open", [atom], name=name, address=attribute_of(atom.element, "name"))
        return Code("close", [atom], name=name)
    if atom.name in ("fldChar", "instrText"):
        # The field continues in another paragraph. It is written as an opening code with no partner, because such codes
        # keep their order among themselves.
        return Code("open", [atom], name=id(atom.element))
    if atom.name == "br" and attribute_of(atom.element, "type") in ("page", "column"):
        return Code("divider", [atom])
    role = _ROLE_OF_ELEMENT.get(atom.name, "point")
    if role == "word":
        return Code(role, [atom], text=_visible_text([atom]))
    return Code(role, [atom])


def _visible_text(atoms: Sequence[Atom]) -> str:
    return "".join(text_element.text or "" for atom in atoms for text_element in atom.element.iter("{*}t"))
