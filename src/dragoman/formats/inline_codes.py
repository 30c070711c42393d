"""The inline codes of TMX and XLIFF, which stand in a segment's text for the markup of the original document."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.formats.safe_xml import Element, inherited_attribute, local_name
from dragoman.protect.spans import find_spans

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

_CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"}  # They hold the original's markup, or nothing.
_OPENING_CODES = {"bpt", "bx", "sc", "sm"}
_CLOSING_CODES = {"ept", "ex", "ec", "em"}

_INDENTED_LINE_END = re.compile(r"(?<![ \t])[ \t]*+\n[ \t]\s*")
_SEPARATING_MARKUP = re.compile(r"</?(br|p|div|li)\b|\{?\\(tab|par|line)\b|\s+$", re.IGNORECASE)  # Of HTML and RTF.
_HTML_BREAK = re.compile(r"<br\b")
_HTML_TAG = re.compile(r"<(?P<slash>/?)(?P<name>[\w-]+)")
_ANGULAR_ID = re.compile(r"(?P<end>START|CLOSE)_(?P<name>.*?)(?:_\d+)?")

InlineKind = Literal["opening", "closing", "lone", "enter", "leave", "protected", "control", "comment"]
"""The kinds of thing that stand between the stretches of a segment's text:

- `opening` and `closing` are the two codes of a pair, such as `<bpt>` and `<ept>`.
- `lone` is a code that declares no partner, such as `<ph>`.
- `enter` and `leave` are the start and the end of an element that encloses text, such as `<g>` or `<mrk>`.
- `protected` is an element whose text isn't to be translated.
- `control` is XLIFF 2's `<cp>`, which stands for a control character.
- `comment` is a comment or a processing instruction.
"""

LoneRole = Literal["open", "close", "point", "word", "line end"]


class Inline(NamedTuple):
    """Something other than text that `walk_content` meets in a segment."""

    kind: InlineKind
    element: Element
    touches_word: bool = False  # For a lone code: a letter stands directly before or after it.


class LoneMeaning(NamedTuple):
    role: LoneRole
    pair_name: str | None = None  # What a code that opens has in common with the one that closes it.


def walk_content(parent: Element) -> Iterator[str | Inline]:
    """Yield the content of a source or a target in order. Text comes first, last and between any two inlines."""
    text_before = _without_layout(parent.text, parent)
    yield text_before
    for child in parent:
        name = local_name(child)
        text_after = _without_layout(child.tail, parent)
        if _is_protected(child):
            yield Inline("protected", child)
        elif name in _OPENING_CODES:
            yield Inline("opening", child)
        elif name in _CLOSING_CODES:
            yield Inline("closing", child)
        elif name in _CODES:
            yield Inline("lone", child, touches_word=text_before[-1:].isalpha() or text_after[:1].isalpha())
        elif name == "cp":
            yield Inline("control", child)
        elif not name:
            yield Inline("comment", child)
        else:
            yield Inline("enter", child)
            yield from walk_content(child)
            yield Inline("leave", child)
        yield text_after
        text_before = text_after


def meaning_of(lone: Inline) -> LoneMeaning:
    """Tell whether a lone code is a field or formatting, by its markup or else by whether it touches a word."""
    code = lone.element
    markup = native_code(code)
    if "lb" in _types_of(code) or code.get("subType") == "xlf:lb" or _HTML_BREAK.match(markup):
        return LoneMeaning("line end")

    angular_id = _ANGULAR_ID.fullmatch(code.get("id", ""))
    if angular_id and angular_id["end"] == "START":
        return LoneMeaning("open", angular_id["name"])
    if angular_id:
        return LoneMeaning("close", angular_id["name"])

    tag = _HTML_TAG.match(markup)
    if tag and tag["slash"]:
        return LoneMeaning("close", f"<{tag['name']}")
    if tag:
        return LoneMeaning("open", f"<{tag['name']}")

    if local_name(code) == "it" or code.get("ctype") == "image" or (lone.touches_word and not markup):
        return LoneMeaning("point")
    return LoneMeaning("word")


def native_code(code: Element) -> str:
    """Return the markup that an inline code stands for in the original document, where the file gives it."""
    return _stored_markup(code) or code.get("equiv-text") or code.get("equiv") or code.get("disp") or ""


def plain_text(element: Element | None) -> str:
    """Return the words of a source or a target, spaced as in the file, without formatting. Variables stay."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        name = local_name(child)
        if name in _CODES:
            parts.append(_plain_text_of_code(child))
        elif name == "cp":
            parts.append(" ")
        elif name:
            parts.append(plain_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def is_one_span(markup: str, *roles: str) -> bool:
    """Tell whether all of some markup is one protected span, with one of these roles."""
    spans = find_spans(markup)
    if len(spans) != 1:
        return False
    return spans[0].start == 0 and spans[0].end == len(markup) and spans[0].role in roles


def _plain_text_of_code(code: Element) -> str:
    markup = native_code(code)
    if is_one_span(markup, "variable"):
        return markup
    if _SEPARATING_MARKUP.match(markup) or _types_of(code) & {"lb", "x-tab"}:
        return " "
    return ""


def _types_of(code: Element) -> set[str | None]:
    """Return a code's type by XLIFF 1's attribute, and by TMX's and XLIFF 2's."""
    return {code.get("ctype"), code.get("type")}


def _stored_markup(code: Element) -> str:
    """Return a code's content, or the data at the top of its unit to which a code of XLIFF 2 refers."""
    reference = code.get("dataRef")
    if not reference:
        return "".join(map(str, code.itertext()))
    for unit in code.iterancestors("{*}unit"):
        for data in unit.iterfind("{*}originalData/{*}data"):
            if data.get("id") == reference:
                return data.text or ""
    return ""


def _is_protected(element: Element) -> bool:
    if element.get("mtype") == "protected":
        return True
    return local_name(element) == "mrk" and element.get("translate") == "no"


def _without_layout(text: str | None, parent: Element) -> str:
    """Make a space of each line end with an indent after it, which is only layout unless `xml:space` preserves it."""
    if not text:
        return ""
    if "\n" not in text or inherited_attribute(parent, XML_SPACE) == "preserve":
        return text
    return _INDENTED_LINE_END.sub(" ", text)
