"""XLIFF. Each unlocked slot is a segment, and what we write is marked for review unless it is approved."""

import re
from codecs import BOM_UTF8
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

from lxml import etree

from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import Document, DocumentWarning, InputFile, is_of_source_language
from dragoman.documents.segments import Segment, State
from dragoman.documents.sizes import SizeLimit
from dragoman.documents.xliff.changes import adds_nothing
from dragoman.documents.xliff.earlier import Merge, check_languages, merge_earlier
from dragoman.documents.xliff.filling import fill_unit
from dragoman.documents.xliff.fragments import read_fragment
from dragoman.documents.xliff.keys import element_keys, unit_name, units_in
from dragoman.documents.xliff.orphans import keep_leftovers, orphans_of
from dragoman.documents.xliff.sizes import limits_of_slots, unchecked_measures
from dragoman.documents.xliff.slots import Slot, find_slots
from dragoman.documents.xliff.states import declare_namespaces
from dragoman.documents.xliff.translations import is_approved_for, read_translation
from dragoman.formats.inline_codes import Inline
from dragoman.formats.pairs import Entry
from dragoman.formats.safe_xml import Element, parse
from dragoman.formats.xliff_segments import language_holder, segments_in, unit_of
from dragoman.text.languages import spell_tag
from dragoman.warnings import TranslationWarning, WarningKind

_XML_DECLARATION = re.compile(rb"<\?xml [^>]*\?>\s*")
_DECLARATION_BYTES = 200  # A declaration is looked for within this many bytes of the file's start.
_OTHER_ENCODING = re.compile(rb"(?P<attribute>encoding\s*=\s*.)(?!utf-8)[\w.-]+", re.IGNORECASE)


@dataclass(frozen=True)
class XliffSkeleton:
    root: Element  # The input's tree, with the units that it took from any earlier file. `render` copies it.
    merge: Merge

    def slots_in(self, root: Element) -> list[list[Slot]]:
        """Return the slots of each unit of the tree, or of a copy of it."""
        units = units_in(root)
        return [find_slots(unit, index in self.merge.divided_later) for index, unit in enumerate(units)]


def extract(file: InputFile) -> Document[Inline, XliffSkeleton]:
    root = parse(file.content, file.name, "xliff")
    _drop_source_language_targets(root, file)
    keys = element_keys(root)
    input_keys = list(keys.values())
    merge = Merge()
    if file.earlier:
        check_languages(root, file)
        merge = merge_earlier(root, file.earlier)
        keys = element_keys(root)

    skeleton = XliffSkeleton(root, merge)
    slots_of_units = skeleton.slots_in(root)
    slots = list(chain.from_iterable(slots_of_units))
    open_slots = [slot for slot in slots if slot.needs_segment]
    kept_slots = [slot for slot in slots if slot.has_translation and not slot.needs_segment]
    for leftover in merge.leftovers:
        if leftover.heir is None:
            kept_slots += leftover.slots

    holders = dict.fromkeys(language_holder(slot.element) for slot in open_slots)
    return Document(
        file=file,
        segments=_make_segments(slots_of_units, keys, file),
        skeleton=skeleton,
        languages=[holder.languages for holder in holders],
        warnings=_size_warnings(slots_of_units),
        approved=_approved_entries(open_slots + kept_slots, file),
        all_keys=input_keys,
        kept_count=len(kept_slots),
        orphans=orphans_of(merge.leftovers, file),
    )


def render(document: Document[Inline, XliffSkeleton]) -> bytes:
    file = document.file
    if not file.earlier and all(segment.state is State.KEPT for segment in document.segments):
        return file.content
    root = deepcopy(document.skeleton.root.getroottree()).getroot()
    _fill_units(document, root)
    keep_leftovers(root, document.skeleton.merge.leftovers, set(document.removed_orphans))

    previous = file.earlier or file
    fills_a_blank = any(segment.state is not State.KEPT and not segment.earlier for segment in document.segments)
    if not fills_a_blank and adds_nothing(root, parse(previous.content, previous.name, "xliff")):
        return previous.content
    declare_namespaces(root)
    return _serialize(root, file.content)


def _drop_source_language_targets(root: Element, file: InputFile) -> None:
    """Make a template of a file whose target language is its source language, as Xcode exports one."""
    elements = [
        element
        for element in segments_in(root)
        if is_of_source_language(file, language_holder(element).languages.target)
    ]
    for element in elements:
        etree.strip_elements(element, "{*}target")
        for name in ("state", "subState", "approved"):
            element.attrib.pop(name, "")
    for holder in set(map(language_holder, elements)):
        holder.element.set(holder.target_attribute, spell_tag(file.target))


def _make_segments(
    slots_of_units: list[list[Slot]], keys: dict[Element, str], file: InputFile
) -> list[Segment[Inline]]:
    segments = []
    for slots in slots_of_units:
        for slot, limits in zip(slots, limits_of_slots(slots), strict=True):
            if slot.needs_segment:
                segments.append(_make_segment(slot, keys.get(slot.element, ""), limits, file))
    return segments


def _make_segment(slot: Slot, element_key: str, limits: tuple[SizeLimit, ...], file: InputFile) -> Segment[Inline]:
    segment = Segment(
        line=cast(int, slot.source.sourceline),
        source=read_fragment(slot.source),
        key=element_key + slot.source.get("mid", ""),
        name=unit_name(unit_of(slot.element)),
        limits=limits,
    )
    if not slot.has_translation:
        return segment
    return replace(segment, earlier=read_translation(slot, CodedText(segment), file))


def _size_warnings(slots_of_units: list[list[Slot]]) -> list[DocumentWarning]:
    measures = set()
    for slots in slots_of_units:
        if any(slot.is_blank for slot in slots):
            measures.update(unchecked_measures(slots))
    if not measures:
        return []
    return [DocumentWarning(TranslationWarning(WarningKind.LIMITS_UNCHECKED, *sorted(measures)))]


def _approved_entries(slots: list[Slot], file: InputFile) -> list[Entry]:
    entries = []
    for slot in slots:
        if is_approved_for(slot, file):
            entries += [Entry(pair.source, pair.target) for pair in slot.approved_pairs()]
    return entries


def _fill_units(document: Document[Inline, XliffSkeleton], root: Element) -> None:
    """Write the segments that aren't kept into a copy of the document's tree."""
    segments = iter(document.segments)
    language = spell_tag(document.file.target)
    for slots in document.skeleton.slots_in(root):
        fills = {}
        for index, slot in enumerate(slots):
            if not slot.needs_segment:
                continue
            segment = next(segments)
            if segment.state is not State.KEPT:
                fills[index] = segment
        if fills:
            language_holder(slots[0].element).set_default_target(language)
            fill_unit(slots, fills)


def _serialize(root: Element, original: bytes) -> bytes:
    """Write a tree in UTF-8, with the declaration, the last blank lines and the line ends of the original file.

    The XML means the same as before, but quote marks and spaces within tags may change.
    """
    narrowed = original.replace(b"\0", b"")  # This leaves the ASCII characters of UTF-16 as one byte each.
    ending = narrowed[len(narrowed.rstrip()) :].replace(b"\r", b"")
    body = etree.tostring(root.getroottree(), encoding="unicode").encode()
    content = _utf8_declaration(narrowed) + body + ending
    if original.startswith(BOM_UTF8):
        content = BOM_UTF8 + content
    if b"\r\n" in narrowed:
        content = content.replace(b"\n", b"\r\n")
    return content


def _utf8_declaration(original: bytes) -> bytes:
    """Return a file's XML declaration, if it has one, with UTF-8 as its encoding and LF as its line end."""
    declaration = _XML_DECLARATION.search(original[:_DECLARATION_BYTES])
    if not declaration:
        return b""
    return _OTHER_ENCODING.sub(rb"\g<attribute>UTF-8", declaration[0]).replace(b"\r", b"")
