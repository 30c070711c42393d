"""Record in an XLIFF segment that we filled it and how, and tell later whether anyone has touched it.

The state, the origin and the similarity go in XLIFF's own attributes. The matched pair doesn't, as it may be another
client's. Only the checksum of our translation needs an attribute of ours.
"""

import re
import zlib
from copy import deepcopy
from itertools import islice
from typing import NamedTuple

from lxml import etree

from dragoman.documents.segments import REVIEW_NOTE, Provenance
from dragoman.documents.xliff.editor import add_note
from dragoman.documents.xliff.sentences import MarkedSentence, mark_as_draft
from dragoman.formats.inline_codes import coded_pair
from dragoman.formats.safe_xml import Element, local_name, sentence_in
from dragoman.formats.xliff import NEEDS_REVIEW, state_of, unit_of

NAMESPACES = {"dragoman": "urn:dragoman:xliff:1", "mtc": "urn:oasis:names:tc:xliff:matches:2.0"}
UNREVIEWED = "needs-review-translation"

_FILLED = f"{{{NAMESPACES['dragoman']}}}filled"  # On a unit: the checksums of the segments that we filled.
_MATCHES, _MATCH = (f"{{{NAMESPACES['mtc']}}}{name}" for name in ("matches", "match"))
_APPROVED = "+memory"  # After the checksum of a segment that has an approved sentence.
_OURS = "dragoman:"


class Slot(NamedTuple):
    """A slot is what we fill with one translation: a segment, or one of the sentences that it marks."""

    segment: Element
    source: Element
    sentence: MarkedSentence | None = None

    @property
    def target(self) -> Element | None:
        return self.sentence.target if self.sentence else self.segment.find("{*}target")


def record_fill(slot: Slot, target: Element, outcome: Provenance) -> None:
    segment, unit = slot.segment, unit_of(slot.segment)
    if slot.sentence and slot.sentence.definition is not None:
        mark_as_draft(slot.sentence.definition, outcome)
    elif local_name(segment) == "segment":
        segment.attrib.update({"state": "translated", "subState": NEEDS_REVIEW})
    else:
        matched = "exact-match" if outcome.similarity == 100 else "fuzzy-match"
        qualifier = matched if outcome.origin == "memory" else "mt-suggestion"
        next(segment.iterfind("{*}target")).attrib.update({"state": UNREVIEWED, "state-qualifier": qualifier})
        if segment.get("approved") == "yes":
            segment.set("approved", "no")
    if outcome.origin != "model" and not slot.sentence:
        (_add_match if local_name(segment) == "segment" else _add_alternative)(segment, target, outcome)
    if outcome.doubt:
        add_note(segment, f"{REVIEW_NOTE} {outcome.doubt}")
    checksum = _checksum(slot.source, target) + _APPROVED * outcome.has_approved
    unit.set(_FILLED, f"{unit.get(_FILLED, '')} {checksum}".strip())


def untouched_fill(slot: Slot) -> bool | None:
    """Return whether any of our translation in a slot came from a memory, or None unless it is as we left it."""
    segment = slot.segment
    if not (checksums := unit_of(segment).get(_FILLED)) or state_of(segment) != "fuzzy":
        return None
    states = {segment.get("subState"), *(target.get("state") for target in segment.iterfind("{*}target"))}
    if slot.sentence and slot.sentence.definition is not None:
        states = {slot.sentence.definition.get("conf")}
    checksum = _checksum(slot.source, slot.target)
    is_untouched = checksum in checksums and states & {NEEDS_REVIEW, UNREVIEWED, "Draft"}
    return checksum + _APPROVED in checksums if is_untouched else None


def forget_fill(slot: Slot) -> None:
    """Take out what `record_fill` put in. A note stays if its unit has other slots, which it may be about."""
    unit = unit_of(slot.segment)
    if _FILLED not in unit.attrib:
        return
    unit.set(_FILLED, re.sub(rf" ?{_checksum(slot.source, slot.target)}\S*", "", unit.get(_FILLED, ""), count=1))
    matches = [each for each in unit.iter(_MATCH) if each.get("ref") == f"#{slot.segment.get('id')}"]
    ours = [each for each in (*unit.iter("{*}alt-trans"), *matches) if each.get("origin", "").startswith(_OURS)]
    if not unit.get(_FILLED, "").strip() or not (slot.sentence or list(islice(unit.iterfind("{*}segment"), 1, 2))):
        ours += [note for note in unit.iter("{*}note") if (note.text or "").startswith(REVIEW_NOTE)]
        del unit.attrib[_FILLED]
    for element in ours:
        _remove(element)
    for holder in [each for each in unit.iterchildren("{*}notes", _MATCHES) if not len(each)]:
        _remove(holder)


def declare_namespaces(root: Element) -> None:
    """Declare our namespaces once, at the top, and leave the file's own as they are."""
    own = {
        prefix
        for element in root.iter("{*}*")
        for prefix, uri in element.nsmap.items()
        if prefix and uri not in NAMESPACES.values()
    }
    ours = {prefix: uri for prefix, uri in NAMESPACES.items() if prefix not in own and uri not in root.nsmap.values()}
    etree.cleanup_namespaces(root, top_nsmap=ours, keep_ns_prefixes=[*own, *filter(None, root.nsmap)])


def _add_alternative(unit: Element, target: Element, outcome: Provenance) -> None:
    attributes = {"match-quality": f"{outcome.similarity}", "origin": _OURS + outcome.origin}
    alternative = etree.Element(str(target.tag).removesuffix("target") + "alt-trans", attributes)
    alternative.append(copy := deepcopy(target))
    copy.attrib.clear()
    copy.tail, alternative.tail, target.tail = None, target.tail, unit.text
    target.addnext(alternative)


def _add_match(segment: Element, target: Element, outcome: Provenance) -> None:
    unit, namespace = unit_of(segment), str(target.tag).removesuffix("target")
    if (matches := unit.find(_MATCHES)) is None:
        unit.insert(0, matches := etree.Element(_MATCHES))
        matches.tail = unit.text
    segment.set("id", segment.get("id") or f"dragoman-{unit.index(segment)}-{_checksum(segment, None)}")
    attributes = {"ref": f"#{segment.get('id')}", "similarity": f"{outcome.similarity}"}
    attributes |= {"type": "tm" if outcome.origin == "memory" else "mt", "origin": _OURS + outcome.origin}
    match = etree.SubElement(matches, _MATCH, attributes)
    for side in ("source", "target"):
        etree.SubElement(match, namespace + side).text = sentence_in(segment.find(f"{{*}}{side}"))


def _checksum(source: Element, target: Element | None) -> str:
    sides = coded_pair(source, None)[0], coded_pair(target, None)[0]
    return format(zlib.crc32("\0".join(sides).encode()), "08x")


def _remove(element: Element) -> None:
    parent, previous = element.getparent(), element.getprevious()
    assert parent is not None
    if previous is not None:
        previous.tail = element.tail
    parent.remove(element)
