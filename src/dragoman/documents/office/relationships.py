"""Relationships, by which a part of an Office file refers to its links' addresses, its pictures and other parts."""

import posixpath
from collections.abc import Iterator, Mapping
from zipfile import ZipFile

from dragoman.documents.office.archive import parse_member
from dragoman.formats.safe_xml import Element

Relationships = Mapping[str, str]
"""Relationships map an id to an outside address, or to the name of a member of the archive."""


def read_relationships(archive: ZipFile, member_name: str, file_name: str) -> Relationships:
    return {element.get("Id", ""): target for element, target in _read_targets(archive, member_name, file_name)}


def list_name_of(member_name: str) -> str:
    """Return the name of the member that lists a part's relationships."""
    folder, base_name = posixpath.split(member_name)
    return posixpath.join(folder, "_rels", f"{base_name}.rels")


def main_member_name(archive: ZipFile, file_name: str) -> str | None:
    """Return the name of the part that a program opens first, or None if the archive names none."""
    for element, target in _read_targets(archive, "", file_name):
        if element.get("Type", "").endswith("/officeDocument"):
            return target
    return None


def relationship_ids(element: Element) -> dict[str, str]:
    """Return those of an element's attributes that refer to a relationship."""
    return {str(name): str(value) for name, value in element.items() if "/relationships}" in str(name)}


def first_relationship_id(element: Element) -> str | None:
    """Return the first relationship that anything within an element refers to, such as a picture's file."""
    for descendant in element.iter("{*}*"):
        for id in relationship_ids(descendant).values():
            return id
    return None


def _read_targets(archive: ZipFile, member_name: str, file_name: str) -> Iterator[tuple[Element, str]]:
    """Yield each relationship of a part with its target. The empty name stands for the archive itself."""
    folder = posixpath.dirname(member_name)
    try:
        root = parse_member(archive, list_name_of(member_name), file_name, "Relationships")
    except KeyError:
        return
    for element in root.iter("{*}Relationship"):
        target = element.get("Target", "")
        if element.get("TargetMode") != "External":
            target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
        yield element, target
