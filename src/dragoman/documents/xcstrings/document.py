"""Fill in one language of a string catalogue. A new translation is marked `needs_review`, and all else stays."""

from dragoman.documents.document import Document, DocumentWarning, InputFile, MergeError, has_languages
from dragoman.documents.segments import Segment, State, message_text
from dragoman.documents.xcstrings.merging import has_translations, merge_entries
from dragoman.documents.xcstrings.reading import CatalogueSkeleton, EntryReader, WantedString
from dragoman.errors import DragomanError
from dragoman.formats.xcstrings.catalogue import Catalogue, blame, localizations_of, read_catalogue
from dragoman.formats.xcstrings.localizations import (
    NEEDS_REVIEW,
    TRANSLATED,
    Leaf,
    with_leaf,
)
from dragoman.formats.xcstrings.patching import JsonObject, with_member
from dragoman.text.languages import language_code
from dragoman.warnings import TranslationWarning, WarningKind


def extract(file: InputFile) -> Document[str, CatalogueSkeleton]:
    source = read_catalogue(file.content, file.name, file.encoding)
    reader = EntryReader(file, source, _open_skeleton(file, source))
    for key in reader.skeleton.entries:
        with blame(_names_of(file), key):
            reader.read_entry(key)

    warnings = []
    if reader.keys_without_text:
        warnings.append(DocumentWarning(TranslationWarning(WarningKind.NOT_TEXT, *reader.keys_without_text)))
    if reader.untranslated_keys:
        warnings.append(DocumentWarning(TranslationWarning(WarningKind.LEFT_UNTRANSLATED, *reader.untranslated_keys)))
    return Document(
        file=file,
        segments=reader.segments,
        skeleton=reader.skeleton,
        languages=[(source.source_language, None)],
        warnings=warnings,
        approved=reader.approved if has_languages(file, source.source_language, None) else [],
        all_keys=sorted(source.entries),
        kept_count=reader.kept_count,
        orphans=reader.orphans,
    )


def render(document: Document[str, CatalogueSkeleton]) -> bytes:
    skeleton = document.skeleton
    entries = dict(skeleton.entries)
    for string in skeleton.strings:
        segments = [document.segments[index] for index in string.segment_indices]
        if string.filling.outdated or any(segment.state is not State.KEPT for segment in segments):
            entries[string.key] = _fill_entry(entries[string.key], string, segments, skeleton.language)

    removed_ids = set(document.removed_orphans)
    for key, orphan_ids in skeleton.dropped.items():
        if orphan_ids <= removed_ids:
            localizations = dict(localizations_of(entries[key]))
            del localizations[skeleton.language]
            entries[key] = with_member(entries[key], "localizations", localizations)
            if not has_translations(entries[key], skeleton.catalogue.source_language):
                del entries[key]
    return skeleton.catalogue.write(entries)


def _open_skeleton(file: InputFile, source: Catalogue) -> CatalogueSkeleton:
    if file.target == "und":
        raise DragomanError(f"{file.name} keeps translations by language, and the model names none. Give --to.")
    catalogue = source
    if file.earlier and file.earlier.content != file.content:
        catalogue = read_catalogue(file.earlier.content, file.earlier.name)
        if catalogue.source_language != source.source_language:
            raise MergeError(f"{file.earlier.name} has another source language than {file.name}.")

    language = catalogue.spelling_of(file.target_spelling or file.target)
    if language_code(language) == language_code(source.source_language):
        raise DragomanError(f"{language} is the source language of {file.name}. Translate it into another.")
    return CatalogueSkeleton(catalogue, merge_entries(source, catalogue, _names_of(file)), language)


def _names_of(file: InputFile) -> str:
    """Name the files that a merged entry comes from."""
    if file.earlier and file.earlier.content != file.content:
        return f"{file.name} or {file.earlier.name}"
    return file.name


def _fill_entry(entry: JsonObject, string: WantedString, segments: list[Segment[str]], language: str) -> JsonObject:
    localization = localizations_of(entry).get(language, {})
    leaves = {}
    if string.filling.starts_afresh:
        localization = {}
        leaves = dict(string.filling.translations)
    for slot, segment in zip(string.filling.slots, segments, strict=True):
        if segment.state is not State.KEPT:
            state = TRANSLATED if segment.provenance.is_approved else NEEDS_REVIEW
            leaves[slot.path] = Leaf(message_text(segment), state)

    for path, leaf in leaves.items():
        localization = with_leaf(localization, path, leaf, model=string.source)
    return with_member(entry, "localizations", with_member(localizations_of(entry), language, localization))
