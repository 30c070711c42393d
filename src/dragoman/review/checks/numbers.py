"""Check that a translation has its source's numbers, and no others."""

import re

from dragoman.protect.constraints import Constraints
from dragoman.protect.masking import MASK
from dragoman.protect.number_audit import audit_numbers
from dragoman.text.languages import Languages
from dragoman.warnings import TranslationWarning, WarningKind

_DIGIT = re.compile(r"\d")


def check_numbers(source: str, translation: str, languages: Languages) -> list[TranslationWarning]:
    """Warn of each number that only one side has. The other side may have it in words, or in its own format or unit."""
    if not _DIGIT.search(source + translation):
        return []
    source = source.replace(MASK, "…")
    audit = audit_numbers(translation, Constraints(source, spans=(), terms=[]), *languages)
    slips = [slip for slip in audit.slips if not slip.is_conversion]
    missing = [slip.original for slip in slips] + [source[term.start : term.end] for term in audit.missing]
    added = [slip.written for slip in slips] + audit.added
    replaced = {slip.original for slip in audit.slips}
    doubted = [number for number in audit.forced + audit.doubted if number not in replaced]

    warnings = []
    if missing:
        warnings.append(TranslationWarning(WarningKind.NUMBER_MISSING, *missing))
    if added:
        warnings.append(TranslationWarning(WarningKind.NUMBER_ADDED, *added))
    if doubted:  # Its sign, scale, currency or unit differs.
        warnings.append(TranslationWarning(WarningKind.NUMBER_DOUBTED, *doubted))
    return warnings
