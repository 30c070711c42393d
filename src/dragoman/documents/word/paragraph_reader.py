"""Read a Word paragraph as a fragment.

Text in the paragraph's commonest formatting is called plain. Each stretch in any other formatting is put between a pair
of codes.
So runs that Word split for no visible reason are joined.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.word.formatting import appearance_of, has_program_style, shows_on_spaces
from dragoman.documents.word.markup import (
    RANGE_MARK,
    Atom,
    Container,
    Formatting,
    WordPayload,
    attribute_of,
    content_of,
)
from dragoman.documents.word.relationships import Relationships, field_address, link_address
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


@dataclass
class _StyledText:
    text: str
    properties: Element | None
    appearance: str


_Item = _StyledText | str | Code[WordPayload]  # A bare string is text within a container, which is read already.


def read_content(holder: Element, relationships: Relationships) -> Content:
    """Read a paragraph or a container."""
    items = list(_read_items(_atoms_of(holder), relationships))
    texts = [item for item in items if isinstance(item, _StyledText)]
    plain_properties = _commonest_properties(texts)
    _blend_spaces(texts, plain_properties)

    plain_appearance = appearance_of(plain_properties)
    fragment: Fragment[WordPayload] = []
    for item in _join_alike_texts(items):
        if not isinstance(item, _StyledText):
            fragment.append(item)
        elif item.appearance == plain_appearance:
            fragment.append(item.text)
        else:
            formatting = Formatting(item.properties)
            fragment.append(Code("open", formatting, name=item.appearance))
            fragment.append(item.text)
            fragment.append(Code("close", formatting, name=item.appearance))
    return Content(fragment, plain_properties)


def is_prose_field(instruction: str, result: str) -> bool:
    """Tell whether a field's result is text to translate, as a link's is, and a page number's or a citation's isn't."""
    return bool(_PROSE_FIELD.match(instruction) and _TWO_LETTERS.search(result))


def _commonest_properties(texts: Sequence[_StyledText]) -> Element | None:
    """Return the properties of the appearance that has the most characters."""
    if not texts:
        return None
    character_counts = Counter[str]()
    for styled in texts:
        character_counts[styled.appearance] += len(styled.text.strip())
    return max(texts, key=lambda styled: character_counts[styled.appearance]).properties


def _blend_spaces(texts: Sequence[_StyledText], plain_properties: Element | None) -> None:
    """Give each space the appearance of the text around it, or else the plain appearance.

    A bold space looks like any other space, so it needs no codes of its own. This changes `texts` in place.
    """
    for index, styled in enumerate(texts):
        if styled.text.strip() or shows_on_spaces(styled.properties):
            continue
        previous = texts[max(index - 1, 0)]
        following = texts[min(index + 1, len(texts) - 1)]
        is_within_stretch = index > 0 and previous.appearance == following.appearance
        if is_within_stretch and not shows_on_spaces(previous.properties):
            styled.appearance = previous.appearance
            styled.properties = previous.properties  # After a code, the space is the first of its stretch.
        elif not shows_on_spaces(plain_properties):
            styled.appearance = appearance_of(plain_properties)


def _join_alike_texts(items: Sequence[_Item]) -> Iterator[_Item]:
    """Yield the items, with neighbouring texts of the same appearance as one."""
    stretch: list[_StyledText] = []
    for item in items:
        is_alike = isinstance(item, _StyledText) and stretch and item.appearance == stretch[0].appearance
        if stretch and not is_alike:
            yield _join(stretch)
            stretch = []
        if isinstance(item, _StyledText):
            stretch.append(item)
        else:
            yield item
    if stretch:
        yield _join(stretch)


def _join(stretch: Sequence[_StyledText]) -> _StyledText:
    text = "".join(styled.text for styled in stretch)
    return _StyledText(text, stretch[0].properties, stretch[0].appearance)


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
            yield _StyledText(text, atom.properties, appearance_of(atom.properties))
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
