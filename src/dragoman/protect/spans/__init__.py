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

# Of two that match at a place, the first wins.
KINDS = VARIABLES, BLANKS, CODE, ADDRESSES, NAMES, NUMBERS, LOOKALIKES, SYMBOLS, TAGS

_SPAN = regex.compile("|".join(f"(?P<{kind.role}>{kind.pattern}\n)" for kind in KINDS), regex.VERBOSE)
# Most sentences have no clue, and this search is many times quicker. It begins with one class of characters, as `re`
# then skips the others without trying each branch.
_CLUES = [clue for kind in KINDS for clue in kind.clues.items()]
_CLUE = re.compile(
    f"[{''.join(first for first, _ in _CLUES)}](?:{'|'.join(f'(?<=[{first}])(?:{rest})' for first, rest in _CLUES)})"
)


class Span(NamedTuple):
    start: int
    end: int
    role: SpanRole


def find_spans(text: str) -> list[Span]:
    return all_spans(text) if _CLUE.search(text) else []


def all_spans(text: str) -> list[Span]:
    """Find the spans without first looking for a clue. This is the plain twin of `find_spans`."""
    return [Span(*match.span(), cast(SpanRole, match.lastgroup)) for match in _SPAN.finditer(text)]
