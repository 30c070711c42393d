"""Take apart a file in which git has marked the conflicts of a merge."""

import re

from dragoman.errors import DragomanError

_OPENING_MARK = re.compile(r"^<{7,}(?: [^\t\n]*)?\t*\r?$", re.MULTILINE)
_CONFLICT = re.compile(
    r"""
    ^ <{7} (?:[ ][^\t\n]*)? \t*\r?\n
    (?P<ours> (?s:.*?) )
    (?: ^ \|{7} (?:[ ][^\t\n]*)? \t*\r?\n (?s:.*?) )?  # The diff3 style shows what both sides began with.
    ^ ={7} \t*\r?\n
    (?P<theirs> (?s:.*?) )
    ^ >{7} (?:[ ][^\t\n]*)? \t*\r?(?:\n|\Z)
    """,
    re.MULTILINE | re.VERBOSE,
)


def merged_versions(text: str, name: str) -> list[str]:
    """Return the text as each side of a conflicted merge has it, or just the text if it has no conflict.

    Lines of the other side are left blank, so that a line has the same number in each version as in the file.
    """
    if "<<<<<<<" not in text or not _OPENING_MARK.search(text):
        return [text]
    versions = [_choose_side(text, side) for side in ("ours", "theirs")]
    for version in versions:
        stray_mark = _OPENING_MARK.search(version)
        if stray_mark:
            number = version.count("\n", 0, stray_mark.start()) + 1
            raise DragomanError(
                f"{name}, line {number} begins a merge conflict whose other marks are missing or out of order. "
                "Delete the lines that are marks, and keep the rest."
            )
    return versions


def _choose_side(text: str, side: str) -> str:
    def keep_side(conflict: re.Match[str]) -> str:
        lines_before = text.count("\n", conflict.start(), conflict.start(side))
        lines_after = text.count("\n", conflict.end(side), conflict.end())
        return "\n" * lines_before + conflict[side] + "\n" * lines_after

    return _CONFLICT.sub(keep_side, text)
