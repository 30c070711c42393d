"""Compare the tree of an existing translation with its source's, to find what matches, is missing or is left over."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dragoman.documents.resources.tree import KeyPath, Node, Syntax, all_nodes, translatable_values, unique_names


class Additions(NamedTuple):
    """The additions to an existing node are the children that only its source has."""

    source: Node
    by_predecessor: dict[Node | None, list[Node]]  # By the existing child that they follow. None is the start.


class Leftover(NamedTuple):
    """A leftover is an existing node whose strings the source doesn't have, or no longer has translated."""

    path: KeyPath
    node: Node
    must_go: bool = False


@dataclass
class Merge:
    """A merge says how an existing translation relates to its source. It changes neither tree."""

    root: Node  # The existing translation's.
    syntax: Syntax
    # Each string of the source, in order, with its existing node, or with None if the file lacks it.
    pairs: list[tuple[Node, Node | None]] = field(default_factory=list)
    additions: dict[Node, Additions] = field(default_factory=dict)
    leftovers: list[Leftover] = field(default_factory=list)
    stand_ins: dict[Node, Node] = field(default_factory=dict)  # The source's node to write if an existing one goes.
    # By their list, the values such as ids that aren't text and aren't the source's. They go if the list changes, since
    # its translations may then have moved to other items.
    untranslated_values: dict[Node, list[Node]] = field(default_factory=dict)
    clashes: list[Node] = field(default_factory=list)  # They have another shape than the source's, and are left alone.
    # How many strings of the source the file translates in its own way, as by a reference to another string.
    alias_count: int = 0
    lacks_copied_node: bool = False  # One of the additions is such as an alias, which has no segment.

    @cached_property
    def names(self) -> dict[KeyPath, str]:
        """Return the names of the existing strings."""
        return unique_names((path for path, _ in translatable_values(self.root)), self.syntax)


def merge_trees(existing: Node, source: Node, syntax: Syntax, recorded_names: Collection[str]) -> Merge:
    """Compare two trees. Nodes of different shapes are merged only if `recorded_names` has their existing strings."""
    merge = Merge(existing, syntax)
    _Merger(merge, recorded_names).merge_node(existing, source, path=(), known_list=None)
    return merge


class _Merger:
    """It walks both trees and fills a `Merge`. `known_list` is the outermost list around a node that is recorded."""

    def __init__(self, merge: Merge, recorded_names: Collection[str]) -> None:
        self._merge = merge
        self._recorded_names = frozenset(recorded_names)

    def merge_node(self, existing: Node, source: Node, path: KeyPath, known_list: Node | None) -> None:
        """Merge any two nodes of one key, except two strings, which are simply paired."""
        if existing.is_list and source.is_list and not known_list and self._is_recorded(existing, source, path):
            known_list = existing

        if not source.is_for_translation:
            self._merge_untranslated(existing, source, path, known_list)
        elif not existing.holds_text and not known_list:
            self._merge.alias_count += 1
        elif not _is_same_kind(existing, source):
            if known_list or _is_empty(existing, path) or self._is_recorded(existing, source, path):
                self._displace(existing, source, path)
            elif _is_message(existing) and _is_message(source):  # One language may need forms where another doesn't.
                self._merge.alias_count += 1
            else:
                self._merge.clashes.append(existing)
        elif source.children is None:
            self._follow_source(existing, source, known_list)
        elif known_list or _can_match_children(existing, source):
            self._merge_children(existing, source, path, known_list)
        else:
            self._merge.clashes.append(existing)

    def _merge_untranslated(self, existing: Node, source: Node, path: KeyPath, known_list: Node | None) -> None:
        if not existing.is_for_translation:
            self._follow_source(existing, source, known_list)
        elif known_list:
            self._displace(existing, source, path)
        elif not source.is_copied:
            self._merge.leftovers.append(Leftover(path, existing))

    def _merge_children(self, existing: Node, source: Node, path: KeyPath, known_list: Node | None) -> None:
        pairs = self._merge.pairs
        matches, unmatched = _match_children(existing.children or [], source.children or [])
        predecessor = None
        for source_child, child in matches:
            if not child:
                if source_child.key in existing.inherited_keys and source_child.key not in source.inherited_keys:
                    self._merge.alias_count += 1
                elif _is_needed(source_child, source, existing):
                    self._add(existing, source, predecessor, source_child)
                continue
            predecessor = child
            are_strings = source_child.value is not None and child.value is not None
            if are_strings and source_child.is_for_translation and child.holds_text:
                pairs.append((source_child, child))
                continue
            if source.is_list and not source_child.is_for_translation:
                self._merge.stand_ins[child] = source_child
            self.merge_node(child, source_child, (*path, child.key), known_list)

        for child in unmatched:
            if child.key in source.inherited_keys:
                continue
            self._merge.leftovers.append(Leftover((*path, child.key), child, must_go=existing.is_list))
            if known_list and child.value is None and child.children is None:
                self._merge.untranslated_values.setdefault(known_list, []).append(child)

    def _add(self, parent: Node, source_parent: Node, predecessor: Node | None, source: Node) -> None:
        additions = self._merge.additions.setdefault(parent, Additions(source_parent, {}))
        additions.by_predecessor.setdefault(predecessor, []).append(source)
        self._merge.lacks_copied_node |= source.is_copied
        self._pair_as_missing(source)

    def _displace(self, existing: Node, source: Node, path: KeyPath) -> None:
        self._merge.leftovers.append(Leftover(path, existing, must_go=True))
        self._merge.stand_ins[existing] = source
        self._pair_as_missing(source)

    def _pair_as_missing(self, source: Node) -> None:
        self._merge.pairs += [(node, None) for _, node in translatable_values(source)]

    def _follow_source(self, existing: Node, source: Node, known_list: Node | None) -> None:
        """Note that a value that isn't translated is to become the source's, if the list that it is in changes."""
        if known_list and _content(existing) != _content(source):
            self._merge.stand_ins[existing] = source
            self._merge.untranslated_values.setdefault(known_list, []).append(existing)

    def _is_recorded(self, existing: Node, source: Node, path: KeyPath) -> bool:
        """Tell whether the record knows a node's strings. Blanks and copies of the source may be unknown."""
        if not self._recorded_names:
            return False
        strings = list(translatable_values(existing, path))
        unknown = [node for path, node in strings if self._merge.names.get(path) not in self._recorded_names]
        if len(unknown) == len(strings):
            return False
        source_values = {node.value for _, node in translatable_values(source)}
        return all(node.value in source_values or not (node.value or "").strip() for node in unknown)


def _match_children(children: list[Node], sources: list[Node]) -> tuple[list[tuple[Node, Node | None]], list[Node]]:
    """Return each of the source's children with the existing child of its key, and the existing ones that have none.

    Programs use the last of several equal keys, so those are matched from the last backwards.
    """
    if [child.key for child in children] == [source.key for source in sources]:
        return list(zip(sources, children, strict=True)), []

    children_by_key: dict[str, list[Node]] = {}
    for child in children:
        children_by_key.setdefault(child.key, []).append(child)
    first_sources = {source.key: source for source in reversed(sources)}
    matches: list[tuple[Node, Node | None]] = []
    for source in reversed(sources):
        candidates = children_by_key.get(source.key)
        if candidates is None:
            matches.append((source, None))
        while candidates:
            matches.append((source, candidates.pop()))
            if source is not first_sources[source.key]:
                break
    matches.reverse()
    return matches, [child for child in children if child.key not in first_sources]


def _is_needed(source: Node, source_parent: Node, parent: Node) -> bool:
    """Tell whether an existing node must get a child of its source. A list's items must all keep their indices."""
    if source.is_copied and source.inherited_keys:  # It is there only to give its parent these keys.
        return not source.inherited_keys.issubset(child.key for child in parent.children or ())
    return source.is_for_translation or source.is_copied or source_parent.is_list


def _is_same_kind(existing: Node, source: Node) -> bool:
    if (existing.children is None) != (source.children is None):
        return False
    if (existing.value is None) != (source.value is None):
        return False
    return existing.is_list == source.is_list and existing.holds_text == source.holds_text


def _is_message(node: Node) -> bool:
    return node.has_forms or (node.value is not None and node.holds_text)


def _is_empty(node: Node, path: KeyPath) -> bool:
    """Tell whether a node is an empty file, or a key with nothing after it, as YAML allows."""
    if not path:
        return not node.children
    return node.value == "" and not node.tail


def _can_match_children(existing: Node, source: Node) -> bool:
    """Tell whether children can be matched without a record. The items of lists of unequal length can't."""
    if existing.is_list and existing.children:
        return len(existing.children) == len(source.children or ())
    return True


def _content(node: Node) -> list[tuple[str, str | None]]:
    return [(descendant.head, descendant.value) for descendant in all_nodes(node)]
