"""The & or _ that marks a menu's keyboard shortcut, as in E_xit. It is removed for the model, and put back after."""

import re
from typing import NamedTuple

from dragoman.protect.spans import find_spans

# R&D, &amp; and file_name have no shortcut.
_MARKED_MESSAGE = re.compile(
    r"""
    (?= [&_]? [A-Z] )                              # The message begins with a capital,
    [^&_\n]*?                                      # and is one line with one mark.
    (?: (?<!\w) | \b [A-Z][a-z]* (?=.[a-z]) )      # The mark begins a word, or is among a word's small letters.
    (?P<mark> [&_] ) (?! \w+; )                    # It isn't the start of an entity.
    (?P<key> [a-zA-Z] )
    [^&_\n]*
    """,
    re.VERBOSE,
)


class Shortcut(NamedTuple):
    mark: str
    key: str


def remove_shortcut(message: str) -> tuple[str, Shortcut | None]:
    """Return a message without its mark, and its keyboard shortcut if it has one."""
    match = _MARKED_MESSAGE.fullmatch(message)
    if not match:
        return message, None
    without_mark = message[: match.start("mark")] + message[match.end("mark") :]
    return without_mark, Shortcut(match["mark"], match["key"])


def add_shortcut(translation: str, shortcut: Shortcut) -> str:
    """Mark the source's key in a translation, so that a menu's keys still differ.

    If no word has that letter, the key is added in brackets, as in 파일(_F).
    """
    if re.search(rf"{shortcut.mark}\w", translation):  # A model that learned from menus writes its own mark.
        return translation
    position = _find_key(translation, shortcut.key)
    if position is not None:
        return translation[:position] + shortcut.mark + translation[position:]
    end = len(translation.rstrip(" \xa0.…:"))
    return f"{translation[:end]}({shortcut.mark}{shortcut.key.upper()}){translation[end:]}"


def _find_key(text: str, key: str) -> int | None:
    """Return the index of a letter, preferably at the start of a word.

    Letters in spans such as variables don't count.
    """
    spans = find_spans(text)
    for pattern in (rf"\b{key}", key):
        for match in re.finditer(pattern, text, re.IGNORECASE):
            if not any(span.start <= match.start() < span.end for span in spans):
                return match.start()
    return None
