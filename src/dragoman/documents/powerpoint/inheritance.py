"""What a shape's text inherits. A placeholder takes its position and formatting from its layout's and its master's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dragoman.documents.powerpoint.parts import Part, Presentation
from dragoman.formats.safe_xml import Element

# A master has a placeholder of each of these types. All other types inherit from its body.
_MASTER_TYPES = {"title": "title", "ctrTitle": "title", "dt": "dt", "ftr": "ftr", "hdr": "hdr", "sldNum": "sldNum"}
_MASTER_STYLES = {"title": "titleStyle", "body": "bodyStyle"}
_LEVEL_TAGS = {str(level): f"lvl{level + 1}pPr" for level in range(9)}


class ParagraphStyle(NamedTuple):
    """A paragraph's style is all that it inherits. In each list, the first element that has a setting decides it."""

    paragraph_properties: Sequence[Element]
    run_properties: Sequence[Element]

    def run_setting(self, properties: Element | None, name: str) -> str:
        """Return an attribute of a run's properties, such as `sz`, or an empty string if nothing sets it."""
        return first_attribute([properties, *self.run_properties], name)

    def font(self, properties: Element | None) -> str:
        return first_attribute([first_child([properties, *self.run_properties], "latin")], "typeface")


class TextBox:
    """A text box is a shape, a table's cell or anything else that holds paragraphs."""

    def __init__(self, holders: Sequence[Element], base_style: Element | None) -> None:
        self.holders = holders  # Its own element, and then the placeholders that it inherits from.
        self.role = placeholder_role(holders[0])
        self._list_styles = [*_find_all(holders, "{*}*/{*}lstStyle"), base_style]
        self._levels: dict[str, ParagraphStyle] = {}

    @property
    def body_properties(self) -> list[Element]:
        return list(_find_all(self.holders, "{*}txBody/{*}bodyPr"))

    def style_of(self, paragraph: Element) -> ParagraphStyle:
        own_properties = paragraph.findall("{*}pPr")[:1]
        tag = _LEVEL_TAGS.get(first_attribute(own_properties, "lvl"), "lvl1pPr")
        if tag not in self._levels:
            levels = list(_find_all(self._list_styles, f"{{*}}{tag}"))
            self._levels[tag] = ParagraphStyle(levels, list(_find_all(levels, "{*}defRPr")))
        level = self._levels[tag]
        return ParagraphStyle([*own_properties, *level.paragraph_properties], level.run_properties)


class Templates:
    """The layouts and masters of a presentation, in which its placeholders are looked up."""

    def __init__(self, presentation: Presentation) -> None:
        self._parts = presentation.parts
        self._default_style = presentation.root.find("{*}defaultTextStyle")
        self._placeholders = {}
        self._templates = {}
        for member_name, part in presentation.parts.items():
            self._templates[member_name] = self._templates_of(part)
            if part.kind in ("layout", "master"):
                self._placeholders[member_name] = _index_placeholders(part.root)

    def text_box(self, holder: Element, part: Part) -> TextBox:
        placeholder = _placeholder_of(holder)
        if placeholder is None:
            return TextBox([holder], self._default_style)
        role = placeholder_role(holder)
        holders = [holder]
        base_style = None
        for template in self._templates[part.member_name]:
            placeholders = self._placeholders[template.member_name]
            inherited = placeholders.get(role)
            if template.kind == "layout":
                inherited = placeholders.get(placeholder.get("idx", ""), inherited)
            else:
                base_style = template.root.find(f"{{*}}txStyles/{{*}}{_MASTER_STYLES.get(role, 'otherStyle')}")
            if inherited is not None:
                holders.append(inherited)
        return TextBox(holders, base_style)

    def _templates_of(self, part: Part) -> list[Part]:
        """Return a slide's layout, and that layout's master."""
        templates = []
        for kind in ("layout", "master"):
            targets = [self._parts[target] for target in part.relationships.values() if target in self._parts]
            template = next((target for target in targets if target.kind == kind), None)
            if template is None:
                break
            templates.append(template)
            part = template
        return templates


def placeholder_role(holder: Element) -> str:
    """Return "title", "body", "ftr" or the like, or an empty string for what isn't a placeholder."""
    placeholder = _placeholder_of(holder)
    if placeholder is None:
        return ""
    return _MASTER_TYPES.get(placeholder.get("type", ""), "body")


def first_attribute(elements: Iterable[Element | None], name: str) -> str:
    """Return an attribute of the first element that has it, or else an empty string."""
    for element in elements:
        if element is not None and element.get(name):
            return element.get(name, "")
    return ""


def first_child(elements: Iterable[Element | None], *names: str) -> Element | None:
    """Return the first child of any of the elements that has one of these local names."""
    tags = [f"{{*}}{name}" for name in names]
    for element in elements:
        if element is not None:
            for child in element.iterchildren(*tags):
                return child
    return None


def _find_all(elements: Iterable[Element | None], path: str) -> Iterator[Element]:
    """Yield what a path leads to first from each element."""
    for element in elements:
        match = None if element is None else element.find(path)
        if match is not None:
            yield match


def _placeholder_of(holder: Element) -> Element | None:
    return holder.find("{*}nvSpPr/{*}nvPr/{*}ph")


def _index_placeholders(root: Element) -> dict[str, Element]:
    """Return a template's placeholders by their numbers, and the first of each role by that role."""
    shapes: dict[str, Element] = {}
    for shape in root.iter("{*}sp"):
        placeholder = _placeholder_of(shape)
        if placeholder is not None:
            shapes.setdefault(placeholder_role(shape), shape)
            shapes.setdefault(placeholder.get("idx", "0"), shape)
    return shapes
