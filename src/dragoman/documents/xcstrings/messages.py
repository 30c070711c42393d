"""The texts of a catalogue as messages, with the directives and the Markdown that Foundation reads in them."""

import re
from functools import partial

from dragoman.documents import printf
from dragoman.documents.codes import Code, Fragment
from dragoman.documents.date_patterns import is_date_pattern
from dragoman.documents.format_strings import read_message
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.resources.tree import printf_flags
from dragoman.documents.segments import Message
from dragoman.documents.xcstrings.slots import Slot
from dragoman.formats.xcstrings.localizations import PHRASES, plural_category

# A link, or words with attributes, as in ^[3 file](inflect: true).
_MARKED_WORDS = re.compile(r"(?P<opening>\^?\[)(?P<words>[^\[\]]*+)(?P<closing>\]\((?:[^()\[\]]|\(\w++\))++\))")
_ARGUMENT_LABEL = re.compile(r"(%(?:\d+\$)?)\(\w+\)")  # As in %1$(name)@. It only names a parameter in Swift.
_LINE_END = Code("divider", "\n", text="\n")


def read_slot(slot: Slot) -> tuple[Fragment[str], Message[str]]:
    """Return a slot's source as a fragment, and the message that can write its translation."""
    flags = printf_flags(slot.source)
    _, message = read_message(slot.source, flags)
    message = message._replace(breaks_program=partial(_breaks_program, slot=slot))
    if is_date_pattern(slot.source):
        return [Code("word", slot.source, text=slot.source)], message
    if slot.path[-1] != PHRASES:
        return _read_text(slot.source, flags), message

    fragment: Fragment[str] = []
    for phrase in slot.source.split("\n"):
        fragment += [*_read_text(phrase, flags), _LINE_END]
    return fragment[:-1], message


def _read_text(text: str, flags: list[str]) -> Fragment[str]:
    fragment: Fragment[str] = []
    position = 0
    for match in _MARKED_WORDS.finditer(text):
        opening = match["opening"]
        closing = match["closing"]
        fragment += _read_words(text[position : match.start()], flags)
        fragment.append(Code("open", opening, name="link", text=opening))
        fragment += _read_words(match["words"], flags)
        fragment.append(Code("close", closing, name="link", keeps_order="%" in closing, text=closing))
        position = match.end()
    return fragment + _read_words(text[position:], flags)


def _read_words(text: str, flags: list[str]) -> Fragment[str]:
    fragment, _ = read_message(text, flags)
    return fragment


def _breaks_program(translation: str, slot: Slot) -> bool:
    source = _comparable(slot.source, slot)
    is_plural_form = bool(plural_category(slot.path))
    translation = _comparable(translation, slot)
    if not has_other_placeholders(translation, source, printf_flags(source), is_plural_form):
        return False
    # A substitution may name its own argument, and so be put in any order.
    return "#@" not in source or _argument_types(translation) != _argument_types(source)


def _argument_types(text: str) -> list[str]:
    arguments = printf.read_arguments(text, printf.C) or {}
    return sorted(arguments.values())


def _comparable(text: str, slot: Slot) -> str:
    """Leave out the labels of arguments, and a substitution's own number, which may be `%arg`, `%lld` or absent."""
    text = _ARGUMENT_LABEL.sub(r"\1", text)
    if slot.specifier:
        return re.sub(rf"%(?:\d+\$)?(?:arg|{re.escape(slot.specifier)})", "", text)
    return text
