"""The translations of an earlier file for which the input has no slot."""

from collections import defaultdict
from collections.abc import Container
from copy import deepcopy
from itertools import compress
from typing import NamedTuple, cast

from lxml import etree

from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile, Orphan
from dragoman.documents.segments import Segment
from dragoman.documents.xliff.editing import remove_element
from dragoman.documents.xliff.fragments import read_fragment
from dragoman.documents.xliff.headers import keep_target_language
from dragoman.documents.xliff.keys import file_name, unit_name, units_in, unused_id
from dragoman.documents.xliff.notes import add_earlier_note, peoples_notes, text_of
from dragoman.documents.xliff.pairing import Unit
from dragoman.documents.xliff.slots import Slot, find_slots
from dragoman.documents.xliff.states import remove_origins
from dragoman.documents.xliff.translations import read_translation
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.safe_xml import Element, local_name, namespace_of
from dragoman.formats.xliff_segments import file_of


class Leftover(NamedTuple):
    """A leftover is an old unit that the input's tree hasn't taken. Each of its translations is an orphan."""

    unit: Unit
    slots: list[Slot]  # Those that have a translation.
    heir: int | None = None  # The index of the new unit that has its place, and so quotes its translations in notes.

    def orphan_id(self, index: int) -> str:
        return f"{self.unit.index}.{index}"


def orphans_of(leftovers: list[Leftover], file: InputFile) -> list[Orphan]:
    orphans = []
    for leftover in leftovers:
        unit = leftover.unit.element
        comment = ""
        if leftover.heir is None:  # An heir has the notes already.
            comment = "\n".join(map(text_of, peoples_notes(unit)))
        for index, slot in enumerate(leftover.slots):
            source = CodedText(Segment(cast(int, slot.source.sourceline), read_fragment(slot.source)))
            orphan = Orphan(
                id=leftover.orphan_id(index),
                line=source.segment.line,
                name=unit_name(unit),
                translation=read_translation(slot, source, file),
                source=source.text,
                comment=comment,
                must_go=leftover.heir is not None,
            )
            orphans.append(orphan)
    return orphans


def keep_leftovers(root: Element, leftovers: list[Leftover], removed_ids: Container[str]) -> None:
    """Write the orphans that stay into a tree: as notes on their heirs, or else at the ends of their files."""
    if not leftovers:
        return
    units = units_in(root)
    files = _Files(root)
    for leftover in leftovers:
        stays = [leftover.orphan_id(index) not in removed_ids for index in range(len(leftover.slots))]
        if leftover.heir is not None:
            for slot in compress(leftover.slots, stays):
                add_earlier_note(units[leftover.heir], plain_text(slot.source), plain_text(slot.target))
        elif any(stays) or not leftover.slots:
            files.append(leftover.unit, _without_translations(leftover.unit.element, stays))


def _without_translations(old: Element, stays: list[bool]) -> Element:
    """Return a copy of an old unit with only those translations that stay."""
    unit = deepcopy(old)
    if all(stays):
        return unit
    translated_slots = [slot for slot in find_slots(unit) if slot.has_translation]
    remove_origins(unit, [slot for slot, is_staying in zip(translated_slots, stays, strict=True) if not is_staying])
    for slot, is_staying in zip(translated_slots, stays, strict=True):
        if is_staying or slot.target is None:
            continue
        if slot.sentence:
            slot.target.text = None
            del slot.target[:]
        else:
            remove_element(slot.target)
            slot.element.attrib.pop("state", "")
            slot.element.attrib.pop("subState", "")
    return unit


class _Files:
    """Adds old units to the `<file>` elements of a tree, with ids that aren't in use there."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._files: dict[str, Element] = {}
        for file in root.iter("{*}file"):
            self._files.setdefault(file_name(file), file)
        self._file_ids = {file.get("id") for file in root.iter("{*}file")}
        self._unit_ids: dict[str, set[str | None]] = defaultdict(set)
        for unit in units_in(root):
            self._unit_ids[file_name(file_of(unit))].add(unit.get("id"))

    def append(self, old: Unit, unit: Element) -> None:
        if old.file not in self._files:
            self._files[old.file] = self._add_file(old)
        file = self._files[old.file]
        next(file.iterfind("{*}body"), file).append(unit)
        if old.id:
            unit.set("id", unused_id(old.id, self._unit_ids[old.file], old.index + 1))
            self._unit_ids[old.file].add(unit.get("id"))
        keep_target_language(old.element, unit)

    def _add_file(self, old: Unit) -> Element:
        old_file = file_of(old.element)
        file = etree.SubElement(self._root, old_file.tag, old_file.attrib)  # type: ignore[arg-type]
        if file.get("id"):
            file.set("id", unused_id(file.get("id", ""), self._file_ids))
            self._file_ids.add(file.get("id"))
        if local_name(old.element) == "trans-unit":
            etree.SubElement(file, f"{namespace_of(old.element)}body")
        return file
