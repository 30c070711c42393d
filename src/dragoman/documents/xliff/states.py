"""Say in an XLIFF file how far a fill can be trusted, and how it was made.

The state, the origin and the similarity go in XLIFF's own attributes. The matched pair doesn't, as it may be another
client's.
"""

import re
from collections.abc import Collection
from copy import deepcopy

from lxml import etree

from dragoman.documents.segments import REVIEW_NOTE, Provenance
from dragoman.documents.xliff.checksums import NAMESPACE, checksum_of
from dragoman.documents.xliff.editing import insert_after, remove_element
from dragoman.documents.xliff.notes import add_note, is_review_note, notes_of, text_of
from dragoman.documents.xliff.sentences import mark_as_confirmed, mark_as_draft, trados_definitions
from dragoman.documents.xliff.slots import Slot
from dragoman.formats.safe_xml import Element, namespace_of
from dragoman.formats.xliff_segments import NEEDS_REVIEW, SENTENCE_MARK, is_version_2, plain_pair, unit_of

_NAMESPACES = {"dragoman": NAMESPACE, "mtc": "urn:oasis:names:tc:xliff:matches:2.0"}
_MATCHES = etree.QName(_NAMESPACES["mtc"], "matches").text
_MATCH = etree.QName(_NAMESPACES["mtc"], "match").text

_ORIGIN_PREFIX = "dragoman:"  # It tells our matches from other tools' matches.
_ID_PREFIX = "dragoman-"  # It begins an id that an element has only so that our match can refer to it.
_NEEDS_REVIEW_IN_VERSION_1 = "needs-review-translation"
_DISCARDED = "discarded"
_SLOT_LABEL = "Segment {}:"  # In a unit of several slots, a review note says which it is about.
_LABELLED_NOTE = re.compile(re.escape(REVIEW_NOTE) + " " + _SLOT_LABEL.format(r"(?P<number>\d{1,9})"))


def set_state(slot: Slot, provenance: Provenance) -> None:
    """Mark a slot that we have filled as confirmed, or as needing review."""
    definitions = _definitions_of(slot)
    for definition in definitions:
        if provenance.is_approved:
            mark_as_confirmed(definition)
        else:
            mark_as_draft(definition, provenance)
    if slot.sentence and definitions:
        return
    if is_version_2(slot.element):
        _set_state_in_version_2(slot.element, provenance)
    else:
        _set_state_in_version_1(slot.element, provenance)


def has_our_state(slot: Slot) -> bool:
    """Tell whether a slot still has the state with which `set_state` asks for review."""
    if slot.sentence and slot.sentence.definition is not None:
        return slot.sentence.definition.get("conf") == "Draft"
    if slot.element.get("approved") == "yes":
        return False
    if is_version_2(slot.element):
        return slot.element.get("subState") == NEEDS_REVIEW and slot.element.get("state") not in ("reviewed", "final")
    return any(target.get("state") == _NEEDS_REVIEW_IN_VERSION_1 for target in slot.element.iterfind("{*}target"))


def add_origin(slot: Slot, target: Element, provenance: Provenance) -> None:
    """Give the origin and the similarity of a whole element's fill, if a memory had a part in it."""
    if provenance.origin == "model" or slot.sentence:
        return
    if is_version_2(slot.element):
        _add_match(slot.element, target, provenance)
    else:
        _add_alternative(target, provenance)


def remove_origins(unit: Element, slots: list[Slot]) -> None:
    """Remove what `add_origin` has added for these slots of a unit."""
    references = {f"#{slot.element.get('id')}" for slot in slots}
    matches = list(unit.iter("{*}alt-trans"))
    matches += [match for match in unit.iter(_MATCH) if match.get("ref") in references]
    for match in filter(is_our_match, matches):
        remove_element(match)

    remaining = {match.get("ref") for match in unit.iter(_MATCH)}
    for slot in slots:
        element_id = slot.element.get("id", "")
        if is_version_2(slot.element) and element_id.startswith(_ID_PREFIX) and f"#{element_id}" not in remaining:
            del slot.element.attrib["id"]


def is_our_match(match: Element) -> bool:
    return match.get("origin", "").startswith(_ORIGIN_PREFIX)


def add_review_note(unit: Element, doubt: str, index: int, slot_count: int) -> None:
    """Say why the slot of this index among a unit's slots needs review."""
    if slot_count > 1:
        doubt = f"{_SLOT_LABEL.format(index + 1)} {doubt}"
    add_note(unit, f"{REVIEW_NOTE} {doubt}")


def remove_review_notes(unit: Element, slots: list[Slot], indices: Collection[int]) -> None:
    """Remove our review notes about the slots of these indices. One that may be about another slot stays."""
    other_slots = [slot for index, slot in enumerate(slots) if index not in indices]
    others_need_review = any(slot.has_translation and not slot.is_approved for slot in other_slots)
    for note in filter(is_review_note, notes_of(unit)):
        label = _LABELLED_NOTE.match(text_of(note))
        if not others_need_review or (label and int(label["number"]) - 1 in indices):
            remove_element(note)


def declare_namespaces(root: Element) -> None:
    """Declare those of our namespaces that are used once, at the top, and leave the file's own as they are."""
    prefixes_in_file = set()
    for element in root.iter("{*}*"):
        for prefix, uri in element.nsmap.items():
            if prefix and uri not in _NAMESPACES.values():
                prefixes_in_file.add(prefix)
    to_declare = {}
    for prefix, uri in _NAMESPACES.items():
        if prefix not in prefixes_in_file and uri not in root.nsmap.values():
            to_declare[prefix] = uri
    etree.cleanup_namespaces(root, top_nsmap=to_declare, keep_ns_prefixes=list(prefixes_in_file))


def _definitions_of(slot: Slot) -> list[Element]:
    """Return the elements in which Trados keeps the states of a slot's sentences."""
    if not slot.sentence:
        return trados_definitions(slot.element)
    if slot.sentence.definition is None:
        return []
    return [slot.sentence.definition]


def _set_state_in_version_1(trans_unit: Element, provenance: Provenance) -> None:
    target = trans_unit.find("{*}target")
    assert target is not None
    if provenance.is_approved:
        target.set("state", "translated")
        target.attrib.pop("state-qualifier", "")
    else:
        target.set("state", _NEEDS_REVIEW_IN_VERSION_1)
        target.set("state-qualifier", _state_qualifier(provenance))
    if "approved" in trans_unit.attrib:
        trans_unit.set("approved", "yes" if provenance.is_approved else "no")


def _set_state_in_version_2(element: Element, provenance: Provenance) -> None:
    element.set("state", "translated")
    if provenance.is_approved:
        element.attrib.pop("subState", "")
    else:
        element.set("subState", NEEDS_REVIEW)


def _state_qualifier(provenance: Provenance) -> str:
    if provenance.origin != "memory":
        return "mt-suggestion"
    if provenance.similarity == 100:
        return "exact-match"
    return "fuzzy-match"


def _add_alternative(target: Element, provenance: Provenance) -> None:
    """Give the origin and the similarity in an `<alt-trans>` of version 1, which has to repeat the target."""
    attributes = {"match-quality": str(provenance.similarity), "origin": _ORIGIN_PREFIX + provenance.origin}
    alternative = etree.Element(f"{namespace_of(target)}alt-trans", attributes)
    copy = deepcopy(target)
    alternative.append(copy)
    copy.attrib.clear()
    for mark in copy.findall(".//" + SENTENCE_MARK):  # The schema would want a `<seg-source>` for them.
        mark.tag = _DISCARDED
    etree.strip_tags(copy, _DISCARDED)
    copy.tail = None
    insert_after(target, alternative)


def _add_match(element: Element, target: Element, provenance: Provenance) -> None:
    """Give the origin and the similarity in a `<match>` of version 2, which refers to the element by its id."""
    unit = unit_of(element)
    matches = unit.find(_MATCHES)
    if matches is None:
        matches = etree.Element(_MATCHES)
        unit.insert(0, matches)
        matches.tail = unit.text
    if not element.get("id"):
        element.set("id", f"{_ID_PREFIX}{unit.index(element)}-{checksum_of(element, None)}")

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
