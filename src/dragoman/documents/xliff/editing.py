"""Add, replace and remove elements, and leave the layout around them tidy."""

from collections.abc import Iterable
from copy import deepcopy

from dragoman.formats.safe_xml import Element, local_name, namespace_of


def add_children(parent: Element, elements: Iterable[Element]) -> None:
    """Add copies of elements after a parent's children, but before those of other namespaces, which have to be last."""
    for element in elements:
        last = next(parent.iterchildren(f"{namespace_of(parent)}*", reversed=True), None)
        if last is None:
            parent.insert(0, deepcopy(element))
        else:
            insert_after(last, deepcopy(element))


def insert_after(sibling: Element, element: Element) -> None:
    parent = sibling.getparent()
    assert parent is not None
    tail = sibling.tail
    sibling.tail = None
    sibling.addnext(element)
    sibling.tail = parent.text  # It is the indent of the parent's children.
    element.tail = tail


def replace_element(element: Element, replacement: Element) -> None:
    parent = element.getparent()
    assert parent is not None
    replacement.tail = element.tail
    parent.replace(element, replacement)


def remove_element(element: Element) -> None:
    """Remove an element with the indent before it, and with a `<notes>` or `<matches>` that it leaves empty."""
    previous = element.getprevious()
    if previous is not None:
        previous.tail = element.tail
    parent = element.getparent()
    assert parent is not None
    parent.remove(element)
    if local_name(parent) in ("notes", "matches") and len(parent) == 0:
        remove_element(parent)
