"""Content controls (`w:sdt`), which stand within a paragraph or around paragraphs."""

import re
from collections.abc import Iterable

from dragoman.documents.word.choices import chosen_item
from dragoman.documents.word.styles import child_value
from dragoman.documents.word.untranslated import Untranslated
from dragoman.formats.safe_xml import Element, local_name

_AUTOMATIC_KINDS = ("checkbox", "date", "picture", "dropDownList", "comboBox")  # Word itself sets their text.
_CITING_KINDS = ("citation", "bibliography")
_CITING_TAG = re.compile("MENDELEY_(CITATION|BIBLIOGRAPHY)|CitaviPlaceholder")


def find_automatic_controls(root: Element) -> dict[Element, Untranslated | None]:
    """Map each control whose text a program sets to the kind of that text, or to None if it is one of its choices."""
    controls: dict[Element, Untranslated | None] = {}
    for control in root.iter("{*}sdt"):
        if chosen_item(control) is not None:
            controls[control] = None
        elif shows_property(control):
            controls[control] = Untranslated.PROPERTY
        elif _is_citation(control):
            controls[control] = Untranslated.CITATION
        elif _has_kind(control, _AUTOMATIC_KINDS):
            controls[control] = Untranslated.CONTROL
    return controls


def shows_property(control: Element) -> bool:
    """Tell whether a control shows a property, such as the title, with which it is filled on opening.

    A repeating section is bound too, but that only says how often its text is repeated.
    """
    return _has_kind(control, ["dataBinding"]) and not _has_kind(control, ["repeatingSection"])


def _properties_of(control: Element) -> Element | None:
    return next(control.iterchildren("{*}sdtPr"), None)


def _has_kind(control: Element, kinds: Iterable[str]) -> bool:
    properties = _properties_of(control)
    return properties is not None and not set(map(local_name, properties)).isdisjoint(kinds)


def _is_citation(control: Element) -> bool:
    return _has_kind(control, _CITING_KINDS) or bool(_CITING_TAG.match(child_value(_properties_of(control), "tag")))
