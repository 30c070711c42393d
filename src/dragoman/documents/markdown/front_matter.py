"""Find a page's front matter, in YAML or TOML, and the strings in it that a reader sees, such as its title."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from dragoman.documents.resources.yaml_scalars import write_scalar
from dragoman.text.words import has_letters

MAX_CHARACTERS = 100_000  # Longer front matter is data, and is copied unread.
MAX_BRACKET_DEPTH = 20  # So is front matter that nests deeper, which takes YAML's parser very long.

# Beside its own errors, ruamel.yaml raises built-in ones for an escape beyond Unicode and for an unknown `%YAML`.
_PARSER_ERRORS = (YAMLError, ValueError, OverflowError, KeyError, AssertionError, RecursionError)

_LINE_END = r"(?:\r\n|\r(?!\n)|\n)"
_FRONT_MATTER = re.compile(
    rf"""
    (?P<fence>
        # YAML must begin with a key, perhaps after comments and blank lines. Otherwise the dashes are a rule.
        --- (?= [ \t]* {_LINE_END} (?: (?: \#[^\r\n]*+ | [ \t]*+ ) {_LINE_END} )*+ [^\s:] [^:\r\n]*+ : \s )
        | \+\+\+  # TOML
    ) [ \t]* {_LINE_END}
    (?P<content> (?: [^\r\n]*+ {_LINE_END} )*? )
    (?: (?P=fence) | \.\.\. ) [ \t]* (?: {_LINE_END} | \Z )
    """,
    re.VERBOSE,
)

# The keys whose values are prose, without case, hyphens or underscores, and the tables that may hold them.
_PROSE_KEY = re.compile(
    r"""
    (?: (?: params | seo | hero | card | sidebar | menus? \. [^.]+ ) \. )?
    (?: (?: sub | link | short | nav | menu | sidebar | seo | meta )? title
      | (?: short | seo | meta )? description
      | summary | excerpt | abstract | lead | tagline | intro
    )
    | sidebar \.? label | paginationlabel | hero \. text | (?: image | cover ) \.? (?: alt | caption )
    """,
    re.VERBOSE,
)
_MAX_KEY_DEPTH = 3
# In Jekyll's theme Just the Docs, a page names its parent by that page's title. These keys show the theme.
_NAVIGATION_KEYS = frozenset(["has_children", "nav_order", "parent"])

_TOML_STRING = r"""
    \"{3} (?: [^\\] | \\. )*? \"{3,5} | '{3} .*? '{3,5} | " (?: [^"\\\r\n] | \\. )*+ " | ' [^'\r\n]*+ '
"""
# Comments and other strings are matched only so that nothing within them is taken for a table or a key.
_TOML_TOKEN = re.compile(
    rf"""
    (?<![^\r\n]) [ \t]*+ (?:
        \[ (?P<table> [\w."' \[-]++ ) \]
        | (?P<key> [\w."' \t-]++ ) = [ \t]*+ (?P<string> {_TOML_STRING} )
    )
    | {_TOML_STRING} | \# [^\r\n]*+
    """,
    re.VERBOSE | re.DOTALL,
)


class Field(NamedTuple):
    """A field is a string in front matter, with its place in the page."""

    key: str  # With dots after the tables that hold it.
    start: int
    end: int
    line: int
    text: str  # Without quote marks, escapes, or white space at its ends.
    typed: str  # As the page has it.
    is_toml: bool = False

    def write(self, translation: str) -> str:
        """Return what takes the place of `typed`, so that the string is the translation."""
        if self.is_toml:
            return _write_toml_string(translation, like=self.typed)
        if re.match(r"[|>](?!\d?-)", self.typed):  # The string of such a block ends with a line end.
            translation += "\n"
        return write_scalar(translation, like=self.typed)


def find_front_matter(text: str) -> str:
    """Return the front matter that a page begins with, through the end of its last line, or "" if it has none."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return ""
    return match.group()


def front_matter_fields(front_matter: str) -> list[Field]:
    """Return the fields to translate, in order. Front matter that its own parser rejects has none."""
    values = _read_values(front_matter)
    kept = _find_parent_title(values)
    return [field for field in values if _is_prose(field) and field != kept]


def find_kept_title(front_matter: str) -> Field | None:
    """Return the title if it has to stay untranslated, because other pages may refer to this one by it."""
    return _find_parent_title(_read_values(front_matter))


def _is_prose(field: Field) -> bool:
    key = re.sub("[-_]", "", field.key.lower())
    is_keyword = field.typed.lower() in ("true", "false", "null", "yes", "no", "on", "off")
    return bool(_PROSE_KEY.fullmatch(key)) and has_letters(field.text) and not is_keyword


def _find_parent_title(values: list[Field]) -> Field | None:
    by_key = {field.key: field for field in values}
    if _NAVIGATION_KEYS.isdisjoint(by_key):
        return None
    if "has_children" in by_key and by_key["has_children"].text == "false":
        return None
    return by_key.get("title")


def _read_values(front_matter: str) -> list[Field]:
    match = _FRONT_MATTER.match(front_matter)
    if not match or len(front_matter) > MAX_CHARACTERS or _bracket_depth(front_matter) > MAX_BRACKET_DEPTH:
        return []
    is_toml = match["fence"] == "+++"
    read = _read_toml if is_toml else _read_yaml
    try:
        values = list(read(match["content"]))
    except _PARSER_ERRORS:
        return []

    fields = []
    line = 1
    previous_start = 0
    for value in values:
        start = match.start("content") + value.start
        end = match.start("content") + value.end
        line += len(re.findall(_LINE_END, front_matter[previous_start:start]))
        previous_start = start
        fields.append(Field(value.key, start, end, line, value.text.strip(), front_matter[start:end], is_toml))
    return fields


def _bracket_depth(text: str) -> int:
    depth = 0
    deepest = 0
    for bracket in re.findall(r"[\[\]{}]", text):
        if bracket in "[{":
            depth += 1
        elif depth:
            depth -= 1
        deepest = max(deepest, depth)
    return deepest


class _Value(NamedTuple):
    key: str
    start: int
    end: int
    text: str


def _read_yaml(content: str) -> Iterator[_Value]:
    root = YAML(typ="safe", pure=True).compose(content)
    for key, node in _yaml_scalars(root, keys=()):
        start = node.start_mark.index
        typed = content[start : node.end_mark.index].rstrip()
        if not typed.startswith(("&", "!")):  # Its aliases would change with it, and a tag may make it no string.
            yield _Value(key, start, start + len(typed), node.value)


def _yaml_scalars(node: Node, keys: tuple[str, ...]) -> Iterator[tuple[str, ScalarNode]]:
    """Yield the scalars that only mappings hold, with their dotted keys. A mapping with an anchor is passed over."""
    if isinstance(node, ScalarNode):
        yield ".".join(keys), node
    elif isinstance(node, MappingNode) and not node.anchor and len(keys) < _MAX_KEY_DEPTH:
        for key, value in node.value:
            if isinstance(key, ScalarNode):
                yield from _yaml_scalars(value, (*keys, key.value))


def _read_toml(content: str) -> Iterator[_Value]:
    _parse_toml(content)  # The pattern of tokens is right only for valid TOML.
    table = ""
    for token in _TOML_TOKEN.finditer(content):
        if token["table"]:
            table = token["table"] + "."
        elif token["key"]:
            key = re.sub(r"""["'\s]""", "", table + token["key"])
            (text,) = _parse_toml(f"text = {token['string']}").values()
            yield _Value(key, token.start("string"), token.end("string"), str(text))


def _parse_toml(content: str) -> dict[str, object]:
    return tomllib.loads(re.sub(_LINE_END, "\n", content))


def _write_toml_string(text: str, like: str) -> str:
    if like.startswith("'") and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007F")  # TOML has all of JSON's escapes.
