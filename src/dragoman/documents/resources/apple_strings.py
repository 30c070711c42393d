"""Apple's .strings files. Their values are translated, and their keys, order and comments stay."""

import re

from dragoman.documents.codes import Fragment
from dragoman.documents.document import Document, InputFile
from dragoman.documents.format_strings import read_message
from dragoman.documents.resources import document as resources
from dragoman.documents.resources.comments import assign_comments
from dragoman.documents.resources.tree import Node, Syntax, clean_escaped_characters, printf_flags
from dragoman.documents.segments import Message
from dragoman.errors import DragomanError

_SPACE = r"(?:\s++|//[^\r\n]*+|/\*(?>.*?\*/))*+"  # White space and comments.
_IN_QUOTES = r'(?:[^"\\]++|\\.)*+'
_BARE_WORD = r"[\w.$:/-]++"
_ENTRY = re.compile(
    rf"""
    (?P<before> {_SPACE} ) (?: "(?P<key>{_IN_QUOTES})" | (?P<bare_key>{_BARE_WORD}) ) {_SPACE}
    (?: = {_SPACE} (?: "(?P<value>{_IN_QUOTES})" | {_BARE_WORD} ) {_SPACE} )?
    ;
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:[uU](?P<hex>[0-9a-fA-F]{4})|(?P<character>.))", re.DOTALL)
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPING = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def _parse(text: str, file_name: str) -> Node:
    entries = []
    position = 0
    line = 1
    while True:
        match = _ENTRY.match(text, position)
        if not match:
            break
        entries.append(_entry_node(match, line))
        position = match.end()
        line += match.group().count("\n")

    root = Node(key="", line=1, children=entries, closing=text[position:])
    _check_only_comments(root.closing, file_name, line)
    assign_comments(root)
    return root


def _entry_node(match: re.Match[str], first_line: int) -> Node:
    """Return the node of an entry. If it has no value in quote marks, all of it is the head."""
    before, key, bare_key, value = match.groups()
    head_end = match.end() if value is None else match.start("value")
    head = match.string[match.end("before") : head_end]
    tail = match.string[head_end + len(value or "") : match.end()]
    line = first_line + before.count("\n") + head.count("\n")
    return Node(bare_key or key, line, before, head, value, tail)


def _check_only_comments(text: str, file_name: str, first_line: int) -> None:
    space = re.match(_SPACE, text, re.DOTALL)
    assert space  # The pattern also matches an empty string.
    if space.end() < len(text):
        line = first_line + space.group().count("\n")
        raise DragomanError(
            f'{file_name}, line {line} isn\'t a comment or an entry such as "key" = "Text";. Correct it.'
        )


def _unescape(raw: str) -> str:
    if "\\" not in raw:
        return raw
    return clean_escaped_characters(_ESCAPE.sub(_escaped_character, raw))


def _escaped_character(match: re.Match[str]) -> str:
    if match["hex"]:
        return chr(int(match["hex"], 16))
    return _CONTROL_CHARACTERS.get(match["character"], match["character"])


def _escape(translation: str, raw_source: str) -> str:
    return translation.translate(_ESCAPING)


def _message_of(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    return read_message(text, printf_flags(text))


SYNTAX = Syntax(parse=_parse, unescape=_unescape, escape=_escape, message_of=_message_of)


def extract(file: InputFile) -> Document[str, resources.ResourceSkeleton]:
    return resources.extract(file, SYNTAX)


render = resources.render
