"""The slots of a text: the numbers, placeholders, tags and symbols in which an exact match may differ from it."""

from collections import defaultdict
from typing import NamedTuple

from dragoman.memory.keys import spans_of
from dragoman.protect.masking import tag_partners
from dragoman.protect.numbers import Number, find_numbers
from dragoman.protect.spans import Span
from dragoman.text.edits import Edit, EditedText

_MARKUP_ROLES = ("tag", "symbol")


class TextSlot(NamedTuple):
    """A slot is a span or a number of a text."""

    start: int
    end: int
    text: str
    role: str  # A span's role, or "number".
    name: str  # The key by which it is found in a translation: a number's digits, or else the slot's text.
    number: Number | None = None


class Slots(NamedTuple):
    """A text with its slots, which are of two sorts. Each list is in the text's order."""

    text: str
    fields: list[TextSlot]  # Numbers and placeholders.
    markup: list[TextSlot]  # Tags and symbols.


def find_slots(text: str, language: str) -> Slots:
    spans = spans_of(text)
    slots = _span_slots(text, spans)
    for number in find_numbers(blank_spans(text, spans, "\0"), language):
        written = text[number.start : number.end]
        slots.append(TextSlot(number.start, number.end, written, role="number", name=number.digits, number=number))
    slots.sort(key=lambda slot: slot.start)
    fields = [slot for slot in slots if slot.role not in _MARKUP_ROLES]
    markup = [slot for slot in slots if slot.role in _MARKUP_ROLES]
    return Slots(text, fields, markup)


def _span_slots(text: str, spans: list[Span]) -> list[TextSlot]:
    """Return a slot for each span.

    A closing tag is named after its opening tag, because the closing tags of two different links look the same.
    """
    partners = tag_partners(text, spans)
    slots: list[TextSlot] = []
    for index, span in enumerate(spans):
        span_text = text[span.start : span.end]
        name = span_text
        if index in partners and partners[index] < index:
            name = "/" + slots[partners[index]].text
        slots.append(TextSlot(span.start, span.end, span_text, role=span.role, name=name))
    return slots


def blank_spans(text: str, spans: list[Span], blank: str) -> str:
    """Return a text of the same length, with `blank` for each character of these spans."""
    edits = [Edit(span.start, span.end, blank * (span.end - span.start)) for span in spans]
    return EditedText(text, edits).text


def slots_by_name(slots: list[TextSlot]) -> defaultdict[str, list[TextSlot]]:
    groups = defaultdict(list)
    for slot in slots:
        groups[slot.name].append(slot)
    return groups
