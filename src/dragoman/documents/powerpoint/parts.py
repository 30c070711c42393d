"""Find the parts of a presentation that have text, in the order of the slides that show them."""

from typing import NamedTuple
from zipfile import ZipFile

from dragoman.documents.document import InputFile
from dragoman.documents.office.archive import open_archive, parse_member
from dragoman.documents.office.content_types import read_content_types
from dragoman.documents.office.relationships import (
    Relationships,
    list_name_of,
    main_member_name,
    read_relationships,
    relationship_ids,
)
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import Element


class _PartType(NamedTuple):
    kind: str
    root_name: str


# The parts that a slide refers to, by how their content types end, in the order in which they are translated.
_PART_TYPES = {
    "drawingml.diagramData+xml": _PartType("diagram", "dataModel"),
    "drawingml.diagramDrawing+xml": _PartType("diagram drawing", "drawing"),
    "drawingml.chart+xml": _PartType("chart", "chartSpace"),
    "ms-office.chartex+xml": _PartType("chart", "chartSpace"),
    "drawingml.chartshapes+xml": _PartType("chart", "userShapes"),
    "presentationml.notesSlide+xml": _PartType("notes", "notes"),
    "presentationml.comments+xml": _PartType("comment", "cmLst"),
    "ms-powerpoint.comments+xml": _PartType("comment", "cmLst"),
    "presentationml.slideLayout+xml": _PartType("layout", "sldLayout"),
    "presentationml.slideMaster+xml": _PartType("master", "sldMaster"),
}
_SLIDE = _PartType("slide", "sld")
# The kinds of part that each kind leads to. Other references lead back, or to layouts that no slide uses.
_KINDS_BELOW = {
    "slide": ("diagram", "diagram drawing", "chart", "notes", "comment", "layout"),
    "notes": ("diagram", "diagram drawing", "chart"),
    "layout": ("diagram", "diagram drawing", "chart", "master"),
    "master": ("diagram", "diagram drawing", "chart"),
    "chart": ("chart",),
}
_MAX_DEPTH = 5  # A slide's layout's master may have a chart with shapes.


class Part(NamedTuple):
    member_name: str
    kind: str
    slide_number: int  # That of the first slide that shows it.
    root: Element
    relationships: Relationships
    addresses: Relationships  # Those of its relationships that lead out of the file.


class Presentation(NamedTuple):
    root: Element  # That of the main part, which lists the slides.
    parts: dict[str, Part]  # By the names of their members.
    roots: dict[str, Element]  # Those of the parts, and of the lists of their relationships.


def read_presentation(file: InputFile) -> Presentation:
    with open_archive(file) as archive:
        content_types = read_content_types(archive, file.name)
        main_name = main_member_name(archive, file.name) or ""
        if "presentationml" not in content_types.get(main_name, ""):
            raise DragomanError(f"{file.name} is an archive, but no PowerPoint presentation. Save it as .pptx.")
        root = parse_member(archive, main_name, file.name, "presentation")
        relationships = read_relationships(archive, main_name, file.name)

        reader = _PartReader(archive, file.name, content_types)
        for slide_number, slide in enumerate(root.iterfind("{*}sldIdLst/{*}sldId"), start=1):
            for id in relationship_ids(slide).values():
                reader.read(relationships[id], _SLIDE, slide_number)
    return Presentation(root, reader.parts, reader.roots)


class _PartReader:
    """Reads each part once, however many others refer to it."""

    def __init__(self, archive: ZipFile, file_name: str, content_types: dict[str, str]) -> None:
        self.parts: dict[str, Part] = {}
        self.roots: dict[str, Element] = {}
        self._archive = archive
        self._file_name = file_name
        self._member_names = set(archive.namelist())
        self._content_types = content_types

    def read(self, member_name: str, part_type: _PartType, slide_number: int, depth: int = 1) -> None:
        """Read a part, and the parts that it shows."""
        if member_name in self.parts:
            return
        if depth > _MAX_DEPTH:
            raise ValueError(f"its parts are nested more than {_MAX_DEPTH} deep")
        root = parse_member(self._archive, member_name, self._file_name, part_type.root_name)
        relationships = read_relationships(self._archive, member_name, self._file_name)
        addresses = {id: target for id, target in relationships.items() if target not in self._member_names}
        self.parts[member_name] = Part(member_name, part_type.kind, slide_number, root, relationships, addresses)
        self.roots[member_name] = root
        list_name = list_name_of(member_name)
        if list_name in self._member_names:
            self.roots[list_name] = parse_member(self._archive, list_name, self._file_name, "Relationships")

        targets = _targets_in_order(root, relationships)
        for ending, target_type in _PART_TYPES.items():
            if target_type.kind not in _KINDS_BELOW.get(part_type.kind, ()):
                continue
            for target in targets:
                if self._content_types.get(target, "").endswith(ending):
                    self.read(target, target_type, slide_number, depth + 1)


def _targets_in_order(root: Element, relationships: Relationships) -> list[str]:
    """List what a part refers to in the order of its shapes, which stays the same when the file is saved again."""
    ids: list[str] = []
    for graphic in root.iterfind(".//{*}graphicData/{*}*"):
        ids += relationship_ids(graphic).values()
    return [relationships[id] for id in dict.fromkeys([*ids, *relationships]) if id in relationships]
