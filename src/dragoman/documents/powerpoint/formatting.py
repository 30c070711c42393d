"""What the properties of a run mean to a reader."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import regex

from dragoman.documents.office.relationships import Relationships, relationship_ids
from dragoman.documents.powerpoint.inheritance import ParagraphStyle
from dragoman.documents.powerpoint.parts import Part
from dragoman.documents.powerpoint.texts import Paragraph, Text
from dragoman.documents.powerpoint.values import is_on
from dragoman.formats.safe_xml import Element, local_name

EMPHASES = ("b", "i", "u", "strike", "baseline")
SYMBOL = re.compile("[\ue000-\uf8ff]")  # Only a symbol font gives these characters a meaning.
MONOSPACED_FONT = re.compile(
    r"consol|courier|menlo|monaco|\bmono\b|\bcode\b|cascadia|typewriter|iosevka|^hack$|^anonymous pro$", re.IGNORECASE
)

_INVISIBLE = frozenset({"lang", "altLang", "dirty", "err", "smtClean", "smtId", "noProof", "bmk", "kern", "extLst"})
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Greek}\p{Cyrillic}\P{Letter}]")


def invisible_settings(text: str) -> frozenset[str]:
    """Return the settings that make no difference to a paragraph, such as the fonts for scripts that it doesn't use."""
    names = _INVISIBLE
    if not _OTHER_SCRIPT.search(text):
        names |= {"ea", "cs"}
    if not SYMBOL.search(text):
        names |= {"sym"}
    return names


def appearance_of(properties: Element | None, invisible: Collection[str], relationships: Relationships) -> str:
    """Return a string that is equal for two runs' properties if the runs look the same, and lead to the same place."""
    if properties is None:
        return ""
    attributes = {str(name): str(value) for name, value in properties.items() if name not in invisible}
    for name, id in relationship_ids(properties).items():
        attributes[name] = relationships.get(id, id)
    settings = [f"{name}={value!r}" for name, value in sorted(attributes.items())]
    for child in properties.iterchildren("{*}*"):
        if local_name(child) not in invisible:
            settings.append(f"{local_name(child)}({appearance_of(child, (), relationships)})")
    return " ".join(settings)


def emphases_of(properties: Element | None, style: ParagraphStyle) -> list[str]:
    return [name for name in EMPHASES if is_on(style.run_setting(properties, name))]


def shows_on_spaces(properties: Element | None) -> bool:
    """Tell whether formatting can be seen on a space, as underlining can and bold can't."""
    if properties is None:
        return False
    if is_on(properties.get("u", "")) or is_on(properties.get("strike", "")):
        return True
    return next(properties.iterchildren("{*}highlight", "{*}hlinkClick"), None) is not None


def link_address(properties: Element | None, part: Part) -> str:
    """Return where a run leads, or an empty string. All links within the file are alike, as its parts get renamed."""
    link = None if properties is None else properties.find("{*}hlinkClick")
    if link is None:
        return ""
    for id in relationship_ids(link).values():
        if id in part.addresses:
            return part.addresses[id]
    return "#slide"


def prose_fonts(texts: Iterable[Text]) -> set[str]:
    """Return the font in which most titles begin, if any. It is no sign of code, even if it is monospaced."""
    counts = Counter[str]()
    for text in texts:
        if isinstance(text, Paragraph) and text.box.role == "title":
            counts[text.box.style_of(text.element).font(text.element.find("{*}r/{*}rPr"))] += 1
    return {font for font, count in counts.items() if count > counts.total() / 2}
