"""Bring an old unit up to date with the new unit that has its source, and leave what its translators added."""

from collections.abc import Hashable
from copy import deepcopy

from dragoman.documents.xliff.editing import add_children, insert_after, remove_element, replace_element
from dragoman.documents.xliff.fragments import address_of, is_annotation
from dragoman.documents.xliff.notes import (
    copy_notes,
    is_developer_note,
    is_review_note,
    notes_of,
    text_of,
)
from dragoman.documents.xliff.renumbering import renumber_codes, renumber_segments, renumber_sentences
from dragoman.documents.xliff.sources import source_words
from dragoman.formats.safe_xml import Element, local_name
from dragoman.formats.xliff_segments import segments_in

_NAME_ATTRIBUTES = ("id", "resname", "name")
_TRANSLATORS_ATTRIBUTES = ("approved", "phase-name")


def updated_copy(old: Element, new: Element) -> Element:
    """Return a copy of an old unit, with the new unit's id, source, context and notes."""
    unit = deepcopy(old)
    _update_attributes(unit, new)
    renumber_codes(unit, new)
    if _is_divided_alike(unit, new):
        renumber_segments(unit, new)
        renumber_sentences(unit, new)
        _update_sources(unit, new)
    _update_context(unit, new)
    _update_notes(unit, new)
    return unit


def _update_attributes(unit: Element, new: Element) -> None:
    """Take XLIFF's own attributes from the new unit. Those of other namespaces may hold a tool's state, and stay."""
    for name in _NAME_ATTRIBUTES:
        if name not in new.attrib:
            unit.attrib.pop(name, "")
    for attribute, value in new.items():
        is_foreign = str(attribute).startswith("{")
        if attribute not in _TRANSLATORS_ATTRIBUTES and not (is_foreign and attribute in unit.attrib):
            unit.set(attribute, value)


def _is_divided_alike(unit: Element, new: Element) -> bool:
    """Tell whether two units have the same elements, as they do unless a tool has split or joined some."""
    return list(map(source_words, segments_in(unit))) == list(map(source_words, segments_in(new)))


def _update_sources(unit: Element, new: Element) -> None:
    """Take the new unit's sources, which may be spaced otherwise. A source that someone has annotated stays."""
    for element, new_element in zip(segments_in(unit), segments_in(new), strict=True):
        for new_source in new_element.iterchildren("{*}source", "{*}seg-source"):
            source = element.find(new_source.tag)
            if source is None:
                _insert_divided_source(element, new_source)
            elif _may_replace(source, new_source):
                replace_element(source, deepcopy(new_source))


def _may_replace(source: Element, new_source: Element) -> bool:
    """Tell whether a new source has all the annotations of an old one, and the sentences that its target has."""
    if local_name(source) == "seg-source":
        return _annotations_in(source) == _annotations_in(new_source)
    return _annotations_in(source) <= _annotations_in(new_source)


def _annotations_in(source: Element) -> set[str]:
    return {address_of(element) for element in source.iterdescendants() if is_annotation(element)}


def _insert_divided_source(element: Element, divided_source: Element) -> None:
    source = element.find("{*}source")
    if source is not None:
        insert_after(source, deepcopy(divided_source))


def _update_context(unit: Element, new: Element) -> None:
    """Take the new unit's context. Groups of a kind that it lacks are a translator's tool's, except locations."""
    if local_name(unit) == "unit":
        _update_metadata(unit, new)
        return
    new_groups = new.findall("{*}context-group")
    kinds = set(map(_kind_of, new_groups))
    groups = unit.findall("{*}context-group")
    outdated = [group for group in groups if _kind_of(group) in kinds or group.get("purpose") == "location"]
    _replace_all(unit, outdated, new_groups)


def _update_metadata(unit: Element, new: Element) -> None:
    metadata = unit.find("{*}metadata")
    new_metadata = new.find("{*}metadata")
    if new_metadata is None:
        return
    if metadata is None:
        unit.insert(0, deepcopy(new_metadata))
        return
    new_groups = new_metadata.findall("{*}metaGroup")
    kinds = set(map(_kind_of, new_groups))
    outdated = [group for group in metadata.iterfind("{*}metaGroup") if _kind_of(group) in kinds]
    _replace_all(metadata, outdated, new_groups)


def _kind_of(group: Element) -> Hashable:
    return group.get("purpose") or group.get("category") or group.get("name")


def _update_notes(unit: Element, new: Element) -> None:
    new_notes = [note for note in notes_of(new) if not is_review_note(note)]
    new_texts = set(map(text_of, new_notes))
    for note in notes_of(unit):
        if is_developer_note(note) and text_of(note) not in new_texts:
            remove_element(note)
    copy_notes(new_notes, unit)


def _replace_all(parent: Element, outdated: list[Element], new_elements: list[Element]) -> None:
    """Put copies of the new elements in the places of the outdated ones, and the rest after them."""
    for element, new_element in zip(outdated, new_elements, strict=False):
        replace_element(element, deepcopy(new_element))
    for element in outdated[len(new_elements) :]:
        remove_element(element)
    add_children(parent, new_elements[len(outdated) :])
