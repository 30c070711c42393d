"""The strings of an existing translation that have no source, and the nodes that go when they are removed."""

from collections.abc import Collection
from itertools import chain

from dragoman.documents.document import Orphan
from dragoman.documents.resources.comments import comment_text, comments_of
from dragoman.documents.resources.merging import Leftover, Merge
from dragoman.documents.resources.tree import Node, ValueKind, all_nodes, translatable_values
from dragoman.documents.segments import EarlierTranslation


def find_orphans(merge: Merge) -> dict[Node, Orphan]:
    """Return the orphans of a merge by their nodes."""
    orphans: dict[Node, Orphan] = {}
    for leftover in sorted(merge.leftovers, key=lambda leftover: leftover.node.line):
        comments = _comments_by_string(leftover, merge)
        for path, node in translatable_values(leftover.node, leftover.path):
            orphans[node] = Orphan(
                id=str(len(orphans)),
                line=node.line,
                name=merge.names.get(path) or merge.syntax.name_of(path),
                translation=EarlierTranslation(merge.syntax.unescape(node.value or "")),
                comment="\n".join(map(comment_text, comments[node])),
                must_go=leftover.must_go,
            )
    return orphans


def nodes_to_remove(merge: Merge, orphans: dict[Node, Orphan], removed_ids: Collection[str]) -> set[Node]:
    """Return the nodes that go with some orphans: their own, those that they leave empty, and those that must go."""
    removed_ids = set(removed_ids)
    removed = {node for node, orphan in orphans.items() if orphan.id in removed_ids}
    removed -= _needed_other_forms(merge, removed)
    removed -= _needed_fields(merge, removed)
    for leftover in merge.leftovers:
        _add_what_goes(leftover, removed)
    return removed


def _comments_by_string(leftover: Leftover, merge: Merge) -> dict[Node, list[str]]:
    """Return the comments that go with each string of a leftover. Those of an object or a list go with its first."""
    comments: dict[Node, list[str]] = {node: [] for _, node in translatable_values(leftover.node)}
    if not comments:
        return comments
    removed = set(comments)
    _add_what_goes(leftover, removed)
    for node in all_nodes(leftover.node):
        if node in removed:
            removed.update(node.children or ())
            owner = next(string for string in chain(all_nodes(node), comments) if string in comments)
            comments[owner] += comments_of(node, only_within=node in merge.stand_ins)
    return comments


def _needed_other_forms(merge: Merge, removed: set[Node]) -> set[Node]:
    """Return the form `other` of each leftover plural that keeps a form, since programs fall back on `other`."""
    other_forms = {}
    kept_plurals = set()
    for leftover in merge.leftovers:
        for path, node in translatable_values(leftover.node, leftover.path):
            form = merge.syntax.plural_form(node)
            if not form:
                continue
            plural = (*path[:-1], form.group)
            if form.category == "other":
                other_forms[plural] = node
            elif node not in removed:
                kept_plurals.add(plural)
    return {node for plural, node in other_forms.items() if plural in kept_plurals}


def _needed_fields(merge: Merge, removed: set[Node]) -> set[Node]:
    """Return the strings of each leftover record whose text stays, since it is of no use without them."""
    needed = set()
    for leftover in merge.leftovers:
        if leftover.node.is_record:
            strings = [node for _, node in translatable_values(leftover.node)]
            if any(node.kind is ValueKind.TEXT and node not in removed for node in strings):
                needed.update(strings)
    return needed


def _add_what_goes(leftover: Leftover, removed: set[Node]) -> None:
    if leftover.must_go:
        removed.add(leftover.node)
    else:
        _add_emptied(leftover.node, removed)


def _add_emptied(node: Node, removed: set[Node]) -> None:
    """Add the objects and lists at and below a node that lose their last values with the strings that are removed.

    A list or a record is of no use without its strings, so it goes with them even if it holds other values too.
    """
    if not node.children:
        return
    for child in node.children:
        _add_emptied(child, removed)
    strings = [string for _, string in translatable_values(node)]
    if strings and removed.issuperset(strings) and (node.is_list or node.is_record or not _keeps_value(node, removed)):
        removed.add(node)


def _keeps_value(node: Node, removed: set[Node]) -> bool:
    if node in removed:
        return False
    return node.children is None or any(_keeps_value(child, removed) for child in node.children)
