"""XLIFF. An element with no translation gets one, marked for review."""

import re
from codecs import BOM_UTF8
from copy import deepcopy
from dataclasses import dataclass
from typing import cast

from lxml import etree

from dragoman.documents.document import Document, InputFile, has_languages
from dragoman.documents.segments import Segment, State
from dragoman.documents.xliff.earlier import check_languages, keep_translations
from dragoman.documents.xliff.fragments import read_fragment, write_fragment
from dragoman.documents.xliff.keys import element_keys
from dragoman.documents.xliff.sentences import MarkedSentence, marked_sentences
from dragoman.documents.xliff.slots import Slot, copy_tree, make_empty_target, source_of
from dragoman.documents.xliff.states import declare_namespaces, forget_fill, record_fill, untouched_fill
from dragoman.formats.inline_codes import Inline, plain_text
from dragoman.formats.pairs import Entry
from dragoman.formats.safe_xml import Element, inherited_attribute, parse
from dragoman.formats.xliff_segments import declared_languages, language_holder, progress_of, segments_in
from dragoman.text.languages import spell_tag

_XML_DECLARATION = re.compile(rb"<\?xml [^>]*\?>\s*")
_DECLARATION_BYTES = 200  # A declaration is looked for within this many bytes of the file's start.
_OTHER_ENCODING = re.compile(rb"(?P<attribute>encoding\s*=\s*.)(?!utf-8)[\w.-]+", re.IGNORECASE)


@dataclass(frozen=True)
class XliffSkeleton:
    root: Element  # The input's tree, with the translations of any earlier file. `render` works on a copy.
    slots: list[Slot]  # One for each segment.


def extract(file: InputFile) -> Document[Inline, XliffSkeleton]:
    root = parse(file.content, file.name, "xliff")
    keys = element_keys(root)
    input_keys = list(keys.values())
    if file.earlier:
        check_languages(root, file)
        keep_translations(root, file.earlier)
        keys = element_keys(root)

    open_slots = []
    closed_slots = []
    for element in segments_in(root):
        for slot in _find_slots(element):
            if _may_fill(slot):
                open_slots.append(slot)
            else:
                closed_slots.append(slot)

    holders = dict.fromkeys(language_holder(slot.element) for slot in open_slots)
    translated_slots = [slot for slot in closed_slots if plain_text(slot.target).strip()]
    return Document(
        file=file,
        segments=[_make_segment(slot, keys.get(slot.element, "")) for slot in open_slots],
        skeleton=XliffSkeleton(root, open_slots),
        languages=[holder.languages for holder in holders],
        approved=_approved_entries(closed_slots, file),
        all_keys=input_keys,
        kept_count=len(translated_slots),
    )


def render(document: Document[Inline, XliffSkeleton]) -> bytes:
    file = document.file
    if not file.earlier and all(segment.state is State.KEPT for segment in document.segments):
        return file.content
    root, slots = copy_tree(document.skeleton.root, document.skeleton.slots)
    for slot, segment in zip(slots, document.segments, strict=True):
        if segment.state is not State.KEPT:
            _fill_slot(slot, segment, file.target)
    declare_namespaces(root)
    return _serialize(root, file.content)


def _find_slots(element: Element) -> list[Slot]:
    """Return an element as one slot, or its sentences if they have to be filled one by one."""
    source = source_of(element)
    if source is None or inherited_attribute(element, "translate") == "no":
        return []
    sentences = marked_sentences(element)
    sentence_slots = [Slot(element, sentence.source, sentence) for sentence in sentences]
    if _are_separate(sentences, element) or any(untouched_fill(slot) for slot in sentence_slots):
        return sentence_slots
    return [Slot(element, source)]


def _are_separate(sentences: list[MarkedSentence], element: Element) -> bool:
    """Tell whether an element's sentences have states of their own, or only some of them are translated."""
    target_is_divided = any(sentence.target is not None for sentence in sentences)
    have_own_states = any(sentence.definition is not None for sentence in sentences)
    if have_own_states:
        return target_is_divided or progress_of(element) == "untranslated"
    blank_sentences = [sentence for sentence in sentences if sentence.is_blank]
    return target_is_divided and 0 < len(blank_sentences) < len(sentences)


def _may_fill(slot: Slot) -> bool:
    """Tell whether a slot is blank, or has our own unedited translation, which a better translation may replace."""
    if slot.is_locked:
        return False
    return slot.is_blank or untouched_fill(slot) is not None


def _make_segment(slot: Slot, element_key: str) -> Segment[Inline]:
    return Segment(
        line=cast(int, slot.source.sourceline),
        source=read_fragment(slot.source),
        key=element_key + slot.source.get("mid", ""),
        earlier=untouched_fill(slot),
    )


def _approved_entries(slots: list[Slot], file: InputFile) -> list[Entry]:
    entries = []
    for slot in slots:
        languages = declared_languages(slot.element)
        if has_languages(file, languages.source, languages.target):
            entries += [Entry(pair.source, pair.target) for pair in slot.approved_pairs()]
    return entries


def _fill_slot(slot: Slot, segment: Segment[Inline], language: str) -> None:
    forget_fill(slot)
    language_holder(slot.element).set_default_target(spell_tag(language))
    target = make_empty_target(slot)
    if segment.is_translated:
        write_fragment(target, segment.target)
    else:
        target.text = slot.source.text
        target.extend(map(deepcopy, slot.source))
    record_fill(slot, target, segment.provenance)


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
