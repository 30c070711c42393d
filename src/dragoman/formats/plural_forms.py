"""The plural forms of a PO file: which numbers each applies to, and which of an entry's two sources it translates."""

import gettext
import re

from dragoman.formats.po_syntax import PoEntry
from dragoman.protect.spans import find_spans

MAX_FORMS = 10

_NUMBERS = range(200)  # These are enough numbers to show what a rule does.
_PLURAL_RULE = re.compile(r"nplurals\s*=\s*(?P<count>\d{1,2})\s*;\s*plural\s*=\s*(?P<expression>[^;]+)")


def numbers_by_form(plural_forms: str) -> list[set[int]]:
    """Return the small numbers that each form applies to, or an empty list for an unusable rule, as in a template."""
    rule = _PLURAL_RULE.search(plural_forms)
    if not rule:
        return []
    try:
        form_of = gettext.c2py(rule["expression"])
        forms = {number: form_of(number) for number in _NUMBERS}
    except (ValueError, ArithmeticError):
        return []
    form_count = min(int(rule["count"]), MAX_FORMS)
    return [{number for number in _NUMBERS if forms[number] == form} for form in range(form_count)]


def sources_by_form(entry: PoEntry, form_numbers: list[set[int]]) -> list[str]:
    """Return the text that each form translates. `form_numbers` is from `numbers_by_form`.

    The form for 1 translates the singular. But where that form applies to other numbers too, as to 21 in Russian and to
    all numbers in Korean, it needs the plural's placeholders.
    """
    has_same_placeholders = _placeholders(entry.msgid) == _placeholders(entry.msgid_plural)
    singular_suits_any_number = has_same_placeholders and len(form_numbers) > 1
    sources = []
    for numbers in form_numbers:
        if 1 in numbers and (numbers <= {0, 1} or singular_suits_any_number):
            sources.append(entry.msgid)
        else:
            sources.append(entry.msgid_plural)
    return sources


def context_of(entry: PoEntry, form: int, form_count: int) -> str:
    """Return a translation's context. Where plural forms may share a source, the form's number is added."""
    context = entry.msgctxt or ""
    if entry.msgid_plural and (form_count > 2 or entry.msgid == entry.msgid_plural):
        context += f" [plural form {form}]"
    return context.strip()


def _placeholders(text: str) -> list[str]:
    return sorted(text[span.start : span.end] for span in find_spans(text))
