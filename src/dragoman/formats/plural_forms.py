"""The plural forms of a PO file: which numbers each serves, and which of an entry's two sources it translates."""

import gettext
import re
from contextlib import suppress

import polib

from dragoman.protect.spans import find_spans

MAX_FORMS = 10


def numbers_by_form(plural_forms: str) -> list[set[int]]:
    """Return the numbers up to 200 that each form serves, or nothing if the rule is unusable, as a template's is."""
    if match := re.search(r"nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=\s*([^;]+)", plural_forms):
        with suppress(ValueError, ArithmeticError):
            form_of = gettext.c2py(match[2])
            forms = range(min(int(match[1]), MAX_FORMS))
            return [{number for number in range(200) if form_of(number) == form} for form in forms]
    return []


def sources_by_form(entry: polib.POEntry, numbers: list[set[int]]) -> list[str]:
    """Return the text that each form translates.

    The form for 1 comes from the singular. But where it serves other numbers too, as for 21 in Russian and for all in
    Korean, it needs the plural's placeholders.
    """
    fields = [
        sorted(text[start:end] for start, end, _ in find_spans(text)) for text in (entry.msgid, entry.msgid_plural)
    ]
    alike = fields[0] == fields[1] and len(numbers) > 1
    return [entry.msgid if 1 in each and (each <= {0, 1} or alike) else entry.msgid_plural for each in numbers]


def context_of(entry: polib.POEntry, form: int, forms: int) -> str:
    """Return the context of a translation. Where two forms have one source, only their numbers tell them apart."""
    own = f"[plural form {form}]" if entry.msgid_plural and forms > 2 else ""
    return f"{entry.msgctxt or ''} {own}".strip()
