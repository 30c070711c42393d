"""Make the tree to write: a file's tree with new values, with the nodes that it lacked, and without those that go."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from dragoman.documents.resources.comments import comments_of, find_comments, indentation
from dragoman.documents.resources.merging import Additions, Merge
from dragoman.documents.resources.tree import Node, all_nodes, below_comment, translatable_values

_LINE_START = re.compile(r"\r?\n(?P<indent>[ \t]*)")


class Layout(NamedTuple):
    """A layout is how a file ends and indents its lines."""

    newline: str
    indent: str  # One level of it. It is empty if the file doesn't show it.


def layout_of(root: Node, text: str) -> Layout:
    newline = "\r\n" if "\r\n" in text else "\n"
    spaces = [indentation(child) for child in root.children or ()]
    indents = Counter(space.rpartition("\n")[2] for space in spaces if "\n" in space)
    return Layout(newline, indent=max(indents, key=indents.__getitem__, default=""))


def with_values(node: Node, values: Mapping[Node, str]) -> Node:
    """Return a copy of a tree, with new raw values for some of its nodes."""
    if node.children is None:
        return replace(node, value=values.get(node, node.value))
    return replace(node, children=[with_values(child, values) for child in node.children])


class Editor:
    """An editor applies a merge to a copy of the existing tree. Its methods change only nodes of that copy."""

    def __init__(
        self, merge: Merge, values: Mapping[Node, str], removed: set[Node], layout: Layout, source_layout: Layout
    ) -> None:
        self._merge = merge
        self._values = values  # By the existing node, or by the source's if the file lacks it.
        self._removed = removed
        self._layout = layout
        self._source_layout = source_layout

    def edit(self, node: Node) -> Node:
        """Return the edited copy of a node. If the node is to go, it is for its parent to take the copy out."""
        if node in self._removed and node in self._merge.stand_ins:
            stand_in = self._copy_from_source(self._merge.stand_ins[node])
            return replace(stand_in, heading=self._heading_after_removal(node), before=node.before, after=node.after)
        if node in self._removed:
            return replace(node, heading=self._heading_after_removal(node))
        if node.children is None:
            return with_values(node, self._values)

        copies = {child: self.edit(child) for child in node.children}
        gone = {copies[child] for child in copies if child in self._removed and child not in self._merge.stand_ins}
        parent = replace(node, children=list(copies.values()))
        if node in self._merge.additions:
            self._insert(parent, self._merge.additions[node], copies, gone)
        if gone:
            _remove_children(parent, gone, self._layout.newline)
        return parent

    def _heading_after_removal(self, node: Node) -> str:
        """Return the comments to leave where a node was. One with no strings has no orphan to carry its own."""
        if any(translatable_values(node)):
            return node.heading
        comments = comments_of(node, only_within=node in self._merge.stand_ins)
        for descendant in all_nodes(node):
            if descendant is not node:
                comments += comments_of(descendant)
        line_start = self._layout.newline + indentation(node).rpartition("\n")[2]
        return node.heading + "".join(line_start + comment for comment in comments)

    def _insert(self, parent: Node, additions: Additions, copies: dict[Node, Node], gone: set[Node]) -> None:
        """Insert the source's nodes, each after the node that it follows in the source."""
        added_after: dict[Node | None, list[Node]] = {}
        for predecessor, sources in additions.by_predecessor.items():
            copy = copies[predecessor] if predecessor else None
            added_after[copy] = [self._copy_from_source(source) for source in sources]
        _drop_repeated_headings(parent, added_after)
        if parent.children:
            _insert_children(parent, added_after, gone, self._gap_between_children(additions.source))
        else:
            _fill_empty(parent, added_after[None], self._lay_out(additions.source.closing), self._layout.newline)

    def _gap_between_children(self, source: Node) -> str:
        """Return the white space to put before a node that was the first of its file or its line, and no longer is."""
        gap = ""
        if source.children and len(source.children) > 1:
            gap = self._lay_out(_gap_before(source.children[1]))
        if not gap and not source.separator:
            return self._layout.newline
        return gap

    def _copy_from_source(self, source: Node) -> Node:
        copy = with_values(source, self._values)
        for node in all_nodes(copy):
            node.heading = self._lay_out(node.heading)
            node.before = self._lay_out(node.before)
            node.closing = self._lay_out(node.closing)
        return copy

    def _lay_out(self, text: str) -> str:
        """Give white space and comments from the source the existing file's line ends and indents."""
        return _LINE_START.sub(self._line_start, text)

    def _line_start(self, match: re.Match[str]) -> str:
        indent = match["indent"]
        if self._source_layout.indent and self._layout.indent:
            indent = indent.replace(self._source_layout.indent, self._layout.indent)
        return self._layout.newline + indent


def _drop_repeated_headings(parent: Node, added_after: dict[Node | None, list[Node]]) -> None:
    """Keep new nodes from repeating a heading. One that goes directly above its heading takes that over instead."""
    children = parent.children or []
    headings = [child.heading for child in children]
    known_comments = set(find_comments("\n".join([*headings, parent.closing])))
    successors = dict(zip([None, *children], children, strict=False))
    for predecessor, nodes in added_after.items():
        successor = successors.get(predecessor)
        for node in nodes:
            if successor and _have_same_heading(node, successor):
                _drop_top_comments(successor)
            elif known_comments.issuperset(find_comments(node.heading)):
                node.heading = ""


def _have_same_heading(node: Node, other: Node) -> bool:
    """Tell whether two nodes begin with the same heading. Above a section's only node, it passes for the node's own."""
    comments = find_comments(node.heading or node.before)
    return bool(node.heading or other.heading) and comments == find_comments(other.heading or other.before)


def _drop_top_comments(node: Node) -> None:
    if node.heading:
        node.heading = ""
    else:
        node.before = indentation(node)


def _insert_children(parent: Node, added_after: dict[Node | None, list[Node]], gone: set[Node], gap: str) -> None:
    assert parent.children
    first = parent.children[0]
    leading = added_after.get(None, [])
    if leading and first.heading:
        # The comments at the top must stay there, and stay above their node if that does.
        leading[0].heading = ""
        predecessor = first if first in gone else parent.children[-1]
        added_after.setdefault(predecessor, []).extend(leading)
        leading = []

    children = list(leading)
    for child in parent.children:
        children += [child, *added_after.get(child, [])]
    may_lack_gap = set(children).difference(parent.children[1:])
    for child in children[1:]:
        if child in may_lack_gap and not _gap_before(child):
            _set_gap_before(child, gap)
    parent.children = children


def _fill_empty(parent: Node, children: list[Node], source_closing: str, newline: str) -> None:
    """Put children in a node that has none. They go below any comments that it has."""
    comments = parent.closing.rstrip()
    children[0].heading = below_comment(comments, children[0].heading, newline)
    parent.children = children
    parent.closing = source_closing.removeprefix(source_closing.rstrip()) or parent.closing.removeprefix(comments)


def _remove_children(parent: Node, gone: set[Node], newline: str) -> None:
    """Remove children with their own comments. Their headings stay, and so does the widest of the gaps around them."""
    children: list[Node] = []
    removed = None  # The child before this one, if that goes.
    for child in parent.children or ():
        if removed:
            _move_up(child, removed, is_first=not children, newline=newline)
        removed = child
        if child not in gone:
            children.append(child)
            removed = None

    parent.children = children
    if removed and removed.heading:
        parent.closing = below_comment(removed.heading, parent.closing or newline, newline)
    elif not children and parent.separator and not parent.closing.strip():
        parent.closing = ""


def _move_up(node: Node, removed: Node, is_first: bool, newline: str) -> None:
    """Move a node up into the place of the one before it."""
    gap = _leading_space(removed.before)
    is_wider = gap.count("\n") > _gap_before(node).count("\n")
    if is_wider or (is_first and not removed.heading):
        _set_gap_before(node, gap)
    node.heading = below_comment(removed.heading, node.heading, newline)


def _gap_before(node: Node) -> str:
    return _leading_space(node.heading or node.before)


def _set_gap_before(node: Node, gap: str) -> None:
    if node.heading:
        node.heading = gap + node.heading.lstrip()
    else:
        node.before = gap + node.before.lstrip()


def _leading_space(text: str) -> str:
    return text.removesuffix(text.lstrip())
