"""Slots, which are the parts of an XLIFF file that each take one translation."""

from typing import NamedTuple

from lxml import etree

from dragoman.documents.xliff.checksums import recorded_checksum
from dragoman.documents.xliff.editing import add_children, remove_element
from dragoman.documents.xliff.sentences import MarkedSentence, marked_sentences, target_marks_for
from dragoman.formats.coded_pairs import coded_pair
from dragoman.formats.inline_codes import XML_SPACE, plain_text
from dragoman.formats.pairs import Pair
from dragoman.formats.safe_xml import XML_LANG, Element, inherited_attribute, namespace_of
from dragoman.formats.xliff_segments import coded_pairs_of, is_approved, language_holder, progress_of, segments_in

# A unit has a context of this type, "sentences" or "whole", only if a fill has hidden which its slots were. An
# attribute of our own would fail the strict schema of version 1.2.
_DIVISION = "x-dragoman-slots"
_DIVISION_GROUP = f"{{*}}context-group[@purpose='{_DIVISION}']"


class Slot(NamedTuple):
    """A slot is a whole element, or one of the sentences that an element of version 1 marks."""

    element: Element
    source: Element
    target: Element | None
    is_blank: bool  # It has something to translate, and no translation.
    is_approved: bool  # It would go into a memory.
    is_locked: bool
    sentence: MarkedSentence | None = None

    @property
    def has_translation(self) -> bool:
        if self.is_blank or self.target is None:
            return False
        return len(self.target) > 0 or bool((self.target.text or "").strip())

    @property
    def needs_segment(self) -> bool:
        """Tell whether the slot is unlocked and has something to translate."""
        if self.is_locked:
            return False
        if self.sentence:
            return bool(plain_text(self.source).strip())
        return self.is_blank or self.has_translation

    def approved_pairs(self) -> list[Pair]:
        """Return the slot's pairs for a memory, or an empty list if the slot isn't approved."""
        if not self.is_approved:
            return []
        if self.sentence:
            return [coded_pair(self.source, self.target)]
        return list(coded_pairs_of(self.element))


def find_slots(unit: Element, ignores_division: bool = False) -> list[Slot]:
    """Return a unit's slots. With `ignores_division`, a whole element's source is never its `<seg-source>`."""
    slots = []
    for element in segments_in(unit):
        if element.find("{*}source") is None and element.find("{*}seg-source") is None:
            continue
        sentences = marked_sentences(element)
        if _are_separate(sentences, element):
            slots += _sentence_slots(element, sentences)
        else:
            slots.append(_whole_slot(element, sentences, ignores_division))
    return slots


def keep_division(element: Element, by_sentence: bool) -> None:
    """Make sure that an element which we have filled has the same slots when it is read again."""
    for group in element.findall(_DIVISION_GROUP):
        remove_element(group)
    if _are_separate(marked_sentences(element), element) == by_sentence:
        return
    namespace = namespace_of(element)
    group = etree.Element(f"{namespace}context-group", purpose=_DIVISION)
    context = etree.SubElement(group, f"{namespace}context", {"context-type": _DIVISION})
    context.text = "sentences" if by_sentence else "whole"
    add_children(element, [group])


def source_of(element: Element) -> Element | None:
    """Return the source to translate: `<seg-source>`, which is divided into sentences, or else `<source>`."""
    divided_source = element.find("{*}seg-source")
    if divided_source is not None:
        return divided_source
    return element.find("{*}source")


def make_empty_targets(slots: list[Slot]) -> list[Element]:
    """Return the elements that are to hold the translations of one element's slots, having added or emptied them."""
    element = slots[0].element
    whole_target = element.find("{*}target")
    if whole_target is None:
        whole_target = _add_target(element)
    targets = [whole_target]
    if slots[0].sentence:
        targets = target_marks_for(element, whole_target, [slot.source for slot in slots])
    for target in targets:
        target.text = None
        del target[:]
    return targets


def _are_separate(sentences: list[MarkedSentence], element: Element) -> bool:
    """Tell whether an element's sentences have states of their own, or some were translated apart from the others."""
    if not sentences:
        return False
    target_is_divided = any(sentence.target is not None for sentence in sentences)
    if _have_own_states(sentences):
        return target_is_divided or progress_of(element) == "untranslated"
    if not target_is_divided:
        return False
    division = element.findtext(_DIVISION_GROUP + "/{*}context")
    if division:
        return division.strip() == "sentences"
    if any(recorded_checksum(element, sentence.source, sentence.target) for sentence in sentences):
        return True
    blank_sentences = [sentence for sentence in sentences if sentence.is_blank]
    return 0 < len(blank_sentences) < len(sentences)


def _have_own_states(sentences: list[MarkedSentence]) -> bool:
    return any(sentence.definition is not None for sentence in sentences)


def _sentence_slots(element: Element, sentences: list[MarkedSentence]) -> list[Slot]:
    element_is_approved = is_approved(element, with_gaps=True)
    element_is_locked = inherited_attribute(element, "translate") == "no"
    slots = []
    for sentence in sentences:
        slot = Slot(
            element=element,
            source=sentence.source,
            target=sentence.target,
            is_blank=sentence.is_blank,
            is_approved=not sentence.is_blank and sentence.is_approved(element_is_approved),
            is_locked=element_is_locked or sentence.is_locked,
            sentence=sentence,
        )
        slots.append(slot)
    return slots


def _whole_slot(element: Element, sentences: list[MarkedSentence], ignores_division: bool) -> Slot:
    source = source_of(element)
    assert source is not None
    # Trados's sentences are one slot only if their target is undivided, and so it has to stay.
    if ignores_division or _have_own_states(sentences):
        source = next(element.iterfind("{*}source"), source)
    target = element.find("{*}target")
    is_blank = _is_blank(element, source, target)
    has_locked_sentence = any(sentence.is_locked for sentence in sentences)
    # An empty mark in the target is no gap if the source's mark is empty too.
    is_complete = bool(sentences) and not any(sentence.is_blank for sentence in sentences)
    return Slot(
        element=element,
        source=source,
        target=target,
        is_blank=is_blank,
        is_approved=not is_blank and is_approved(element, with_gaps=is_complete),
        is_locked=has_locked_sentence or inherited_attribute(element, "translate") == "no",
    )


def _is_blank(element: Element, source: Element, target: Element | None) -> bool:
    """Tell whether an element lacks a translation. A target of only codes is complete if its source has no text."""
    if target is not None and len(target) > 0 and not plain_text(source).strip():
        return False
    has_content = len(source) > 0 or bool((source.text or "").strip())
    return has_content and progress_of(element) == "untranslated"


def _add_target(element: Element) -> Element:
    """Add a target after the source, with the same indent and the same treatment of spaces."""
    source = source_of(element)
    assert source is not None
    target = etree.Element(f"{namespace_of(source)}target")
    space = source.get(XML_SPACE)
    if space:
        target.set(XML_SPACE, space)
    if source.get(XML_LANG):
        target.set(XML_LANG, language_holder(element).languages.target or "")

    previous = source.getprevious()
    indent = element.text if previous is None else previous.tail
    target.tail = source.tail
    source.tail = None
    source.addnext(target)
    source.tail = indent
    return target
