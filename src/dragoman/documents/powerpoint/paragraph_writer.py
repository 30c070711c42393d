"""Write a translated fragment into a copy of its label, or of its paragraph as runs."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

from lxml import etree

from dragoman.documents.codes import Fragment
from dragoman.documents.office.runs import Formatting, OpenFormatting, is_visible
from dragoman.documents.powerpoint.paragraph_reader import SlidePayload, content_of, shown_text
from dragoman.documents.powerpoint.texts import Paragraph, Text
from dragoman.formats.safe_xml import NOT_XML, Element, local_name, namespace_of


def write_text(
    element: Element, text: Text, fragment: Fragment[SlidePayload], plain_properties: Element | None
) -> None:
    """Write a fragment into the copy of a text's element, unless it is blank and so would take a block away."""
    words = "".join(part for part in fragment if isinstance(part, str)).translate(NOT_XML)
    if not is_visible(words):
        return
    if isinstance(text, Paragraph):
        _write_paragraph(element, fragment, plain_properties)
    elif text.attribute:
        element.set(text.attribute, words)
    else:
        element.text = words


def _write_paragraph(paragraph: Element, fragment: Fragment[SlidePayload], plain_properties: Element | None) -> None:
    """Replace the content of a paragraph's copy with a fragment."""
    formatting = OpenFormatting()
    children = []
    for part in filter(None, fragment):
        if isinstance(part, str):
            children.append(_make_run(part, formatting.properties_or(plain_properties), namespace_of(paragraph)))
        elif isinstance(part.payload, Formatting):
            formatting.follow(part.role, part.payload)
        else:
            children += _without_outer_spaces([deepcopy(child) for child in part.payload])
    replace_content(paragraph, children)


def replace_content(paragraph: Element, children: Iterable[Element]) -> None:
    """Put new children between a paragraph's properties and those of its end."""
    for child in content_of(paragraph):
        paragraph.remove(child)
    ends = paragraph.findall("{*}endParaRPr")
    paragraph.extend([*children, *ends])


def set_language(child: Element, tag: str) -> None:
    """Set the language by which a run's spelling is checked, or a date is worded. Its old verdict on spelling goes."""
    properties = child.find("{*}rPr")
    if properties is None:
        properties = etree.Element(f"{namespace_of(child)}rPr")
        child.insert(0, properties)
    properties.set("lang", tag)
    for name in ("err", "dirty"):
        properties.attrib.pop(name, "")


def _make_run(text: str, properties: Element | None, namespace: str) -> Element:
    run = etree.Element(f"{namespace}r")
    if properties is not None:
        run.append(deepcopy(properties))
    etree.SubElement(run, f"{namespace}t").text = text.translate(NOT_XML)
    return run


def _without_outer_spaces(children: Sequence[Element]) -> Sequence[Element]:
    """Strip the runs of a code of the spaces at their ends, which were read as text. This changes the runs."""
    if local_name(children[0]) != "r":
        return children
    shown = [index for index, run in enumerate(children) if shown_text(run).strip()]
    runs = children[shown[0] : shown[-1] + 1]
    for element in runs[0].iter("{*}t"):
        element.text = (element.text or "").lstrip()
    for element in runs[-1].iter("{*}t"):
        element.text = (element.text or "").rstrip()
    return runs
