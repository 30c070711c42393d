"""The strings of an existing translation that have no source, and the nodes that go when they are removed."""

from collections.abc import Collection
from itertools import chain

from dragoman.documents.document import Orphan
from dragoman.documents.resources.comments import find_comments
from dragoman.documents.resources.merging import Merge
from dragoman.documents.resources.tree import Node, all_nodes, translatable_values
from dragoman.documents.segments import EarlierTranslation, make_ids


def find_orphans(merge: Merge) -> dict[Node, Orphan]:
    """Return the orphans of a merge by their nodes."""
    strings = []
    for leftover in merge.leftovers:
        comments = _comments_by_string(leftover.node, merge)
        for path, node in translatable_values(leftover.node, leftover.path):
            strings.append((path, node, comments[node], leftover.must_go))

    orphans = {}
    ids = make_ids(repr(path) for path, *_ in strings)
    for orphan_id, (path, node, comment, must_go) in zip(ids, strings, strict=True):
        orphans[node] = Orphan(
            id=orphan_id,
            line=node.line,
            name=merge.names.get(path) or merge.syntax.name_of(path),
            translation=EarlierTranslation(merge.syntax.unescape(node.value or "")),
            comment="\n".join(comment),
            must_go=must_go,
        )
    return orphans


def nodes_to_remove(merge: Merge, orphans: dict[Node, Orphan], removed_ids: Collection[str]) -> set[Node]:
    """Return the nodes that go with some orphans: their own, those that they leave empty, and those that must go."""
    removed_ids = set(removed_ids)
    removed = {node for node, orphan in orphans.items() if orphan.id in removed_ids}
    removed -= _needed_other_forms(merge, removed)
    for leftover in merge.leftovers:
        if leftover.must_go:
            removed.add(leftover.node)
        else:
            _add_emptied(leftover.node, removed)
    return removed


def _comments_that_go(node: Node, has_stand_in: bool) -> list[str]:
    """Return the comments that go with a node, except its children's own. A stand-in takes over those around it."""
    texts = [child.heading for child in node.children or ()] + [node.closing, node.tail]
    if not has_stand_in:
        texts = [node.before, *texts, node.after]
    return find_comments("\n".join(texts))


def _comments_by_string(leftover: Node, merge: Merge) -> dict[Node, list[str]]:
    """Return the comments that go with each string of a leftover. Those of any other node go with its first string."""
    comments: dict[Node, list[str]] = {node: [] for _, node in translatable_values(leftover)}
    if not comments:
        return comments
    for node in all_nodes(leftover):
        owner = next(string for string in chain(all_nodes(node), comments) if string in comments)
        comments[owner] += _comments_that_go(node, has_stand_in=node in merge.stand_ins)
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


def _add_emptied(node: Node, removed: set[Node]) -> bool:
    """Add the nodes at and below a leftover that lose all of their values, and tell whether any value stays in it.

    A list is of no use without its strings, so it goes with them even if it holds other values too.
    """
    if node.children is None:
        return node not in removed
    children_with_values = [child for child in node.children if _add_emptied(child, removed)]
    has_values = bool(children_with_values)
    strings = [string for _, string in translatable_values(node)]
    if strings and removed.issuperset(strings) and (node.is_list or not has_values):
        removed.add(node)
        return False
    return has_values
