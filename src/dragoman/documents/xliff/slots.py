"""Slots, which are the parts of an XLIFF file that each take one translation."""

from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from dragoman.documents.xliff.sentences import MarkedSentence, target_mark_for
from dragoman.formats.coded_pairs import coded_pair
from dragoman.formats.inline_codes import XML_SPACE, plain_text
from dragoman.formats.pairs import Pair
from dragoman.formats.safe_xml import XML_LANG, Element, namespace_of
from dragoman.formats.xliff_segments import coded_pairs_of, is_approved, language_holder, progress_of


class Slot(NamedTuple):
    """A slot is a whole element, or one of the sentences that an element of version 1 marks."""

    element: Element
    source: Element
    sentence: MarkedSentence | None = None

    @property
    def target(self) -> Element | None:
        if self.sentence:
            return self.sentence.target
        return self.element.find("{*}target")

    @property
    def trados_definition(self) -> Element | None:
        """Return the element with the slot's own state, if it is a sentence of an SDLXLIFF file."""
        if self.sentence:
            return self.sentence.definition
        return None

    @property
    def is_locked(self) -> bool:
        return self.sentence is not None and self.sentence.is_locked

    @property
    def is_blank(self) -> bool:
        """Tell whether the slot lacks a translation. A target of only codes is complete if its source has no text."""
        if self.sentence:
            return self.sentence.is_blank
        target = self.target
        if target is not None and len(target) > 0 and not plain_text(self.source).strip():
            return False
        has_content = len(self.source) > 0 or bool((self.source.text or "").strip())
        return has_content and progress_of(self.element) == "untranslated"

    def approved_pairs(self) -> list[Pair]:
        """Return the slot's pairs for a memory, or an empty list if the slot isn't approved."""
        if self.sentence:
            if self.sentence.is_approved(self.element):
                return [coded_pair(self.source, self.target)]
        elif is_approved(self.element):
            return list(coded_pairs_of(self.element))
        return []


def source_of(element: Element) -> Element | None:
    """Return the source to translate: `<seg-source>`, which is divided into sentences, or else `<source>`."""
    divided_source = element.find("{*}seg-source")
    if divided_source is not None:
        return divided_source
    return element.find("{*}source")


def make_empty_target(slot: Slot) -> Element:
    """Return the element that is to hold a slot's translation, having added it or emptied it."""
    target = slot.element.find("{*}target")
    if target is None:
        target = _add_target(slot.element)
    if slot.sentence:
        target = target_mark_for(slot.element, target, slot.sentence)
    target.text = None
    del target[:]
    return target


def copy_tree(root: Element, slots: list[Slot]) -> tuple[Element, list[Slot]]:
    """Return a copy of a whole file's tree, and the same slots within the copy."""
    new_root = deepcopy(root.getroottree()).getroot()
    originals: set[Element | None] = set()
    for slot in slots:
        originals.update([slot.element, slot.source, slot.target, slot.trados_definition])
    copies: dict[Element | None, Element] = {}
    for original, copy in zip(root.iter(), new_root.iter(), strict=True):
        if original in originals:
            copies[original] = copy

    new_slots = []
    for slot in slots:
        source = copies[slot.source]
        sentence = None
        if slot.sentence:
            sentence = MarkedSentence(source, copies.get(slot.target), copies.get(slot.trados_definition))
        new_slots.append(Slot(copies[slot.element], source, sentence))
    return new_root, new_slots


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
