"""Bring back a PO file's obsolete entries, which are those that `#~` comments out."""

import re
from collections.abc import Collection, Iterator

from dragoman.documents.po.editor import PoEditor, copy_lines
from dragoman.errors import DragomanError
from dragoman.formats.po_syntax import Catalogue, EntryKey, parse

_OBSOLETE_MSGSTR = re.compile(r"#~\s*msgstr")
_OBSOLETE_CONTINUATION = re.compile(r'#~\s*"')


def revive_entries(catalogue: Catalogue, keys: Collection[EntryKey], name: str) -> Catalogue:
    """Return a catalogue in which the obsolete entries with these keys are live again."""
    if not keys or not catalogue.obsolete_count:
        return catalogue
    blocks = [indices for key, indices in _find_obsolete_entries(catalogue).items() if key in keys]
    if not blocks:
        return catalogue
    editor = PoEditor(catalogue)
    for indices in blocks:
        editor.replace(indices, _revive(catalogue, indices))
    return parse(editor.finish(), name)


def _find_obsolete_entries(catalogue: Catalogue) -> dict[EntryKey, range]:
    """Return the line indices of each obsolete entry."""
    entries = {}
    for indices in _obsolete_blocks(copy_lines(catalogue, range(len(catalogue.lines)))):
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
    for obsolete_line in copy_lines(catalogue, indices):
        line = obsolete_line.removeprefix("#~")
        if line.startswith("|"):  # It gives the previous msgid, and stays a comment.
            lines.append("#| " + line.removeprefix("|").lstrip(" \t"))
        else:
            lines.append(line.lstrip(" \t"))
    return lines
