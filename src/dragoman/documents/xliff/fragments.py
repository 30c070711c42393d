"""Turn the content of an XLIFF source or target into a fragment, and back. Each code's payload is its `Inline`."""

from copy import deepcopy

from lxml import etree

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.formats.inline_codes import Inline, meaning_of, native_code, plain_text, walk_content
from dragoman.formats.safe_xml import NOT_XML, Element
from dragoman.protect.spans.variables import holds_unnumbered


def read_fragment(side: Element) -> Fragment[Inline]:
    fragment: Fragment[Inline] = []
    for item in walk_content(side):
        if isinstance(item, str):
            fragment.append(item)
        else:
            fragment.append(_make_code(item))
    return fragment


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
