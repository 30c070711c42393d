"""The notes of an XLIFF unit."""

from copy import deepcopy

from lxml import etree

from dragoman.documents.segments import EARLIER_NOTE, REVIEW_NOTE
from dragoman.documents.xliff.editing import add_children, insert_after
from dragoman.documents.xliff.keys import unused_id
from dragoman.formats.safe_xml import NOT_XML, Element, local_name, namespace_of

_OUR_NAME = "dragoman"
# The authors or categories that extractors such as Angular's and translate-toolkit's give the notes from source code.
_MEANING_AUTHORS = {"description", "meaning", "developer"}
_DEVELOPER_AUTHORS = {*_MEANING_AUTHORS, "location", "xliff generator"}


def notes_of(unit: Element) -> list[Element]:
    return [*unit.iterfind("{*}note"), *unit.iterfind("{*}notes/{*}note")]


def peoples_notes(unit: Element) -> list[Element]:
    """Return the notes that translators and reviewers may have written, and ours that quote earlier translations."""
    return [note for note in notes_of(unit) if not is_review_note(note) and not is_developer_note(note)]


def is_review_note(note: Element) -> bool:
    """Tell whether a note is ours on why a translation needs review, which expires with that translation."""
    return text_of(note).startswith(REVIEW_NOTE) and _author_of(note) in (_OUR_NAME, "")


def is_developer_note(note: Element) -> bool:
    """Tell whether a note says that it comes with the source. One with no author could be anyone's."""
    return _author_of(note) in _DEVELOPER_AUTHORS


def stated_meaning(unit: Element) -> tuple[str, ...]:
    """Return what a unit's developer says that it means, which may tell it from units with the same source."""
    return tuple(text_of(note) for note in notes_of(unit) if _author_of(note) in _MEANING_AUTHORS)


def text_of(note: Element) -> str:
    """Return a note's text, however it is wrapped."""
    return " ".join((note.text or "").split())


def add_note(unit: Element, text: str) -> None:
    """Add a note of ours to a unit."""
    author_attribute = "category" if local_name(unit) == "unit" else "from"
    note = etree.Element(f"{namespace_of(unit)}note", {author_attribute: _OUR_NAME})
    note.text = text.translate(NOT_XML)
    _insert_note(unit, note)


def add_earlier_note(unit: Element, source: str, translation: str) -> None:
    """Quote an earlier translation in a note, unless the unit has that note already."""
    text = EARLIER_NOTE.format(source.strip(), translation.strip())
    if " ".join(text.split()) not in map(text_of, notes_of(unit)):
        add_note(unit, text)


def copy_notes(notes: list[Element], unit: Element) -> None:
    """Copy notes to a unit, except those that it has already."""
    if not notes:
        return
    texts_present = {text_of(note) for note in notes_of(unit)}
    used_ids = {note.get("id") for note in notes_of(unit)}
    for note in notes:
        if text_of(note) in texts_present:
            continue
        copy = deepcopy(note)
        copy.tail = None
        if copy.get("id"):
            copy.set("id", unused_id(copy.get("id", ""), used_ids))
            used_ids.add(copy.get("id"))
        _insert_note(unit, copy)


def _author_of(note: Element) -> str:
    return (note.get("from") or note.get("category") or "").lower()


def _insert_note(unit: Element, note: Element) -> None:
    """Put a note where its version's schema wants it."""
    if local_name(unit) in ("unit", "file"):
        _notes_element(unit).append(note)
        return
    predecessors = unit.iterchildren("{*}source", "{*}seg-source", "{*}target", "{*}note", reversed=True)
    last = next(predecessors, None)
    if last is not None:
        insert_after(last, note)
    else:
        add_children(unit, [note])


def _notes_element(unit: Element) -> Element:
    """Return the `<notes>` of a version 2 unit or file. A missing one is added where the schema wants it."""
    namespace = namespace_of(unit)
    notes = unit.find(f"{namespace}notes")
    if notes is None:
        notes = etree.Element(f"{namespace}notes")
        notes.tail = unit.text
        core_children = [child for child in unit if str(child.tag).startswith(namespace)]
        core_children = [child for child in core_children if local_name(child) != "skeleton"]
        if core_children:
            core_children[0].addprevious(notes)
        else:
            unit.append(notes)
    return notes
