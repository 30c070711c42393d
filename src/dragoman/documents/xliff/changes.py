"""Tell whether a tree says anything that a file doesn't say already, so that a file is rewritten only for a reason."""

from collections.abc import Hashable, Iterator

from dragoman.documents.xliff.fragments import read_fragment
from dragoman.documents.xliff.keys import units_in
from dragoman.formats.safe_xml import Element, local_name

_UNIT_NAMES = ("trans-unit", "unit")


def adds_nothing(root: Element, old_root: Element) -> bool:
    """Tell whether an old tree has the same units, and all else that a new one has, whatever their layout."""
    units = units_in(root)
    old_units = units_in(old_root)
    if len(units) != len(old_units):
        return False
    for unit, old_unit in zip(units, old_units, strict=True):
        if _place_of(unit) != _place_of(old_unit) or _content_of(unit) != _content_of(old_unit):
            return False
    return set(_facts_around_units(root)) <= set(_facts_around_units(old_root))


def _place_of(unit: Element) -> list[Hashable]:
    return [(ancestor.get("id"), ancestor.get("original")) for ancestor in unit.iterancestors()]


def _content_of(element: Element) -> Hashable:
    """Return all that an element says. `<seg-source>` only repeats the source, and some tools drop it."""
    attributes = frozenset(element.items())
    if local_name(element) == "source":
        return attributes, _source_content(element)
    if local_name(element) == "target":
        return attributes, element.text, tuple(map(_inline_content, element))
    children = [child for child in element if local_name(child) not in ("seg-source", "")]
    return element.tag, attributes, _words_of(element), tuple(map(_content_of, children))


def _source_content(source: Element) -> Hashable:
    parts: list[Hashable] = []
    for part in read_fragment(source):
        if isinstance(part, str):
            parts.append(part)
        else:
            parts.append((part.address, part.text, frozenset(part.payload.element.items())))
    return tuple(parts)


def _inline_content(inline: Element) -> Hashable:
    return inline.tag, frozenset(inline.items()), inline.text, inline.tail, tuple(map(_inline_content, inline))


def _facts_around_units(element: Element) -> Iterator[Hashable]:
    """Yield each attribute and each text that stands outside the units, with the element that has it."""
    owner = (element.tag, element.get("id") or element.get("original"))
    yield owner, _words_of(element)
    for attribute in element.items():
        yield owner, attribute
    for child in element:
        if local_name(child) not in (*_UNIT_NAMES, ""):
            yield from _facts_around_units(child)


def _words_of(element: Element) -> str:
    return " ".join((element.text or "").split())
