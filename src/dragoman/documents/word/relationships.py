"""Relationships, by which a part of a Word document refers to its links' addresses, its pictures and other parts."""

import posixpath
import re
from collections.abc import Mapping
from zipfile import ZipFile

from dragoman.documents.word.markup import attribute_of
from dragoman.formats.safe_xml import Element, parse

Relationships = Mapping[str, str]
"""Relationships map an id to an outside address, or to the name of a member of the archive."""

_FIELD_ARGUMENT = re.compile(
    r"""
    (?P<switch> \\[lot] \s* )? (?: " (?P<quoted> [^"]* ) " | (?P<bare> [^\s"\\] \S* ) )
    | \\\S    # A switch that takes no value.
    """,
    re.VERBOSE,
)


def read_relationships(archive: ZipFile, member_name: str, file_name: str) -> Relationships:
    folder, base_name = posixpath.split(member_name)
    list_name = posixpath.join(folder, "_rels", f"{base_name}.rels")
    try:
        content = archive.read(list_name)
    except KeyError:
        return {}
    targets = {}
    for relationship in parse(content, f"{file_name}: {list_name}", "Relationships").iter("{*}Relationship"):
        target = relationship.get("Target", "")
        if relationship.get("TargetMode") != "External":
            target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
        targets[relationship.get("Id", "")] = target
    return targets


def relationship_ids(element: Element) -> dict[str, str]:
    """Return those of an element's attributes that refer to a relationship."""
    return {str(name): str(value) for name, value in element.items() if "/relationships}" in str(name)}


def first_relationship_id(element: Element) -> str | None:
    """Return the first relationship that anything within an element refers to, such as a picture's file."""
    for descendant in element.iter("{*}*"):
        for id in relationship_ids(descendant).values():
            return id
    return None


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
