"""Bind what an earlier translation's paragraph refers to, such as links and notes, to the source's own.

The ids in an earlier translation mean nothing in the source, as either file may have been saved since.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from dragoman.documents.code_matching import match_codes
from dragoman.documents.codes import Code
from dragoman.documents.office.comparing import comparable_address
from dragoman.documents.office.relationships import first_relationship_id, relationship_ids
from dragoman.documents.word.fields import is_prose_field
from dragoman.documents.word.inventory import Field, Inventory, object_kind
from dragoman.documents.word.links import field_address, link_address, link_instruction
from dragoman.documents.word.markup import RANGE_MARK, attribute_of, set_text
from dragoman.documents.word.parts import Part
from dragoman.formats.safe_xml import Element, local_name, namespace_of
from dragoman.text.words import has_letters

Item = TypeVar("Item")
Link = Element | Field  # A `w:hyperlink`, or a HYPERLINK field.

NoteIds = Mapping[tuple[str, str], str]
"""Note ids map the kind and the id of an earlier translation's note or comment to its id in the source."""

_NUMBER = re.compile(r"[0-9]+")
_NOTE_KIND_OF_MARK = {
    "footnoteReference": "footnote",
    "endnoteReference": "endnote",
    "commentReference": "comment",
    "commentRangeStart": "comment",
    "commentRangeEnd": "comment",
}


class Side(NamedTuple):
    """A side is the earlier translation's paragraph, or the source's."""

    inventory: Inventory
    part: Part


def match_marks(earlier: Side, source: Side, note_ids: NoteIds) -> dict[Element, Element]:
    """Map the objects and range marks of an earlier paragraph to those of the source that they stand for."""
    source_ids = {_note_key(mark): attribute_of(mark, "id") for mark in _marks_of(source)}
    codes = [_mark_code(mark, earlier.part, note_ids) for mark in _marks_of(earlier)]
    source_codes = [_mark_code(mark, source.part, source_ids) for mark in _marks_of(source)]
    return dict(_match(codes, source_codes))


def bind_links(earlier: Side, source: Side) -> None:
    """Lead each link to the source's address, if the source has one that is the same but for its spelling."""
    codes = _link_codes(earlier)
    matches = dict(_match(codes, _link_codes(source)))
    source_links = {link_address(link, source.part.relationships): link for link in source.inventory.hyperlinks}
    for code in codes:
        link = code.payload
        address = code.address
        if link in matches:
            address = _address_of(matches[link], source.part)
        if not isinstance(link, Field):
            _set_address(link, address, source_links.get(address))
        elif address != code.address:
            _set_instruction(link, link_instruction(address))


def bind_fields(earlier: Side, source: Side) -> None:
    """Give computed fields the source's instructions, and its results. A translated result gets only its numbers."""
    for field, source_field in _match(_field_codes(earlier.inventory), _field_codes(source.inventory)):
        if field.instruction != source_field.instruction:
            _set_instruction(field, source_field.instruction)
        if field.result == source_field.result:
            continue
        is_translated = is_prose_field(source_field.instruction, source_field.result)
        has_typed_words = has_letters(field.result) and source_field.result.isdigit()
        if is_translated or has_typed_words:
            _renumber(field, source_field.result)
        else:
            set_text(field.results, source_field.result)


def _match(codes: Sequence[Code[Item]], source_codes: Sequence[Code[Item]]) -> list[tuple[Item, Item]]:
    source_indices = match_codes(codes, source_codes)
    return [(codes[index].payload, source_codes[source_indices[index]].payload) for index in sorted(source_indices)]


def _marks_of(side: Side) -> list[Element]:
    """Return objects and range marks, with notes in the order of their ids, which translating them doesn't change."""
    marks = side.inventory.objects + side.inventory.range_marks
    return sorted(marks, key=lambda mark: attribute_of(mark, "id").zfill(12))


def _note_key(mark: Element) -> tuple[str, str]:
    return _NOTE_KIND_OF_MARK.get(local_name(mark), ""), attribute_of(mark, "id")


def _mark_code(mark: Element, part: Part, note_ids: NoteIds) -> Code[Element]:
    """Return a code that matches only those with its name and text, and first of all one with its address."""
    name = local_name(mark)
    if name in _NOTE_KIND_OF_MARK:
        return Code("point", mark, name=name, address=note_ids.get(_note_key(mark), ""))
    if RANGE_MARK.fullmatch(name):
        bookmark_name = ""
        if name.startswith("bookmark"):
            bookmark_name = part.bookmark_names.get(attribute_of(mark, "id"), "")
        return Code("point", mark, name=name, text=bookmark_name)
    kind = object_kind(mark)
    if kind == "text box":  # Text boxes keep their order.
        return Code("point", mark, name=kind)
    return Code("point", mark, name=kind, address=_identify_object(mark, part))


def _identify_object(element: Element, part: Part) -> str:
    """Return the checksum of a picture's file. Without one, return a formula's characters or a shape's name."""
    id = first_relationship_id(element)
    if id:
        target = part.relationships.get(id, "")
        return str(part.checksums.get(target, target))
    names = [properties.get("name", "") for properties in element.iter("{*}docPr")]
    return "".join(names + [text.text or "" for text in element.iter("{*}t")])


def _link_codes(side: Side) -> list[Code[Link]]:
    links: list[Link] = [*side.inventory.hyperlinks]
    links += [field for field in side.inventory.fields if field.keyword == "HYPERLINK"]
    codes = []
    for link in links:
        address = _address_of(link, side.part)
        codes.append(Code("word", link, text=comparable_address(address), address=address))
    return codes


def _address_of(link: Link, part: Part) -> str:
    if isinstance(link, Field):
        return field_address(link.instruction)
    return link_address(link, part.relationships)


def _set_address(link: Element, address: str, source_link: Element | None) -> None:
    """Give a `w:hyperlink` the source's relationship. If there is none, make it a field, which needs none."""
    namespace = namespace_of(link)
    if source_link is not None:
        new_attributes = _address_attributes(source_link)
        for name in _address_attributes(link).keys() - new_attributes.keys():
            del link.attrib[name]
        link.attrib.update(list(new_attributes.items()))
    elif relationship_ids(link):
        link.attrib.clear()
        link.tag = f"{namespace}fldSimple"
        link.set(f"{namespace}instr", link_instruction(address))
    elif address.startswith("#"):
        link.set(f"{namespace}anchor", address.removeprefix("#"))


def _address_attributes(link: Element) -> dict[str, str]:
    attributes = relationship_ids(link)
    anchor = attribute_of(link, "anchor")
    if anchor:
        attributes[f"{namespace_of(link)}anchor"] = anchor
    return attributes


def _field_codes(inventory: Inventory) -> list[Code[Field]]:
    codes = []
    for field in inventory.fields:
        if field.is_computed:
            codes.append(Code("word", field, name=field.keyword, address=" ".join(field.instruction.split()[:2])))
    return codes


def _set_instruction(field: Field, instruction: str) -> None:
    if field.simple is None:
        set_text(field.instructions, instruction)
    else:
        field.simple.set(f"{namespace_of(field.simple)}instr", instruction)


def _renumber(field: Field, source_result: str) -> None:
    """Give a result such as "Figure 3" the source's numbers, if it has as many."""
    numbers = _NUMBER.findall(field.result)
    source_numbers = _NUMBER.findall(source_result)
    if len(numbers) == len(source_numbers) and sorted(numbers) != sorted(source_numbers):
        new_numbers = iter(source_numbers)
        set_text(field.results, _NUMBER.sub(lambda _: next(new_numbers), field.result))
