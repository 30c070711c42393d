"""Fit an approved translation to a text that differs from its source only in numbers, placeholders or tags.

If "Wait 5 days" is approved as "Warte 5 Tage", then "Wait 7 days" is "Warte 7 Tage". Throughout, `old` refers to the
approved source, `new` to the text being translated, and `written` to the approved translation.

A slot is a part that may differ: either a field (a number or a placeholder) or markup (a tag or a symbol). A marker,
such as `<m1>` or `{m2}`, stands for one of a document's inline codes.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from dragoman.memory.keys import spans_of, template_of, without_markup
from dragoman.memory.restyling import StyledText, restyle
from dragoman.memory.slots import Slots, TextSlot, blank_spans, find_slots, slots_by_name
from dragoman.protect.markers import MARKER, without_tags
from dragoman.protect.masking import mask, unmask
from dragoman.protect.number_words import MAX_SPELLED, spells_number
from dragoman.protect.numbers import PassageInLanguage, written_in
from dragoman.protect.spans.variables import has_branches, is_unnumbered
from dragoman.text.edits import Edit, EditedText
from dragoman.text.languages import Languages
from dragoman.text.lines import tidy_source
from dragoman.text.locales import locale_of


class AdaptedTranslation(NamedTuple):
    """An approved translation that has been fitted to a text."""

    text: str
    is_equal: bool  # The two sources differ at most in their tags and spaces.
    has_markup: bool = True  # False if the new text's tags have still to be inserted into the translation.
    is_sure: bool = True  # False if two tags may have been taken for each other.
    replaced: Sequence[str] = ()  # The numbers and placeholders that were put in.
    is_restyled: bool = False  # It was given another frame, closing mark or capitals.


class _SlotPair(NamedTuple):
    """A slot of the approved source, and the corresponding slot of the new text."""

    old: TextSlot
    new: TextSlot


def adapt_translation(source: str, target: str, text: str, languages: Languages) -> AdaptedTranslation | None:
    """Adapt `target`, the approved translation of `source`, to `text`. Return None if that can't be done safely."""
    if tidy_source(source) == tidy_source(text) and (has_branches(text) or _has_markers_of(text, target)):
        return AdaptedTranslation(target, is_equal=True)
    if has_branches(text):
        return None
    if _template(source) == _template(text):
        return _adapt_template(source, target, text, languages)
    return _adapt_style(source, target, text, languages)


def _template(text: str) -> str:
    return template_of(text, spans_of(text))


def _adapt_style(source: str, target: str, text: str, languages: Languages) -> AdaptedTranslation | None:
    """Adapt a translation to a text that differs from its source in its frame, its closing mark or its capitals."""
    source_language, _ = languages
    old = StyledText.of(source, source_language)
    new = StyledText.of(text, source_language)
    if not target or _template(old.body).casefold() != _template(new.body).casefold():
        return None
    adapted = _adapt_template(old.body, target, new.body, languages)
    restyled = restyle(adapted.text, old, new, languages) if adapted else None
    if not adapted or not restyled:
        return None
    return adapted._replace(text=restyled, is_equal=False, is_restyled=True)


def _adapt_template(source: str, target: str, text: str, languages: Languages) -> AdaptedTranslation | None:
    """Adapt a translation to a text that differs from its source only in numbers, placeholders and tags."""
    source_language, target_language = languages
    old = find_slots(source, source_language)
    new = find_slots(text, source_language)
    written = find_slots(target, target_language)
    return _adapt_slots(old, new, written, languages)


def _adapt_slots(old: Slots, new: Slots, written: Slots, languages: Languages) -> AdaptedTranslation | None:
    """Give a translation the new fields and, if the two sources have their tags at the same positions, the new tags."""
    field_edits = _field_edits(old, new, written, languages)
    if field_edits is None:
        return None
    replaced = _replaced_fields(old, new)
    is_equal = not replaced and _visible_text(old) == _visible_text(new)

    markup_edits = _markup_edits(old, new, written)
    if markup_edits is not None:
        translation = EditedText(written.text, sorted(field_edits + markup_edits)).text
        if _has_markers_of(new.text, translation):
            is_sure = all(map(_change_alike, _changes(old.markup, new.markup).values()))
            return AdaptedTranslation(translation, is_equal, is_sure=is_sure, replaced=replaced)

    # The translation loses its own tags, and the new text's tags are inserted later by the word alignment.
    translation = EditedText(written.text, field_edits).text
    if old.markup or new.markup or not _has_markers_of(new.text, translation):
        translation = _strip_markup(translation)
    if not _has_markers_of(_strip_markup(new.text), translation):
        return None
    return AdaptedTranslation(translation, is_equal, has_markup=not new.markup, replaced=replaced)


def _changes(old_slots: list[TextSlot], new_slots: list[TextSlot]) -> dict[str, list[_SlotPair]]:
    """Pair the slots in order, and group them by their old name. Return the groups in which any slot has changed."""
    groups = defaultdict(list)
    for old, new in zip(old_slots, new_slots, strict=True):
        groups[old.name].append(_SlotPair(old, new))
    return {name: pairs for name, pairs in groups.items() if any(old.text != new.text for old, new in pairs)}


def _change_alike(pairs: list[_SlotPair]) -> bool:
    """Tell whether all the slots of one name get the same text, so that it doesn't matter which is which."""
    return len({pair.new.text for pair in pairs}) == 1


def _field_edits(old: Slots, new: Slots, written: Slots, languages: Languages) -> list[Edit] | None:
    """Return the edits that give a translation the new fields, or None if their positions or forms are unclear."""
    if len(old.fields) != len(new.fields):
        return None
    edits: list[Edit] = []
    written_by_name = slots_by_name(written.fields)
    for name, pairs in _changes(old.fields, new.fields).items():
        if len(written_by_name[name]) != len(pairs):
            return None
        if not (_change_alike(pairs) or is_unnumbered(name)):  # Only a variable such as %s is sure to keep its order.
            return None
        for pair, written_slot in zip(pairs, written_by_name[name], strict=True):
            text: str | None = pair.new.text
            if pair.old.number or pair.new.number:
                text = _write_number(pair, written_slot, written.text, languages)
            if text is None:
                return None
            edits.append(Edit(written_slot.start, written_slot.end, text))
    return sorted(edits)


def _write_number(pair: _SlotPair, written: TextSlot, translation: str, languages: Languages) -> str | None:
    """Return a new number as it is to be written, or None if the words around it would have to change too."""
    source_language, target_language = languages
    old = pair.old.number
    new = pair.new.number
    if not (old and new):
        return None
    if old.value is not None and new.value is not None:
        is_ordinal = translation[written.end : written.end + 1].isalpha()  # As in 1er and 2nd.
        if _changes_words(PassageInLanguage(translation, target_language), old.value, new.value, is_ordinal):
            return None
    if new.text.isdigit():
        return pair.new.text
    if not old.text.isdigit():  # The translator has shown whether its separators change.
        new = new._replace(is_quantity=written.text != pair.old.text)
    return written_in(new, source_language, target_language)


def _changes_words(translation: PassageInLanguage, old_value: Decimal, new_value: Decimal, is_ordinal: bool) -> bool:
    """Tell whether a new number needs another plural or ordinal form, or the old number also occurs in words."""
    locale = locale_of(translation.language)
    if not locale:
        return False
    rules = [locale.plural_form]
    if is_ordinal:
        rules.append(locale.ordinal_form)
    if any(rule(abs(old_value.normalize())) != rule(abs(new_value.normalize())) for rule in rules):
        return True
    # As in "trente (30) jours". The word for 1 is an article in too many languages to tell.
    may_be_spelled = 1 < old_value <= MAX_SPELLED and old_value % 1 == 0
    return may_be_spelled and spells_number(translation, int(old_value))


def _replaced_fields(old: Slots, new: Slots) -> list[str]:
    """Return the new text's fields that differ from the corresponding fields of the approved source."""
    replaced: list[str] = []
    for old_field, new_field in zip(old.fields, new.fields, strict=True):
        if old_field.text != new_field.text and not _may_be_same_variable(old_field, new_field):
            replaced.append(new_field.text)
    return replaced


def _may_be_same_variable(old: TextSlot, new: TextSlot) -> bool:
    """Tell whether two variables may be the same, as a marker doesn't show what it stands for."""
    return old.role == new.role == "variable" and bool(MARKER.fullmatch(old.text) or MARKER.fullmatch(new.text))


def _markup_edits(old: Slots, new: Slots, written: Slots) -> list[Edit] | None:
    """Return the edits that give a translation the new tags, or None if there are none or the tags don't match."""
    if not new.markup or _markup_layout(old) != _markup_layout(new):
        return None
    edits: list[Edit] = []
    written_by_name = slots_by_name(written.markup)
    for name, pairs in _changes(old.markup, new.markup).items():
        if len(written_by_name[name]) != len(pairs):
            return None
        for pair, written_slot in zip(pairs, written_by_name[name], strict=True):
            edits.append(Edit(written_slot.start, written_slot.end, pair.new.text))
    return edits


def _visible_text(slots: Slots) -> tuple[str, list[str]]:
    """Return what a reader sees of a text: its words with their variables masked, and its symbols."""
    words = tidy_source(without_markup(slots.text, ("variable",)))
    return words, [slot.text for slot in slots.markup if slot.role == "symbol"]


def _markup_layout(slots: Slots) -> list[tuple[int, bool]]:
    """Return how many letters outside spans precede each tag or symbol, and whether it is a closing tag."""
    text = blank_spans(slots.text, spans_of(slots.text), " ")
    layout: list[tuple[int, bool]] = []
    letter_count = 0
    position = 0
    for slot in slots.markup:
        letter_count += sum(map(str.isalpha, text[position : slot.start]))
        position = slot.start
        layout.append((letter_count, slot.text.startswith("</")))
    return layout


def _strip_markup(text: str) -> str:
    """Return a text without its tags and symbols, and without the double spaces that they leave."""
    masked = mask(without_tags(text))
    stripped = unmask(masked.text, masked.spans, markup=[]).text
    if stripped == text:
        return text
    return re.sub("  +", " ", stripped).strip()


def _has_markers_of(text: str, translation: str) -> bool:
    """Tell whether a translation has exactly a text's markers and, if the text has markers, the same other tags."""
    markers = sorted(MARKER.findall(text))
    if markers != sorted(MARKER.findall(translation)):
        return False
    return not markers or _other_tags(text) == _other_tags(translation)


def _other_tags(text: str) -> list[str]:
    """Return the tags of a text that aren't markers."""
    text = without_tags(text)
    return sorted(text[span.start : span.end] for span in spans_of(text) if span.role == "tag")
