"""Android's strings.xml: strings, arrays and plurals. All else stays byte for byte."""

import re
from dataclasses import replace

from dragoman.documents.document import Document, InputFile
from dragoman.documents.resources import android_messages, android_values
from dragoman.documents.resources import document as resources
from dragoman.documents.resources.android_declarations import add_declarations
from dragoman.documents.resources.comments import assign_comments
from dragoman.documents.resources.tree import KeyPath, Node, PluralForm, Syntax, ValueKind
from dragoman.errors import DragomanError
from dragoman.formats import safe_xml

_MARKUP = re.compile(
    rf"""
    <!--.*?--> | <!\[CDATA\[.*?\]\]> | <\?.*?\?>    # These are matched so that no tag is found inside them,
    | <!ENTITY \s {android_values.ATTRIBUTES} >     # and so is this.
    | < (?P<slash>/?) (?P<name>[\w:.-]++) (?P<attributes>{android_values.ATTRIBUTES}) >
    """,
    re.DOTALL | re.VERBOSE,
)
# A string that has only a name and holds neither a tag nor a reference, as nearly all strings do.
_PLAIN_STRING = re.compile(
    r"""
    (?P<before> (?: \s++ | <!-- (?>.*?-->) )*+ )
    (?P<head> <string [ ] name=" (?P<name> [\w.]++ ) "> )
    (?! \s*+ [@?] ) (?P<value> [^<]*+ ) </string>
    """,
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""(?P<name>[\w:.-]+)\s*=\s*(?P<quoted_value>"[^"]*"|'[^']*')""")
_RESOURCE_REFERENCE = re.compile(r"\s*(?:\?|@null\b|@empty\b|@[\w.:+*-]+/)")
# In an <array>, these are a truth value, a colour, a number and a dimension.
_TYPED_VALUE = re.compile(
    r"\s*(?:true|True|TRUE|false|False|FALSE|#[0-9a-fA-F]+|0x[0-9a-fA-F]+|[-+]?[\d.]+(?:px|dip|dp|sp|pt|in|mm|%p?)?)\s*"
)
# Such an array usually holds what a preference stores, beside another array of what it shows.
_NAME_OF_VALUES = re.compile(r"(?:(?:_|\b)(?:value|key|code|tag|id)|Value|Key|Code|Tag|Id)s?(?:_list|_array)?$")
_IDENTIFIER = re.compile(r"\s*[\w.:/+-]*\s*", re.ASCII)
_ARRAYS = ("string-array", "array")
_ITEM_PARENTS = ("plurals", *_ARRAYS)
_PARENTS = ("resources", *_ITEM_PARENTS)  # The content of any other element is a value.
_QUANTITY_KEY_PREFIX = "quantity "


class _Parser:
    """A parser that goes by the tags' offsets, as an XML library wouldn't write a file again byte for byte.

    The text must be well formed.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._line = 1

    def parse(self) -> Node:
        tag = self._next_tag(self._position)
        root = self._parse_element(Node(key="", line=1), tag)
        root.after = self._text[self._position :]
        return root

    def _parse_element(self, parent: Node, tag: re.Match[str]) -> Node:
        """Parse the element that a start tag begins."""
        before = self._take_until(tag.start())
        self._take_until(tag.end())
        node = _make_node(parent, tag, self._line, before)
        if _is_self_closing(tag):
            return node
        if node.children is None:
            self._parse_value(node)
        else:
            self._parse_children(node)
        if node.is_list:
            _classify_items(node, tag)
        return node

    def _parse_children(self, parent: Node) -> None:
        assert parent.children is not None
        while True:
            self._parse_plain_strings(parent.children)
            tag = self._next_tag(self._position)
            if tag["slash"]:
                break
            parent.children.append(self._parse_element(parent, tag))
        parent.closing = self._take_until(tag.start())
        parent.tail = self._take_until(tag.end())
        assign_comments(parent)

    def _parse_plain_strings(self, siblings: list[Node]) -> None:
        """Parse the plain strings that come next, as `_parse_element` would, but with one match for each."""
        while True:
            match = _PLAIN_STRING.match(self._text, self._position)
            if not match:
                return
            before, head, name, value = match.groups()
            self._line += before.count("\n")
            siblings.append(Node(f"string {name}", self._line, before, head, value, "</string>"))
            self._line += value.count("\n")
            self._position = match.end()

    def _parse_value(self, node: Node) -> None:
        """Parse an element's content, with any tags in it such as <b>, and its end tag."""
        depth = 0
        tag = self._next_tag(self._position)
        while depth or not tag["slash"]:
            if tag["slash"]:
                depth -= 1
            elif not _is_self_closing(tag):
                depth += 1
            tag = self._next_tag(tag.end())
        node.value = self._take_until(tag.start())
        node.tail = self._take_until(tag.end())
        if _RESOURCE_REFERENCE.match(node.value):
            node.holds_text = False
            node.is_for_translation = False

    def _next_tag(self, position: int) -> re.Match[str]:
        return next(match for match in _MARKUP.finditer(self._text, position) if match["name"])

    def _take_until(self, end: int) -> str:
        text = self._text[self._position : end]
        self._position = end
        self._line += text.count("\n")
        return text


def _parse(text: str, file_name: str) -> Node:
    _check_xml(text, file_name)
    return _Parser(text).parse()


def _check_xml(text: str, file_name: str) -> None:
    without_prolog = re.sub(r"^<\?xml.*?\?>", "", text)  # It may name an encoding that the text is no longer in.
    try:
        safe_xml.parse(without_prolog.encode(), file_name, "resources")
    except DragomanError as error:
        raise DragomanError(f"{error} Of XML files, only Android's strings.xml and XLIFF can be translated.") from error


def _is_self_closing(tag: re.Match[str]) -> bool:
    return tag["attributes"].endswith("/")


def _make_node(parent: Node, tag: re.Match[str], line: int, before: str) -> Node:
    """Return the node that a start tag begins, as the next child of its parent."""
    name = tag["name"]
    attributes = _attributes_of(tag)
    is_item = name == "item" and parent.key.startswith(_ITEM_PARENTS)
    is_string = name == "string" or (name == "item" and attributes.get("type") == "string")
    key = _key_of(name, attributes, is_item, index=len(parent.children or ()))
    node = Node(key=key, line=line, before=before, head=tag.group(), is_list=name in _ARRAYS)
    node.holds_text = is_item or is_string or name in _PARENTS
    node.is_for_translation = node.holds_text and attributes.get("translatable", "").lower() != "false"
    if name in _PARENTS:
        node.children = []
    if _is_self_closing(tag) and name in ("string", *_PARENTS):
        _make_room(node, name)
    return node


def _attributes_of(tag: re.Match[str]) -> dict[str, str]:
    return {match["name"]: match["quoted_value"][1:-1] for match in _ATTRIBUTE.finditer(tag["attributes"])}


def _classify_items(array: Node, tag: re.Match[str]) -> None:
    """Mark the items of an array that aren't text. An `<array>` may hold values of any type."""
    items = array.children or []
    if tag["name"] == "array":
        for item in items:
            if _TYPED_VALUE.fullmatch(item.value or ""):
                item.holds_text = False
                item.is_for_translation = False
        if items and not any(item.holds_text for item in items):
            array.is_for_translation = False

    attributes = _attributes_of(tag)
    if "translatable" in attributes or not _NAME_OF_VALUES.search(attributes.get("name", "")):
        return
    strings = [item for item in items if item.holds_text]
    if all(_IDENTIFIER.fullmatch(item.value or "") for item in strings):
        for item in strings:
            item.kind = ValueKind.LIKELY_CODE


def _make_room(node: Node, name: str) -> None:
    """Give an element such as `<string/>` an end tag, which is written once it has content."""
    node.short_form = node.head
    node.head = node.head.removesuffix("/>").rstrip() + ">"
    node.tail = f"</{name}>"
    if node.children is None:
        node.value = ""


def _key_of(name: str, attributes: dict[str, str], is_item: bool, index: int) -> str:
    """Return what tells an element from its siblings, such as `string app_name` or `quantity one`."""
    if name == "array":  # It defines the same resource, so a file mustn't have both.
        name = "string-array"
    if not is_item:
        return f"{name} {attributes.get('name', index)} {attributes.get('product', '')}".strip()
    if "quantity" in attributes:
        return _QUANTITY_KEY_PREFIX + attributes["quantity"]
    return str(index)


def _name_of(path: KeyPath) -> str:
    """Return a name such as `app_name`, `planets.2` or `songs.one`. With a product, it is like `app_name@tablet`."""
    names = []
    for key in path:
        kind, _, name_and_product = key.partition(" ")
        names.append(name_and_product.replace(" ", "@") or kind)  # An item's key is just its index.
    return ".".join(names)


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
    message_of=android_messages.read_value,
    name_of=_name_of,
    plural_form=_plural_form,
    as_category=_as_category,
    escape_typed=android_values.escape_typed,
    add_declarations=add_declarations,
)


def extract(file: InputFile) -> Document[str, resources.ResourceSkeleton]:
    return resources.extract(file, SYNTAX)


render = resources.render
