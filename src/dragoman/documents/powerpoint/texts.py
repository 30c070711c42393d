"""Find the texts of a presentation: its paragraphs, and labels such as the descriptions of its pictures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dragoman.documents.office.runs import is_visible
from dragoman.documents.powerpoint.inheritance import Templates, TextBox, first_attribute, placeholder_role
from dragoman.documents.powerpoint.parts import Part, Presentation
from dragoman.documents.powerpoint.values import read_number
from dragoman.formats.safe_xml import Element, local_name

_TEXT_BODIES = ("{*}txBody", "{*}rich", "{*}t")  # The last is that of a node in SmartArt.
_KIND_OF_PART = {"slide": "paragraph", "layout": "master", "diagram drawing": "diagram"}
_MARGIN_ROLES = ("ftr", "hdr", "dt", "sldNum")


class Paragraph(NamedTuple):
    part: Part
    kind: str  # That of its block.
    element: Element
    box: TextBox


class Label(NamedTuple):
    """A label is a text without formatting, which is an element's attribute, or else its content."""

    part: Part
    kind: str
    element: Element
    attribute: str = ""

    @property
    def text(self) -> str:
        if self.attribute:
            return self.element.get(self.attribute, "")
        return self.element.text or ""


Text = Paragraph | Label


def find_texts(presentation: Presentation) -> list[Text]:
    """Return the texts slide by slide. What several slides show comes with the first."""
    templates = Templates(presentation)
    texts: list[Text] = []
    for part in presentation.parts.values():
        for element in part.root.iter(*_TEXT_BODIES, "{*}title"):
            if _is_automatic_title(element):
                texts.append(Label(part, "chart", element))
            texts += _find_paragraphs(element, part, templates)
        texts += [label for label in _find_labels(part) if is_visible(label.text)]
    return texts


def find_copies(presentation: Presentation, texts: Sequence[Text]) -> dict[int, int]:
    """Map the index of each paragraph in a drawing of SmartArt to that of the paragraph that it was drawn from."""
    indices_by_node: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        if isinstance(text, Paragraph) and text.kind == "diagram":
            indices_by_node[text.part.member_name, text.box.holders[0].get("modelId", "")].append(index)

    originals: dict[int, int] = {}
    for data_name, drawing_name in _find_drawings(presentation.parts).items():
        for shape_id, node_ids in _nodes_of_shapes(presentation.parts[data_name].root).items():
            drawn = indices_by_node[drawing_name, shape_id]
            typed = [index for node_id in node_ids for index in indices_by_node[data_name, node_id]]
            if len(drawn) == len(typed):
                originals.update(zip(drawn, typed, strict=True))
    return originals


def words_of(paragraph: Element) -> str:
    """Return the text of a paragraph's runs, without its fields and formulas."""
    return "".join(run.findtext("{*}t", "") for run in paragraph.iterchildren("{*}r"))


def is_fallback(element: Element) -> bool:
    """Tell whether an element is in a copy of a shape that is kept for old programs, which is mostly a picture."""
    return next(element.iterancestors("{*}Fallback"), None) is not None


def _find_paragraphs(body: Element, part: Part, templates: Templates) -> list[Paragraph]:
    holder = body.getparent()
    paragraphs = [paragraph for paragraph in body.iterchildren("{*}p") if is_visible(words_of(paragraph))]
    if holder is None or not paragraphs or not _is_shown(holder, part):
        return []
    box = templates.text_box(holder, part)
    return [Paragraph(part, _kind_of(holder, part), paragraph, box) for paragraph in paragraphs]


def _is_automatic_title(element: Element) -> bool:
    """Tell whether an element is a title that its chart words itself.

    It counts as an empty text, as a person may type one in its place, and as LibreOffice does so when it saves.
    """
    return local_name(element) == "title" and not any(is_visible(words_of(child)) for child in element.iter("{*}p"))


def _find_labels(part: Part) -> Iterator[Label]:
    if part.kind == "comment":
        for element in part.root.iterfind("{*}cm/{*}text"):
            yield Label(part, "comment", element)
    if part.kind in ("layout", "master"):  # Screen readers pass over these.
        return
    for element in part.root.iter("{*}cNvPr"):
        if not is_fallback(element):
            yield Label(part, "description", element, "title")
            yield Label(part, "description", element, "descr")


def _is_shown(holder: Element, part: Part) -> bool:
    """Tell whether a shape's text is shown. That of a template's placeholder is only a prompt for the author."""
    is_prompt = part.kind in ("layout", "master") and placeholder_role(holder)
    return not is_prompt and not is_fallback(holder)


def _kind_of(holder: Element, part: Part) -> str:
    if placeholder_role(holder) in _MARGIN_ROLES:
        return "footer"
    return _KIND_OF_PART.get(part.kind, part.kind)


def _find_drawings(parts: Mapping[str, Part]) -> dict[str, str]:
    """Map the name of each diagram's data to that of its drawing, to which it refers by way of its slide."""
    drawing_ids = {}
    for member_name, part in parts.items():
        if part.kind == "diagram":
            drawing_ids[member_name] = first_attribute(part.root.iter("{*}dataModelExt"), "relId")
    drawings = {}
    for part in parts.values():
        for target in drawing_ids.keys() & part.relationships.values():
            drawings[target] = part.relationships.get(drawing_ids[target], "")
    return drawings


def _nodes_of_shapes(data: Element) -> dict[str, list[str]]:
    """Return the ids of the nodes that each shape of a diagram presents, in order."""
    connections = [element for element in data.iter("{*}cxn") if element.get("type") == "presOf"]
    node_ids = defaultdict(list)
    for connection in sorted(connections, key=lambda connection: read_number(connection.get("destOrd", ""))):
        node_ids[connection.get("destId", "")].append(connection.get("srcId", ""))
    return node_ids
