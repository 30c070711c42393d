"""Turn the content of an XLIFF source or target into a fragment, and back. Each code's payload is its `Inline`."""

import re
from copy import deepcopy
from typing import cast

from lxml import etree

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.formats.inline_codes import XML_SPACE, Inline, meaning_of, native_code, plain_text, walk_content
from dragoman.formats.safe_xml import NOT_XML, Element, inherited_attribute, local_name
from dragoman.protect.spans.variables import holds_unnumbered

_XML_SPACES = " \t\n"
_INDENT = re.compile(r"\n[ \t]")
_ID_ATTRIBUTES = ("id", "startRef", "rid", "mid", "i")


def read_fragment(source: Element) -> Fragment[Inline]:
    """Return a slot's source. Layout at its edges is left out, unless it may be the gap between two sentences."""
    fragment = walk_fragment(source)
    if local_name(source) != "mrk":
        replace_layout_edges(fragment, source, "", "")
    return fragment


def walk_fragment(side: Element) -> Fragment[Inline]:
    """Return all of an element's content. A string comes first, last and between any two codes."""
    # Nothing may come between the codes that XLIFF 2 forbids to reorder, so all the others keep their order too.
    is_ordered = any(element.get("canReorder") == "no" for element in side.iterdescendants("{*}*"))
    fragment: Fragment[Inline] = []
    for item in walk_content(side):
        if isinstance(item, str):
            fragment.append(item)
            continue
        code = _make_code(item)
        fragment.append(code._replace(address=address_of(item.element), keeps_order=code.keeps_order or is_ordered))
    return fragment


def replace_layout_edges(fragment: Fragment[Inline], side: Element, before: str, after: str) -> None:
    """Put these strings at the edges of an element's fragment, where the element has layout there."""
    first_text = side.text or ""
    last_text = first_text
    if len(side) > 0:
        last_text = side[-1].tail or ""
    if is_layout(first_text[: len(first_text) - len(first_text.lstrip(_XML_SPACES))], side):
        fragment[0] = before + cast(str, fragment[0]).lstrip(_XML_SPACES)
    if is_layout(last_text[len(last_text.rstrip(_XML_SPACES)) :], side):
        fragment[-1] = cast(str, fragment[-1]).rstrip(_XML_SPACES) + after


def is_layout(text: str | None, parent: Element) -> bool:
    """Tell whether some of an element's text is nothing but a line end with an indent, which a tool may have added."""
    if not text or text.strip(_XML_SPACES) or not _INDENT.search(text):
        return False
    return inherited_attribute(parent, XML_SPACE) != "preserve"


def address_of(code: Element) -> str:
    """Return what an inline element has in common with its counterpart on the other side: its name and its id."""
    if not local_name(code):
        return "comment"
    for attribute in _ID_ATTRIBUTES:
        if code.get(attribute):
            return f"{local_name(code)} {code.get(attribute)}"
    return f"{local_name(code)} {native_code(code)}"


def is_annotation(element: Element) -> bool:
    """Tell whether an element within a source or a target only says something about the text, as a comment does."""
    if local_name(element) == "mrk":
        return element.get("mtype") != "protected" and element.get("translate") != "no"
    return local_name(element) in ("sm", "em", "")


def write_fragment(target: Element, fragment: Fragment[Inline]) -> None:
    """Fill an empty target with a fragment's text, and with copies of its codes' elements."""
    open_elements = [target]
    for part in fragment:
        parent = open_elements[-1]
        if isinstance(part, str):
            _set_last_text(parent, part.translate(NOT_XML))
            continue
        original = part.payload.element
        if part.payload.kind == "enter":
            open_elements.append(etree.SubElement(parent, original.tag, original.attrib))  # type: ignore[arg-type]
        elif part.payload.kind == "leave":
            open_elements.pop()
        else:
            parent.append(deepcopy(original))


def _make_code(inline: Inline) -> Code[Inline]:
    match inline.kind:
        case "protected":
            return Code("word", inline, text=plain_text(inline.element))
        case "opening":
            return _make_paired_code("open", inline)
        case "closing":
            return _make_paired_code("close", inline)
        case "lone":
            return _make_lone_code(inline)
        case "enter":
            return Code("open", inline, name=inline.element)
        case "leave":
            return Code("close", inline, name=inline.element)
        case "control" | "comment":
            return Code("point", inline)


def _make_paired_code(role: CodeRole, inline: Inline) -> Code[Inline]:
    element = inline.element
    name = element.get("startRef") or element.get("rid") or element.get("id") or element.get("i")
    return Code(role, inline, name=name, keeps_order=holds_unnumbered(native_code(element)))


def _make_lone_code(inline: Inline) -> Code[Inline]:
    meaning = meaning_of(inline)
    markup = native_code(inline.element)
    text = ""
    if meaning.role == "word":
        text = markup or "{" + inline.element.get("id", "") + "}"
    return Code(meaning.role, inline, name=meaning.pair_name, keeps_order=holds_unnumbered(markup), text=text)


def _set_last_text(parent: Element, text: str) -> None:
    """Set the text that comes after all of an element's children so far."""
    if len(parent) > 0:
        parent[-1].tail = text
    else:
        parent.text = text
