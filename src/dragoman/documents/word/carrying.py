"""Write a paragraph of an earlier translation in the place of one of the source's.

Its runs are copied as they are, so that nothing of a person's formatting is lost. All that refers to something outside
the paragraph becomes the source's own, and the paragraph's properties stay the source's.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from dragoman.documents.office.editing import copy_into_namespace
from dragoman.documents.office.relationships import relationship_ids
from dragoman.documents.word.binding import NoteIds, Side, bind_fields, bind_links, match_marks
from dragoman.documents.word.choices import take_choices
from dragoman.documents.word.formatting import RUN_SETTINGS, add_setting
from dragoman.documents.word.inventory import NOTE_REFERENCES, Inventory, object_kind
from dragoman.documents.word.markup import attribute_of, content_of, parent_of, remove
from dragoman.documents.word.paragraph_blocks import Original, Version
from dragoman.documents.word.parts import Part
from dragoman.documents.word.styles import Styles, settings_of
from dragoman.formats.safe_xml import Element, local_name, namespace_of

_FROM_OUTSIDE = ("picture", *NOTE_REFERENCES)


class CarriedParagraph(NamedTuple):
    """A carried paragraph is one of an earlier translation, with the source's that it is to replace."""

    source: Version
    source_part: Part
    earlier: Version
    earlier_part: Part


def pair_versions(source: Original, earlier: Original) -> list[CarriedParagraph]:
    """Pair each version of a source's block with the earlier block's own, or else with the one that is shown."""
    earlier_versions = earlier.versions
    if len(earlier_versions) != len(source.versions):
        earlier_versions = earlier.versions[:1] * len(source.versions)
    return [
        CarriedParagraph(version, source.part, earlier_version, earlier.part)
        for version, earlier_version in zip(source.versions, earlier_versions, strict=True)
    ]


def can_carry(carried: CarriedParagraph) -> bool:
    """Tell whether the source's paragraph has all that the earlier one needs from outside itself.

    What a text box holds is carried, or isn't, as blocks of its own.
    """
    earlier = Side(Inventory(*carried.earlier.elements), carried.earlier_part)
    if any(map(relationship_ids, earlier.inventory.others)):
        return False
    needed = {element for element in earlier.inventory.objects if object_kind(element) in _FROM_OUTSIDE}
    if not needed:
        return True
    source = Side(Inventory(*carried.source.elements), carried.source_part)
    return needed <= match_marks(earlier, source, note_ids={}).keys()


def match_notes(carried_paragraphs: Iterable[CarriedParagraph]) -> NoteIds:
    """Tell which of the source's notes and comments an earlier one is, from where its paragraphs are carried."""
    note_ids = {}
    for carried in carried_paragraphs:
        kind = carried.source_part.kind
        notes = carried.earlier.elements[0].iterancestors(f"{{*}}{kind}")
        source_notes = carried.source.elements[0].iterancestors(f"{{*}}{kind}")
        for note, source_note in zip(notes, source_notes, strict=False):
            note_ids[kind, attribute_of(note, "id")] = attribute_of(source_note, "id")
    return note_ids


def write_carried(paragraphs: Sequence[Element], carried: CarriedParagraph, note_ids: NoteIds) -> None:
    """Replace the content of a copy of the source's paragraph, and of its drop cap, with the earlier paragraph's."""
    if len(paragraphs) == len(carried.earlier.elements):
        for paragraph, earlier_paragraph in zip(paragraphs, carried.earlier.elements, strict=True):
            _replace_content(paragraph, [earlier_paragraph], carried, note_ids)
        return
    *drop_caps, paragraph = paragraphs
    for drop_cap in drop_caps:
        paragraph.extend(content_of(drop_cap))  # It may have a bookmark, which must stay.
        remove(drop_cap)
    _replace_content(paragraph, carried.earlier.elements, carried, note_ids)


def _replace_content(
    paragraph: Element, earlier_paragraphs: Sequence[Element], carried: CarriedParagraph, note_ids: NoteIds
) -> None:
    source = Side(Inventory(paragraph), carried.source_part)
    # The new content is put together within the tree, as lxml declares namespaces anew on what is taken out of it.
    holder = etree.SubElement(paragraph, paragraph.tag)
    for earlier_paragraph in earlier_paragraphs:
        for child in content_of(earlier_paragraph):
            holder.append(copy_into_namespace(child, namespace_of(earlier_paragraph), namespace_of(paragraph)))

    earlier = Side(Inventory(holder), carried.earlier_part)
    for properties in earlier.inventory.run_properties:
        _bind_style(properties, earlier.part.styles, source.part.styles)
    bind_links(earlier, source)
    bind_fields(earlier, source)
    take_choices(earlier.inventory.others, source.inventory.others)
    _take_loose_field_marks(holder, earlier.inventory.loose_field_marks, source.inventory.loose_field_marks)
    _take_marks(holder, earlier, source, note_ids)

    for child in content_of(paragraph):
        if child is not holder:
            paragraph.remove(child)
    paragraph.extend(list(holder))
    paragraph.remove(holder)


def _bind_style(properties: Element, earlier_styles: Styles, source_styles: Styles) -> None:
    """Give a run the source's style of the same name as its own. If there is none, spell out what its own sets."""
    settings = settings_of(properties)
    if "rStyle" not in settings:
        return
    style_id = attribute_of(settings["rStyle"], "val")
    name = earlier_styles.name_of(style_id)
    if not name or name == source_styles.name_of(style_id):
        return
    namespace = namespace_of(properties)
    source_id = source_styles.id_of(name)
    if source_id:
        settings["rStyle"].set(f"{namespace}val", source_id)
        return
    properties.remove(settings["rStyle"])
    for setting_name, setting in earlier_styles.settings(style_id).items():
        if setting_name in RUN_SETTINGS and setting_name not in settings:
            add_setting(properties, copy_into_namespace(setting, namespace_of(setting), namespace))


def _take_loose_field_marks(holder: Element, marks: Sequence[Element], source_marks: Sequence[Element]) -> None:
    """Give a paragraph the source's marks of the fields that run over several paragraphs, as each needs its partner."""
    if list(map(_describe_mark, marks)) == list(map(_describe_mark, source_marks)):
        return
    for mark in marks:
        remove(mark)
    runs = [_move_to_end(mark, holder) for mark in source_marks]
    if any(attribute_of(mark, "fldCharType") == "begin" for mark in source_marks):
        holder[:0] = runs


def _describe_mark(mark: Element) -> str:
    return attribute_of(mark, "fldCharType") or mark.text or ""


def _take_marks(holder: Element, earlier: Side, source: Side, note_ids: NoteIds) -> None:
    """Replace objects and range marks with the source's, and add any that the rest of the document needs."""
    matches = match_marks(earlier, source, note_ids)
    for mark in earlier.inventory.objects + earlier.inventory.range_marks:
        if mark in matches:
            _replace(mark, matches[mark])
        elif object_kind(mark) not in ("formula", "property"):
            remove(mark)

    taken = set(matches.values())
    starts = []
    for mark in source.inventory.range_marks + source.inventory.objects:
        if mark in taken or object_kind(mark) in ("picture", "property"):
            continue
        child = _move_to_end(mark, holder)
        if local_name(mark).endswith("Start"):
            starts.append(child)
    holder[:0] = starts


def _move_to_end(element: Element, holder: Element) -> Element:
    """Move an element to the end of a paragraph, in a run like its own if it is in one. Return the new child."""
    parent = parent_of(element)
    if local_name(parent) != "r":
        holder.append(element)
        return element
    run = etree.SubElement(holder, parent.tag)
    run.extend(map(deepcopy, parent.findall("{*}rPr")))
    run.append(element)
    return run


def _replace(element: Element, replacement: Element) -> None:
    replacement.tail = element.tail
    parent_of(element).replace(element, replacement)
