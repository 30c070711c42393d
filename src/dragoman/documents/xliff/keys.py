"""The keys that identify the units and elements of an XLIFF file in another revision of that file."""

from collections.abc import Container
from typing import NamedTuple

from dragoman.formats.inline_codes import plain_text
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import file_of, segments_in


class UnitKey(NamedTuple):
    file_name: str
    unit_id: str


def units_in(root: Element) -> list[Element]:
    return list(root.iter("{*}trans-unit", "{*}unit"))


def unit_key(unit: Element) -> UnitKey:
    return UnitKey(file_name(file_of(unit)), unit.get("id", ""))


def file_name(file: Element) -> str:
    return file.get("original") or file.get("id", "")


def unit_name(unit: Element) -> str:
    """Return a unit's key as people write it."""
    return unit.get("resname") or unit.get("name") or unit.get("id", "")


def unused_id(wanted: str, used: Container[str | None], number: int = 1) -> str:
    """Return the wanted id. If it is in use, it gets a suffix with this number, or with the next that is free."""
    candidate = wanted
    while candidate in used:
        candidate = f"{wanted}-earlier-{number}"
        number += 1
    return candidate


def element_keys(root: Element) -> dict[Element, str]:
    """Return a key for each element, which tells it from the file's other elements and survives translation."""
    keys = {}
    for unit in units_in(root):
        key = unit_key(unit)
        for position, element in enumerate(segments_in(unit)):
            source = plain_text(element.find("{*}source"))
            keys[element] = repr((key.file_name, key.unit_id, position, source))
    return keys
