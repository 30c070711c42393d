"""PO. An entry with no translation gets one, marked fuzzy. The file's other lines stay byte for byte."""

import re
from typing import NamedTuple

import polib
from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from dragoman.documents.document import Document, DocumentWarning, InputFile, check_language, has_languages
from dragoman.documents.format_strings import message_of
from dragoman.documents.po.editor import Editor, combined, has_text, key_of, translations_of
from dragoman.documents.po.notes import Notes, notes_for, our_notes
from dragoman.documents.segments import EarlierTranslation, Segment, State, message_text
from dragoman.errors import DragomanError
from dragoman.formats.plural_forms import context_of, numbers_by_form, sources_by_form
from dragoman.formats.po import Catalogue, Lines, approved_entries, parse
from dragoman.protect.masking import mask
from dragoman.protect.spans.variables import has_branches
from dragoman.text.languages import base_language, spelled_tag
from dragoman.text.locales import locale_of
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

_SETTING = re.compile(
    r"translators?[-_]credits|(?:default|calendar|year measurement template):\S+|LTR|QT_LAYOUT_DIRECTION"
)
_FIELD = r"(?:d{1,4}|M{1,4}|[yY]{2,4}|[HhmsD]{1,2}|E{3,4}|[YjnFlgGiaA])"  # Of Java's, Qt's and PHP's dates.
_DATE_FORMAT = re.compile(rf"(?=.*(?:[yY]|MM|[Hhg]:)){_FIELD}(?:[-/.,: ]{{1,2}}{_FIELD}){{1,9}}")


class Skeleton(NamedTuple):
    catalogue: Catalogue
    blank: list[tuple[polib.POEntry, Lines, list[str]]]  # Each entry to fill, with the keyword of each of its units.
    header: dict[str, str]  # The fields to change.
    forms: int
    content: bytes


def extract(file: InputFile) -> Document[str, Skeleton]:
    content, catalogue = file.content, parse(file.content, file.name, file.encoding)
    lines = {key_of(entry): place.first + 1 for entry, place in catalogue.entries}
    if file.earlier:
        if any(has_text(entry) for entry, _ in catalogue.entries):
            check_language(file, catalogue.metadata.get("Language"))
        catalogue = parse(content := combined(catalogue, file.earlier), file.earlier.name)
        check_language(file.earlier, catalogue.metadata.get("Language"))
    ours = {place.first: notes for entry, place in catalogue.entries if (notes := our_notes(catalogue, entry, place))}
    entries = [each for each in catalogue.entries if each[1].first in ours or not all(translations_of(each[0]))]
    left = [entry.msgid for entry, _ in entries if not _is_text(entry)]
    entries = [each for each in entries if _is_text(each[0])]
    header, numbers = {}, numbers_by_form(catalogue.metadata.get("Plural-Forms", ""))
    needs_forms = "Plural-Forms" in catalogue.metadata or any(entry.msgid_plural for entry, _ in entries)
    if entries and needs_forms and not numbers:
        header["Plural-Forms"] = _plural_forms(file)
        numbers = numbers_by_form(header["Plural-Forms"])
    blank, units = [], list[Segment[str]]()
    for entry, place in entries:
        own = _units(entry, lines.get(key_of(entry), place.first + 1), numbers, ours.get(place.first))
        blank.append((entry, place, list(own)))
        units += own.values()
    languages = catalogue.metadata.get("X-Source-Language"), catalogue.metadata.get("Language")
    warnings = [DocumentWarning(TranslationWarning(WarningKind.NOT_TEXT, *left))] if left else []
    approved = approved_entries(catalogue) if has_languages(file, *languages) else []
    skeleton = Skeleton(catalogue, blank, header, len(numbers), content)
    kept = sum(has_text(entry) and place.first not in ours for entry, place in catalogue.entries)
    return Document(file, units, skeleton, [languages], warnings, approved, sorted(map(repr, lines)), kept)


def render(document: Document[str, Skeleton]) -> bytes:
    (catalogue, blank, header, forms, content), file = document.skeleton, document.file
    editor, found, is_changed = Editor(catalogue), iter(document.segments), False
    for entry, place, keywords in blank:
        own = {keyword: next(found) for keyword in keywords}
        if own and all(unit.state is State.KEPT for unit in own.values()):
            continue
        values, is_changed = {keyword: message_text(each) for keyword, each in own.items()}, True
        editor.fill(place, values, forms)
        if "fuzzy" not in entry.flags:
            editor.mark_fuzzy(place)
        outcomes = [unit.provenance for unit in own.values() if unit.was_attempted]
        is_all_ours = len(values) == (forms if entry.msgid_plural else 1)
        if notes := our_notes(catalogue, entry, place):
            editor.remove(notes.lines)
        editor.comment(place, notes_for(entry, outcomes, list(values.values()) if is_all_ours else None))
    if not is_changed:
        return content

    if (catalogue.metadata.get("Language") == "" or not catalogue.header) and file.target != "und":
        header["Language"] = spelled_tag(file.target).replace("-", "_")
    editor.set_fields(header)
    editor.declare_utf8()
    return editor.content()


def _is_text(entry: polib.POEntry) -> bool:
    """Tell words to translate from a setting, a date's format or a request for the translator's own name."""
    if _SETTING.fullmatch(entry.msgid) or _DATE_FORMAT.fullmatch(entry.msgid) or "OF TRANSLATORS" in str(entry.msgctxt):
        return False
    return has_letters(mask(entry.msgid).text + mask(entry.msgid_plural).text) or has_branches(entry.msgid)


def _units(entry: polib.POEntry, line: int, numbers: list[set[int]], notes: Notes | None) -> dict[str, Segment[str]]:
    """Return a unit for each keyword that is blank, or for all if our `notes` show that nobody has touched them."""
    units = {}
    for form, text in enumerate(sources_by_form(entry, numbers) if entry.msgid_plural else [entry.msgid]):
        present = entry.msgstr or entry.msgstr_plural.get(form)
        if notes or not present:
            pieces, message = message_of(text, entry.flags, has_shortcuts=True)
            fill = EarlierTranslation(present, notes.has_approved) if notes and present else None
            unit = Segment(
                line, pieces, context_of(entry, form, len(numbers)), repr((*key_of(entry), form)), message, fill
            )
            units[f"msgstr[{form}]" if entry.msgid_plural else "msgstr"] = unit
    return units


def _plural_forms(file: InputFile) -> str:
    try:
        return get_plural(locale_of(file.target) or base_language(file.target)).plural_forms
    except (UnknownLocaleError, ValueError) as error:
        raise DragomanError(
            f"{file.name} needs plural forms, and those of {file.target} aren't known. Add Plural-Forms to its header."
        ) from error
