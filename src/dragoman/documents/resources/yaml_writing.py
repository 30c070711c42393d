"""Write YAML nodes as text. A node from another file or depth gets the indentation and the style of its new place."""

import re
from dataclasses import replace

from dragoman.documents.resources.tree import Node, below_comment
from dragoman.documents.resources.yaml_aliases import mend_aliases
from dragoman.documents.resources.yaml_nodes import INDENT_STEP, YamlNode, children_of, dedent, indent
from dragoman.documents.resources.yaml_parsing import read_scalar
from dragoman.documents.resources.yaml_scalars import is_block, write_scalar

_LONE_INDICATOR = re.compile(r"\A-\Z|\n *:\Z")
_COMMENT_INDENT = re.compile(r"(?<=\n)[ \t]*+(?=#)")
_BLOCK_INDENT = re.compile(r"[|>][-+]?+(?:(?P<width>\d)|[^\n]*+\n(?: *+\n)*+(?P<spaces> *+))")
# A block, a string with the comment of the block that it replaces, or a plain scalar with an indicator.
_NEEDS_BLOCK_CONTEXT = re.compile(r"""[|>]|".*#|(?!["']).*[,\[\]{}:?]""", re.DOTALL)


def write_yaml(root: Node, newline: str) -> str:
    assert isinstance(root, YamlNode)
    root = mend_aliases(root)
    if root.document:
        root = replace(root.document, children=[root])
    return _Writer().write(root).replace("\r\n", "\n").replace("\n", newline)


class _Writer:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._block_indent: int | None = None  # If a block scalar was written last, the column where its text begins.

    def write(self, root: YamlNode) -> str:
        self._add(root.heading + root.before + root.head)
        if root.children or root.separator or root.short_form:
            self._write_content(root, column=0, is_in_brackets=False)
        else:
            self._add(root.closing)
        self._write_gap(root.after, column=0)
        return "".join(self._parts)

    def _write_content(self, node: YamlNode, column: int, is_in_brackets: bool) -> None:
        """Write all of a node that comes after its head."""
        if node.children is None:
            self._write_scalar(node, column, is_in_brackets)
            return
        self._add(_properties(node, column))
        if not node.children and not node.separator:
            self._add(_empty_collection(node))
            self._write_gap(node.closing, column)
        elif node.separator or is_in_brackets:
            self._write_flow_children(node, column)
        else:
            self._write_block_children(node, column)

    def _write_scalar(self, node: YamlNode, column: int, is_in_brackets: bool) -> None:
        raw = node.value or ""
        is_unchanged = dedent(node.written, column) == node.properties + raw
        if is_unchanged and node.is_in_brackets == is_in_brackets and node.column == column:
            self._add(node.written)
        else:
            if is_in_brackets and _NEEDS_BLOCK_CONTEXT.match(raw):
                raw = _quoted(read_scalar(raw))
            elif is_in_brackets and not raw:
                raw = "~"
            self._add(indent(node.properties, column))
            if node.properties.endswith("\n"):  # libyaml lets a block's header begin below its key.
                self._add(" " * (column + INDENT_STEP))
            self._add_apart(indent(raw, column))
        if is_block(raw):
            self._block_indent = column + _indent_of_block(raw)

    def _write_block_children(self, parent: YamlNode, parent_column: int) -> None:
        column = parent_column + parent.child_indent
        # After a dash, or a colon that begins a line, the first child may be on the same line.
        may_share_line = bool(_LONE_INDICATOR.search(parent.head)) and not parent.properties
        for child in children_of(parent):
            gap = below_comment(child.heading, child.before, "\n").replace("\r\n", "\n")
            if may_share_line and gap.isspace() and "\n" not in gap:
                self._add(" " * (parent.child_indent - 1))
            else:
                self._write_lines_above(gap, column, has_moved=column != child.column)
            may_share_line = False
            child = _fitted(child, parent, column)
            self._add(_moved(child.head, child, column))
            self._write_content(child, column, is_in_brackets=False)
            self._write_gap(child.after, column)
        self._write_gap(parent.closing, column)

    def _write_flow_children(self, parent: YamlNode, column: int) -> None:
        opening, closing = "[]" if parent.is_sequence else "{}"
        if parent.head:
            self._add_apart(opening)
        else:
            self._add(opening)
        comment = ""
        children = children_of(parent)
        for child in children:
            gap = below_comment(child.heading, child.before, "\n")
            head = child.head
            if not child.is_in_brackets:
                gap = " "
                head = "" if parent.is_sequence else _quoted(child.key) + ":"
            if comment:
                gap = below_comment(comment, gap or "\n", "\n")
            self._add(_moved(gap + head, child, column))
            self._write_content(child, column, is_in_brackets=True)
            self._add(child.tail.lstrip("]}"))
            if child is not children[-1] or parent.has_trailing_separator:
                self._add(",")
            comment = child.after if child.is_in_brackets else ""
        ending = parent.closing if parent.separator else ""
        self._add(_moved(below_comment(comment, ending + closing, "\n"), parent, column))

    def _write_lines_above(self, gap: str, column: int, has_moved: bool) -> None:
        """Write the comments and blank lines above a node of a block, and then its indentation."""
        lines, newline, last_line = gap.rpartition("\n")
        lines += newline
        if last_line.strip():
            lines += last_line + "\n"
        if has_moved:
            lines = _COMMENT_INDENT.sub(" " * column, lines)
        if not lines and not self._is_at_line_start():
            lines = "\n"
        self._write_gap(lines, column)
        self._add(" " * column)

    def _write_gap(self, gap: str, column: int) -> None:
        """Write white space and comments, so that they don't become part of the scalar before them."""
        if not gap:
            return
        gap = gap.replace("\r\n", "\n")
        block_indent = self._block_indent
        is_too_close = block_indent is not None or gap.startswith("#")
        if is_too_close and not gap.startswith("\n") and not self._is_at_line_start():
            gap = "\n" + " " * column + gap.lstrip(" \t")
        if block_indent is not None:
            gap = _outside_block(gap, block_indent, column)
        self._add(gap)
        if "#" not in gap:
            self._block_indent = block_indent

    def _is_at_line_start(self) -> bool:
        return not self._parts or self._parts[-1].endswith("\n")

    def _add_apart(self, text: str) -> None:
        """Add a text, after a space if it would otherwise run into what is before it."""
        if text and not self._parts[-1].endswith((" ", "\t", "\n", "[", ",")):
            self._add(" ")
        self._add(text)

    def _add(self, text: str) -> None:
        if text:
            self._parts.append(text)
            self._block_indent = None


def _fitted(child: YamlNode, parent: YamlNode, column: int) -> YamlNode:
    """Return a node as a block needs it. One that has moved indents its children as its new parent does."""
    if child.is_in_brackets:  # There, its further lines didn't have to be indented.
        child = replace(child, properties=child.properties.replace("\n", "\n "))
        child.value = child.value and indent(child.value, 1)
        if parent.is_sequence:
            return replace(child, head="-")
        if "\n" in child.head:
            return replace(child, head=_quoted(child.key) + ":")
        return child
    if column != child.column and child.child_indent and parent.child_indent and not parent.is_sequence:
        return replace(child, child_indent=parent.child_indent)
    return child


def _moved(text: str, node: YamlNode, column: int) -> str:
    if column == node.column:
        return text
    return indent(dedent(text, node.column), column)


def _properties(node: YamlNode, column: int) -> str:
    if column == node.column and dedent(node.written, column) == node.properties:
        return node.written
    return indent(node.properties, column)


def _empty_collection(node: YamlNode) -> str:
    if node.short_form:
        return node.short_form
    return " []" if node.is_sequence else " {}"


def _quoted(text: str) -> str:
    return write_scalar(text, like='""')


def _indent_of_block(raw: str) -> int:
    match = _BLOCK_INDENT.match(raw)
    if not match:
        return 1
    return int(match["width"] or len(match["spaces"])) or 1


def _outside_block(gap: str, block_indent: int, column: int) -> str:
    """Outdent those of a gap's lines, up to its first comment, that a block scalar above would take for its own."""
    blank_lines, hash_sign, rest = gap.partition("#")
    lines = blank_lines.split("\n")
    for index, line in enumerate(lines):
        is_comment = hash_sign and index == len(lines) - 1
        if is_comment and (len(line) >= block_indent or "\t" in line):
            lines[index] = " " * min(column, block_indent - 1)
        elif len(line) > block_indent or "\t" in line:
            lines[index] = ""
    return "\n".join(lines) + hash_sign + rest
