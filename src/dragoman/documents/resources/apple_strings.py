"""Apple's .strings files. Their values are translated, and their keys, order and comments stay."""

import re

from dragoman.documents.document import Document, InputFile
from dragoman.documents.format_strings import message_of
from dragoman.documents.resources import tree as resources
from dragoman.documents.resources.tree import Node, Syntax, printf_flags
from dragoman.errors import DragomanError

_SPACE = r"(?:\s|//[^\r\n]*+|/\*(?>.*?\*/))*+"
_QUOTED, _BARE = r'(?:[^"\\]|\\.)*+', r"[\w.$:/-]++"
_ENTRY = re.compile(
    rf'{_SPACE}(?:"(?P<key>{_QUOTED})"|(?P<bare>{_BARE})){_SPACE}(?:={_SPACE}(?:"(?P<value>{_QUOTED})"|{_BARE}){_SPACE})?;'
    r"(?:[ \t]*+//[^\r\n]*+)?",
    re.DOTALL,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPING = str.maketrans({"\\": "\\\\", '"': '\\"'} | {character: f"\\{name}" for name, character in _ESCAPES.items()})


def _parse(text: str, name: str) -> Node:
    entries, at, line = [], 0, 1
    while match := _ENTRY.match(text, at):
        start, end = match.span("value") if match["value"] is not None else (match.end(), match.end())
        head, key = text[at:start], match["bare"] or match["key"]
        entries.append(Node(key, line + text.count("\n", at, start), head, text[end : match.end()], match["value"]))
        at, line = match.end(), line + match[0].count("\n")
    if len(space := re.compile(_SPACE, re.DOTALL).match(text, at)[0]) < len(text) - at:  # type: ignore[index]
        line += space.count("\n")
        raise DragomanError(f'{name}, line {line} isn\'t a comment or an entry such as "key" = "Text";. Correct it.')
    head, tail = ("", text[at:]) if entries else (re.sub(r"(?<=[^\n])\Z", "\n", text), "")
    return Node("", 1, head, tail, children=entries)


def _unescaped(raw: str) -> str:
    def character(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[2])

    text = re.sub(r"(?s)\\(?:[uU]([0-9a-fA-F]{4})|(.))", character, raw)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")


SYNTAX = Syntax(
    _parse, _unescaped, lambda text, _: text.translate(_ESCAPING), lambda text, _: message_of(text, printf_flags(text))
)


def extract(file: InputFile) -> Document[str, resources.Skeleton]:
    return resources.extract(file, SYNTAX)


render = resources.render
