"""Even out the white space of a block's text, so that its content doesn't depend on where its lines are broken."""

import re

import regex

from dragoman.text.words import UNSPACED

_SPACES = re.compile(r"[ \t\r\n]+")  # A no-break space is no place for a break, and typing one is an edit.
_SPACE_AFTER_DASH = re.compile(r"(?<=[-–—]) ")
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")


def collapse_spaces(text: str) -> str:
    """Return a text with one space for each run of spaces, tabs and line ends, and with none at its ends."""
    return _SPACES.sub(" ", text).strip()


def without_wrapping(text: str) -> str:
    """Return a text without the white space that breaking it into lines may have added.

    A line may be broken at a space or after a dash, and anywhere at all in a script that is written without spaces.
    """
    text = collapse_spaces(text)
    if not text.isascii() and _UNSPACED_LETTER.search(text):
        return text.replace(" ", "")
    return _SPACE_AFTER_DASH.sub("", text)
