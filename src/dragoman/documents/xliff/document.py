"""XLIFF. A segment with no translation gets one, marked for review."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from copy import deepcopy
from itertools import chain
from typing import cast

from lxml import etree

from dragoman.documents.codes import Code, Fragment, readable
from dragoman.documents.document import Document, InputFile, has_languages
from dragoman.documents.segments import EarlierTranslation, Segment, State
from dragoman.documents.xliff.editor import check_languages, keep_translations, keys_of
from dragoman.documents.xliff.sentences import marked_sentences, target_of
from dragoman.documents.xliff.states import Slot, declare_namespaces, forget_fill, record_fill, untouched_fill
from dragoman.formats.inline_codes import (
    CLOSING,
    OPENING,
    XML_SPACE,
    coded_pair,
    inherited,
    is_protected,
    lone_role,
    without_layout,
)
from dragoman.formats.pairs import Entry
from dragoman.formats.safe_xml import (
    NOT_XML,
    XML_LANG,
    Element,
    is_code,
    local_name,
    native_code,
    parse,
    sentence_in,
)
from dragoman.formats.xliff import (
    entries_of,
    is_approved,
    language_holder,
    languages_of,
    segments_in,
    state_of,
)
from dragoman.protect.spans.variables import holds_unnumbered
from dragoman.text.languages import spelled_tag

Payload = Element | str
Skeleton = tuple[Element, list[Slot]]  # The root, and the slot of each unit.


def extract(file: InputFile) -> Document[Payload, Skeleton]:
    root, blank, approved, kept = parse(file.content, file.name, "xliff"), list[Slot](), list[Entry](), 0
    all_keys = list(keys_of(root).values())
    if file.earlier:
        check_languages(root, file)
        keep_translations(root, file.earlier)
    for slot in (slot for segment in segments_in(root) for slot in _slots(segment)):
        segment, source, sentence = slot
        is_locked = sentence and sentence.is_locked
        if not is_locked and ((sentence.is_blank if sentence else _is_blank(segment, source)) or _fill_of(slot)):
            blank.append(slot)
            continue
        kept += bool(sentence_in(slot.target).strip())
        if (sentence.is_approved(segment) if sentence else is_approved(segment)) and has_languages(
            file, *languages_of(segment)
        ):
            approved += [Entry(*coded_pair(source, sentence.target))] if sentence else entries_of(segment)
    holders = dict.fromkeys(language_holder(slot.segment) for slot in blank)
    languages = [(holder.get(source_key), holder.get(target_key)) for holder, source_key, target_key in holders]
    keys, units = keys_of(root), []
    for slot in blank:
        key = keys.get(slot.segment, "") + slot.source.get("mid", "")
        units.append(Segment(_line(slot.source), list(_pieces(slot.source)), key=key, earlier=_fill_of(slot)))
    return Document(file, units, (root, blank), languages, (), approved, all_keys, kept)


def render(document: Document[Payload, Skeleton]) -> bytes:
    (root, blank), file = document.skeleton, document.file
    is_changed = bool(file.earlier)
    for slot, unit in zip(blank, document.segments, strict=True):
        if unit.state is State.KEPT:
            continue
        is_changed = True
        forget_fill(slot)
        holder, _, target_key = language_holder(slot.segment)
        holder.set(target_key, holder.get(target_key) or spelled_tag(file.target))
        target = _emptied_target(slot)
        if unit.is_translated:
            _fill(target, unit.target)
        else:
            target.text = slot.source.text
            target.extend(map(deepcopy, slot.source))
        outcome = unit.provenance
        record_fill(slot, target, outcome._replace(doubt=outcome.doubt.translate(NOT_XML)))
    if is_changed:
        declare_namespaces(root)
    return _serialized(root, file.content) if is_changed else file.content


def _slots(segment: Element) -> list[Slot]:
    """Return a segment as one slot, or its sentences if they have states of their own or only some are translated."""
    source = _source_of(segment)
    if source is None or inherited(segment, "translate") == "no":
        return []
    slots = [Slot(segment, sentence.source, sentence) for sentence in marked_sentences(segment)]
    sentences = [slot.sentence for slot in slots if slot.sentence]
    is_partial = len({each.is_blank for each in sentences}) > 1 and any(each.target is not None for each in sentences)
    has_states = any(each.definition is not None for each in sentences) and (
        state_of(segment) == "untranslated" or any(each.target is not None for each in sentences)
    )
    return slots if is_partial or has_states or any(map(_fill_of, slots)) else [Slot(segment, source)]


def _source_of(segment: Element) -> Element | None:
    return next(chain(segment.iterfind("{*}seg-source"), segment.iterfind("{*}source")), None)


def _fill_of(slot: Slot) -> EarlierTranslation | None:
    target, has_approved = slot.target, untouched_fill(slot)
    return (
        None
        if target is None or has_approved is None
        else EarlierTranslation(readable(list(_pieces(target))), has_approved)
    )


def _line(element: Element) -> int:
    return cast(int, element.sourceline)


def _is_blank(segment: Element, source: Element) -> bool:
    """Tell whether a segment needs translating. A target of codes alone is complete if its source has no more."""
    target = segment.find("{*}target")
    if target is not None and len(target) and not sentence_in(source).strip():
        return False
    return state_of(segment) == "untranslated" and bool(len(source) or (source.text or "").strip())


def _pieces(element: Element) -> Iterator[str | Code[Payload]]:
    yield (before := without_layout(element.text, element))
    for child in element:
        name, after = local_name(child), without_layout(child.tail, element)
        if is_protected(child):
            yield Code("word", child, text=sentence_in(child))
        elif name in OPENING + CLOSING:
            key = child.get("startRef") or child.get("rid") or child.get("id") or child.get("i")
            yield Code("open" if name in OPENING else "close", child, key, holds_unnumbered(native_code(child)))
        elif is_code(child):
            role, key = lone_role(child, touches_word=before[-1:].isalpha() or after[:1].isalpha())
            shown = native_code(child) or f"{{{child.get('id', '')}}}" if role == "word" else ""
            yield Code(role, child, key, holds_unnumbered(native_code(child)), shown)
        elif name in ("", "cp"):
            yield Code("point", child)
        else:
            yield Code("open", child, child)
            yield from _pieces(child)
            yield Code("close", "", child)
        yield (before := after)


def _emptied_target(slot: Slot) -> Element:
    segment, source = slot.segment, _source_of(slot.segment)
    assert source is not None
    if (target := segment.find("{*}target")) is None:
        target = etree.Element(str(source.tag).removesuffix(local_name(source)) + "target")
        if space := source.get(XML_SPACE):
            target.set(XML_SPACE, space)
        if source.get(XML_LANG):
            holder, _, key = language_holder(segment)
            target.set(XML_LANG, holder.get(key, ""))
        previous = source.getprevious()
        target.tail, source.tail = source.tail, None
        source.addnext(target)
        source.tail = segment.text if previous is None else previous.tail
    target = target_of(segment, slot.sentence) if slot.sentence else target
    target.text = None
    del target[:]
    return target


def _fill(target: Element, pieces: Fragment[Payload]) -> None:
    path = [target]
    for piece in pieces:
        if isinstance(piece, str) and len(path[-1]):
            path[-1][-1].tail = piece.translate(NOT_XML)
        elif isinstance(piece, str):
            path[-1].text = piece.translate(NOT_XML)
        elif isinstance(piece.payload, str):
            path.pop()
        elif piece.name is piece.payload:
            path.append(etree.SubElement(path[-1], piece.payload.tag, piece.payload.attrib))  # type: ignore[arg-type]
        else:
            path[-1].append(deepcopy(piece.payload))


def _serialized(root: Element, original: bytes) -> bytes:
    """Write the file in UTF-8, with the declaration and the line ends that it had."""
    plain = original.replace(b"\0", b"")
    text = etree.tostring(root.getroottree(), encoding="unicode").encode() + plain[len(plain.rstrip()) :].replace(
        b"\r", b""
    )
    if declaration := re.search(rb"<\?xml [^>]*\?>\s*", plain[:200]):
        in_utf8 = re.sub(rb"(?i)(encoding\s*=\s*.)(?!utf-8)[\w.-]+", rb"\1UTF-8", declaration[0])
        text = in_utf8.replace(b"\r", b"") + text
    text = BOM_UTF8 * original.startswith(BOM_UTF8) + text
    return text.replace(b"\n", b"\r\n") if b"\r\n" in plain else text
