"""Write a translated fragment into a copy of its Word paragraph, as runs."""

import re
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.office.editing import TreeCopy
from dragoman.documents.office.runs import Formatting, OpenFormatting
from dragoman.documents.word.markup import (
    CHARACTER_OF_ELEMENT,
    Atom,
    Container,
    WordPayload,
    content_of,
    content_parent,
    holds_paragraphs,
)
from dragoman.formats.inline_codes import XML_SPACE
from dragoman.formats.safe_xml import NOT_XML, Element, namespace_of

# These characters are elements of their own, and can't be in a `w:t`.
_ELEMENT_OF_CHARACTER = {character: name for name, character in CHARACTER_OF_ELEMENT.items()}
_ELEMENT_OF_CHARACTER |= {"\t": "tab", "\n": "br"}
_SPECIAL_CHARACTER = re.compile(f"([{''.join(_ELEMENT_OF_CHARACTER)}])")


def write_paragraph(
    tree: TreeCopy, paragraph: Element, fragment: Fragment[WordPayload], plain_properties: Element | None
) -> None:
    """Replace the content of a paragraph's copy with a fragment."""
    writer = _ParagraphWriter(tree, paragraph, plain_properties)
    for part in fragment:
        if isinstance(part, str):
            writer.add_text(part)
        else:
            writer.add_code(part)


def with_text_boxes_in_order(target: Fragment[WordPayload], source: Fragment[WordPayload]) -> Fragment[WordPayload]:
    """Return a translation with its text boxes in the source's order, which is the order of their blocks."""
    text_boxes = filter(_is_text_box, source)
    return [next(text_boxes) if _is_text_box(part) else part for part in target]


def _is_text_box(part: str | Code[WordPayload]) -> bool:
    if isinstance(part, str) or part.role not in ("point", "word") or not isinstance(part.payload, list):
        return False
    return any(holds_paragraphs(atom.element) for atom in part.payload)


class _OpenHolder(NamedTuple):
    """A paragraph or a container that is being filled."""

    original: Element
    parent: Element  # The element of the copy that new content is appended to.
    plain_properties: Element | None


class _ParagraphWriter:
    """Appends to a paragraph, and keeps track of the containers and the formatting that are open."""

    def __init__(self, tree: TreeCopy, paragraph: Element, plain_properties: Element | None) -> None:
        self._tree = tree
        self._namespace = namespace_of(paragraph)
        self._holders: list[_OpenHolder] = []  # The innermost is last.
        self._formatting = OpenFormatting()
        self._open_holder(paragraph, plain_properties)

    def add_text(self, text: str) -> None:
        properties = self._formatting.properties_or(self._holders[-1].plain_properties)
        for string in _SPECIAL_CHARACTER.split(text.translate(NOT_XML)):
            if string:
                self._add_run(self._text_element(string), properties)

    def add_code(self, code: Code[WordPayload]) -> None:
        payload = code.payload
        if isinstance(payload, Formatting):
            self._formatting.follow(code.role, payload)
        elif isinstance(payload, Container):
            if code.role == "open":
                self._holders[-1].parent.append(self._tree[payload.element])
                self._open_holder(payload.element, payload.plain_properties)
            else:
                self._holders = [holder for holder in self._holders if holder.original is not payload.element]
        elif isinstance(payload, list):
            for atom in payload:
                self._add_atom(atom)

    def _open_holder(self, original: Element, plain_properties: Element | None) -> None:
        """Empty the copy of a paragraph or a container, and append to it from now on."""
        holder = self._tree[original]
        parent = content_parent(holder)
        for child in content_of(holder):
            parent.remove(child)
        self._holders.append(_OpenHolder(original, parent, plain_properties))

    def _add_atom(self, atom: Atom) -> None:
        # The element is moved and not copied again, as it may be a text box whose paragraphs are yet to be written.
        element = self._tree[atom.element]
        if atom.is_in_run:
            self._add_run(element, atom.properties)
        else:
            self._holders[-1].parent.append(element)

    def _add_run(self, child: Element, properties: Element | None) -> None:
        run = etree.SubElement(self._holders[-1].parent, f"{self._namespace}r")
        if properties is not None:
            run.append(deepcopy(self._tree[properties]))
        run.append(child)

    def _text_element(self, string: str) -> Element:
        if string in _ELEMENT_OF_CHARACTER:
            return etree.Element(self._namespace + _ELEMENT_OF_CHARACTER[string])
        element = etree.Element(f"{self._namespace}t")
        element.text = string
        element.set(XML_SPACE, "preserve")
        return element
