"""What a PO entry is to the rest of Dragoman: a segment for each of its forms, or else an orphan for each."""

import re
from functools import lru_cache, partial

from dragoman.documents.document import Orphan
from dragoman.documents.format_strings import read_message
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.po.notes import earlier_translation
from dragoman.documents.segments import Segment
from dragoman.formats.plural_forms import context_of, sources_by_form
from dragoman.formats.po_syntax import PoEntry
from dragoman.protect.masking import mask
from dragoman.protect.spans.variables import has_branches
from dragoman.text.plurals import TargetForm
from dragoman.text.words import has_letters

# A program reads the translations of these msgids as settings, or as the translator's own name.
_SETTING = re.compile(
    r"translators?[-_]credits|(?:default|calendar|year measurement template):\S+|LTR|QT_LAYOUT_DIRECTION"
)
_DATE_FIELD = r"(?:d{1,4}|M{1,4}|[yY]{2,4}|[HhmsD]{1,2}|E{3,4}|[YjnFlgGiaA])"  # Of Java's, Qt's and PHP's dates.
_DATE_FORMAT = re.compile(
    rf"""
    (?=.*(?:[yY]|MM|[Hhg]:))                                # It has a year, a month or an hour,
    {_DATE_FIELD} (?:[-/.,: ]{{1,2}} {_DATE_FIELD}){{1,9}}  # and only fields with punctuation between them.
    """,
    re.VERBOSE,
)


def is_text(entry: PoEntry) -> bool:
    """Tell whether an entry has words to translate, and isn't a setting, a date's format or a request for a name."""
    # KDE uses this context for translators' names and addresses.
    asks_for_credit = "OF TRANSLATORS" in (entry.msgctxt or "")
    return not asks_for_credit and _has_words(entry.msgid, entry.msgid_plural)


def segments_of(entry: PoEntry, line: int, form_numbers: list[set[int]]) -> list[Segment[str]]:
    """Return a segment for each of an entry's forms, in order. `form_numbers` is from `numbers_by_form`."""
    sources = _sources_of(entry, form_numbers)
    is_plural = bool(entry.msgid_plural)
    if is_plural and all(entry.translations):
        # To add a form that it lacks would make a finished entry fuzzy, and so hide it from the program's users.
        sources = sources[: max(entry.msgstr_plural) + 1]

    segments = []
    for form, source in enumerate(sources):
        fragment, message = read_message(source, entry.flags, has_shortcuts=True, is_plural_form=is_plural)
        if is_plural:
            message = message._replace(breaks_program=partial(breaks_program, entry=entry))
        segment = Segment(
            line=line,
            source=fragment,
            context=context_of(entry, form, len(form_numbers)),
            key=_key_of(entry, form),
            name=entry.msgid,
            message=message,
            forms=_target_forms(entry, source, form_numbers[form]) if is_plural else (),
            earlier=earlier_translation(entry, form),
        )
        segments.append(segment)
    return segments


def orphans_of(entry: PoEntry, form_numbers: list[set[int]], must_go: bool = False) -> list[Orphan]:
    """Return an orphan for each of an entry's forms that has a translation."""
    sources = dict(enumerate(_sources_of(entry, form_numbers)))
    orphans = []
    for form in _forms_of(entry):
        translation = earlier_translation(entry, form)
        if not translation:
            continue
        orphan = Orphan(
            id=_key_of(entry, form),
            line=entry.first_line + 1,
            name=entry.msgid,
            translation=translation,
            source=sources.get(form, entry.msgid_plural),
            context=context_of(entry, form, len(form_numbers)),
            must_go=must_go,
        )
        orphans.append(orphan)
    return orphans


def breaks_program(translation: str, entry: PoEntry) -> bool:
    """Tell whether a translation fits neither of an entry's sources. Every plural form is given the same arguments."""
    if not has_other_placeholders(translation, entry.msgid, entry.flags):
        return False
    if not entry.msgid_plural:
        return True
    return has_other_placeholders(translation, entry.msgid_plural, entry.flags, is_plural_form=True)


def orphan_ids(entry: PoEntry) -> set[str]:
    return {_key_of(entry, form) for form in _forms_of(entry) if entry.translation(form)}


@lru_cache(maxsize=1 << 14)  # A template is read once for each language.
def _has_words(msgid: str, msgid_plural: str) -> bool:
    if _SETTING.fullmatch(msgid) or _DATE_FORMAT.fullmatch(msgid):
        return False
    return has_letters(mask(msgid).text) or has_letters(mask(msgid_plural).text) or has_branches(msgid)


def _target_forms(entry: PoEntry, source: str, numbers: set[int]) -> tuple[TargetForm, ...]:
    """Describe the form that is for these numbers, unless its source is a singular that doesn't show the count."""
    if len(mask(source).spans) < len(mask(entry.msgid_plural).spans):
        return ()
    is_singular = source == entry.msgid and 1 in numbers
    return (TargetForm(tuple(sorted(numbers)), source_category="one" if is_singular else "other"),)


def _forms_of(entry: PoEntry) -> list[int]:
    return sorted(entry.msgstr_plural) or [0]


def _key_of(entry: PoEntry, form: int) -> str:
    return repr((entry.msgctxt, entry.msgid, form))


def _sources_of(entry: PoEntry, form_numbers: list[set[int]]) -> list[str]:
    if entry.msgid_plural:
        return sources_by_form(entry, form_numbers)
    return [entry.msgid]
