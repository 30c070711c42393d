"""Find the spans of a text, which a translation must not change. docs/protected-text.md has examples.

To add a kind of span, describe it in a file of this folder and list it in `KINDS`.
"""

import re
from typing import NamedTuple, cast

import regex

from dragoman.protect.spans.addresses import ADDRESSES
from dragoman.protect.spans.blanks import BLANKS
from dragoman.protect.spans.code import CODE
from dragoman.protect.spans.kind import SpanRole
from dragoman.protect.spans.lookalikes import LOOKALIKES
from dragoman.protect.spans.names import NAMES
from dragoman.protect.spans.numbers import NUMBERS
from dragoman.protect.spans.symbols import SYMBOLS
from dragoman.protect.spans.tags import TAGS
from dragoman.protect.spans.variables import VARIABLES

# Of two kinds that match at one position, the first wins. Any change to a kind rebuilds the memories' indexes.
KINDS = (VARIABLES, BLANKS, CODE, ADDRESSES, NAMES, NUMBERS, LOOKALIKES, SYMBOLS, TAGS)


class Span(NamedTuple):
    """A span is a run of characters that a translation must not change."""

    start: int
    end: int
    role: SpanRole


def _compile_spans() -> regex.Pattern[str]:
    """Return a pattern for a span of any kind, with a group that is named for the kind's role."""
    groups = [f"(?P<{kind.role}>{kind.pattern}\n)" for kind in KINDS]  # The line end closes any comment.
    return regex.compile("|".join(groups), regex.VERBOSE)


def _compile_clues() -> re.Pattern[str]:
    """Return a pattern that matches a clue of any kind of span.

    A clue is a character or short sequence without which a text can't hold a span of that kind, such as `<` for a tag.
    Most sentences have no clue, and searching for clues is many times quicker than searching for the spans themselves.

    The pattern begins with one character class of every clue's first character, so that `re` skips all other characters
    without trying each branch. Each branch then looks behind to see which first character was matched.
    """
    first_characters = ""
    branches: list[str] = []
    for kind in KINDS:
        for characters, rest in kind.clues.items():
            first_characters += characters
            branches.append(f"(?<=[{characters}])(?:{rest})")
    return re.compile(f"[{first_characters}](?:{'|'.join(branches)})")


_SPAN = _compile_spans()
_CLUE = _compile_clues()


def find_spans(text: str) -> list[Span]:
    """Return the spans of a text, in order. They don't overlap."""
    if not _CLUE.search(text):
        return []
    return all_spans(text)


def all_spans(text: str) -> list[Span]:
    """Find the spans without first looking for a clue. The result is that of `find_spans`, only slower."""
    return [Span(match.start(), match.end(), cast(SpanRole, match.lastgroup)) for match in _SPAN.finditer(text)]
