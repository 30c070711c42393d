"""PO. An entry with no translation gets one, marked fuzzy. The file's other lines stay byte for byte."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from dragoman.documents.document import Document, DocumentWarning, InputFile, check_language, has_languages
from dragoman.documents.format_strings import read_message
from dragoman.documents.po.earlier import update_earlier_file
from dragoman.documents.po.editor import PoEditor
from dragoman.documents.po.notes import OurNotes, find_our_notes, review_note, signature
from dragoman.documents.segments import EarlierTranslation, FileMark, Segment, State, message_text
from dragoman.errors import DragomanError
from dragoman.formats.plural_forms import context_of, numbers_by_form, sources_by_form
from dragoman.formats.po import approved_entries
from dragoman.formats.po_syntax import Catalogue, EntryKey, PoEntry, parse
from dragoman.protect.masking import mask
from dragoman.protect.spans.variables import has_branches
from dragoman.text.languages import base_language, spell_tag
from dragoman.text.locales import locale_of
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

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


class OpenEntry(NamedTuple):
    """An open entry is one that we may write to: a msgstr is blank, or we wrote them all and nobody has edited them."""

    entry: PoEntry
    our_notes: OurNotes | None
    segment_indices: dict[str, int]  # For each keyword to fill, such as `msgstr[1]`: its index in `Document.segments`.


@dataclass(frozen=True)
class PoSkeleton:
    content: bytes  # The input or, if there is an earlier file, that file as the input has updated it.
    catalogue: Catalogue  # `content`, parsed.
    open_entries: list[OpenEntry]
    form_count: int  # How many plural forms the target language has.
    new_plural_rule: str | None  # A rule to put in the header, if the header lacks a usable rule.


class _EntryToFill(NamedTuple):
    entry: PoEntry
    our_notes: OurNotes | None


class _Survey(NamedTuple):
    to_fill: list[_EntryToFill]
    kept_count: int  # How many entries have a translation that a person or another tool wrote or edited.
    warnings: list[DocumentWarning]


def extract(file: InputFile) -> Document[str, PoSkeleton]:
    content = file.content
    catalogue = parse(content, file.name, file.encoding)
    input_lines = {entry.key: entry.first_line + 1 for entry in catalogue.entries}
    if file.earlier:
        content, catalogue = _combine_with_earlier(catalogue, file, file.earlier)

    survey = _survey_entries(catalogue)
    new_plural_rule = _missing_plural_rule(catalogue, [entry for entry, _ in survey.to_fill], file)
    form_numbers = numbers_by_form(new_plural_rule or catalogue.metadata.get("Plural-Forms", ""))
    segments, open_entries = _make_segments(survey.to_fill, input_lines, form_numbers)

    source = catalogue.metadata.get("X-Source-Language")
    target = catalogue.metadata.get("Language")
    approved = approved_entries(catalogue) if has_languages(file, source, target) else []
    return Document(
        file=file,
        segments=segments,
        skeleton=PoSkeleton(
            content, catalogue, open_entries, form_count=len(form_numbers), new_plural_rule=new_plural_rule
        ),
        languages=[(source, target)],
        warnings=survey.warnings,
        approved=approved,
        all_keys=sorted(map(repr, input_lines)),
        kept_count=survey.kept_count,
    )


def render(document: Document[str, PoSkeleton]) -> bytes:
    skeleton = document.skeleton
    changes = []
    for open_entry in skeleton.open_entries:
        segments = {keyword: document.segments[index] for keyword, index in open_entry.segment_indices.items()}
        is_kept = bool(segments) and all(segment.state is State.KEPT for segment in segments.values())
        if not is_kept:
            changes.append((open_entry, segments))
    if not changes:
        return skeleton.content

    editor = PoEditor(skeleton.catalogue)
    for open_entry, segments in changes:
        _fill_entry(editor, open_entry, segments, skeleton.form_count)
    _complete_header(editor, skeleton, document.file.target)
    return editor.finish()


def _combine_with_earlier(catalogue: Catalogue, file: InputFile, earlier: InputFile) -> tuple[bytes, Catalogue]:
    """Return the earlier file as the input updates it, both as bytes and parsed. Refuse another target language."""
    if any(entry.has_translation for entry in catalogue.entries):
        check_language(file, catalogue.metadata.get("Language"))
    content = update_earlier_file(earlier, catalogue)
    combined = parse(content, earlier.name)
    check_language(earlier, combined.metadata.get("Language"))
    return content, combined


def _survey_entries(catalogue: Catalogue) -> _Survey:
    """Find the entries to fill. A blank entry that isn't text, such as a date format, stays blank with a warning."""
    to_fill = []
    not_text = []
    kept_count = 0
    for entry in catalogue.entries:
        our_notes = find_our_notes(catalogue, entry)
        if entry.has_translation and not our_notes:
            kept_count += 1
        if all(entry.translations) and not our_notes:
            continue
        if _is_text(entry):
            to_fill.append(_EntryToFill(entry, our_notes))
        else:
            not_text.append(entry.msgid)

    warnings = []
    if not_text:
        warnings.append(DocumentWarning(TranslationWarning(WarningKind.NOT_TEXT, *not_text)))
    return _Survey(to_fill, kept_count, warnings)


def _is_text(entry: PoEntry) -> bool:
    """Tell whether an entry has words to translate, and isn't a setting, a date's format or a request for a name."""
    # KDE uses this context for translators' names and addresses.
    asks_for_credit = "OF TRANSLATORS" in (entry.msgctxt or "")
    if asks_for_credit or _SETTING.fullmatch(entry.msgid) or _DATE_FORMAT.fullmatch(entry.msgid):
        return False
    return has_letters(mask(entry.msgid).text + mask(entry.msgid_plural).text) or has_branches(entry.msgid)


def _missing_plural_rule(catalogue: Catalogue, to_fill: list[PoEntry], file: InputFile) -> str | None:
    """Return the target language's plural rule, if the header needs one and has none that is usable."""
    if not to_fill or numbers_by_form(catalogue.metadata.get("Plural-Forms", "")):
        return None
    if "Plural-Forms" not in catalogue.metadata and not any(entry.msgid_plural for entry in to_fill):
        return None
    try:
        return get_plural(locale_of(file.target) or base_language(file.target)).plural_forms
    except (UnknownLocaleError, ValueError) as error:
        raise DragomanError(
            f"{file.name} needs plural forms, and those of {file.target} aren't known. Add Plural-Forms to its header."
        ) from error


def _make_segments(
    to_fill: list[_EntryToFill], input_lines: dict[EntryKey, int], form_numbers: list[set[int]]
) -> tuple[list[Segment[str]], list[OpenEntry]]:
    """Return the document's segments, and the entries that they belong to.

    A segment has the number of its entry's line in the input, unless only the earlier file has that entry.
    """
    segments: list[Segment[str]] = []
    open_entries = []
    for entry, our_notes in to_fill:
        line = input_lines.get(entry.key, entry.first_line + 1)
        segment_indices = {}
        for keyword, segment in _segments_of(entry, line, form_numbers, our_notes).items():
            segment_indices[keyword] = len(segments)
            segments.append(segment)
        open_entries.append(OpenEntry(entry, our_notes, segment_indices))
    return segments, open_entries


def _segments_of(
    entry: PoEntry, line: int, form_numbers: list[set[int]], our_notes: OurNotes | None
) -> dict[str, Segment[str]]:
    """Return a segment for each blank msgstr keyword, or for all of them if they are our unedited work."""
    sources = [entry.msgid]
    if entry.msgid_plural:
        sources = sources_by_form(entry, form_numbers)
    segments = {}
    for form, source in enumerate(sources):
        earlier = None
        if entry.translation(form):
            if not our_notes:
                continue
            earlier = EarlierTranslation(entry.translation(form), FileMark.OURS, our_notes.has_approved)
        fragment, message = read_message(source, entry.flags, has_shortcuts=True)
        keyword = f"msgstr[{form}]" if entry.msgid_plural else "msgstr"
        segments[keyword] = Segment(
            line=line,
            source=fragment,
            context=context_of(entry, form, len(form_numbers)),
            key=repr((entry.msgctxt, entry.msgid, form)),
            message=message,
            earlier=earlier,
        )
    return segments


def _fill_entry(editor: PoEditor, open_entry: OpenEntry, segments: dict[str, Segment[str]], form_count: int) -> None:
    """Write an entry's segments, given by keyword, mark it fuzzy, and put new notes in the place of our old ones."""
    entry = open_entry.entry
    translations = {keyword: message_text(segment) for keyword, segment in segments.items()}
    editor.remove_surplus_forms(entry, form_count)
    editor.write_strings(entry, translations)
    if not entry.is_fuzzy:
        editor.mark_fuzzy(entry)

    provenances = [segment.provenance for segment in segments.values() if segment.was_attempted]
    comments = review_note(provenances)
    string_count = form_count if entry.msgid_plural else 1
    if len(translations) == string_count:  # Otherwise a person wrote some of the forms, so we don't sign the entry.
        comments.append(signature(entry, list(translations.values()), provenances, note=comments))
    if open_entry.our_notes:
        editor.remove(open_entry.our_notes.lines)
    editor.add_comments(entry, comments)


def _complete_header(editor: PoEditor, skeleton: PoSkeleton, language: str) -> None:
    """Fill in what a template's header leaves open."""
    if skeleton.new_plural_rule:
        editor.set_header_field("Plural-Forms", skeleton.new_plural_rule)
    catalogue = skeleton.catalogue
    asks_for_language = catalogue.header is None or catalogue.metadata.get("Language") == ""
    if asks_for_language and language != "und":
        editor.set_header_field("Language", spell_tag(language).replace("-", "_"))
