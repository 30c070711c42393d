"""What the properties of a run or a paragraph mean to a reader."""

import re

from dragoman.documents.word.markup import attribute_of
from dragoman.formats.safe_xml import Element, local_name, namespace_of

# The schema fixes this order for a run's properties. Those of other namespaces follow them.
RUN_SETTINGS = (
    *("rStyle", "rFonts", "b", "bCs", "i", "iCs", "caps", "smallCaps", "strike", "dstrike", "outline", "shadow"),
    *("emboss", "imprint", "noProof", "snapToGrid", "vanish", "webHidden", "color", "spacing", "w", "kern", "position"),
    *("sz", "szCs", "highlight", "u", "effect", "bdr", "shd", "fitText", "vertAlign", "rtl", "cs", "em", "lang"),
    *("eastAsianLayout", "specVanish", "oMath", "rPrChange"),
)

_INVISIBLE_PROPERTIES = {"lang", "noProof", "webHidden", "bCs", "iCs", "szCs", "kern", "rPrChange"}
_SHOWN_ON_SPACES = {"u", "strike", "dstrike", "highlight", "shd", "bdr", "vanish", "rStyle"}
_SLIGHT_SPACING = re.compile(r"-?\d")  # Spacing is in twentieths of a point, so this is under half a point.


def appearance_of(properties: Element | None) -> str:
    """Return a string that is equal for two runs' properties if the runs look the same."""
    visible = []
    if properties is not None:
        for setting in properties:
            name = local_name(setting)
            if name in _INVISIBLE_PROPERTIES:
                continue
            if name == "spacing" and _SLIGHT_SPACING.fullmatch(attribute_of(setting, "val")):
                continue
            attributes = sorted((key, value) for key, value in setting.items() if not str(key).endswith("}hint"))
            children = [appearance_of(child) for child in setting]
            names_no_font = name == "rFonts" and not attributes and not children
            if not names_no_font:
                visible.append((name, attributes, children))
    return repr(visible)


def add_setting(properties: Element, setting: Element) -> None:
    """Add a setting to a run's properties, in the place that the schema gives it."""
    later_names = RUN_SETTINGS[RUN_SETTINGS.index(local_name(setting)) + 1 :]
    namespace = namespace_of(properties)
    for other in properties:
        if local_name(other) in later_names or not str(other.tag).startswith(namespace):
            other.addprevious(setting)
            return
    properties.append(setting)


def shows_on_spaces(properties: Element | None) -> bool:
    """Tell whether formatting can be seen on a space, as underlining can and bold can't."""
    if properties is None:
        return False
    return any(local_name(setting) in _SHOWN_ON_SPACES for setting in properties)
