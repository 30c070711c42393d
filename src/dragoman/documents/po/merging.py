"""Merge a template into the PO file that a result is to replace, as `msgmerge --no-fuzzy-matching` does.

The template decides which entries there are, their order, and their references, extracted comments and format flags.
The PO file keeps its header, its translations, its translators' comments and its fuzzy flags.

Unlike msgmerge, this leaves alone the lines of an entry that needs no change, and the entries that the template has
dropped if they hold a translation or a person's comment.
"""

import re

from dragoman.documents.po.editor import PoEditor, copy_lines, flags_comment, string_lines
from dragoman.documents.po.notes import earlier_note, lasting_comments
from dragoman.documents.po.obsolete import revive_entries
from dragoman.formats.po_syntax import Catalogue, EntryKey, PoEntry, is_translators_comment

_FLAG_FROM_SOURCE_CODE = re.compile(r".+-format|(?:no-)?wrap|range:.*")


def merge(old: Catalogue, template: Catalogue, name: str) -> bytes | None:
    """Return the old file as the template updates it, or None if it needs no change."""
    new_entries = {entry.key: entry for entry in template.entries}
    missing_keys = new_entries.keys() - {entry.key for entry in old.entries}
    # A file may not have one entry both as obsolete and as live.
    old = revive_entries(old, missing_keys, name)
    old_entries = {entry.key: entry for entry in old.entries}

    unwanted = [entry for entry in old.entries if entry.key not in new_entries and _holds_nothing(entry)]
    if not missing_keys and not unwanted and _is_up_to_date(old_entries, new_entries):
        return None

    editor = PoEditor(old)
    for entry in unwanted:
        editor.remove_entry(entry)
    _write_in_order(editor, old, template)
    return editor.finish()


def has_other_plural(old: PoEntry, new: PoEntry) -> bool:
    """Tell whether an entry's plural source has changed, so that its translations are outdated."""
    return old.msgid_plural != new.msgid_plural


def _holds_nothing(entry: PoEntry) -> bool:
    return not entry.has_translation and not lasting_comments(entry)


def _is_up_to_date(old_entries: dict[EntryKey, PoEntry], new_entries: dict[EntryKey, PoEntry]) -> bool:
    if [key for key in old_entries if key in new_entries] != list(new_entries):
        return False
    return not any(_needs_change(old_entries[key], entry) for key, entry in new_entries.items())


def _needs_change(old: PoEntry, new: PoEntry) -> bool:
    return _is_superseded(old, new) or not _has_same_comments(old, new)


def _write_in_order(editor: PoEditor, old: Catalogue, template: Catalogue) -> None:
    """Write the template's entries in its order, into the places that the old file has for them.

    A new entry shares the place of the entry before it, so two branches that add different entries can be merged.
    """
    old_entries = {entry.key: entry for entry in old.entries}
    new_entries = {entry.key: entry for entry in template.entries}
    places = [entry.all_lines for key, entry in old_entries.items() if key in new_entries]

    groups: list[list[str]] = [[]]
    has_old_entry = False
    for key, entry in new_entries.items():
        if key in old_entries:
            if has_old_entry:
                groups.append([])
            has_old_entry = True
            lines = _updated_lines(old, old_entries[key], template, entry)
        else:
            lines = copy_lines(template, entry.all_lines)
        if groups[-1]:
            groups[-1].append("")
        groups[-1] += lines

    if places:
        for place, lines in zip(places, groups, strict=True):
            if lines != copy_lines(old, place):
                editor.replace(place, lines)
    elif new_entries:
        editor.append(groups[0])


def _updated_lines(old: Catalogue, old_entry: PoEntry, template: Catalogue, new_entry: PoEntry) -> list[str]:
    """Return the lines of an entry that both files have."""
    if _is_superseded(old_entry, new_entry):
        return _comments_of_superseded(old_entry, new_entry) + copy_lines(template, new_entry.all_lines)
    if _has_same_comments(old_entry, new_entry):
        return copy_lines(old, old_entry.all_lines)
    return [
        *filter(is_translators_comment, old_entry.comments.values()),
        *_comments_of_kind("#.", new_entry),
        *_comments_of_kind("#:", new_entry),
        *flags_comment(_merge_flags(old_entry, new_entry)),
        *_comments_of_kind("#|", old_entry),
        *string_lines(old, old_entry),
    ]


def _is_superseded(old: PoEntry, new: PoEntry) -> bool:
    """Tell whether the old entry has an outdated plural source, or ranks below the new entry by `_progress`."""
    if has_other_plural(old, new):
        return True
    return new.has_translation and _progress(old) < _progress(new)


def _progress(entry: PoEntry) -> int:
    """Rank an entry as blank, then fuzzy, then reviewed."""
    if not entry.has_translation:
        return 0
    if entry.is_fuzzy:
        return 1
    return 2


def _comments_of_superseded(old: PoEntry, new: PoEntry) -> list[str]:
    """Return what stays of a superseded entry: people's comments, and its translation as another comment."""
    comments = [comment for comment in lasting_comments(old) if comment not in new.comments.values()]
    if old.has_translation and old.translations != new.translations:
        comments.append(earlier_note([old.msgid, old.msgid_plural], old.translations))
    return comments


def _has_same_comments(old: PoEntry, new: PoEntry) -> bool:
    """Tell whether two entries have the same extracted comments, references and flags, however they are wrapped."""
    if list(old.comments.values()) == list(new.comments.values()):
        return True
    if set(_merge_flags(old, new)) != set(old.flags):
        return False
    return all(_words_of_kind(kind, old) == _words_of_kind(kind, new) for kind in ("#.", "#:"))


def _merge_flags(old: PoEntry, new: PoEntry) -> list[str]:
    """Return the new entry's flags, with the old entry's fuzzy flag and any that a translator's tool has added."""
    new_flags = [flag for flag in new.flags if flag != "fuzzy"]
    new_names = {flag.partition(":")[0] for flag in new_flags}  # A flag may have a value, as `max-length:20` does.
    flags = ["fuzzy", *new_flags] if old.is_fuzzy else new_flags
    for flag in old.flags:
        is_replaced = _FLAG_FROM_SOURCE_CODE.fullmatch(flag) or flag.partition(":")[0] in new_names
        if flag != "fuzzy" and not is_replaced:
            flags.append(flag)
    return flags


def _comments_of_kind(kind: str, entry: PoEntry) -> list[str]:
    return [comment for comment in entry.comments.values() if comment.startswith(kind)]


def _words_of_kind(kind: str, entry: PoEntry) -> list[str]:
    return " ".join([comment.removeprefix(kind) for comment in _comments_of_kind(kind, entry)]).split()
