"""Estimate how much room paragraphs take, without their fonts. All lengths are in points."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from dragoman.documents.powerpoint.formatting import MONOSPACED_FONT
from dragoman.documents.powerpoint.inheritance import ParagraphStyle, first_attribute, first_child
from dragoman.documents.powerpoint.paragraph_reader import content_of, shown_text
from dragoman.documents.powerpoint.values import EMU_PER_POINT, WHOLE, read_number
from dragoman.formats.safe_xml import Element, local_name

_DEFAULT_SIZE = 1800  # In hundredths of a point.
_LINE_HEIGHT = 1.2
# These are near the widths of Arial's characters, as shares of the font's size.
_WIDTHS = dict.fromkeys(" \u00a0fijltI.,:;!'’|/()[]", 0.27) | dict.fromkeys("r-", 0.33) | dict.fromkeys("mwMW", 0.83)
_WIDTHS["\t"] = 2
_CAPITAL_WIDTH = 0.68
_MONOSPACED_WIDTH = 0.58
_USUAL_WIDTH = 0.54
_BOLD_WIDENING = 1.07
_BREAK_AFTER = re.compile(r"[ \t\n/–—\-\u2e80-\u9fff\uff00-\uffef\u0e00-\u0e7f]")


class Word(NamedTuple):
    width: float
    space_width: float  # That of the space after it, which may hang over the end of a line.
    ends_line: bool = False


class MeasuredParagraph(NamedTuple):
    words: list[Word]
    indent: float
    line_height: float
    spacing: float  # Before and after it.


class Extent(NamedTuple):
    height: float
    broken_count: int  # How many words are wider than a line.


def measure_paragraph(paragraph: Element, style: ParagraphStyle) -> MeasuredParagraph:
    words = []
    sizes = []
    width = 0.0
    for child in content_of(paragraph):
        properties = child.find("{*}rPr")
        size = _font_size(properties, style)
        sizes.append(size)
        is_monospaced = bool(MONOSPACED_FONT.search(style.font(properties)))
        if style.run_setting(properties, "b") in ("1", "true"):
            size *= _BOLD_WIDENING
        text = shown_text(child)
        if style.run_setting(properties, "cap") == "all":
            text = text.upper()
        for character in text:
            advance = size * _width_of(character, is_monospaced)
            if character in " \n":
                words.append(Word(width, advance, ends_line=character == "\n"))
                width = 0
            elif _BREAK_AFTER.match(character):
                words.append(Word(width + advance, space_width=0))
                width = 0
            else:
                width += advance
    words.append(Word(width, space_width=0))

    single_line = _LINE_HEIGHT * max(sizes, default=_font_size(paragraph.find("{*}endParaRPr"), style))
    return MeasuredParagraph(
        words=words,
        indent=read_number(first_attribute(style.paragraph_properties, "marL")) / EMU_PER_POINT,
        line_height=_spacing(style, "lnSpc", single_line) or single_line,
        spacing=_spacing(style, "spcBef", single_line) + _spacing(style, "spcAft", single_line),
    )


def extent_of(paragraphs: Sequence[MeasuredParagraph], width: float, scale: float) -> Extent:
    """Break paragraphs into lines of a width, with their type made smaller by a scale."""
    height = 0.0
    broken_count = 0
    for index, paragraph in enumerate(paragraphs):
        line_width = max(width - paragraph.indent, 1) / scale
        height += scale * paragraph.line_height * _count_lines(paragraph.words, line_width)
        if index > 0:
            height += scale * paragraph.spacing
        broken_count += len([word for word in paragraph.words if word.width > line_width])
    return Extent(height, broken_count)


def _count_lines(words: Sequence[Word], line_width: float) -> int:
    count = 1
    position = 0.0
    for word in words:
        if position and word.width and position + word.width > line_width:
            count += 1
            position = 0
        full_lines, rest = divmod(word.width, line_width)
        count += int(full_lines)
        position += rest + word.space_width
        if word.ends_line:
            count += 1
            position = 0
    return count


def _font_size(properties: Element | None, style: ParagraphStyle) -> float:
    return read_number(style.run_setting(properties, "sz"), _DEFAULT_SIZE) / 100


def _width_of(character: str, is_monospaced: bool) -> float:
    if east_asian_width(character) in ("W", "F"):
        return 1
    if combining(character):
        return 0
    if is_monospaced:
        return _MONOSPACED_WIDTH
    if character in _WIDTHS:
        return _WIDTHS[character]
    if character.isupper():
        return _CAPITAL_WIDTH
    return _USUAL_WIDTH


def _spacing(style: ParagraphStyle, name: str, single_line: float) -> float:
    """Return a spacing, which is given in points or as a share of a line. It is 0 if nothing sets it."""
    amount = first_child([first_child(style.paragraph_properties, name)], "spcPts", "spcPct")
    if amount is None:
        return 0
    value = read_number(amount.get("val", ""))
    if local_name(amount) == "spcPts":
        return value / 100
    return single_line * value / WHOLE
