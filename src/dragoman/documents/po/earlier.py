"""Keep the translations of the PO file that a result is to replace."""

import re
from collections.abc import Iterator
from textwrap import wrap

from dragoman.documents.document import InputFile
from dragoman.documents.po.editor import COMMENT_WIDTH, PoEditor, lines_with_comments
from dragoman.documents.segments import EARLIER_NOTE
from dragoman.errors import DragomanError
from dragoman.formats.po_syntax import BYTE_ORDER_MARK, Catalogue, EntryKey, PoEntry, parse

_TRANSLATORS_COMMENT = re.compile(r"#(\s|$)")
_OBSOLETE_MSGSTR = re.compile(r"#~\s*msgstr")
_OBSOLETE_CONTINUATION = re.compile(r'#~\s*"')


def update_earlier_file(earlier: InputFile, new: Catalogue) -> bytes:
    """Return the earlier file, after adding the entries and translations that only the new catalogue has."""
    old = parse(earlier.content, earlier.name)
    editor = PoEditor(old)
    old_entries = {entry.key: entry for entry in old.entries}
    obsolete_entries = _find_obsolete_entries(old)
    for entry in new.entries:
        if entry.key in old_entries:
            old_entry = old_entries[entry.key]
            if _is_superseded(old_entry, entry):
                lines = _comments_to_keep(old, old_entry) + _copy_lines(new, entry)
                editor.replace(lines_with_comments(old, old_entry), lines)
        elif entry.key in obsolete_entries:  # A file may not have one entry both as obsolete and as live.
            indices = obsolete_entries[entry.key]
            editor.replace(indices, _revive(old, indices))
        else:
            editor.append(_copy_lines(new, entry))
    return editor.finish()


def _is_superseded(old: PoEntry, new: PoEntry) -> bool:
    """Tell whether the old entry has an outdated plural source, or ranks below the new entry by `_progress`."""
    return old.msgid_plural != new.msgid_plural or _progress(old) < _progress(new)


def _progress(entry: PoEntry) -> int:
    """Rank an entry as blank, then fuzzy, then reviewed."""
    if not entry.has_translation:
        return 0
    if entry.is_fuzzy:
        return 1
    return 2


def _comments_to_keep(catalogue: Catalogue, entry: PoEntry) -> list[str]:
    """Return what stays of a superseded entry: its translator's comments, and its translation as another comment."""
    comments = [line for line in _copy_lines(catalogue, entry) if _TRANSLATORS_COMMENT.match(line)]
    if entry.has_translation:
        sources = [text for text in (entry.msgid, entry.msgid_plural) if text]
        translations = [text for text in entry.translations if text]
        note = EARLIER_NOTE.format(" / ".join(sources), " / ".join(translations))
        comments += [f"# {line}" for line in wrap(note, COMMENT_WIDTH)]
    return comments


def _copy_lines(catalogue: Catalogue, entry: PoEntry) -> list[str]:
    return [catalogue.lines[index].removeprefix(BYTE_ORDER_MARK) for index in lines_with_comments(catalogue, entry)]


def _find_obsolete_entries(catalogue: Catalogue) -> dict[EntryKey, range]:
    """Return the line indices of each obsolete entry."""
    entries = {}
    for indices in _obsolete_blocks(catalogue.lines):
        text = "".join(_revive(catalogue, indices))
        try:
            revived = parse(text.encode(), name="")
        except DragomanError:  # Tools ignore an obsolete entry that is malformed.
            continue
        for entry in revived.entries:
            entries[entry.key] = indices
    return entries


def _obsolete_blocks(lines: list[str]) -> Iterator[range]:
    """Yield the indices of each run of obsolete lines that ends in a msgstr."""
    start = 0
    is_in_msgstr = False
    for index, line in enumerate(lines):
        if _OBSOLETE_MSGSTR.match(line):
            is_in_msgstr = True
        elif is_in_msgstr and not _OBSOLETE_CONTINUATION.match(line):
            yield range(start, index)
            start = index
            is_in_msgstr = False
        if not line.startswith("#~"):
            start = index + 1
    if is_in_msgstr:
        yield range(start, len(lines))


def _revive(catalogue: Catalogue, indices: range) -> list[str]:
    """Return the lines of an obsolete entry without their `#~`, which makes the entry live again."""
    lines = []
    for index in indices:
        line = catalogue.lines[index].removeprefix("#~")
        if line.startswith("|"):  # It gives the previous msgid, and stays a comment.
            lines.append("#| " + line.removeprefix("|").lstrip(" \t"))
        else:
            lines.append(line.lstrip(" \t"))
    return lines
