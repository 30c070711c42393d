"""Android's strings.xml: strings, arrays and plurals. All else stays byte for byte."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from dragoman.documents.document import Document, InputFile
from dragoman.documents.resources import android_values
from dragoman.documents.resources import document as resources
from dragoman.documents.resources.tree import Node, PluralForm, Syntax
from dragoman.errors import DragomanError
from dragoman.formats import safe_xml

_MARKUP = re.compile(
    rf"""
    <!--.*?--> | <!\[CDATA\[.*?\]\]> | <\?.*?\?>    # These are matched so that no tag is found inside them.
    | < (?P<slash>/?) (?P<name>[\w:.-]++) (?P<attributes>{android_values.ATTRIBUTES}) >
    """,
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""(?P<name>[\w:.-]+)\s*=\s*(?P<quoted_value>"[^"]*"|'[^']*')""")
_RESOURCE_REFERENCE = re.compile(r"\s*[@?]")
_ITEM_PARENTS = ("plurals", "string-array")
_PARENTS = ("resources", *_ITEM_PARENTS)  # The content of any other element is a value.
_QUANTITY_KEY_PREFIX = "quantity "


class _Tag(NamedTuple):
    name: str
    raw: str
    raw_attributes: str
    start: int
    end: int
    is_end_tag: bool
    is_self_closing: bool


def _parse(text: str, file_name: str) -> Node:
    """Parse a file by its tags' character offsets, as an XML library wouldn't write it again byte for byte."""
    _check_xml(text, file_name)
    top = Node(key="", line=1, head="", children=[])
    open_nodes = [top]
    position = 0
    line = 1
    for tag in _structural_tags(text):
        text_before = text[position : tag.start]
        line += text.count("\n", position, tag.end)
        position = tag.end
        if tag.is_end_tag:
            _close_node(open_nodes.pop(), text_before, tag)
            continue
        node = _add_node(open_nodes[-1], text_before, tag, line)
        if not tag.is_self_closing:
            open_nodes.append(node)

    (root,) = top.children or []
    root.tail += text[position:]
    if root.children is not None and root.head.endswith("/>"):  # It needs an end tag, so that strings can be added.
        root.head = root.head.removesuffix("/>") + ">"
        root.tail = f"\n</resources>{root.tail}"
    return root


def _check_xml(text: str, file_name: str) -> None:
    without_prolog = re.sub(r"^<\?xml.*?\?>", "", text)  # It may name an encoding that the text is no longer in.
    try:
        safe_xml.parse(without_prolog.encode(), file_name, "resources")
    except DragomanError as error:
        raise DragomanError(f"{error} Of XML files, only Android's strings.xml and XLIFF can be translated.") from error


def _structural_tags(text: str) -> Iterator[_Tag]:
    """Yield a file's tags, except those within a value, such as <b>."""
    depth_in_value = 0  # It is 1 directly within the element that holds a value.
    for match in _MARKUP.finditer(text):
        if not match["name"]:
            continue
        tag = _Tag(
            name=match["name"],
            raw=match.group(),
            raw_attributes=match["attributes"],
            start=match.start(),
            end=match.end(),
            is_end_tag=bool(match["slash"]),
            is_self_closing=match["attributes"].endswith("/"),
        )
        if tag.is_end_tag and depth_in_value:
            depth_in_value -= 1
        if not depth_in_value:
            yield tag
        opens_element = not tag.is_end_tag and not tag.is_self_closing
        if opens_element and (depth_in_value or tag.name not in _PARENTS):
            depth_in_value += 1


def _add_node(parent: Node, text_before: str, tag: _Tag, line: int) -> Node:
    """Add the node that a start tag begins to its parent's children, and return it."""
    assert parent.children is not None
    attributes = {match["name"]: match["quoted_value"][1:-1] for match in _ATTRIBUTE.finditer(tag.raw_attributes)}
    is_item = tag.name == "item" and parent.key.startswith(_ITEM_PARENTS)
    is_string = tag.name == "string" or (tag.name == "item" and attributes.get("type") == "string")
    holds_text = is_item or is_string or tag.name in _PARENTS
    node = Node(
        key=_key_of(tag.name, attributes, is_item, index=len(parent.children)),
        line=line,
        head=text_before + tag.raw,
        is_for_translation=holds_text and attributes.get("translatable", "").lower() != "false",
        is_list=tag.name == "string-array",
    )
    if tag.name in _PARENTS:
        node.children = []
    if tag.name == "string" and tag.is_self_closing and node.is_for_translation:  # It gets room for a value.
        node.head = node.head.removesuffix("/>").rstrip() + ">"
        node.value = ""
        node.tail = "</string>"
    parent.children.append(node)
    return node


def _key_of(name: str, attributes: dict[str, str], is_item: bool, index: int) -> str:
    """Return what tells an element from its siblings, such as `string app_name` or `quantity one`."""
    if not is_item:
        return f"{name} {attributes.get('name', index)} {attributes.get('product', '')}".strip()
    if "quantity" in attributes:
        return _QUANTITY_KEY_PREFIX + attributes["quantity"]
    return str(index)


def _close_node(node: Node, text_before: str, end_tag: _Tag) -> None:
    if node.children is not None:
        node.tail = text_before + end_tag.raw
        return
    node.value = text_before
    node.tail = end_tag.raw
    if _RESOURCE_REFERENCE.match(node.value):
        node.is_for_translation = False


def _plural_form(node: Node) -> PluralForm | None:
    if not node.key.startswith(_QUANTITY_KEY_PREFIX):
        return None
    return PluralForm(group="", category=node.key.removeprefix(_QUANTITY_KEY_PREFIX), is_certain=True)


def _as_category(other: Node, category: str) -> Node:
    head = re.sub(r"""(?P<before>quantity\s*=\s*["'])other""", rf"\g<before>{category}", other.head)
    return replace(other, key=_QUANTITY_KEY_PREFIX + category, head=head)


SYNTAX = Syntax(
    parse=_parse,
    unescape=android_values.unescape,
    escape=android_values.escape,
    message_of=android_values.read_value,
    plural_form=_plural_form,
    as_category=_as_category,
)


def extract(file: InputFile) -> Document[str, resources.ResourceSkeleton]:
    return resources.extract(file, SYNTAX)


render = resources.render
