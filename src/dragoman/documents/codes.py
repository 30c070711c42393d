"""Inline codes, which stand for the tags, fields and line breaks within a segment's text."""

import re
from typing import Generic, Literal, NamedTuple, TypeVar

Payload = TypeVar("Payload")

CodeRole = Literal[
    "open",  # The opening tag of a pair.
    "close",  # The closing tag of a pair.
    "point",  # Something that stands alone, such as an image.
    "note",  # Something that stays after its word, such as a footnote's mark.
    "word",  # Something that is read as part of the sentence, such as a field.
    "wrap",  # A line break within a sentence.
    "divider",  # A break that ends a sentence.
    "line end",  # A wrap or a divider, depending on the text that follows.
    "verbatim",  # The whole approved translation of a `Message`, exactly as its file is to hold it.
]
BREAKS = ("line end", "wrap", "divider")


class Code(NamedTuple, Generic[Payload]):
    """An inline code is a tag, a field or a line break within a segment's text."""

    role: CodeRole
    payload: Payload  # Whatever the format needs to write the code again.
    name: object = None  # An opening code and its closing code have the same name.
    keeps_order: bool = False  # It can't be swapped with another such code, as a variable such as %s can't.
    text: str = ""  # What a reader sees of it, such as a variable's name. It is empty for formatting.
    address: str = ""  # Where a link or an image leads. It tells alike codes apart in another version of the file.
    label: str = ""  # What the file calls a field, if its text doesn't say.


Fragment = list[str | Code[Payload]]
"""A fragment is text with inline codes. Each of its parts is a string, which is unescaped, or a code."""


def readable_text(fragment: Fragment[Payload]) -> str:
    """Return a fragment as a person would read it: with its fields, and without its formatting."""
    texts = []
    for part in fragment:
        if isinstance(part, str):
            texts.append(part)
        else:
            texts.append(visible_text(part))
    return re.sub("  +", " ", "".join(texts)).strip()


def visible_text(code: Code[Payload]) -> str:
    """Return what a reader sees of a code. A break counts as a space."""
    if not code.text and code.role in BREAKS:
        return " "
    return code.text
