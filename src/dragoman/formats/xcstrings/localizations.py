"""A localization is what a string has in one language: a tree of variations and substitutions, with texts as leaves."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.formats.xcstrings.catalogue import ShapeError, localizations_of, object_at
from dragoman.formats.xcstrings.patching import JsonObject, with_member

LeafPath = tuple[str, ...]
"""The keys that lead to a leaf, such as `variations`, `plural`, `one` and `stringUnit`."""

TRANSLATED = "translated"
NEEDS_REVIEW = "needs_review"
NEW = "new"

UNIT = "stringUnit"
PHRASES = "stringSet"  # The ways to say an App Shortcut. Their number is the translator's choice, so they are one text.

_IDENTIFIER = re.compile(r"[a-zA-Z][\w-]*+(?:\.[\w-]++)++(?: %\S++)*+|[a-zA-Z0-9]++(?:_[a-zA-Z0-9]++)++")


class Leaf(NamedTuple):
    text: str  # Phrases are on a line each.
    state: str

    @property
    def is_reviewed(self) -> bool:
        return self.state == TRANSLATED


def leaves_of(localization: JsonObject) -> dict[LeafPath, Leaf]:
    return dict(_walk(localization, ()))


def source_of(key: str, entry: JsonObject, source_language: str) -> JsonObject:
    """Return a string's localization in the source language. If it has none, its key is its text."""
    localization = localizations_of(entry).get(source_language, {})
    if leaves_of(localization):
        return localization
    return {"stringUnit": {"value": key}}


def has_text(key: str, entry: JsonObject, source_language: str) -> bool:
    """Tell whether a string has a source. A key such as `menu.open` is only a name for one."""
    return not _IDENTIFIER.fullmatch(key) or bool(leaves_of(localizations_of(entry).get(source_language, {})))


def with_leaf(localization: JsonObject, path: LeafPath, leaf: Leaf, model: JsonObject) -> JsonObject:
    """Return a localization with a leaf set. A new substitution takes the same argument as the one in `model`."""
    key = path[0]
    child = localization.get(key, {})
    if len(path) == 1:
        return with_member(localization, key, _write_leaf(child, key, leaf))
    model_child = model.get(key, {})
    if not child:
        child = {name: value for name, value in model_child.items() if not isinstance(value, dict)}
    return with_member(localization, key, with_leaf(child, path[1:], leaf, model_child))


def plural_category(path: LeafPath) -> str:
    """Return the plural category that a leaf is for, or "" if it is no plural form."""
    if path[-4:-2] == ("variations", "plural"):
        return path[-2]
    return ""


def as_category(path: LeafPath, category: str) -> LeafPath:
    """Return the path of another form of the same plural. A leaf that is no plural form keeps its path."""
    if not plural_category(path):
        return path
    return (*path[:-2], category, path[-1])


def substitution_of(path: LeafPath, localization: JsonObject) -> JsonObject | None:
    """Return the innermost substitution that a leaf is in, if there is one."""
    substitution = None
    node = localization
    for parent_key, key in zip(("", *path), path[:-2], strict=False):
        node = node[key]
        if parent_key == "substitutions":
            substitution = node
    return substitution


def name_of(key: str, path: LeafPath) -> str:
    """Name a leaf as Xcode does when it exports one, as in `%lld files|==|plural.one`."""
    steps = [step for step in path if step not in ("variations", UNIT)]
    if not steps:
        return key
    return f"{key}|==|{'.'.join(steps)}"


def _walk(node: JsonObject, path: LeafPath) -> Iterator[tuple[LeafPath, Leaf]]:
    for kind in (UNIT, PHRASES):
        if kind in node:
            yield (*path, kind), _read_leaf(object_at(node, kind), kind)
    substitutions = object_at(node, "substitutions")
    for name in substitutions:
        yield from _walk(object_at(substitutions, name), (*path, "substitutions", name))
    variations = object_at(node, "variations")
    for kind in variations:
        cases = object_at(variations, kind)
        for case in cases:
            yield from _walk(object_at(cases, case), (*path, "variations", kind, case))


def _read_leaf(node: JsonObject, kind: str) -> Leaf:
    texts = [node.get("value", "")]
    if kind == PHRASES:
        texts = node.get("values", [])
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise ShapeError("has a value that isn't text")
    return Leaf("\n".join(texts), str(node.get("state", "")))


def _write_leaf(node: JsonObject, kind: str, leaf: Leaf) -> JsonObject:
    node = with_member(node, "state", leaf.state)
    if kind == PHRASES:
        return with_member(node, "values", leaf.text.split("\n"))
    return with_member(node, "value", leaf.text)
