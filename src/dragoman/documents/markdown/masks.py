"""Hide from the parser what isn't Markdown: the tags of templates, which a builder expands first, and MDX's code.

A mask keeps the first and last characters of what it hides, and shifts each ASCII character between them into a
private range of Unicode. So a tag has no spaces, quote marks, bars or line ends that could mean something, every offset
stays as it is, and any part of a masked page can be unmasked by itself. The range tells the role of the tag.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple, get_args

MaskRole = Literal[
    "word",  # It is replaced by words, or by a part of an address.
    "open",
    "close",
    "point",  # It shows nothing.
    "divider",  # No sentence runs across it.
    "program",  # It is a whole element or statement whose content isn't prose.
]

MAX_UNCLOSED = 100  # The search for the end of each may take the rest of the page.

_ROLES: tuple[MaskRole, ...] = get_args(MaskRole)
_FIRST_MASK = 0x10F000
_ASCII_COUNT = 128
_MASK_COUNT = len(_ROLES) * _ASCII_COUNT
_UNMASKING = {_FIRST_MASK + index: index % _ASCII_COUNT for index in range(_MASK_COUNT)}

MASKED_CHARACTER = re.compile(f"[{chr(_FIRST_MASK)}-{chr(_FIRST_MASK + _MASK_COUNT - 1)}]")
MASK = re.compile(rf"[!-~](?=[^\0-\x7f]*?{MASKED_CHARACTER.pattern})[^\0-\x7f]++[!-~]?")

_LINE_START = r"(?<![^\r\n])"
_BLANK_LINE = r"(?:\n|\r(?!\n))[ \t]*+[\r\n]"
_CODE = rf"""
    {_LINE_START} (?P<margin> (?: [ \t>] | (?: [-+*:] | \d{{1,9}}[.)] ) [ \t] )*+ )
    (?P<fence> `{{3,}}+ (?= [^`\r\n]*+ (?!`) ) | ~{{3,}}+ )
    | (?P<backticks> `++ ) (?: (?: (?!{_BLANK_LINE}) [^`] | `++ ){{1,999}}? (?P=backticks) (?!`) )?
    | \\ [`\\]
"""
_MAX_FENCE_INDENT = 3


class Span(NamedTuple):
    """A span is a stretch of a page that is to be masked."""

    start: int
    end: int
    role: MaskRole


class UnclosedError(Exception):
    """A page has too many tags that never end. The argument is the offset of the last."""


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Return a text with masks on some spans, which are in order and don't overlap."""
    strings = []
    position = 0
    for span in spans:
        strings.append(text[position : span.start + 1])
        strings.append(hide(text[span.start + 1 : span.end - 1], span.role))
        position = span.end - 1
    strings.append(text[position:])
    return "".join(strings)


def hide(text: str, role: MaskRole) -> str:
    """Return a text as it is within a mask."""
    return text.translate(_masking(role))


def unmask(text: str) -> str:
    if not MASKED_CHARACTER.search(text):
        return text
    return text.translate(_UNMASKING)


def mask_role(text: str) -> MaskRole | None:
    """Return the role of the first mask in a text."""
    character = MASKED_CHARACTER.search(text)
    if not character:
        return None
    return _ROLES[(ord(character.group()) - _FIRST_MASK) // _ASCII_COUNT]


def is_line_of_tags(line: str, is_mdx: bool) -> bool:
    """Tell whether a line has only masks, and is no part of a paragraph. In MDX, even a word alone is a block."""
    if not MASK.match(line.lstrip()) or MASK.sub("", line).strip():
        return False
    roles = [mask_role(mask) for mask in MASK.findall(line)]
    is_part_of_sentence = set(roles) <= {"word", "open", "close"} and roles.count("open") == roles.count("close")
    return is_mdx or not is_part_of_sentence


def find_outside_code(pattern: str, text: str, position: int) -> re.Match[str] | None:
    """Find the next match of a verbose pattern that doesn't begin in a code span or in fenced code."""
    code_or_wanted = _code_or(pattern)
    while True:
        match = code_or_wanted.search(text, position)
        if not match or match["wanted"] is not None:
            return match
        position = match.end()
        if match["fence"]:
            position = _fence_end(text, match)


def is_line_start(text: str, offset: int) -> bool:
    """Tell whether only white space is before an offset in its line."""
    while offset > 0 and text[offset - 1] in " \t":
        offset -= 1
    return offset == 0 or text[offset - 1] in "\r\n"


def is_line_end(text: str, offset: int) -> bool:
    """Tell whether only white space is after an offset in its line."""
    while offset < len(text) and text[offset] in " \t":
        offset += 1
    return offset == len(text) or text[offset] in "\r\n"


@cache
def _masking(role: MaskRole) -> dict[int, int]:
    first = _FIRST_MASK + _ROLES.index(role) * _ASCII_COUNT
    return {code: first + code for code in range(_ASCII_COUNT)}


@cache
def _code_or(pattern: str) -> re.Pattern[str]:
    return re.compile(f"{_CODE} | (?P<wanted> {pattern} )", re.VERBOSE)


def _fence_end(text: str, opening: re.Match[str]) -> int:
    fence = opening["fence"]
    max_margin = len(opening["margin"].expandtabs(4)) + _MAX_FENCE_INDENT
    closing = re.compile(rf"[\r\n][ \t>]{{0,{max_margin}}}{fence}{fence[0]}*+[ \t]*+(?![^\r\n])")
    match = closing.search(text, opening.end())
    if not match:
        return len(text)
    return match.end()
