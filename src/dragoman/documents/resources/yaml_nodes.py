"""The nodes of a YAML file, which know enough of their layout to be written at another depth or in another file."""

import re
from dataclasses import dataclass
from typing import cast

from dragoman.documents.resources.tree import KeyPath, Node

INDENT_STEP = 2
MERGE_KEY = "<<"

_LINE_END = r"[\n\x85\u2028\u2029]"  # YAML 1.1 has all of these.
_START_OF_TEXT = re.compile(rf"(?<={_LINE_END})(?!{_LINE_END}|\Z)")
_INDENT = re.compile(rf"(?<={_LINE_END}) +")


@dataclass(eq=False, slots=True)
class YamlNode(Node):
    """A node's `head` is its key and colon, or its dash. Its `value` has its quote marks, or its block's header.

    The further lines of `properties` and `value` are indented as if the node were in the first column.
    """

    properties: str = ""  # What is between its head and its content: white space, an anchor and a tag.
    written: str = ""  # Its properties and its value, exactly as the file has them.
    column: int = 0  # Within brackets, that of the block node that holds the brackets.
    child_indent: int = INDENT_STEP  # How much further in its children are, unless they are within brackets.
    is_sequence: bool = False
    is_in_brackets: bool = False
    anchor: str = ""
    target: "YamlNode | None" = None  # For an alias, the node that it repeats. Its value is then such as `*name`.
    target_path: KeyPath = ()
    is_plural_form: bool = False
    is_existing: bool = False  # It is from an existing translation, and not from the source.
    document: "YamlNode | None" = None  # For the node of a file's language key, the node of the whole file.


def children_of(node: Node) -> list[YamlNode]:
    return cast(list[YamlNode], node.children or [])


def indent(text: str, width: int) -> str:
    """Indent the lines of a text, other than the first and the empty ones."""
    return _START_OF_TEXT.sub(" " * width, text)


def dedent(text: str, width: int) -> str:
    """Take up to so many spaces off the lines of a text, other than the first."""
    return _INDENT.sub(lambda spaces: spaces.group()[width:], text)
