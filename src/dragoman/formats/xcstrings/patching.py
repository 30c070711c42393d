"""Write a changed JSON value over the text that it was read from, and keep the bytes of all that is the same."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

JsonObject = dict[str, Any]

_DECODER = json.JSONDecoder()
_HEAD = re.compile(r'(?P<space>\s*+)(?P<key>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:\s*+)')
_COMMA = re.compile(r"\s*+,")


class Member(NamedTuple):
    """A member is a key and its value, with their positions in a text."""

    key: str
    start: int  # Of the white space before its key.
    value_start: int
    end: int
    comma: str  # With any white space before it. It is empty for the last member.


class _Style(NamedTuple):
    newline: str  # It is empty if the file is one line.
    indent: str
    colon: str

    def line_start(self, depth: int) -> str:
        return self.newline + self.indent * depth


def members_of(text: str, start: int) -> Iterator[Member]:
    """Yield the members of the object that begins at this position of a valid JSON text."""
    head = _HEAD.match(text, start + 1)
    while head:
        _, end = _DECODER.raw_decode(text, head.end())
        comma = _COMMA.match(text, end)
        yield Member(json.loads(head["key"]), head.start(), head.end(), end, comma.group() if comma else "")
        if not comma:
            return
        head = _HEAD.match(text, comma.end())


def with_member(parent: JsonObject, key: str, value: object) -> JsonObject:
    """Return an object with a member set. A new member goes where Xcode sorts it, as `zh-Hant` before `zh-HK`."""
    if key in parent:
        return {**parent, key: value}
    members = list(parent.items())
    position = next((index for index, other in enumerate(parent) if other.lower() > key.lower()), len(members))
    members.insert(position, (key, value))
    return dict(members)


def patch(text: str, old: JsonObject, new: JsonObject) -> str:
    """Return the text of `new`, given that of `old`, which isn't empty. What is added is spaced as the rest is."""
    start = text.index("{")
    end = text.rindex("}") + 1
    return text[:start] + _patch(text[start:end], old, new, _style_of(text, start), depth=0) + text[end:]


def _style_of(text: str, start: int) -> _Style:
    head = _HEAD.match(text, start + 1)
    assert head
    before, line_feed, indent = head["space"].rpartition("\n")
    if not line_feed:
        return _Style(newline="", indent="", colon=head["colon"])
    newline = "\r\n" if before.endswith("\r") else "\n"
    return _Style(newline, indent, head["colon"])


def _patch(text: str, old: object, new: object, style: _Style, depth: int) -> str:
    if old is new or old == new:
        return text
    if not (isinstance(old, dict) and isinstance(new, dict) and old and new):
        return _write(new, style, depth)

    members = {member.key: member for member in members_of(text, 0)}
    parts = []
    for key, value in new.items():
        member = members.get(key)
        if member:
            value_text = _patch(text[member.value_start : member.end], old[key], value, style, depth + 1)
            parts += [text[member.start : member.value_start] + value_text, member.comma or ","]
        else:
            parts += [_write_member(key, value, style, depth + 1), ","]
    parts.pop()
    last_end = max(member.end for member in members.values())
    return "{" + "".join(parts) + text[last_end:]


def _write(value: object, style: _Style, depth: int) -> str:
    """Write a value as Xcode does, which leaves a blank line in an empty object."""
    if isinstance(value, dict):
        items = [_write_member(key, item, style, depth + 1) for key, item in value.items()]
        return "{" + (",".join(items) or style.newline) + style.line_start(depth) + "}"
    if isinstance(value, list):
        items = [style.line_start(depth + 1) + _write(item, style, depth + 1) for item in value]
        return "[" + (",".join(items) or style.newline) + style.line_start(depth) + "]"
    return json.dumps(value, ensure_ascii=False)


def _write_member(key: str, value: object, style: _Style, depth: int) -> str:
    return style.line_start(depth) + _write(key, style, depth) + style.colon + _write(value, style, depth)
