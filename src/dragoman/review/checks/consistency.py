"""Find the sources that one document has translated in two ways."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import shorten
from typing import NamedTuple

from dragoman.protect.markers import without_tags
from dragoman.text.lines import tidy
from dragoman.warnings import TranslationWarning, WarningKind

SHOWN_CHARACTERS = 100  # The other translation is cut to this length.


class Occurrence(NamedTuple):
    """An occurrence is a source with the translation that it has on one line."""

    source: str
    translation: str
    line: int
    context: str = ""  # Such as gettext's msgctxt, or a plural form. Sources of different contexts may well differ.


def check_consistency(occurrences: Sequence[Occurrence], place_noun: str = "line") -> dict[int, TranslationWarning]:
    """Warn of each occurrence whose source has another translation too. The result is keyed by their indices."""
    indexes_by_source = defaultdict(list)
    for index, occurrence in enumerate(occurrences):
        indexes_by_source[occurrence.source.strip(), occurrence.context].append(index)

    warnings: dict[int, TranslationWarning] = {}
    for indexes in indexes_by_source.values():
        if len(indexes) > 1:
            warnings |= _compare({index: occurrences[index] for index in indexes}, place_noun)
    return warnings


def _compare(occurrences: dict[int, Occurrence], place_noun: str) -> dict[int, TranslationWarning]:
    """Compare the occurrences of one source. Each is told of the first whose wording differs from its own."""
    wordings = {index: tidy(without_tags(occurrence.translation)) for index, occurrence in occurrences.items()}
    first_lines: dict[str, int] = {}
    for index, wording in wordings.items():
        first_lines.setdefault(wording, occurrences[index].line)
    if len(first_lines) == 1:
        return {}

    first, second, *_ = first_lines
    warnings = {}
    for index, wording in wordings.items():
        other = second if wording == first else first
        shown = f"{place_noun} {first_lines[other]}: {shorten(other, SHOWN_CHARACTERS)}"
        warnings[index] = TranslationWarning(WarningKind.TWO_TRANSLATIONS, shown)
    return warnings
