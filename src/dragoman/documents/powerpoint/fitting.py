"""Shrink text that has outgrown its box, as "Shrink text on overflow" does.

PowerPoint works that scale out only while someone types, so a file must come with it. The runs keep their own sizes.
A translation fits if it stays within its box, or within the room that its source took.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lxml import etree

from dragoman.documents.office.editing import TreeCopy
from dragoman.documents.powerpoint.inheritance import TextBox, first_attribute, first_child
from dragoman.documents.powerpoint.measuring import MeasuredParagraph, extent_of, measure_paragraph
from dragoman.documents.powerpoint.values import EMU_PER_POINT, WHOLE, is_strict, read_number
from dragoman.formats.safe_xml import Element, local_name, namespace_of

_SHRINKINGS = (1, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6)  # Smaller type than this needs a person's judgement.
_FONT_WIDTHS = (0.9, 0.95, 1)  # Fonts differ in width, from Calibri to Arial, and the text has to fit in each.
_AUTOFITS = ("noAutofit", "normAutofit", "spAutoFit")
_DEFAULT_INSETS = {"lIns": 91_440, "rIns": 91_440, "tIns": 45_720, "bIns": 45_720}
_TEXT_SHARE_OF_SHAPE = {"ellipse": 0.71, "flowChartConnector": 0.71, "diamond": 0.5, "flowChartDecision": 0.5}


class _Size(NamedTuple):
    width: float
    height: float


def fit_text(box: TextBox, tree: TreeCopy) -> bool:
    """Shrink the text in the copy of a box as far as it needs, within reason. Tell whether it then fits."""
    body = box.holders[0].find("{*}txBody")
    room = _room_for_text(box)
    if body is None or room is None:
        return True
    source = _measure(body, box)
    translation = _measure(tree[body], box)
    if translation == source:
        return True

    autofit = first_child(box.body_properties, *_AUTOFITS)
    source_scale = max(read_number(first_attribute([autofit], "fontScale"), WHOLE) / WHOLE, 0.01)
    for shrinking in _SHRINKINGS:
        fits = _fits(translation, source_scale * shrinking, source, source_scale, room)
        if fits:
            break
    if shrinking < 1:
        _set_scale(tree[body], source_scale * shrinking, first_attribute([autofit], "lnSpcReduction"))
    return fits


def _measure(body: Element, box: TextBox) -> list[MeasuredParagraph]:
    return [measure_paragraph(paragraph, box.style_of(paragraph)) for paragraph in body.iterchildren("{*}p")]


def _fits(
    translation: Sequence[MeasuredParagraph],
    scale: float,
    source: Sequence[MeasuredParagraph],
    source_scale: float,
    room: _Size,
) -> bool:
    for font_width in _FONT_WIDTHS:
        before = extent_of(source, room.width / font_width, source_scale)
        after = extent_of(translation, room.width / font_width, scale)
        if after.height > max(room.height, before.height) or after.broken_count > before.broken_count:
            return False
    return True


def _room_for_text(box: TextBox) -> _Size | None:
    """Return the size of a box's text area in points. It is None if the box has no size, or doesn't wrap its lines."""
    body_properties = box.body_properties
    size = _size_of_shape(box)
    if size is None or first_attribute(body_properties, "wrap") == "none":
        return None
    insets = {name: read_number(first_attribute(body_properties, name), emu) for name, emu in _DEFAULT_INSETS.items()}
    width = (size.width - insets["lIns"] - insets["rIns"]) / EMU_PER_POINT
    height = (size.height - insets["tIns"] - insets["bIns"]) / EMU_PER_POINT
    if first_attribute(body_properties, "vert") not in ("", "horz"):
        return _Size(width=height, height=width)
    column_count = max(read_number(first_attribute(body_properties, "numCol")), 1)
    return _Size(width / column_count, height * column_count)


def _size_of_shape(box: TextBox) -> _Size | None:
    """Return the size of a shape's text area with its insets, in EMU. A group stretches shapes, but not their type."""
    shape = box.holders[0]
    text_size = _read_size(shape.find("{*}txXfrm/{*}ext"))  # SmartArt states it.
    if text_size:
        return text_size
    shape_properties = [holder.find("{*}spPr") for holder in box.holders]
    size = _read_size(first_child([first_child(shape_properties, "xfrm")], "ext"))
    if size is None:
        return None
    share = _TEXT_SHARE_OF_SHAPE.get(first_attribute([first_child(shape_properties, "prstGeom")], "prst"), 1)
    width = share * size.width
    height = share * size.height
    for group in shape.iterancestors("{*}grpSp"):
        outer = _read_size(group.find("{*}grpSpPr/{*}xfrm/{*}ext"))
        inner = _read_size(group.find("{*}grpSpPr/{*}xfrm/{*}chExt"))
        if outer and inner:
            width *= outer.width / inner.width
            height *= outer.height / inner.height
    return _Size(width, height)


def _read_size(extent: Element | None) -> _Size | None:
    size = _Size(read_number(first_attribute([extent], "cx")), read_number(first_attribute([extent], "cy")))
    if min(size) <= 0:
        return None
    return size


def _set_scale(body: Element, scale: float, line_spacing_reduction: str) -> None:
    for properties in body.iterchildren("{*}bodyPr"):
        autofit = etree.Element(f"{namespace_of(properties)}normAutofit", fontScale=str(round(scale * WHOLE)))
        if is_strict(properties):
            autofit.set("fontScale", f"{scale:.1%}")
        if line_spacing_reduction:
            autofit.set("lnSpcReduction", line_spacing_reduction)
        for child in list(properties):
            if local_name(child) in _AUTOFITS:
                properties.remove(child)
        properties.insert(len(properties.findall("{*}prstTxWarp")), autofit)  # The schema puts only that before it.
