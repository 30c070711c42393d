"""The addresses of links, which Word holds as `w:hyperlink` or as a HYPERLINK field."""

import re

from dragoman.documents.office.relationships import Relationships, relationship_ids
from dragoman.documents.word.markup import attribute_of
from dragoman.formats.safe_xml import Element

_FIELD_ARGUMENT = re.compile(
    r"""
    (?P<switch> \\[lot] \s* )? (?: " (?P<quoted> [^"]* ) " | (?P<bare> [^\s"\\] \S* ) )
    | \\\S    # A switch that takes no value.
    """,
    re.VERBOSE,
)


def link_address(link: Element, relationships: Relationships) -> str:
    """Return where a `w:hyperlink` leads. A place in a document follows a "#"."""
    target = "".join(relationships.get(id, "") for id in relationship_ids(link).values())
    return _join_address(target, attribute_of(link, "anchor"))


def field_address(instruction: str) -> str:
    """Return where a HYPERLINK field leads, or an empty string for any other field."""
    keyword, _, arguments = instruction.strip().partition(" ")
    if keyword.upper() != "HYPERLINK":
        return ""
    values: dict[str, str] = {}
    for match in _FIELD_ARGUMENT.finditer(arguments):
        value = match["quoted"] or match["bare"]
        if value:
            values.setdefault((match["switch"] or "").strip(), value)
    return _join_address(values.get("", "").replace("\\\\", "\\"), anchor=values.get("\\l", ""))


def link_instruction(address: str) -> str:
    """Return the instruction of a HYPERLINK field that leads to an address."""
    target, _, anchor = address.replace("\\", "\\\\").replace('"', "%22").partition("#")
    if anchor:
        return f' HYPERLINK "{target}" \\l "{anchor}" '
    return f' HYPERLINK "{target}" '


def _join_address(target: str, anchor: str) -> str:
    if anchor:
        return f"{target}#{anchor}"
    return target
