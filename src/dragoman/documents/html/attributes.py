"""Find the attributes of a tag that people read, and change a value without touching the rest of the tag."""

import re
from typing import NamedTuple

from dragoman.documents.html.tokens import Token

_ALWAYS_SHOWN = ("alt", "title", "placeholder", "aria-label", "label")
_BUTTON_TYPES = ("button", "submit", "reset")
_SHOWN_META_NAME = re.compile("(og:|twitter:)?(description|title)")
_ATTRIBUTE = re.compile(
    r"""
    (?<=[\s"'/]) (?P<name> [^\s"'/=>]++ )
    (?: \s* = \s* (?P<value> "[^"]*" | '[^']*' | [^\s>]+ ) )?
    """,
    re.VERBOSE,
)


class _SplitTag(NamedTuple):
    before: str  # It ends with the opening quote mark.
    value: str
    after: str


def translatable_attributes(token: Token) -> list[str]:
    """Return the names of a tag's attributes that are to be translated."""
    if token.is_foreign:
        return []
    return shown_attributes(token)


def shown_attributes(token: Token) -> list[str]:
    """Return the names of a tag's attributes that would be translated if it were in the source language."""
    if not token.attributes or token.forbids_translation or "<?" in token.raw:
        return []
    attributes = token.attributes
    names = list(_ALWAYS_SHOWN)
    is_button = token.name == "input" and attributes.get("type", "").lower() in _BUTTON_TYPES
    if is_button and "name" not in attributes:  # A form sends the value of a button that has a name.
        names.append("value")
    if token.name == "meta":
        meta_name = attributes.get("name") or attributes.get("property", "")
        if _SHOWN_META_NAME.fullmatch(meta_name.lower()):
            names.append("content")
    return [name for name in names if attributes.get(name)]


def raw_value(tag: str, name: str) -> str:
    """Return an attribute's value as a tag has it, with its character references."""
    return _split_at_value(tag, name).value


def quote_of(tag: str, name: str) -> str:
    """Return the quote mark that `replace_value` puts around an attribute's value."""
    return _split_at_value(tag, name).after[:1] or '"'


def replace_value(tag: str, name: str, escaped_value: str) -> str:
    """Return a tag with another value for an attribute. It is unchanged if the attribute is missing or empty."""
    split = _split_at_value(tag, name)
    if split.value in ("", escaped_value):
        return tag
    return split.before + escaped_value + split.after


def _split_at_value(tag: str, name: str) -> _SplitTag:
    """Split a tag before and after an attribute's value, adding quote marks if it has none."""
    for match in _ATTRIBUTE.finditer(tag):
        value = match["value"]
        if match["name"].lower() != name or not value:
            continue
        quote = '"'
        if value.startswith(('"', "'")):
            quote = value[0]
            value = value[1:-1]
        return _SplitTag(before=tag[: match.start("value")] + quote, value=value, after=quote + tag[match.end() :])
    return _SplitTag(before=tag, value="", after="")
