"""Apple's .strings files. Their values are translated, and their keys, order and comments stay."""

import re
from dataclasses import replace

from dragoman.documents.codes import Fragment
from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.format_strings import read_message
from dragoman.documents.resources import document as resources
from dragoman.documents.resources.comments import assign_comments
from dragoman.documents.resources.tree import Node, Syntax, clean_escaped_characters, printf_flags
from dragoman.documents.segments import Message
from dragoman.errors import DragomanError
from dragoman.warnings import TranslationWarning, WarningKind

_SPACE = r"(?:\s++|//[^\r\n]*+|/\*(?>.*?\*/))*+"  # White space and comments.
_IN_QUOTES = r'(?:[^"\\]++|\\.)*+'
_OTHERWISE_QUOTED = r"[\w.$:/-]++|'(?:[^'\\]++|\\.)*+'"  # A bare word, or a string in single quote marks.
_ENTRY = re.compile(
    rf"""
    (?P<before> {_SPACE} ) (?: "(?P<key>{_IN_QUOTES})" | (?P<other_key>{_OTHERWISE_QUOTED}) ) {_SPACE}
    (?: = {_SPACE} (?: "(?P<value>{_IN_QUOTES})" | (?P<other_value>{_OTHERWISE_QUOTED}) ) {_SPACE} )?
    ;
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(
    r"\\(?:(?:U|u(?=[0-9a-fA-F]{4}))(?P<hex>[0-9a-fA-F]{1,4})|(?P<octal>[0-7]{1,3})|(?P<character>.))", re.DOTALL
)
_CONTROL_CHARACTERS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# An octal escape is a byte in NeXTSTEP's encoding, for which Python has no codec.
_NEXTSTEP = (
    "".join(map(chr, range(128)))
    + "\xa0ÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖÙÚÛÜÝÞµ×÷©¡¢£⁄¥ƒ§¤’“«‹›ﬁﬂ®–†‡·¦¶•‚„”»…‰¬¿"
    + "¹ˋ´ˆ˜¯˘˙¨²˚¸³˝˛ˇ—±¼½¾àáâãäåçèéêëìÆíªîïðñŁØŒºòóôõöæùúûıüýłøœßþÿ\ufffd\ufffd"
)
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
    """Return the node of an entry. Its value gets double quote marks if it lacks them, as a translation needs them."""
    before, key, other_key, value, other_value = match.groups()
    text = match.string
    head = text[match.end("before") : match.end()]
    tail = ""
    if value is not None:
        head = text[match.end("before") : match.start("value")]
        tail = text[match.end("value") : match.end()]
    elif other_value:
        head = text[match.end("before") : match.start("other_value")] + '"'
        value = _escape(_unescape(_without_single_quotes(other_value)), raw_source="")
        tail = '"' + text[match.end("other_value") : match.end()]
    if other_key:
        key = _without_single_quotes(other_key)
    line = first_line + before.count("\n") + head.count("\n")
    return Node(key, line, before, head, value, tail)


def _without_single_quotes(text: str) -> str:
    return text.removeprefix("'").removesuffix("'")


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
    if match["octal"]:
        return _NEXTSTEP[int(match["octal"], 8) % len(_NEXTSTEP)]
    return _CONTROL_CHARACTERS.get(match["character"], match["character"])


def _escape(translation: str, raw_source: str) -> str:
    return translation.translate(_ESCAPING)


def _message_of(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    return read_message(text, printf_flags(text))


SYNTAX = Syntax(parse=_parse, unescape=_unescape, escape=_escape, message_of=_message_of)


def extract(file: InputFile) -> Document[str, resources.ResourceSkeleton]:
    document = resources.extract(file, SYNTAX)
    # An entry such as `"Open";` shows its key, and has no place for a translation.
    lone_keys = [entry.key for entry in document.skeleton.source.root.children or () if entry.value is None]
    if not lone_keys:
        return document
    warning = DocumentWarning(TranslationWarning(WarningKind.LEFT_UNTRANSLATED, *lone_keys))
    return replace(document, warnings=[*document.warnings, warning])


render = resources.render
