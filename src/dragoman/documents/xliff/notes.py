"""The notes of an XLIFF unit."""

from copy import deepcopy

from lxml import etree

from dragoman.documents.segments import REVIEW_NOTE
from dragoman.formats.safe_xml import Element, local_name, namespace_of


def add_note(unit: Element, text: str) -> None:
    """Add a note of ours to a unit."""
    author_attribute = "category" if local_name(unit) == "unit" else "from"
    note = etree.Element(f"{namespace_of(unit)}note", {author_attribute: "dragoman"})
    note.text = text
    _insert_note(unit, note)


def copy_notes(from_unit: Element, to_unit: Element) -> None:
    """Copy the `lasting_notes` of one unit to another, except the notes that it has already."""
    texts_present = {note.text for note in lasting_notes(to_unit)}
    for note in lasting_notes(from_unit):
        if note.text not in texts_present:
            copy = deepcopy(note)
            copy.text = note.text or ""
            _insert_note(to_unit, copy)


def lasting_notes(unit: Element) -> list[Element]:
    """Return a unit's notes, except our notes on why a translation needs review, which expire with that translation."""
    return [note for note in unit.iter("{*}note") if not is_review_note(note)]


def is_review_note(note: Element) -> bool:
    return (note.text or "").startswith(REVIEW_NOTE)


def _insert_note(unit: Element, note: Element) -> None:
    """Put a note where its version's schema wants it."""
    if local_name(unit) == "unit":
        _notes_element(unit).append(note)
        return
    predecessors = [child for child in unit if local_name(child) in ("source", "seg-source", "target", "note")]
    last = predecessors[-1]
    note.tail = last.tail
    last.tail = unit.text  # It is the indent of the unit's children.
    last.addnext(note)


def _notes_element(unit: Element) -> Element:
    """Return the `<notes>` of a version 2 unit. A missing one is added before the unit's first core XLIFF child."""
    namespace = namespace_of(unit)
    notes = unit.find(f"{namespace}notes")
    if notes is None:
        notes = etree.Element(f"{namespace}notes")
        notes.tail = unit.text
        core_children = [child for child in unit if str(child.tag).startswith(namespace)]
        core_children[0].addprevious(notes)
    return notes
