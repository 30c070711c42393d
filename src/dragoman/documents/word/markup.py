"""The elements within a Word paragraph, and the payloads that stand for them in inline codes.

A paragraph (`w:p`) holds runs (`w:r`). A run has its properties (`w:rPr`), and then text (`w:t`), tabs, pictures and
the like. A container, such as a hyperlink, stands among the runs and holds runs of its own.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.documents.office.runs import Formatting
from dragoman.formats.inline_codes import XML_SPACE
from dragoman.formats.safe_xml import Element, local_name, namespace_of

CHARACTER_OF_ELEMENT = {"noBreakHyphen": "\u2011", "softHyphen": "\u00ad"}
RANGE_MARK = re.compile("(?P<kind>bookmark|commentRange|perm)(?P<edge>Start|End)")


class Atom(NamedTuple):
    """An atom is a child of a run, or a child of the paragraph that is not a run."""

    element: Element
    properties: Element | None = None  # The properties of its run.
    is_in_run: bool = False
    is_hidden: bool = False

    @property
    def name(self) -> str:
        return local_name(self.element)

    @property
    def text(self) -> str | None:
        """Return the atom's characters, or None if it isn't text."""
        name = self.name
        if name == "t":
            return self.element.text or ""
        return CHARACTER_OF_ELEMENT.get(name)


class Container(NamedTuple):
    """The payload of the two codes around a container's content."""

    element: Element
    plain_properties: Element | None  # The run properties of the commonest formatting within the container.


WordPayload = Formatting | Container | list[Atom] | str
"""A list of atoms is the payload of anything that is written back as it is, such as a picture or a field.

In a label, that is a string.
"""


def content_parent(holder: Element) -> Element:
    """Return the element whose children are the content of a paragraph or a container."""
    control_content = holder.find("{*}sdtContent")
    if control_content is None:
        return holder
    return control_content


def content_of(holder: Element) -> list[Element]:
    """Return what a paragraph or a container holds, without its own properties."""
    return [child for child in content_parent(holder) if not local_name(child).endswith("Pr")]


def holds_paragraphs(element: Element) -> bool:
    """Tell whether an element is or has a text box."""
    return next(element.iter("{*}txbxContent"), None) is not None


def is_in_fallback(element: Element) -> bool:
    """Tell whether an element is in the copy of a drawing that only old programs show."""
    return next(element.iterancestors("{*}Fallback"), None) is not None


def set_text(elements: Sequence[Element], text: str) -> None:
    """Put a text in the first of some elements, and empty the others."""
    for element in elements:
        element.text = text
        element.set(XML_SPACE, "preserve")
        text = ""


def attribute_of(element: Element, name: str) -> str:
    """Return an attribute that is in its element's namespace, or an empty string."""
    return element.get(namespace_of(element) + name, "")


def remove(element: Element) -> None:
    parent_of(element).remove(element)


def parent_of(element: Element) -> Element:
    parent = element.getparent()
    assert parent is not None
    return parent
