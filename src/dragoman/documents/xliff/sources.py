"""What makes the sources of two units the same."""

from dragoman.documents.xliff.fragments import is_annotation
from dragoman.formats.inline_codes import is_one_span, native_code
from dragoman.formats.safe_xml import Element, local_name

ENCLOSING_CODES = ("g", "pc", "mrk")  # Their content is text, and that of other codes is markup.

Source = tuple[str, ...]
"""A source's words, and the kinds of its codes in their places, however it is laid out, annotated or numbered."""


def source_words(holder: Element) -> Source:
    """Return the source of a unit, however it is divided, or of one element."""
    return tuple(" ".join(map(_text_with_codes, sides_in(holder, "source"))).split())


def sides_in(holder: Element, name: str) -> list[Element]:
    """Return the elements of this name, such as "source", that together hold a unit's or an element's text."""
    sides = []
    for part in (holder, *holder.iterchildren("{*}segment", "{*}ignorable")):
        sides += part.findall("{*}" + name)
    return sides


def _text_with_codes(parent: Element) -> str:
    """Return a source's text, with a word for each code, which says what it is but not which id it has."""
    parts = [parent.text or ""]
    for child in parent:
        name = local_name(child)
        if name in ENCLOSING_CODES:
            boundary = "" if is_annotation(child) else f" \0{name} "
            parts.append(boundary + _text_with_codes(child) + boundary)
        elif not is_annotation(child):
            parts.append(f" \0{name}{_variable_of(child)} ")
        parts.append(child.tail or "")
    return "".join(parts)


def _variable_of(code: Element) -> str:
    markup = native_code(code)
    if markup and is_one_span(markup, "variable"):
        return markup
    return ""
