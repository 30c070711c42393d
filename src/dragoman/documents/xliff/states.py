"""Record in an XLIFF file that we filled a slot and how, and tell later whether anyone has touched it.

The state, the origin and the similarity go in XLIFF's own attributes. The matched pair doesn't, as it may be another
client's. Only the checksum of our translation needs an attribute of ours.
"""

import re
import zlib
from copy import deepcopy

from lxml import etree

from dragoman.documents.codes import readable_text
from dragoman.documents.segments import REVIEW_NOTE, EarlierTranslation, FileMark, Provenance
from dragoman.documents.xliff.fragments import read_fragment
from dragoman.documents.xliff.notes import add_note, is_review_note
from dragoman.documents.xliff.sentences import mark_as_draft
from dragoman.documents.xliff.slots import Slot
from dragoman.formats.coded_pairs import coded_text
from dragoman.formats.safe_xml import NOT_XML, Element, namespace_of
from dragoman.formats.xliff_segments import NEEDS_REVIEW, is_version_2, plain_pair, progress_of, unit_of

_NAMESPACES = {"dragoman": "urn:dragoman:xliff:1", "mtc": "urn:oasis:names:tc:xliff:matches:2.0"}
_CHECKSUMS = etree.QName(_NAMESPACES["dragoman"], "filled").text  # A unit's attribute: a checksum for each filled slot.
_MATCHES = etree.QName(_NAMESPACES["mtc"], "matches").text
_MATCH = etree.QName(_NAMESPACES["mtc"], "match").text

_APPROVED_SUFFIX = "+memory"  # It follows the checksum of a translation that has an approved sentence.
_ORIGIN_PREFIX = "dragoman:"  # It tells our matches from other tools' matches.
_NEEDS_REVIEW_IN_VERSION_1 = "needs-review-translation"
_OUR_STATES = {_NEEDS_REVIEW_IN_VERSION_1, NEEDS_REVIEW, "Draft"}


def record_fill(slot: Slot, target: Element, provenance: Provenance) -> None:
    """Mark a slot as needing review, and record how the translation in `target` was made."""
    unit = unit_of(slot.element)
    _set_state(slot, provenance)
    if provenance.origin != "model" and not slot.sentence:
        if is_version_2(slot.element):
            _add_match(slot.element, target, provenance)
        else:
            _add_alternative(slot.element, target, provenance)
    doubt = provenance.doubt.translate(NOT_XML)
    if doubt:
        add_note(unit, f"{REVIEW_NOTE} {doubt}")

    checksum = _checksum(slot.source, target)
    if provenance.has_approved:
        checksum += _APPROVED_SUFFIX
    unit.set(_CHECKSUMS, f"{unit.get(_CHECKSUMS, '')} {checksum}".strip())


def untouched_fill(slot: Slot) -> EarlierTranslation | None:
    """Return the translation in a slot if we wrote it, and both it and its state are as we left them."""
    checksums = unit_of(slot.element).get(_CHECKSUMS)
    if not checksums or progress_of(slot.element) != "fuzzy":
        return None
    target = slot.target
    if target is None or not _states_of(slot) & _OUR_STATES:
        return None
    checksum = _checksum(slot.source, target)
    if checksum not in checksums:
        return None
    return EarlierTranslation(
        readable_text(read_fragment(target)), FileMark.OURS, has_approved=checksum + _APPROVED_SUFFIX in checksums
    )


def forget_fill(slot: Slot) -> None:
    """Remove what `record_fill` put in. A review note stays if it may be about another slot of the unit."""
    unit = unit_of(slot.element)
    checksums = unit.get(_CHECKSUMS)
    if checksums is None:
        return
    remaining = re.sub(rf" ?{_checksum(slot.source, slot.target)}\S*", "", checksums, count=1)
    unit.set(_CHECKSUMS, remaining)

    outdated = _our_matches(slot)
    has_other_slots = slot.sentence is not None or len(unit.findall("{*}segment")) > 1
    if not remaining.strip() or not has_other_slots:
        outdated += [note for note in unit.iter("{*}note") if is_review_note(note)]
        del unit.attrib[_CHECKSUMS]
    for element in outdated:
        _remove(element)
    for container in list(unit.iterchildren("{*}notes", _MATCHES)):
        if len(container) == 0:
            _remove(container)


def declare_namespaces(root: Element) -> None:
    """Declare our namespaces once, at the top, and leave the file's own namespaces as they are."""
    prefixes_in_file = set()
    for element in root.iter("{*}*"):
        for prefix, uri in element.nsmap.items():
            if prefix and uri not in _NAMESPACES.values():
                prefixes_in_file.add(prefix)
    to_declare = {}
    for prefix, uri in _NAMESPACES.items():
        if prefix not in prefixes_in_file and uri not in root.nsmap.values():
            to_declare[prefix] = uri
    root_prefixes = [prefix for prefix in root.nsmap if prefix]
    etree.cleanup_namespaces(root, top_nsmap=to_declare, keep_ns_prefixes=[*prefixes_in_file, *root_prefixes])


def _set_state(slot: Slot, provenance: Provenance) -> None:
    element = slot.element
    if slot.trados_definition is not None:
        mark_as_draft(slot.trados_definition, provenance)
    elif is_version_2(element):
        element.set("state", "translated")
        element.set("subState", NEEDS_REVIEW)
    else:
        whole_target = element.find("{*}target")
        assert whole_target is not None
        whole_target.set("state", _NEEDS_REVIEW_IN_VERSION_1)
        whole_target.set("state-qualifier", _state_qualifier(provenance))
        if element.get("approved") == "yes":
            element.set("approved", "no")


def _state_qualifier(provenance: Provenance) -> str:
    if provenance.origin != "memory":
        return "mt-suggestion"
    if provenance.similarity == 100:
        return "exact-match"
    return "fuzzy-match"


def _states_of(slot: Slot) -> set[str | None]:
    """Return the values of the attributes in which `_set_state` says that a slot needs review."""
    if slot.trados_definition is not None:
        return {slot.trados_definition.get("conf")}
    states = {target.get("state") for target in slot.element.iterfind("{*}target")}
    states.add(slot.element.get("subState"))
    return states


def _add_alternative(trans_unit: Element, target: Element, provenance: Provenance) -> None:
    """Give the origin and the similarity in an `<alt-trans>` of version 1, which has to repeat the target."""
    attributes = {"match-quality": str(provenance.similarity), "origin": _ORIGIN_PREFIX + provenance.origin}
    alternative = etree.Element(f"{namespace_of(target)}alt-trans", attributes)
    copy = deepcopy(target)
    alternative.append(copy)
    copy.attrib.clear()
    copy.tail = None
    alternative.tail = target.tail
    target.tail = trans_unit.text  # It is the indent of the unit's children.
    target.addnext(alternative)


def _add_match(element: Element, target: Element, provenance: Provenance) -> None:
    """Give the origin and the similarity in a `<match>` of version 2, which refers to the element by its id."""
    unit = unit_of(element)
    matches = unit.find(_MATCHES)
    if matches is None:
        matches = etree.Element(_MATCHES)
        unit.insert(0, matches)
        matches.tail = unit.text
    if not element.get("id"):
        element.set("id", f"dragoman-{unit.index(element)}-{_checksum(element, None)}")

    attributes = {
        "ref": f"#{element.get('id')}",
        "similarity": str(provenance.similarity),
        "type": "tm" if provenance.origin == "memory" else "mt",
        "origin": _ORIGIN_PREFIX + provenance.origin,
    }
    match = etree.SubElement(matches, _MATCH, attributes)
    pair = plain_pair(element)
    etree.SubElement(match, f"{namespace_of(target)}source").text = pair.source
    etree.SubElement(match, f"{namespace_of(target)}target").text = pair.target


def _our_matches(slot: Slot) -> list[Element]:
    """Return what `_add_alternative` or `_add_match` added for a slot."""
    unit = unit_of(slot.element)
    matches = list(unit.iter("{*}alt-trans"))
    matches += [match for match in unit.iter(_MATCH) if match.get("ref") == f"#{slot.element.get('id')}"]
    return [match for match in matches if match.get("origin", "").startswith(_ORIGIN_PREFIX)]


def _checksum(source: Element, target: Element | None) -> str:
    content = f"{coded_text(source)}\0{coded_text(target)}"
    return f"{zlib.crc32(content.encode()):08x}"


def _remove(element: Element) -> None:
    """Remove an element together with the indent before it, so that what follows keeps its own."""
    previous = element.getprevious()
    if previous is not None:
        previous.tail = element.tail
    parent = element.getparent()
    assert parent is not None
    parent.remove(element)
