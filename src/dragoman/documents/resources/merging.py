"""Add the source's strings that an existing translation lacks to the translation's tree."""

import re
from dataclasses import replace

from dragoman.documents.resources.tree import Node

_END_OF_LINE_COMMENT = re.compile(r"[ \t]*(?://[^\r\n]*|/\*.*?\*/|<!--.*?-->)(?=\r?\n)")


def has_same_shape(existing: Node, source: Node) -> bool:
    """Tell whether an existing node has the structure of the source's. Lists of unequal length can't be matched up."""
    if (existing.children is None) != (source.children is None):
        return False
    if (existing.value is None) != (source.value is None):
        return False
    if existing.is_list != source.is_list:
        return False
    if existing.is_list and existing.children:
        return len(existing.children) == len(source.children or ())
    return True


def add_missing(existing: Node, source: Node) -> list[str]:
    """Add the nodes that an existing translation lacks, each after the node that it follows in the source.

    Return the keys whose nodes have a different structure in the translation. Those nodes are left alone.
    """
    existing_by_key = {child.key: child for child in existing.children or ()}
    clashing_keys = []
    leading: list[Node] = []  # The new nodes that come before any existing one.
    added_after: dict[Node, list[Node]] = {}
    additions = leading  # The list that the next new node goes in.
    for source_child in source.children or ():
        child = existing_by_key.get(source_child.key)
        if not child:
            if source_child.is_for_translation or source.is_list:  # A list's items must all keep their indices.
                additions.append(_copy_tree(source_child))
            continue
        additions = added_after.setdefault(child, [])
        if not has_same_shape(child, source_child):
            child.is_for_translation = False
            if source_child.is_for_translation:
                clashing_keys.append(source_child.key)
        elif source_child.children is not None:
            clashing_keys += add_missing(child, source_child)
    _insert_children(existing, leading, added_after)
    return clashing_keys


def _insert_children(parent: Node, leading: list[Node], added_after: dict[Node, list[Node]]) -> None:
    old_children = parent.children or []
    if old_children and not parent.separator:
        # The first node's head holds the comments at the top of the file. They must stay there, so nodes that would go
        # before the first node go after the last instead.
        added_after.setdefault(old_children[-1], []).extend(leading)
        leading = []
        for additions in added_after.values():
            for node in additions:
                if not node.head[:1].isspace():
                    node.head = f"\n{node.head}"

    children = list(leading)
    for index, child in enumerate(old_children):
        additions = added_after.get(child, [])
        if additions:
            comment = _take_comment_after(parent, index)
            _prepend_comment(additions[0], comment)
        children += [child, *additions]
    parent.children = children


def _take_comment_after(parent: Node, index: int) -> str:
    """Remove and return the comment that ends a child's line. It is at the start of whatever is written next."""
    assert parent.children
    if index + 1 < len(parent.children):
        next_child = parent.children[index + 1]
        comment, next_child.head = _split_off_comment(next_child.head)
    else:
        comment, parent.tail = _split_off_comment(parent.tail)
    return comment


def _split_off_comment(text: str) -> tuple[str, str]:
    match = _END_OF_LINE_COMMENT.match(text)
    if not match:
        return "", text
    return match.group(), text[match.end() :]


def _prepend_comment(node: Node, comment: str) -> None:
    """Put a comment before a new node, so that it stays on the line that it was about."""
    if comment and not node.head.startswith(("\r", "\n")):
        comment += "\n"
    node.head = comment + node.head


def _copy_tree(node: Node) -> Node:
    if node.children is None:
        return replace(node)
    return replace(node, children=[_copy_tree(child) for child in node.children])
