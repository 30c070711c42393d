"""Read the limits that an XLIFF unit sets on the size of its translation."""

from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.sizes import SizeLimit
from dragoman.documents.xliff.fragments import read_fragment
from dragoman.documents.xliff.slots import Slot
from dragoman.formats.safe_xml import Element, inherited_attribute, local_name
from dragoman.formats.xliff_segments import file_of, unit_of

_MODULE = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}"
_MAX_DIGITS = 9
# Each measure that needs no font has the encoding whose bytes it counts, or "" if it counts characters.
_ENCODINGS = {
    "char": "",
    "col": "",
    "glyph": "",
    "byte": "utf-8",
    "xliff:codepoints": "",
    "xliff:utf8": "utf-8",
    "xliff:utf16": "utf-16-le",
    "xliff:utf32": "utf-32-le",
}


class _Restriction(NamedTuple):
    maximum: str
    measure: str


def limits_of_slots(slots: list[Slot]) -> list[tuple[SizeLimit, ...]]:
    """Return the limits of each of a unit's slots, which share the unit's limits in proportion to their sources."""
    limits: list[tuple[SizeLimit, ...]] = [()] * len(slots)
    for maximum, measure in _restrictions_of(slots):
        if measure not in _ENCODINGS:
            continue
        limit = SizeLimit(int(maximum), _ENCODINGS[measure])
        sizes = [max(1, limit.size_of(read_fragment(slot.source))) for slot in slots]
        room = limit.maximum - (len(slots) - 1) * limit.size_of(["."])  # A space may stand between two sentences.
        total_size = sum(sizes)
        for index, size in enumerate(sizes):
            limits[index] += (limit._replace(maximum=room * size // total_size),)
    return limits


def unchecked_measures(slots: list[Slot]) -> list[str]:
    """Return the measures of a unit's limits that can't be checked here, such as pixels."""
    return [measure for _, measure in _restrictions_of(slots) if measure not in _ENCODINGS]


def _restrictions_of(slots: list[Slot]) -> Iterator[_Restriction]:
    if not slots:
        return
    unit = unit_of(slots[0].element)
    restrictions = _in_version_2(unit) if local_name(unit) == "unit" else _in_version_1(unit)
    for restriction in restrictions:
        if restriction.maximum.isdecimal() and len(restriction.maximum) <= _MAX_DIGITS:
            yield restriction


def _in_version_1(unit: Element) -> Iterator[_Restriction]:
    """Yield the limits that a unit has, or that a group around it gives it."""
    width = inherited_attribute(unit, "maxwidth") or ""
    yield _Restriction(width.strip(), inherited_attribute(unit, "size-unit") or "pixel")
    byte_count = inherited_attribute(unit, "maxbytes") or ""
    yield _Restriction(byte_count.strip(), "byte")


def _in_version_2(unit: Element) -> Iterator[_Restriction]:
    """Yield a unit's limits. Each is a maximum, perhaps after a minimum, in the measure of the file's profile."""
    for attribute, profile in (("sizeRestriction", "generalProfile"), ("storageRestriction", "storageProfile")):
        restriction = unit.get(_MODULE + attribute)
        if not restriction:
            continue
        profiles = next(file_of(unit).iterchildren(_MODULE + "profiles"), None)
        if profiles is not None and profiles.get(profile):  # Without a profile, the standard has the limit ignored.
            yield _Restriction(restriction.rpartition(",")[2].strip(), profiles.get(profile, ""))
