"""Read a paragraph or a label as a fragment.

A paragraph (`a:p`) holds runs (`a:r`), line breaks, fields and formulas. A link is a property of its runs.
"""

import re
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.office.comparing import SYMBOL_FONT
from dragoman.documents.office.runs import Formatting, StyledText, join_runs
from dragoman.documents.powerpoint.formatting import (
    MONOSPACED_FONT,
    SYMBOL,
    appearance_of,
    emphases_of,
    invisible_settings,
    link_address,
    shows_on_spaces,
)
from dragoman.documents.powerpoint.inheritance import ParagraphStyle
from dragoman.documents.powerpoint.texts import Label, Paragraph, words_of
from dragoman.formats.safe_xml import Element, local_name

SlidePayload = Formatting | list[Element]
"""A list is the payload of children of the paragraph that are written back as they are, such as a field."""

# PowerPoint used to describe each picture by the name of its file.
_FILE_NAME = re.compile(r"(https?://|[A-Z]:\\).*|.*\.(png|jpe?g|gif|bmp|svg|tiff?|[ew]mf|pdf|eps)", re.IGNORECASE)


class Content(NamedTuple):
    fragment: Fragment[SlidePayload]
    plain_properties: Element | None = None  # The run properties of the text that has no formatting codes around it.
    is_code: bool = False  # It is all program text, so its fragment is empty.


def read_label(label: Label) -> Content:
    if not label.text.strip() or _FILE_NAME.fullmatch(label.text.strip()):
        return Content([])
    return Content([label.text])


def read_paragraph(paragraph: Paragraph, prose_fonts: Collection[str]) -> Content:
    style = paragraph.box.style_of(paragraph.element)
    items = list(_read_items(paragraph, style, prose_fonts))
    if not any(isinstance(item, StyledText) and item.text.strip() for item in items):
        return Content([], is_code=True)
    fragment, plain_properties = join_runs(items)
    return Content([_with_lasting_name(part, style) for part in fragment], plain_properties)


def content_of(paragraph: Element) -> list[Element]:
    """Return what a paragraph holds, without its own properties."""
    return [child for child in paragraph.iterchildren("{*}*") if local_name(child) not in ("pPr", "endParaRPr")]


def shown_text(child: Element) -> str:
    """Return the characters of a run, a line break, a field or a formula."""
    if local_name(child) == "br":
        return "\n"
    return "".join(element.text or "" for element in child.iter("{*}t"))


def _read_items(
    paragraph: Paragraph, style: ParagraphStyle, prose_fonts: Collection[str]
) -> Iterator[StyledText | Code[SlidePayload]]:
    invisible = invisible_settings(words_of(paragraph.element))
    children = [child for child in content_of(paragraph.element) if local_name(child) != "r" or shown_text(child)]
    for is_verbatim, group in groupby(children, key=lambda child: _is_verbatim(child, style, prose_fonts)):
        if is_verbatim:
            yield from _read_verbatim(list(group), paragraph, invisible)
            continue
        for child in group:
            if local_name(child) == "r":
                yield _styled_text(child, paragraph, invisible)
            elif local_name(child) == "br":
                yield Code("line end", [child])
            else:
                yield Code("word", [child], text=shown_text(child))


def _is_verbatim(child: Element, style: ParagraphStyle, prose_fonts: Collection[str]) -> bool:
    """Tell whether an element is a run of program text or of symbols."""
    if local_name(child) != "r":
        return False
    font = style.font(child.find("{*}rPr"))
    if MONOSPACED_FONT.search(font):
        return font not in prose_fonts
    return bool(SYMBOL_FONT.fullmatch(font) or SYMBOL.fullmatch(shown_text(child).strip()))


def _read_verbatim(
    runs: list[Element], paragraph: Paragraph, invisible: Collection[str]
) -> Iterator[StyledText | Code[SlidePayload]]:
    """Yield one code for neighbouring runs that aren't prose. The spaces at their ends belong to the sentence."""
    text = "".join(map(shown_text, runs))
    if not text.strip():
        yield from (_styled_text(run, paragraph, invisible) for run in runs)
        return
    if text != text.lstrip():
        yield _styled_text(runs[0], paragraph, invisible, text=text.removesuffix(text.lstrip()))
    yield Code("word", runs, text=text.strip())
    if text != text.rstrip():
        yield _styled_text(runs[-1], paragraph, invisible, text=text.removeprefix(text.rstrip()))


def _styled_text(run: Element, paragraph: Paragraph, invisible: Collection[str], text: str = "") -> StyledText:
    properties = run.find("{*}rPr")
    return StyledText(
        text=text or shown_text(run),
        properties=properties,
        appearance=appearance_of(properties, invisible, paragraph.part.relationships),
        shows_on_spaces=shows_on_spaces(properties),
        address=link_address(properties, paragraph.part),
    )


def _with_lasting_name(part: str | Code[SlidePayload], style: ParagraphStyle) -> str | Code[SlidePayload]:
    """Name a formatting code by its emphases alone, by which it is known after a program has respelled the rest."""
    if isinstance(part, str) or not isinstance(part.payload, Formatting):
        return part
    return part._replace(name=" ".join(emphases_of(part.payload.properties, style)))
