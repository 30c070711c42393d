"""PO. An entry that gets a translation is marked fuzzy. The file's other lines stay byte for byte."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from dragoman.documents.document import Document, DocumentWarning, InputFile, Orphan, check_language, has_languages
from dragoman.documents.po.editor import PoEditor
from dragoman.documents.po.entries import breaks_program, is_text, orphan_ids, orphans_of, segments_of
from dragoman.documents.po.merging import has_other_plural, merge
from dragoman.documents.po.notes import earlier_note, previous_msgid, status_note_lines, status_notes
from dragoman.documents.po.template import read_template
from dragoman.documents.segments import FileMark, Segment, State, message_text
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.formats.plural_forms import numbers_by_form
from dragoman.formats.po import approved_entries
from dragoman.formats.po_syntax import Catalogue, EntryKey, PoEntry, parse
from dragoman.text.languages import base_language, spell_tag
from dragoman.text.locales import locale_of
from dragoman.warnings import TranslationWarning, WarningKind

_DEFAULT_PLURAL_RULE = "nplurals=2; plural=(n != 1);"  # gettext follows it if a header has none.

_numbers_by_form = lru_cache(numbers_by_form)  # A project's files share a few rules.


class TextEntry(NamedTuple):
    entry: PoEntry
    segment_indices: range  # For each of its forms, the index in `Document.segments`.


class PluralRule(NamedTuple):
    form_numbers: list[set[int]]  # For each of the target language's forms, some numbers that it applies to.
    for_header: str | None = None  # The rule as a header gives it, if the header needs one and has none that is usable.


@dataclass(frozen=True)
class PoSkeleton:
    content: bytes  # The input or, if there is an earlier file, that file as the input has updated it.
    catalogue: Catalogue  # `content`, parsed.
    text_entries: list[TextEntry]
    dropped_entries: list[PoEntry]  # The translated entries that the input lacks.
    plural_rule: PluralRule


class _ApprovedEntries(Sequence[Entry]):
    """A catalogue's approved translations are listed on first use, as most runs have nothing to translate."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    @cached_property
    def _entries(self) -> list[Entry]:
        """Leave out the entries that would break the program, or each would be its own exact match."""
        sound_entries = []
        for entry in self._catalogue.entries:
            if not any(breaks_program(text, entry) for text in entry.translations if text):
                sound_entries.append(entry)
        return approved_entries(replace(self._catalogue, entries=sound_entries))

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        return self._entries[index]


def extract(file: InputFile) -> Document[str, PoSkeleton]:
    template_content, template = read_template(file)
    input_entries = {entry.key: entry for entry in template.entries}
    content, catalogue, earlier_entries = _combine_with_earlier(template, file._replace(content=template_content))

    wanted = [entry for entry in catalogue.entries if entry.key in input_entries]
    dropped = [entry for entry in catalogue.entries if entry.key not in input_entries and entry.has_translation]
    plural_rule = _find_plural_rule(catalogue, wanted, file)
    segments, text_entries = _make_segments(wanted, input_entries, plural_rule)
    translation_count = sum(bool(text) for entry in wanted for text in entry.translations)

    source = catalogue.metadata.get("X-Source-Language")
    target = catalogue.metadata.get("Language")
    return Document(
        file=file,
        segments=segments,
        skeleton=PoSkeleton(content, catalogue, text_entries, dropped, plural_rule),
        languages=[(source, target)],
        warnings=_warn_of_blanks(wanted),
        approved=_ApprovedEntries(catalogue) if has_languages(file, source, target) else [],
        all_keys=sorted(map(repr, input_entries)),
        kept_count=translation_count - sum(bool(segment.earlier) for segment in segments),
        orphans=_find_orphans(earlier_entries, input_entries, plural_rule),
    )


def render(document: Document[str, PoSkeleton]) -> bytes:
    skeleton = document.skeleton
    changes = []
    for entry, indices in skeleton.text_entries:
        segments = [document.segments[index] for index in indices]
        if any(segment.state is not State.KEPT for segment in segments):
            changes.append((entry, segments))
    removed_ids = set(document.removed_orphans)
    removed = [entry for entry in skeleton.dropped_entries if orphan_ids(entry) <= removed_ids]
    if not changes and not removed:
        return skeleton.content

    editor = PoEditor(skeleton.catalogue)
    for entry in removed:
        editor.make_obsolete(entry)
    for entry, segments in changes:
        _write_translations(editor, entry, segments, len(skeleton.plural_rule.form_numbers))
        _write_comments(editor, entry, segments, previous_msgid(skeleton.catalogue, entry))
    if changes:
        _complete_header(editor, skeleton, document.file.target)
    return editor.finish()


def _combine_with_earlier(template: Catalogue, file: InputFile) -> tuple[bytes, Catalogue, list[PoEntry]]:
    """Return the file to fill, both as bytes and parsed, and the entries that the earlier file had before the merge."""
    earlier = file.earlier
    if not earlier or not earlier.content.strip():
        return file.content, template, []
    if any(entry.has_translation for entry in template.entries):
        check_language(file, template.metadata.get("Language"))
    old = parse(earlier.content, earlier.name)
    check_language(earlier, old.metadata.get("Language"))
    merged = merge(old, template, earlier.name)
    if merged is None:
        return earlier.content, old, old.entries
    return merged, parse(merged, earlier.name), old.entries


def _find_plural_rule(catalogue: Catalogue, entries: list[PoEntry], file: InputFile) -> PluralRule:
    """Return the header's plural rule, or else the target language's if the header or these entries call for one."""
    form_numbers = _numbers_by_form(catalogue.metadata.get("Plural-Forms", ""))
    if form_numbers:
        return PluralRule(form_numbers)
    plural_entries = [entry for entry in entries if entry.msgid_plural]
    if not plural_entries and "Plural-Forms" not in catalogue.metadata:
        return PluralRule(_numbers_by_form(_DEFAULT_PLURAL_RULE))
    try:
        rule = get_plural(locale_of(file.target) or base_language(file.target)).plural_forms
    except (UnknownLocaleError, ValueError) as error:
        if all(all(entry.translations) for entry in plural_entries):
            return PluralRule(_numbers_by_form(_DEFAULT_PLURAL_RULE))
        raise DragomanError(
            f"{file.name} needs plural forms, and those of {file.target} aren't known. Add Plural-Forms to its header."
        ) from error
    return PluralRule(_numbers_by_form(rule), for_header=rule)


def _make_segments(
    entries: list[PoEntry], input_entries: dict[EntryKey, PoEntry], plural_rule: PluralRule
) -> tuple[list[Segment[str]], list[TextEntry]]:
    """Return the document's segments, which have the line numbers of the input, and the entries that they belong to."""
    segments: list[Segment[str]] = []
    text_entries = []
    for entry in filter(is_text, entries):
        start = len(segments)
        line = input_entries[entry.key].first_line + 1
        segments += segments_of(entry, line, plural_rule.form_numbers)
        text_entries.append(TextEntry(entry, range(start, len(segments))))
    return segments, text_entries


def _warn_of_blanks(entries: list[PoEntry]) -> list[DocumentWarning]:
    """Name the entries that stay blank because they aren't text, as a date's format isn't."""
    msgids = [entry.msgid for entry in entries if not all(entry.translations) and not is_text(entry)]
    if not msgids:
        return []
    return [DocumentWarning(TranslationWarning(WarningKind.NOT_TEXT, *msgids))]


def _find_orphans(
    earlier_entries: list[PoEntry], input_entries: dict[EntryKey, PoEntry], plural_rule: PluralRule
) -> list[Orphan]:
    orphans = []
    for entry in earlier_entries:
        input_entry = input_entries.get(entry.key)
        if not input_entry:
            orphans += orphans_of(entry, plural_rule.form_numbers)
        elif has_other_plural(entry, input_entry):  # The merge has made a comment of it.
            orphans += orphans_of(entry, plural_rule.form_numbers, must_go=True)
    return orphans


def _write_translations(editor: PoEditor, entry: PoEntry, segments: list[Segment[str]], form_count: int) -> None:
    strings = {}
    for form, segment in enumerate(segments):
        text = message_text(segment)
        if text != entry.translation(form):
            keyword = f"msgstr[{form}]" if entry.msgid_plural else "msgstr"
            strings[keyword] = text
    editor.remove_surplus_forms(entry, form_count)
    editor.write_strings(entry, strings)


def _write_comments(editor: PoEditor, entry: PoEntry, segments: list[Segment[str]], old_msgid: str) -> None:
    """Mark an entry fuzzy unless all of it is approved, and put new notes in the place of our old ones."""
    notes = [note for note in _earlier_notes(segments, old_msgid) if note not in entry.comments.values()]
    editor.remove(status_note_lines(entry))
    if all(map(_is_approved, segments)):
        editor.clear_fuzzy(entry)
    else:
        notes += status_notes([segment.provenance for segment in segments if segment.was_attempted])
        if not entry.is_fuzzy:
            editor.mark_fuzzy(entry)
    editor.add_comments(entry, notes)


def _is_approved(segment: Segment[str]) -> bool:
    if segment.provenance.is_approved:
        return True
    return segment.state is State.KEPT and segment.earlier is not None and segment.earlier.mark is FileMark.APPROVED


def _earlier_notes(segments: list[Segment[str]], old_msgid: str) -> list[str]:
    """Return a comment for each translation that a person may have written, and that is being replaced."""
    notes = []
    for segment in segments:
        assert segment.message
        earlier = segment.earlier
        if earlier and segment.provenance.replaces_person and earlier.text != message_text(segment):
            notes.append(earlier_note([old_msgid or segment.message.typed], [earlier.text]))
    return list(dict.fromkeys(notes))


def _complete_header(editor: PoEditor, skeleton: PoSkeleton, language: str) -> None:
    """Fill in what a template's header leaves open."""
    if skeleton.plural_rule.for_header:
        editor.set_header_field("Plural-Forms", skeleton.plural_rule.for_header)
    catalogue = skeleton.catalogue
    asks_for_language = catalogue.header is None or catalogue.metadata.get("Language") == ""
    if asks_for_language and language != "und":
        editor.set_header_field("Language", spell_tag(language).replace("-", "_"))
