"""Bring a catalogue up to date with the one that it is a translated copy of, and keep its translations."""

from collections import defaultdict

from dragoman.formats.xcstrings.catalogue import Catalogue, blame, localizations_of
from dragoman.formats.xcstrings.localizations import NEEDS_REVIEW, leaves_of, source_of, with_leaf
from dragoman.formats.xcstrings.patching import JsonObject, with_member


def merge_entries(source: Catalogue, earlier: Catalogue, name: str) -> dict[str, JsonObject]:
    """Return the source's entries with the earlier translations. An entry that the source lacks stays in its place."""
    if earlier is source:
        return source.entries
    keys_after: dict[str | None, list[str]] = defaultdict(list)
    previous_key = None
    for key in earlier.entries:
        if key in source.entries:
            previous_key = key
        elif has_translations(earlier.entries[key], earlier.source_language):
            keys_after[previous_key].append(key)

    entries = {key: earlier.entries[key] for key in keys_after[None]}
    for key, entry in source.entries.items():
        with blame(name, key):
            entries[key] = _merge_entry(key, entry, earlier.entries.get(key, {}), source.source_language)
        entries.update({other: earlier.entries[other] for other in keys_after.get(key, ())})
    return entries


def has_translations(entry: JsonObject, source_language: str) -> bool:
    return any(language != source_language for language in localizations_of(entry))


def _merge_entry(key: str, entry: JsonObject, earlier: JsonObject, source_language: str) -> JsonObject:
    if "comment" in earlier and "comment" not in entry:
        entry = with_member(entry, "comment", earlier["comment"])
    if not has_translations(earlier, source_language):
        return entry

    has_changed = _source_texts(key, entry, source_language) != _source_texts(key, earlier, source_language)
    localizations = localizations_of(entry)
    for language, localization in localizations_of(earlier).items():
        if language != source_language:
            translation = _as_unreviewed(localization) if has_changed else localization
            localizations = with_member(localizations, language, translation)
    return with_member(entry, "localizations", localizations)


def _source_texts(key: str, entry: JsonObject, source_language: str) -> set[str]:
    return {leaf.text for leaf in leaves_of(source_of(key, entry, source_language)).values()}


def _as_unreviewed(localization: JsonObject) -> JsonObject:
    """Mark a translation for review, as Xcode does when its source is edited."""
    for path, leaf in leaves_of(localization).items():
        if leaf.is_reviewed:
            localization = with_leaf(localization, path, leaf._replace(state=NEEDS_REVIEW), model={})
    return localization
