"""Read a string catalogue, and refuse whatever isn't one."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from dragoman.errors import DragomanError
from dragoman.formats.names import check_length_of_names
from dragoman.formats.xcstrings.patching import JsonObject, members_of, patch
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.languages import language_code, spell_tag, standard_code

MAX_DEPTH = 100
MAX_BRANCHES = 1000  # Of one string: its languages, or its substitutions, or the cases of a variation.

_XCODE_CODES = {"zh": "zh-hans", "zh-cn": "zh-hans", "zh-tw": "zh-hant", "no": "nb"}
_SUSPECT_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


class ShapeError(ValueError):
    """Some JSON isn't what a catalogue has in its place. Whoever catches it puts a subject before its message."""


@dataclass(frozen=True)
class Catalogue:
    """A catalogue is a file's text and its JSON. Documents share it, so nothing may change its objects."""

    decoded: DecodedText
    root: JsonObject

    @property
    def source_language(self) -> str:
        language: str = self.root["sourceLanguage"]
        return language

    @property
    def entries(self) -> dict[str, JsonObject]:
        entries: dict[str, JsonObject] = self.root["strings"]
        return entries

    @cached_property
    def languages(self) -> list[str]:
        """Return the languages that any string has, as the file spells them."""
        return sorted({language for entry in self.entries.values() for language in localizations_of(entry)})

    @cached_property
    def lines(self) -> dict[str, int]:
        """Return the line of each entry, by its key."""
        text = self.decoded.text
        (strings,) = [member for member in members_of(text, text.index("{")) if member.key == "strings"]
        lines = {}
        line = 1
        position = 0
        for member in members_of(text, strings.value_start):
            line += text.count("\n", position, member.value_start)
            position = member.value_start
            lines[member.key] = line
        return lines

    def spelling_of(self, language: str) -> str:
        """Return what the file calls a language, or else what Xcode would."""
        spellings = {language_code(spelling): spelling for spelling in self.languages}
        usual = xcode_spelling(language)
        return spellings.get(language_code(language)) or spellings.get(language_code(usual)) or usual

    def write(self, entries: dict[str, JsonObject]) -> bytes:
        """Return the file with these entries in the place of its own."""
        text = patch(self.decoded.text, self.root, {**self.root, "strings": entries})
        if self.decoded.has_mark:
            return self.decoded.encode_alike(text)
        return text.encode()


# A project reads a catalogue once for each language.
_IN_USE: WeakValueDictionary[tuple[bytes, str | None], Catalogue] = WeakValueDictionary()


def read_catalogue(content: bytes, name: str, encoding: str | None = None) -> Catalogue:
    catalogue = _IN_USE.get((content, encoding))
    if not catalogue:
        decoded = decode_file(content, name, encoding)
        catalogue = Catalogue(decoded, _parse(decoded.text, name))
        _IN_USE[content, encoding] = catalogue
    return catalogue


def localizations_of(entry: JsonObject) -> dict[str, JsonObject]:
    localizations: dict[str, JsonObject] = entry.get("localizations", {})
    return localizations


def xcode_spelling(language: str) -> str:
    """Spell a language as Xcode does: `pt_br` gives `pt-BR`, and `zh-CN` gives `zh-Hans`."""
    code = standard_code(language_code(language))
    return spell_tag(_XCODE_CODES.get(code, code))


def object_at(parent: JsonObject, key: str) -> JsonObject:
    """Return a member that must be an object. One that is missing is empty."""
    value = parent.get(key, {})
    if not isinstance(value, dict):
        raise ShapeError(f"has no object in braces under {key!r}")
    if len(value) > MAX_BRANCHES:
        raise ShapeError(f"has over {MAX_BRANCHES:,} members under {key!r}")
    return value


@contextmanager
def blame(name: str, key: str) -> Iterator[None]:
    """Turn a fault in a string's shape into an error that says where it is."""
    try:
        yield
    except ShapeError as error:
        raise DragomanError(f"The string {key!r} in {name} {error}. Correct it.") from error


def _parse(text: str, name: str) -> JsonObject:
    try:
        root: JsonObject = json.loads(text, object_pairs_hook=_without_twins)
        _check_depth(root)
        _check_outline(root)
        if _SUSPECT_ESCAPE.search(text):
            _check_characters(root)
    except json.JSONDecodeError as error:
        raise DragomanError(f"{name}, line {error.lineno} isn't JSON: {error.msg}. Correct it.") from error
    except RecursionError as error:
        raise DragomanError(f"{name} is nested over {MAX_DEPTH} deep. Correct it.") from error
    except ShapeError as error:
        raise DragomanError(f"{name} {error}. Correct it.") from error
    except ValueError as error:
        raise DragomanError(f"{name} has a number that is too long to read. Correct it.") from error
    check_length_of_names(_length_of_names(root["strings"], name_length=0), text, name)
    return root


def _length_of_names(node: JsonObject, name_length: int) -> int:
    """Return the total length of the full names of an object and of all the objects below it."""
    total = name_length
    for key, child in node.items():
        if isinstance(child, dict):
            total += _length_of_names(child, name_length + len(key) + 1)
    return total


def _without_twins(members: list[tuple[str, Any]]) -> JsonObject:
    value = dict(members)
    if len(value) < len(members):
        ((key, _),) = Counter(key for key, _ in members).most_common(1)
        raise ShapeError(f"has the key {key!r} twice in one object, as a merge may leave it")
    return value


def _check_depth(root: object) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        children: list[object] = []
        for value in level:
            if isinstance(value, dict):
                children += value.values()
            elif isinstance(value, list):
                children += value
        level = children
    if any(isinstance(value, dict | list) for value in level):
        raise ShapeError(f"is nested over {MAX_DEPTH} deep")


def _check_outline(root: object) -> None:
    if not isinstance(root, dict):
        root = {}
    if not isinstance(root.get("sourceLanguage"), str) or not isinstance(root.get("strings"), dict):
        raise ShapeError('lacks the "sourceLanguage" or the "strings" that a string catalogue has')
    version = str(root.get("version", "1.0"))
    if version.partition(".")[0] != "1":
        raise ShapeError(f"is of version {version}, and only those from 1.0 up to 2.0 are known")
    entries = root["strings"]
    for key in entries:
        localizations = object_at(object_at(entries, key), "localizations")
        for language in localizations:
            object_at(localizations, language)


def _check_characters(value: object) -> None:
    if isinstance(value, dict):
        _check_characters([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            _check_characters(item)
    elif isinstance(value, str) and _UNWRITABLE.search(value):
        raise ShapeError(f"has a NUL or half of a surrogate pair in {value[:60]!r}")
