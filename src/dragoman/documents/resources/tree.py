"""A file of an app's strings as a tree of keys and values, whose nodes together are exactly its text."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.documents.codes import Fragment
from dragoman.documents.segments import Message
from dragoman.protect.spans import find_spans

MAX_DEPTH = 100

KeyPath = tuple[str, ...]  # The keys that lead from the root to a node.

_PERCENTAGE = re.compile(r"\d ?%(?![%\w@(#])")


@dataclass(eq=False)
class Node:
    """A node is written as its head, then its value or its children, and then its tail.

    Nodes are compared by identity, so they can be the keys of a dictionary.
    """

    key: str
    line: int
    head: str  # It includes the spaces and comments before the node.
    tail: str = ""
    value: str | None = None  # As the file has it, with its escapes. None if the node isn't a string.
    children: list["Node"] | None = None  # None if the node can't have any.
    separator: str = ""  # What is written between two children.
    is_for_translation: bool = True
    is_list: bool = False  # Its children have no names, and are known only by their indices.
    category: str = ""  # Its plural category, which `adapt_plurals` sets when it makes the target language's forms.

    def translatable_children(self) -> list["Node"]:
        return [child for child in self.children or () if child.is_for_translation]


class PluralForm(NamedTuple):
    """What a node's key says about its being one form of a plural."""

    group: str  # What the forms of one message have in common, among their siblings.
    category: str
    is_ordinal: bool = False
    always_stays: bool = False  # It is used whatever the language's categories.
    is_certain: bool = False  # False if its key may just happen to end like a form's.


class Syntax(NamedTuple):
    """What differs between the formats. A raw value is one as the file has it, with its escapes."""

    parse: Callable[[str, str], Node]  # It takes a file's text and its name.
    unescape: Callable[[str], str]  # It takes a raw value.
    escape: Callable[[str, str], str]  # It takes a translation, and the raw value that it replaces.
    message_of: Callable[[str, str], tuple[Fragment[str], Message[str]]]  # It takes a value, unescaped and raw.
    # Only a format with plurals needs these two. `as_category` turns the form `other` into a form of another category.
    plural_form: Callable[[Node], PluralForm | None] = lambda node: None
    as_category: Callable[[Node, str], Node] = lambda node, category: node


def translatable_values(node: Node, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
    """Yield each string below a node that is for translation, with its path."""
    for child in node.translatable_children():
        child_path = (*path, child.key)
        if child.value is None:
            yield from translatable_values(child, child_path)
        else:
            yield child_path, child


def write_tree(root: Node, new_values: Mapping[Node, str]) -> str:
    """Return a tree's text, with new raw values for some of its nodes."""
    children = [write_tree(child, new_values) for child in root.children or ()]
    value = new_values.get(root, root.value or "")
    return root.head + value + root.separator.join(children) + root.tail


def printf_flags(text: str) -> list[str]:
    """Return gettext's flags for a message, which say whether a program will pass it through printf.

    A directive such as %s means that printf is used. A bare percent sign, as in "100% sure", means that it isn't.
    """
    has_directive = any(span.role == "variable" and text[span.start] == "%" for span in find_spans(text))
    if has_directive and not _PERCENTAGE.search(text):
        return ["c-format"]
    return []


def clean_escaped_characters(text: str) -> str:
    """Join the surrogate pairs that `\\u` escapes have left in a text. Lone halves are replaced, and NULs dropped."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")
