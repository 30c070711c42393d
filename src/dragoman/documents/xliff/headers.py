"""Keep what translators and their tools have added to an earlier file outside its units."""

from lxml import etree

from dragoman.documents.xliff.editing import add_children
from dragoman.documents.xliff.keys import file_name
from dragoman.documents.xliff.notes import copy_notes, peoples_notes
from dragoman.documents.xliff.pairing import Unit
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import file_of, language_holder, segments_in


def keep_headers(old_units: list[Unit], old_root: Element, root: Element) -> None:
    """Keep the notes on each file, and the phases, tools, and Trados comments to which old units may refer."""
    _keep_trados_definitions(old_root, root)
    files = {file_name(file): file for file in root.iter("{*}file")}
    new_names = {file_of(unit.element): unit.file for unit in old_units}
    for old_file, name in new_names.items():
        if name in files:
            copy_notes(peoples_notes(old_file), files[name])
            _keep_header(old_file, files[name])


def keep_target_language(old: Element, unit: Element) -> None:
    """Declare an old unit's target language for its copy in another tree, unless that declares one."""
    for old_element, element in zip(segments_in(old)[:1], segments_in(unit), strict=False):
        language = language_holder(old_element).languages.target
        if language:
            language_holder(element).set_default_target(language)


def _keep_trados_definitions(old_root: Element, root: Element) -> None:
    """Keep the comments and the tracked changes, which Trados defines at the top of a file."""
    old_information = old_root.find("{*}doc-info")
    if old_information is None:
        return
    information = _child_of(root, old_information.tag, 0)
    for old_group in old_information.iterchildren("{*}rev-defs", "{*}cmt-defs"):
        _add_missing(_child_of(information, old_group.tag, len(information)), list(old_group), "id")


def _keep_header(old_file: Element, file: Element) -> None:
    old_header = old_file.find("{*}header")
    if old_header is None:
        return
    header = _child_of(file, old_header.tag, 0)
    for old_group in old_header.iterfind("{*}phase-group"):
        position = len(header.findall("{*}skl"))  # Only the skeleton may come before it.
        _add_missing(_child_of(header, old_group.tag, position), old_group.findall("{*}phase"), "phase-name")
    _add_missing(header, old_header.findall("{*}tool"), "tool-id")
    copy_notes(peoples_notes(old_header), header)


def _add_missing(parent: Element, elements: list[Element], id_attribute: str) -> None:
    present = {(child.tag, child.get(id_attribute)) for child in parent}
    add_children(parent, [element for element in elements if (element.tag, element.get(id_attribute)) not in present])


def _child_of(parent: Element, tag: str, position: int) -> Element:
    """Return a parent's child of this tag. A missing one is added at this position."""
    child = parent.find(tag)
    if child is None:
        child = etree.Element(tag)
        parent.insert(position, child)
    return child
