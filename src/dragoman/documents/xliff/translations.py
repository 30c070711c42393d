"""Read the translation that a slot has, in the same way whichever tool saved the file last."""

from collections import defaultdict, deque
from itertools import pairwise
from typing import cast

from dragoman.documents.coded_text import CodedText
from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import InputFile, has_languages
from dragoman.documents.segments import EarlierTranslation, FileMark
from dragoman.documents.xliff.checksums import APPROVED_SUFFIX, recorded_checksum
from dragoman.documents.xliff.dividing import divide_like, is_sentence_mark
from dragoman.documents.xliff.fragments import is_annotation, is_layout, replace_layout_edges, walk_fragment
from dragoman.documents.xliff.slots import Slot
from dragoman.documents.xliff.states import has_our_state
from dragoman.formats.inline_codes import Inline
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import declared_languages


def read_translation(slot: Slot, source: CodedText[Inline], file: InputFile) -> EarlierTranslation:
    """Return a slot's translation, written with its source's markers, and what the file says about it."""
    assert slot.target is not None
    text = source.write(_read_target(slot.target, source.segment.source, file.target))
    if is_approved_for(slot, file):
        return EarlierTranslation(text, FileMark.APPROVED)
    checksum = recorded_checksum(slot.element, slot.source, slot.target)
    if checksum and has_our_state(slot):
        return EarlierTranslation(text, FileMark.OURS, has_approved=checksum.endswith(APPROVED_SUFFIX))
    return EarlierTranslation(text, FileMark.UNREVIEWED)


def is_approved_for(slot: Slot, file: InputFile) -> bool:
    """Tell whether a slot is approved, and is in the direction that the file is translated in."""
    if not slot.is_approved:
        return False
    languages = declared_languages(slot.element)
    return has_languages(file, languages.source, languages.target)


def _read_target(target: Element, source: Fragment[Inline], language: str) -> Fragment[Inline]:
    """Return a target with its source's codes, and with the source's spaces wherever it has only layout."""
    fragment = walk_fragment(target)
    first_text = cast(str, source[0])
    last_text = cast(str, source[-1])
    leading_spaces = first_text.removesuffix(first_text.lstrip())
    trailing_spaces = last_text.removeprefix(last_text.rstrip())
    replace_layout_edges(fragment, target, leading_spaces, trailing_spaces)
    if len(fragment) == 1 and len(source) == 1:
        return fragment

    _replace_layout_gaps(fragment, source, target)
    is_divided = any(map(is_sentence_mark, fragment))
    fragment = _with_source_codes(fragment, source)
    if is_divided:
        return fragment
    return divide_like(fragment, source, language)


def _replace_layout_gaps(fragment: Fragment[Inline], source: Fragment[Inline], target: Element) -> None:
    """Replace layout between two codes by the spaces that the source has between them."""
    source_gaps = {}
    for (before, after), gap in zip(pairwise(_codes_of(source)), source[2:-1:2], strict=True):
        if not cast(str, gap).strip():
            source_gaps[_identity(before), _identity(after)] = gap

    for index, (before, after) in enumerate(pairwise(_codes_of(fragment))):
        element = before.payload.element
        is_after_start = before.payload.kind == "enter"
        if not is_layout(element.text if is_after_start else element.tail, target):
            continue
        usual_gap = "" if is_after_start or after.payload.kind == "leave" else " "
        fragment[2 * index + 2] = source_gaps.get((_identity(before), _identity(after)), usual_gap)


def _with_source_codes(fragment: Fragment[Inline], source: Fragment[Inline]) -> Fragment[Inline]:
    """Replace each code by the source's code of the same id, and drop the annotations that the source lacks.

    A code may be repeated, as it is in the plural forms of an ICU message.
    """
    namesakes: dict[tuple[str, str], deque[Code[Inline]]] = defaultdict(deque)
    for code in _codes_of(source):
        namesakes[_identity(code)].append(code)

    result: Fragment[Inline] = []
    for part in fragment:
        if isinstance(part, str):
            result.append(part)
        elif namesakes[_identity(part)]:
            result.append(namesakes[_identity(part)][0])
            namesakes[_identity(part)].rotate(-1)
        elif not is_annotation(part.payload.element):
            result.append(part)
    return result


def _codes_of(fragment: Fragment[Inline]) -> list[Code[Inline]]:
    return [part for part in fragment if isinstance(part, Code)]


def _identity(code: Code[Inline]) -> tuple[str, str]:
    """Return what finds a code on the other side. Its role wouldn't do, as that depends on the words around it."""
    return code.address, code.payload.kind
