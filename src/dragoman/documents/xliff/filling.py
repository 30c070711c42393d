"""Write translations into the slots of a unit, in the place of what they had."""

from copy import deepcopy
from itertools import groupby

from dragoman.documents.segments import Provenance, Segment
from dragoman.documents.xliff.checksums import keep_only_checksums, recorded_checksum
from dragoman.documents.xliff.fragments import write_fragment
from dragoman.documents.xliff.notes import add_earlier_note
from dragoman.documents.xliff.slots import Slot, keep_division, make_empty_targets
from dragoman.documents.xliff.states import add_origin, add_review_note, remove_origins, remove_review_notes, set_state
from dragoman.formats.inline_codes import Inline, plain_text
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import unit_of


def fill_unit(slots: list[Slot], fills: dict[int, Segment[Inline]]) -> None:
    """Fill some of a unit's slots. Each segment of `fills` has its slot's index as its key."""
    unit = unit_of(slots[0].element)
    kept_slots = [slot for index, slot in enumerate(slots) if index not in fills]
    keep_only_checksums(unit, [recorded_checksum(slot.element, slot.source, slot.target) for slot in kept_slots])
    remove_origins(unit, [slots[index] for index in fills])
    remove_review_notes(unit, slots, fills)

    for element, group in groupby(fills, key=lambda index: slots[index].element):
        indices = list(group)
        _fill_element([slots[index] for index in indices], [fills[index] for index in indices])
        keep_division(element, by_sentence=slots[indices[0]].sentence is not None)
    _set_states(slots, fills)

    for index, segment in fills.items():
        if segment.provenance.doubt and not segment.provenance.is_approved:
            add_review_note(unit, segment.provenance.doubt, index, len(slots))


def _fill_element(slots: list[Slot], segments: list[Segment[Inline]]) -> None:
    replaced_texts = [plain_text(slot.target).strip() for slot in slots]
    targets = make_empty_targets(slots)
    for slot, segment, target, replaced in zip(slots, segments, targets, replaced_texts, strict=True):
        _write_target(target, slot, segment)
        if not segment.provenance.is_approved:
            add_origin(slot, target, segment.provenance)
        if segment.provenance.replaces_person and replaced not in ("", plain_text(target).strip()):
            add_earlier_note(unit_of(slot.element), plain_text(slot.source), replaced)


def _write_target(target: Element, slot: Slot, segment: Segment[Inline]) -> None:
    if segment.is_translated:
        write_fragment(target, segment.target)
    else:
        target.text = slot.source.text
        target.extend(map(deepcopy, slot.source))


def _set_states(slots: list[Slot], fills: dict[int, Segment[Inline]]) -> None:
    """Set the states of the filled slots. Sentences that share a state are confirmed only if all of them are."""
    sharing_indices = []
    for index, segment in fills.items():
        if _shares_state(slots[index]):
            sharing_indices.append(index)
        else:
            set_state(slots[index], segment.provenance)
    if not sharing_indices:
        return

    provenances = [fills[index].provenance for index in sharing_indices]
    kept_slots = [slot for index, slot in enumerate(slots) if index not in fills and slot.needs_segment]
    if not all(slot.is_approved for slot in kept_slots):
        provenances.append(Provenance())
    least_trusted = min(provenances, key=lambda provenance: provenance.is_approved)
    set_state(slots[sharing_indices[0]], least_trusted)


def _shares_state(slot: Slot) -> bool:
    return slot.sentence is not None and slot.sentence.definition is None
