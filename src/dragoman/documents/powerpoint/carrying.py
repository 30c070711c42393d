"""Write a paragraph of an earlier translation in the place of one of the source's.

Its runs are copied as they are, so that nothing of a person's formatting is lost. Its links are made those of the
source's slide, and the paragraph's properties stay the source's.
"""

from collections.abc import Iterator
from itertools import count

from lxml import etree

from dragoman.documents.office.editing import FileCopy, copy_into_namespace
from dragoman.documents.office.relationships import list_name_of, relationship_ids
from dragoman.documents.office.runs import is_visible
from dragoman.documents.powerpoint.content import typed_text
from dragoman.documents.powerpoint.paragraph_reader import content_of
from dragoman.documents.powerpoint.paragraph_writer import replace_content, write_text
from dragoman.documents.powerpoint.parts import Presentation
from dragoman.documents.powerpoint.texts import Label, Paragraph, Text
from dragoman.documents.powerpoint.values import is_strict
from dragoman.formats.safe_xml import Element, local_name, namespace_of

_ORDINARY_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_STRICT_RELATIONSHIPS = "http://purl.oclc.org/ooxml/officeDocument/relationships"


def can_carry(source: Text, earlier: Text, presentation: Presentation) -> bool:
    """Tell whether all that an earlier text refers to is in the source's, or is a link that can be added."""
    if isinstance(earlier, Label):
        return isinstance(source, Label) or is_visible(earlier.text)
    if isinstance(source, Label):
        return not any(_references(earlier))
    source_ids = _match_references(source, earlier)
    may_add_links = list_name_of(source.part.member_name) in presentation.roots
    for element, id in _references(earlier):
        is_outer_link = local_name(element).startswith("hlink") and id in earlier.part.addresses
        if id not in source_ids and not (is_outer_link and may_add_links):
            return False
    return True


def write_carried(copy: FileCopy, source: Text, earlier: Text, presentation: Presentation) -> None:
    element = copy.tree(source.part.member_name)[source.element]
    if isinstance(source, Paragraph) and isinstance(earlier, Paragraph):
        _write_runs(copy, source, earlier, presentation)
    elif isinstance(earlier, Paragraph) and local_name(element) == "title":
        _write_title(element, earlier)
    else:  # At least one has no formatting, as comments have none in older files.
        write_text(element, source, [typed_text(earlier)], plain_properties=None)


def _write_title(title: Element, earlier: Paragraph) -> None:
    """Give a chart's automatic title the text that was typed in its place."""
    holder = earlier.box.holders[0]
    for old_holder in title.findall("{*}tx"):
        title.remove(old_holder)
    title.insert(0, copy_into_namespace(holder, namespace_of(holder), namespace_of(title)))


def _write_runs(copy: FileCopy, source: Paragraph, earlier: Paragraph, presentation: Presentation) -> None:
    namespace = namespace_of(source.element)
    children = [
        copy_into_namespace(child, namespace_of(earlier.element), namespace) for child in content_of(earlier.element)
    ]
    relationships_namespace = _STRICT_RELATIONSHIPS if is_strict(source.element) else _ORDINARY_RELATIONSHIPS
    source_ids = _match_references(source, earlier)
    for _, id in _references(earlier):
        if id not in source_ids:
            list_name = list_name_of(source.part.member_name)
            relationships = copy.tree(list_name)[presentation.roots[list_name]]
            source_ids[id] = _add_link(relationships, earlier.part.addresses[id], relationships_namespace)

    for child in children:
        for element in child.iter("{*}*"):
            for name, id in relationship_ids(element).items():
                del element.attrib[name]
                element.set(f"{{{relationships_namespace}}}{name.rpartition('}')[2]}", source_ids.get(id, ""))
        etree.cleanup_namespaces(child)
    replace_content(copy.tree(source.part.member_name)[source.element], children)


def _references(paragraph: Paragraph) -> Iterator[tuple[Element, str]]:
    """Yield each element in a paragraph's content that refers to a relationship, with its id."""
    for child in content_of(paragraph.element):
        for element in child.iter("{*}*"):
            for id in relationship_ids(element).values():
                if id:
                    yield element, id


def _match_references(source: Paragraph, earlier: Paragraph) -> dict[str, str]:
    """Map the ids of an earlier paragraph's relationships to the source's, where they stand for the same."""
    source_ids = {target: id for id, target in _name_targets(source).items()}
    return {id: source_ids[target] for id, target in _name_targets(earlier).items() if target in source_ids}


def _name_targets(paragraph: Paragraph) -> dict[str, str]:
    """Name what each of a paragraph's relationships leads to, in a way that holds for another file too.

    Parts get other names when a file is saved, so a slide or a picture is known by the element and the order in which
    the paragraph refers to it. So is a link in SmartArt, whose address LibreOffice loses.
    """
    names = {}
    numbers: dict[str, int] = {}
    for element, id in _references(paragraph):
        if id in paragraph.part.addresses and paragraph.kind != "diagram":
            names[id] = paragraph.part.addresses[id]
        else:
            number = numbers.setdefault(paragraph.part.relationships.get(id, id), len(numbers))
            names[id] = f"{local_name(element)} {number}"
    return names


def _add_link(relationships: Element, address: str, namespace: str) -> str:
    """Add a link to a list of relationships, and return its id."""
    taken_ids = {relationship.get("Id") for relationship in relationships}
    id = next(f"rId{number}" for number in count(1) if f"rId{number}" not in taken_ids)
    attributes = {"Id": id, "Type": f"{namespace}/hyperlink", "Target": address, "TargetMode": "External"}
    etree.SubElement(relationships, f"{namespace_of(relationships)}Relationship", attributes)
    return id
