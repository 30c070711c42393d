"""Find a page's front matter, in YAML or TOML, and the strings in it that a reader sees, such as its title."""

import json
import re
import tomllib
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import yaml

from dragoman.documents.markdown.wording import seems_prose
from dragoman.documents.resources.yaml_scalars import write_scalar
from dragoman.text.words import has_letters

MAX_CHARACTERS = 100_000  # Longer front matter is data, and is copied unread.
MAX_DEPTH = 20  # So is YAML that nests deeper, which takes its parser very long.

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
    (?: (?: params | seo | hero | card | sidebar | menus? \. [^.\[]+ ) \. )?
    (?: (?: sub | link | short | nav | menu | sidebar | seo | meta )? title
      | (?: short | seo | meta )? description
      | summary | excerpt | abstract | lead | tagline | intro
    )
    | sidebar \.? label | paginationlabel | hero \. text | (?: image | cover ) \.? (?: alt | caption )
    """,
    re.VERBOSE,
)
_ITEM_KEY = "[]"  # It stands for the key of a list's item.
_MAX_KEY_LENGTH = 100  # A key is repeated for each value under it, so it is cut.
_MIN_SENTENCE_WORDS = 4  # Less is likely a name or a tag.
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
    is_fixed: bool = False  # Aliases may repeat it, or a tag may make it no string.

    def write(self, translation: str) -> str:
        """Return what takes the place of `typed`, so that the string is the translation."""
        if self.is_toml:
            return _write_toml_string(translation, like=self.typed)
        if re.match(r"[|>](?!\d?-)", self.typed):  # The string of such a block ends with a line end.
            translation += "\n"
        return write_scalar(translation, like=self.typed)


class UnreadError(Exception):
    """Front matter is invalid or beyond a limit. The argument says which."""


def find_front_matter(text: str) -> str:
    """Return the front matter that a page begins with, through the end of its last line, or "" if it has none."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return ""
    return match.group()


def front_matter_fields(front_matter: str) -> list[Field]:
    """Return the fields to translate, in order. Front matter that can't be read has none."""
    try:
        values = _read_values(front_matter)
    except UnreadError:
        return []
    parent_title = _find_parent_title(values)
    return [field for field in values if _is_prose(field) and not field.is_fixed and field != parent_title]


def find_kept_prose(front_matter: str) -> list[Field]:
    """Return the fields that have prose and stay untranslated, or raise an `UnreadError`.

    Other pages or aliases may refer to them, or their keys are unknown, so that only a sentence tells of prose.
    """
    translated = set(front_matter_fields(front_matter))
    kept = [field for field in _read_values(front_matter) if field not in translated]
    return [field for field in kept if _is_prose(field) or _is_sentence(field)]


def _is_sentence(field: Field) -> bool:
    return len(field.text.split()) >= _MIN_SENTENCE_WORDS and seems_prose(field.text, name=field.key)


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
    if not match:
        return []
    if len(front_matter) > MAX_CHARACTERS:
        raise UnreadError(f"has over {MAX_CHARACTERS:,} characters")
    is_toml = match["fence"] == "+++"
    read = _read_toml if is_toml else _read_yaml
    try:
        values = list(read(match["content"]))
    except yaml.YAMLError as error:
        raise UnreadError("isn't valid YAML") from error
    except (ValueError, RecursionError) as error:
        raise UnreadError("can't be parsed") from error

    fields = []
    line = 1
    previous_start = 0
    for value in values:
        start = match.start("content") + value.start
        end = match.start("content") + value.end
        line += len(re.findall(_LINE_END, front_matter[previous_start:start]))
        previous_start = start
        typed = front_matter[start:end]
        fields.append(Field(value.key, start, end, line, value.text.strip(), typed, is_toml, value.is_fixed))
    return fields


class _Value(NamedTuple):
    key: str
    start: int
    end: int
    text: str
    is_fixed: bool = False


def _read_yaml(content: str) -> Iterator[_Value]:
    events = yaml.parse(content, yaml.CBaseLoader)
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            for value in _yaml_values(event, events, keys=(), is_fixed=False):
                typed = content[value.start : value.end].rstrip()
                yield value._replace(end=value.start + len(typed))


def _yaml_values(
    first: yaml.NodeEvent, events: Iterator[yaml.Event], keys: tuple[str, ...], is_fixed: bool
) -> Iterator[_Value]:
    """Yield the scalars of the node that begins with the event `first`, and take the rest of its events."""
    if isinstance(first, yaml.AliasEvent):
        return
    if len(keys) > MAX_DEPTH:
        raise UnreadError(f"is nested over {MAX_DEPTH} deep")
    is_fixed = is_fixed or bool(first.anchor or first.tag)
    if isinstance(first, yaml.ScalarEvent):
        yield _Value(".".join(keys), first.start_mark.index, first.end_mark.index, first.value, is_fixed)
        return

    for event in takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), events):
        if isinstance(first, yaml.SequenceStartEvent):
            yield from _yaml_values(event, events, (*keys, _ITEM_KEY), is_fixed)
            continue
        key = " ".join(part.text for part in _yaml_values(event, events, (*keys, ""), is_fixed))
        yield from _yaml_values(next(events), events, (*keys, key[:_MAX_KEY_LENGTH]), is_fixed)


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
