"""Keep each alias of an edited YAML file meaning what it did, though its anchor may be gone, later or never there."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from dragoman.documents.document import MergeError
from dragoman.documents.resources.tree import KeyPath
from dragoman.documents.resources.yaml_nodes import INDENT_STEP, MERGE_KEY, YamlNode, children_of

_ANCHOR = re.compile(r"[ \t]*&[\w-]+")


def mend_aliases(root: YamlNode) -> YamlNode:
    """Return a tree in which each alias follows the anchor of the key that it refers to.

    That key gets an anchor if it is above the alias. Otherwise its value is written out in the alias's place.
    """
    if not any(node.target or node.anchor for _, node in walk(root)):
        return root
    return _Mender(root).mend(root, path=())


def walk(node: YamlNode, path: KeyPath = ()) -> Iterator[tuple[KeyPath, YamlNode]]:
    """Yield a node and all that are below it, with their paths."""
    yield path, node
    for child in children_of(node):
        yield from walk(child, (*path, child.key))


def without_anchor(node: YamlNode) -> YamlNode:
    if not node.anchor:
        return node
    return replace(node, anchor="", properties=_ANCHOR.sub("", node.properties, count=1))


def _in_safe_order(parent: YamlNode) -> list[YamlNode]:
    """Put a merge key that is new to a translation first, since Ruby lets it overrule the keys above it."""
    children = children_of(parent)
    if not parent.is_existing:
        return children
    return sorted(children, key=lambda child: child.is_existing or child.key != MERGE_KEY)


class _Mender:
    def __init__(self, root: YamlNode) -> None:
        self._is_merged = root.is_existing
        self._nodes = dict(walk(root))
        self._anchor_counts = Counter(node.anchor for _, node in walk(root))
        self._copies: dict[KeyPath, YamlNode] = {}  # Of the nodes that have ended.
        self._anchored: dict[str, KeyPath] = {}  # The key that each anchor means so far.
        self._being_written_out: set[KeyPath] = set()

    def mend(self, node: YamlNode, path: KeyPath) -> YamlNode:
        """Return the copy of a node, which may yet be given an anchor."""
        if node.target:
            return self._mend_alias(node, node.target, path)
        if self._being_written_out:
            node = without_anchor(node)
        copy = replace(node)
        if self._is_merged and not node.is_existing and node.anchor and self._anchor_counts[node.anchor] > 1:
            self._anchor_counts[node.anchor] -= 1
            copy = without_anchor(node)
            self._give_anchor(copy, node.anchor)
        if copy.anchor:
            self._anchored[copy.anchor] = path
        if node.children:
            copy.children = [self.mend(child, (*path, child.key)) for child in _in_safe_order(node)]
        self._copies[path] = copy
        return copy

    def _mend_alias(self, alias: YamlNode, target: YamlNode, path: KeyPath) -> YamlNode:
        copy = self._copies.get(alias.target_path)
        if not copy:
            return self._write_out(alias, self._nodes.get(alias.target_path, target), path)
        self._copies[path] = copy
        if self._anchored.get(target.anchor) == alias.target_path:
            return alias
        if not copy.anchor:
            self._give_anchor(copy, target.anchor)
        elif self._anchor_counts[copy.anchor] > 1:
            raise MergeError(f"The translation would have the anchor &{copy.anchor} twice. Rename one of them.")
        return replace(alias, value=f"*{copy.anchor}")

    def _give_anchor(self, copy: YamlNode, name: str) -> None:
        while self._anchor_counts[name]:
            name += "_"
        self._anchor_counts[name] = 1
        copy.anchor = name
        copy.properties = f" &{name}{copy.properties}"

    def _write_out(self, alias: YamlNode, content: YamlNode, path: KeyPath) -> YamlNode:
        if alias.target_path in self._being_written_out:
            names = ".".join(alias.target_path)
            raise MergeError(f"The aliases of the source and the translation would make {names} contain itself.")
        self._being_written_out.add(alias.target_path)
        in_place = replace(
            content,
            key=alias.key,
            heading=alias.heading,
            before=alias.before,
            head=alias.head,
            after=alias.after,
            is_in_brackets=alias.is_in_brackets,
            written="",
            child_indent=INDENT_STEP,
        )
        copy = self.mend(in_place, path)
        self._being_written_out.remove(alias.target_path)
        self._copies.setdefault(alias.target_path, self._copies[path])
        return copy
