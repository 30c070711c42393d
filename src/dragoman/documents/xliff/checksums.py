"""The checksums with which release 778c690 marked its fills. We honour them, and write no new ones."""

import zlib
from collections.abc import Iterable

from lxml import etree

from dragoman.formats.coded_pairs import coded_text
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import unit_of

NAMESPACE = "urn:dragoman:xliff:1"
APPROVED_SUFFIX = "+memory"  # It follows the checksum of a translation that has an approved sentence.
_CHECKSUMS = etree.QName(NAMESPACE, "filled").text  # A unit's attribute: a checksum for each filled slot.


def checksum_of(source: Element, target: Element | None) -> str:
    content = f"{coded_text(source)}\0{coded_text(target)}"
    return f"{zlib.crc32(content.encode()):08x}"


def recorded_checksum(element: Element, source: Element, target: Element | None) -> str:
    """Return the checksum, with any suffix, that vouches for a slot's translation. It is empty if there is none."""
    checksums = unit_of(element).get(_CHECKSUMS)
    if not checksums or target is None:
        return ""
    checksum = checksum_of(source, target)
    for recorded in (checksum + APPROVED_SUFFIX, checksum):
        if recorded in checksums:
            return recorded
    return ""


def keep_only_checksums(unit: Element, checksums: Iterable[str]) -> None:
    remaining = " ".join(filter(None, checksums))
    if remaining:
        unit.set(_CHECKSUMS, remaining)
    else:
        unit.attrib.pop(_CHECKSUMS, "")
