"""The text around the numbers of a list, such as "Chapter %1:", which Word keeps in a part of its own."""

import re
from collections.abc import Iterator

from dragoman.documents.word.markup import attribute_of
from dragoman.documents.word.styles import Styles, child_value, paragraph_style_id
from dragoman.formats.safe_xml import Element
from dragoman.text.words import has_letters

# %1 is the number of the first level. Capitals before it, as in REQ-%1, make an identifier.
NUMBER = re.compile(r"((?:\b[A-Z]+[-_.]?)?%\d(?:[-.]%\d)*)")


class Numbering:
    """A document's lists, by the ids with which paragraphs refer to them."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {attribute_of(element, "numId"): element for element in root.iterchildren("{*}num")}
        self._definitions: dict[str, Element] = {}
        self._definitions_of_style: dict[str, Element] = {}
        for definition in root.iterchildren("{*}abstractNum"):
            self._definitions[attribute_of(definition, "abstractNumId")] = definition
            style_id = child_value(definition, "styleLink")
            if style_id:
                self._definitions_of_style[style_id] = definition
        self._seen: set[Element] = set()

    def new_texts(self, paragraph: Element) -> Iterator[Element]:
        """Yield each `w:lvlText` with words in a paragraph's list, unless an earlier paragraph has had it."""
        list_id = child_value(paragraph.find("{*}pPr/{*}numPr"), "numId")
        overrides = self._lists.get(list_id or self._styles.numbering_id(paragraph_style_id(paragraph)))
        if overrides is None or overrides in self._seen:
            return
        for holder in (self._definition_of(overrides), overrides):
            if holder is not None and holder not in self._seen:
                self._seen.add(holder)
                yield from filter(_has_words, holder.iter("{*}lvlText"))

    def _definition_of(self, overrides: Element) -> Element | None:
        definition = self._definitions.get(child_value(overrides, "abstractNumId"))
        return self._definitions_of_style.get(child_value(definition, "numStyleLink"), definition)


def _has_words(level_text: Element) -> bool:
    text = attribute_of(level_text, "val")
    is_bullet = len(text.strip()) == 1  # Such as "o", or a letter in a symbol font.
    return has_letters(text) and not is_bullet
