"""Drop caps. Word stores the large initial as a paragraph of its own, before the one that has the rest of its word."""

import regex

from dragoman.documents.codes import Fragment
from dragoman.documents.word.markup import WordPayload, attribute_of
from dragoman.formats.safe_xml import Element

_INITIAL = regex.compile(r"\s*(?P<initial>[\p{P}\s]*\X)")  # An opening quote mark goes with its letter.


def is_drop_cap(paragraph: Element) -> bool:
    for properties in paragraph.iterchildren("{*}pPr"):
        for frame in properties.iterchildren("{*}framePr"):
            return attribute_of(frame, "dropCap") in ("drop", "margin")
    return False


def initial_of(drop_cap: Fragment[WordPayload]) -> str:
    """Return a drop cap's characters, or an empty string if it has anything else, such as a picture or a field."""
    if any(not isinstance(part, str) and part.role not in ("open", "close") for part in drop_cap):
        return ""
    return "".join(part for part in drop_cap if isinstance(part, str))


def with_initial(initial: str, fragment: Fragment[WordPayload]) -> Fragment[WordPayload]:
    """Put an initial before a paragraph's text, within any formatting that the rest of its word has."""
    for index, part in enumerate(fragment):
        if isinstance(part, str):
            return [*fragment[:index], initial + part, *fragment[index + 1 :]]
        if part.role not in ("open", "close"):
            break
    return [initial, *fragment]


def split_initial(fragment: Fragment[WordPayload]) -> tuple[str, Fragment[WordPayload]]:
    """Return a translation's initial, and the rest of it. If it begins with a field or the like, it has no initial."""
    for index, part in enumerate(fragment):
        if isinstance(part, str):
            match = _INITIAL.match(part.rstrip())
            if match:
                return match["initial"], [*fragment[:index], part[match.end() :], *fragment[index + 1 :]]
        elif part.role == "word":
            break
    return "", fragment
