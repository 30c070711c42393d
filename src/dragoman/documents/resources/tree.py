"""A file of an app's strings as a tree of keys and values, whose nodes together are exactly its text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from dragoman.documents.codes import Fragment
from dragoman.documents.document import InputFile
from dragoman.documents.segments import Message
from dragoman.formats.names import check_length_of_names
from dragoman.protect.spans import find_spans
from dragoman.text.plurals import TargetForm

MAX_DEPTH = 100

KeyPath = tuple[str, ...]  # The keys that lead from the root to a node.

_LINE_END = re.compile(r"[ \t]*[\r\n]")
_PERCENTAGE = re.compile(r"\d ?%(?![%\w@(#])")


class ValueKind(Enum):
    """A string's kind says who reads it. One that isn't text is copied, though an existing translation of it stays."""

    TEXT = auto()
    CODE = auto()  # Its format says that only the program reads it.
    LIKELY_CODE = auto()  # It only seems so, and a warning names it.


@dataclass(eq=False, slots=True)
class Node:
    """A node is a value with its key and its comments, or an object, a list or an element that holds other nodes.

    It is written as `heading`, `before`, `head`, its value or its children, `closing` and `tail`. Then come its
    parent's separator, and `after`. Nodes are compared by identity, so they can be the keys of a dictionary. Nothing
    changes a tree once it is parsed, so trees may share nodes.
    """

    key: str
    line: int
    before: str = ""  # The white space before it, with its own comments.
    head: str = ""
    value: str | None = None  # As the file has it, with its escapes. None if the node isn't a string.
    tail: str = ""
    heading: str = ""  # The comments above it that are the file's or a section's, with the white space before them.
    after: str = ""  # The comment that ends its line. For the root, it is the rest of the file.
    short_form: str = ""  # What is written for its head and tail while nothing is between them, such as `<string/>`.
    children: list["Node"] | None = None  # None if the node can't have any.
    closing: str = ""  # The white space and comments below its last child.
    separator: str = ""  # What is written between two children.
    has_trailing_separator: bool = False
    is_list: bool = False  # Its children have no names, and are known only by their indices.
    is_record: bool = False  # Its children make sense only together, so they stay or go as one.
    is_for_translation: bool = True
    kind: ValueKind = ValueKind.TEXT
    holds_text: bool = True  # False for a value such as a colour, or a reference to another string.
    # It isn't for translation, but a translation needs it, and may have a value of its own. An alias is one.
    is_copied: bool = False
    has_forms: bool = False  # Its children are the forms of one message, for which a single string may stand.
    inherited_keys: frozenset[str] = frozenset()  # The keys that it takes from other nodes, as by YAML's `<<`.
    category: str = ""  # Its plural category, which `adapt_plurals` sets when it makes the target language's forms.
    forms: tuple[TargetForm, ...] = ()  # It is set with `category`, unless its text doesn't show the number.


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
    message_of: Callable[[str, Node], tuple[Fragment[str], Message[str]]]  # It takes an unescaped value and its node.
    name_of: Callable[[KeyPath], str] = ".".join  # It gives a path as people write it.
    # Only a format with plurals needs these two. `as_category` turns the form `other` into a form of another category.
    plural_form: Callable[[Node], PluralForm | None] = lambda node: None
    as_category: Callable[[Node, str], Node] = lambda node, category: node
    # Only a format with markup needs these two. The first is like `escape`, for a text that is to stay as it was typed.
    escape_typed: Callable[[str, str], str] | None = None
    # This takes the texts of a translation and its source, and declares what the new strings need.
    add_declarations: Callable[[str, str], str] = lambda text, source_text: text
    # Only a format whose files name their language needs these two. Each takes a parsed file, and returns the node that
    # holds its strings. The second is for an existing translation, and also takes what the first returned.
    source_root: Callable[[Node, InputFile], Node] = lambda root, file: root
    earlier_root: Callable[[Node, Node, InputFile], Node] = lambda root, source_root, file: root
    # It takes the place of `write_tree` in a format whose nodes are written otherwise once they have moved.
    write: Callable[[Node, str], str] | None = None


def parse_tree(text: str, file_name: str, syntax: Syntax) -> Node:
    root = syntax.parse(text, file_name)
    check_names(root, text, file_name)
    return root


def check_names(root: Node, text: str, file_name: str) -> None:
    """Refuse a file whose names would take far more memory than it does, as a long key's list would."""
    check_length_of_names(_length_of_names(root, parent_length=0), text, file_name)


def _length_of_names(node: Node, parent_length: int) -> int:
    """Return the total length of the full names of a node and of all that are below it."""
    name_length = parent_length + len(node.key) + 1
    total = name_length
    for child in node.children or ():
        total += _length_of_names(child, name_length)
    return total


def translatable_values(node: Node, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
    """Yield each string at or below a node that is for translation, with its path. `path` is the node's own."""
    if not node.is_for_translation:
        return
    if node.value is not None:
        yield path, node
    for child in node.children or ():
        if child.children is not None:
            yield from translatable_values(child, (*path, child.key))
        elif child.is_for_translation and child.value is not None:
            yield (*path, child.key), child


def all_nodes(node: Node) -> Iterator[Node]:
    """Yield a node and all that are below it."""
    yield node
    for child in node.children or ():
        yield from all_nodes(child)


def unique_names(paths: Iterable[KeyPath], syntax: Syntax) -> dict[KeyPath, str]:
    """Name a file's strings. If several paths read alike, as "a.b" and b within a do, all but one get a number."""
    names = {path: syntax.name_of(path) for path in paths}
    taken = set(names.values())
    if len(taken) == len(names):
        return names

    last_numbers: dict[str, int] = {}
    for path in sorted(names):  # The order of the file doesn't count, so moving a string doesn't rename it.
        name = names[path]
        number = last_numbers.get(name, 0) + 1
        if number > 1:
            while f"{name}#{number}" in taken:
                number += 1
            names[path] = f"{name}#{number}"
        last_numbers[name] = number
    return names


def write_tree(root: Node, newline: str = "\n") -> str:
    """Return a tree's text. `newline` is added where a comment would otherwise run into what follows it."""
    return _write_node(root, newline) + root.after


def _write_node(node: Node, newline: str) -> str:
    """Return the text of a node up to its tail."""
    children = node.children or []
    parts = [node.value or ""]
    comment = ""
    for child in children:
        parts.append(below_comment(comment, _write_node(child, newline), newline))
        if child is not children[-1] or node.has_trailing_separator:
            parts.append(node.separator)
        comment = child.after
    parts.append(below_comment(comment, node.closing + node.tail, newline))

    text = node.head + "".join(parts)
    if node.short_form and text == node.head + node.tail:
        text = node.short_form
    return below_comment(node.heading, node.before + text, newline)


def below_comment(comment: str, text: str, newline: str) -> str:
    """Join a comment, which may be empty, and a text that mustn't begin on the comment's line."""
    if comment and text and not _LINE_END.match(text):
        return comment + newline + text
    return comment + text


def printf_flags(text: str) -> list[str]:
    """Return gettext's flags for a message, which say whether a program will pass it through printf.

    A directive such as %s means that printf is used. A bare percent sign, as in "100% sure", means that it isn't.
    """
    if "%" not in text:
        return []
    has_directive = any(span.role == "variable" and text[span.start] == "%" for span in find_spans(text))
    if has_directive and not _PERCENTAGE.search(text):
        return ["c-format"]
    return []


def clean_escaped_characters(text: str) -> str:
    """Join the surrogate pairs that `\\u` escapes have left in a text. Lone halves are replaced, and NULs dropped."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")
