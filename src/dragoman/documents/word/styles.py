"""A document's styles, as far as they bear on the formatting of runs."""

from typing import NamedTuple

from dragoman.documents.word.markup import attribute_of
from dragoman.formats.safe_xml import Element, local_name

Settings = dict[str, Element]
"""Settings are the children of run properties, by their names."""

_MAX_DEPTH = 32  # A damaged file may base two styles on each other.


class _Style(NamedTuple):
    name: str  # In lower case. It stays the same when another program gives the style another id.
    base_id: str
    element: Element


class Styles:
    """The styles of one document, by their ids."""

    def __init__(self, root: Element | None) -> None:
        self._styles: dict[str, _Style] = {}
        self._id_of_name: dict[str, str] = {}
        self._settings: dict[str, Settings] = {}
        self._defaults: Settings = {}
        self._default_paragraph_id = ""
        if root is None:
            return
        self._defaults = settings_of(root.find("{*}docDefaults/{*}rPrDefault/{*}rPr"))
        for element in root.iterchildren("{*}style"):
            style_id = attribute_of(element, "styleId")
            style = _Style(child_value(element, "name").lower(), child_value(element, "basedOn"), element)
            self._styles[style_id] = style
            self._id_of_name[style.name] = style_id
            if attribute_of(element, "type") == "paragraph" and attribute_of(element, "default") in ("1", "true"):
                self._default_paragraph_id = style_id

    def name_of(self, style_id: str) -> str:
        """Return a style's name in lower case, or an empty string if the document doesn't define it."""
        if style_id not in self._styles:
            return ""
        return self._styles[style_id].name

    def id_of(self, name: str) -> str | None:
        return self._id_of_name.get(name)

    def settings(self, style_id: str) -> Settings:
        """Return what a style sets for runs, with what it inherits."""
        if style_id not in self._settings:
            settings: Settings = {}
            for element in reversed(self._lineage(style_id)):
                settings |= settings_of(element.find("{*}rPr"))
            self._settings[style_id] = settings
        return self._settings[style_id]

    def paragraph_settings(self, style_id: str) -> Settings:
        """Return how a run with no properties looks in a paragraph of a style."""
        if style_id not in self._styles:
            style_id = self._default_paragraph_id
        return self._defaults | self.settings(style_id)

    def table_setting_names(self, style_id: str) -> set[str]:
        """Return the names of what a table's style sets for the runs in any of its rows or columns."""
        names: set[str] = set()
        for element in self._lineage(style_id):
            for properties in element.iter("{*}rPr"):
                names.update(settings_of(properties))
        return names

    def _lineage(self, style_id: str) -> list[Element]:
        """Return a style, the style that it is based on, and so on."""
        elements: list[Element] = []
        while style_id in self._styles and len(elements) < _MAX_DEPTH:
            elements.append(self._styles[style_id].element)
            style_id = self._styles[style_id].base_id
        return elements


def settings_of(properties: Element | None) -> Settings:
    if properties is None:
        return {}
    return {local_name(setting): setting for setting in properties}


def child_value(parent: Element | None, name: str) -> str:
    """Return the `w:val` of an element's child, or an empty string if there is none."""
    if parent is not None:
        for child in parent.iterchildren(f"{{*}}{name}"):
            return attribute_of(child, "val")
    return ""
