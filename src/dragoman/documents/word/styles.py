"""A document's styles, as far as they bear on the formatting of runs and on what is translated."""

import re
from typing import NamedTuple

from dragoman.documents.word.markup import attribute_of
from dragoman.formats.safe_xml import Element, local_name

Settings = dict[str, Element]
"""Settings are the children of run properties, by their names."""

_MAX_DEPTH = 32  # A damaged file may base two styles on each other.
_OFF = ("0", "false", "off", "none", "baseline")

# A style's id depends on the language of the program that saved it, so these match names, in lower case.
_PROGRAM_NAME = re.compile(
    r"""
    ( verbatim | (source|inline|html)? \ ? code (\ ?block)? | source \ ? text | (html)? \ ? preformatted (\ ?text)?
    | html \ (typewriter|keyboard|sample|variable) | macro
    ) (\ ?char)?
    """,
    re.VERBOSE,
)
_BIBLIOGRAPHY_NAME = re.compile(r"(endnote )?bibliography( \d)?|citavi bibliography entry")
_TOKEN_ID = re.compile(r"\w+Tok")  # Pandoc highlights code with such styles.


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
        self._is_program: dict[str, bool] = {}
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
        return self._defaults | self.settings(self._or_default(style_id))

    def is_program(self, style_id: str) -> bool:
        """Tell whether a style is for program text, or is based on or linked to one that is."""
        if style_id not in self._is_program:
            ids = [style_id]
            for element in self._lineage(style_id):
                ids += [child_value(element, "basedOn"), child_value(element, "link")]
            self._is_program[style_id] = any(map(self._has_program_name, ids))
        return self._is_program[style_id]

    def is_bibliography(self, style_id: str) -> bool:
        """Tell whether a style is for the entries of a bibliography, and not for its heading."""
        for element in self._lineage(style_id):
            name = child_value(element, "name").lower()
            if "heading" in name or "title" in name:
                return False
            if _BIBLIOGRAPHY_NAME.fullmatch(name):
                return True
        return False

    def is_hidden(self, properties: Element | None, paragraph_style: str, table_style: str) -> bool:
        """Tell whether a run is hidden text. Its own setting wins, and else each style that hides it toggles it."""
        direct = settings_of(properties)
        if "vanish" in direct:
            return is_on(direct["vanish"])
        style_ids = [table_style, self._or_default(paragraph_style)]
        if "rStyle" in direct:
            style_ids.append(attribute_of(direct["rStyle"], "val"))
        toggle_count = sum(is_on(self.settings(style_id).get("vanish")) for style_id in style_ids)
        return toggle_count % 2 == 1 or is_on(self._defaults.get("vanish"))

    def numbering_id(self, style_id: str) -> str:
        """Return the id of the list that a style numbers its paragraphs by, or an empty string."""
        for element in self._lineage(self._or_default(style_id)):
            numbering_id = child_value(element.find("{*}pPr/{*}numPr"), "numId")
            if numbering_id:
                return numbering_id
        return ""

    def table_setting_names(self, style_id: str) -> set[str]:
        """Return the names of what a table's style sets for the runs in any of its rows or columns."""
        names: set[str] = set()
        for element in self._lineage(style_id):
            for properties in element.iter("{*}rPr"):
                names.update(settings_of(properties))
        return names

    def _or_default(self, paragraph_style: str) -> str:
        if paragraph_style in self._styles:
            return paragraph_style
        return self._default_paragraph_id

    def _has_program_name(self, style_id: str) -> bool:
        names = [self.name_of(style_id), style_id.lower()]
        return any(map(_PROGRAM_NAME.fullmatch, names)) or bool(_TOKEN_ID.fullmatch(style_id))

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


def is_on(setting: Element | None) -> bool:
    if setting is None:
        return False
    value = attribute_of(setting, "val")
    if not value:
        return local_name(setting) != "u"  # An underline must name its pattern.
    return value not in _OFF


def paragraph_style_id(paragraph: Element) -> str:
    return child_value(paragraph.find("{*}pPr"), "pStyle")


def table_style_id(paragraph: Element) -> str:
    """Return the style of the table that a paragraph is in. That of a table around its text box doesn't reach it."""
    for holder in paragraph.iterancestors("{*}tbl", "{*}txbxContent"):
        return child_value(next(holder.iterchildren("{*}tblPr"), None), "tblStyle")
    return ""


def child_value(parent: Element | None, name: str) -> str:
    """Return the `w:val` of an element's child, or an empty string if there is none."""
    if parent is not None:
        for child in parent.iterchildren(f"{{*}}{name}"):
            return attribute_of(child, "val")
    return ""
