"""Lists of choices, which are content controls that show the text of one of their items.

Only the items are translated, and what a list shows follows them. Their values stay, as programs read those.
"""

from collections.abc import Iterable

from dragoman.documents.code_matching import match_codes
from dragoman.documents.codes import Code
from dragoman.documents.office.editing import copy_into_namespace
from dragoman.documents.word.markup import (
    attribute_of,
    content_of,
    content_parent,
    remove,
    set_text,
)
from dragoman.formats.safe_xml import Element, namespace_of


def items_of(control: Element) -> list[Element]:
    """Return a control's items. Only a list of choices has any."""
    for properties in control.iterchildren("{*}sdtPr"):
        return list(properties.iter("{*}listItem"))
    return []


def item_text(item: Element) -> str:
    return attribute_of(item, "displayText") or attribute_of(item, "value")


def values_of(control: Element) -> str:
    """Return the values of a list's items, each on a line."""
    return "\n".join(attribute_of(item, "value") for item in items_of(control))


def chosen_item(control: Element) -> Element | None:
    """Return the item whose text a control shows, or None if it shows another text."""
    return _find_shown(control, items_of(control))


def distinguish_items(control: Element, source: Element) -> None:
    """Add its source to each translated item of a list's copy that can't be told from an item before it."""
    texts = set()
    for item, source_item in zip(items_of(control), items_of(source), strict=True):
        if item_text(item) in texts and item_text(item) != item_text(source_item):
            item.set(f"{namespace_of(item)}displayText", f"{item_text(item)} ({item_text(source_item)})")
        texts.add(item_text(item))


def show_translated_item(control: Element, source: Element) -> None:
    """Have a list's copy show the translation of the source's item, if it still shows that item."""
    _show(control, _find_shown(control, items_of(source)))


def replace_items(control: Element, other: Element) -> None:
    """Give a list the items of another."""
    old_items = items_of(control)
    if not old_items:  # A damaged file may have an item outside any list.
        return
    for item in items_of(other):
        old_items[0].addprevious(copy_into_namespace(item, namespace_of(item), namespace_of(control)))
    for item in old_items:
        remove(item)


def take_choices(earlier_elements: Iterable[Element], source_elements: Iterable[Element]) -> None:
    """Give the lists of a carried paragraph the items of the source's, as each list is a block of its own.

    Of a list that the source's paragraph lacks, only the text stays. LibreOffice moves a list that was around a
    paragraph into it.
    """
    codes = _list_codes(earlier_elements)
    source_codes = _list_codes(source_elements)
    source_indices = match_codes(codes, source_codes)
    for index, code in enumerate(codes):
        control = code.payload
        if index in source_indices:
            chosen = chosen_item(control)
            replace_items(control, source_codes[source_indices[index]].payload)
            _show(control, chosen)
        else:
            for child in content_of(control):
                control.addprevious(child)
            remove(control)


def _list_codes(elements: Iterable[Element]) -> list[Code[Element]]:
    """Return a code for each list, which matches first of all one with the same values."""
    return [Code("word", control, address=values_of(control)) for control in filter(items_of, elements)]


def _find_shown(control: Element, items: list[Element]) -> Element | None:
    if not items:
        return None
    shown = _shown_text(control)
    return next((item for item in items if shown and item_text(item) == shown), None)


def _show(control: Element, chosen: Element | None) -> None:
    """Have a list show its own item that has the value of a chosen one."""
    if chosen is None:
        return
    for item in items_of(control):
        if attribute_of(item, "value") == attribute_of(chosen, "value"):
            if item_text(item) != _shown_text(control):
                set_text(list(content_parent(control).iter("{*}t")), item_text(item))
            return


def _shown_text(control: Element) -> str:
    return "".join(text.text or "" for text in content_parent(control).iter("{*}t"))
