"""The parts of a Word document that have text, each with what its paragraphs refer to."""

from collections.abc import Mapping
from typing import NamedTuple

from dragoman.documents.document import InputFile
from dragoman.documents.office.archive import open_archive
from dragoman.documents.office.relationships import Relationships, read_relationships, relationship_ids
from dragoman.documents.word.markup import attribute_of
from dragoman.documents.word.styles import Styles
from dragoman.formats.safe_xml import Element, local_name

# In the order in which their blocks are listed.
_KIND_OF_ROOT = {
    "document": "paragraph",
    "footnotes": "footnote",
    "endnotes": "endnote",
    "comments": "comment",
    "hdr": "header",
    "ftr": "footer",
}


class Part(NamedTuple):
    kind: str  # The kind of its blocks.
    styles: Styles
    relationships: Relationships
    bookmark_names: Mapping[str, str]  # By their ids.
    checksums: Mapping[str, int]  # Those of all the archive's members, by which a renamed picture is known.


def read_parts(file: InputFile, roots: Mapping[str, Element], styles: Styles) -> dict[str, Part]:
    """Return the parts by the names of their members, in an order that doesn't depend on those names."""
    with open_archive(file) as archive:
        checksums = {member.filename: member.CRC for member in archive.infolist()}
        parts = {}
        for member_name, root in roots.items():
            parts[member_name] = Part(
                kind=_KIND_OF_ROOT[local_name(root)],
                styles=styles,
                relationships=read_relationships(archive, member_name, file.name),
                bookmark_names=_bookmark_names(root),
                checksums=checksums,
            )
    return _sort_parts(parts, roots)


def _bookmark_names(root: Element) -> dict[str, str]:
    return {attribute_of(start, "id"): attribute_of(start, "name") for start in root.iter("{*}bookmarkStart")}


def _sort_parts(parts: dict[str, Part], roots: Mapping[str, Element]) -> dict[str, Part]:
    """Sort parts by kind, and headers and footers by the section and the pages that they are first used for."""
    main_name = next(name for name, part in parts.items() if part.kind == "paragraph")
    ranks: dict[str | None, int] = {}
    for section in roots[main_name].iter("{*}sectPr"):
        references = section.iterchildren("{*}headerReference", "{*}footerReference")
        for reference in sorted(references, key=lambda reference: attribute_of(reference, "type")):
            for id in relationship_ids(reference).values():
                ranks.setdefault(parts[main_name].relationships.get(id), len(ranks))
    kinds = list(_KIND_OF_ROOT.values())
    names = sorted(parts, key=lambda name: (kinds.index(parts[name].kind), ranks.get(name, len(ranks))))
    return {name: parts[name] for name in names}
