"""Parse XML without fetching anything or expanding any outside entity.

libxml2 refuses nesting deeper than 256, a text node of over 10 MB, and entities that multiply.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any

from lxml import etree

from dragoman.errors import DragomanError
from dragoman.text.lines import open_binary

Element = etree._Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
NOT_XML = dict.fromkeys([*range(0x09), 0x0B, 0x0C, *range(0x0E, 0x20), 0xFFFE, 0xFFFF])
"""A table for `str.translate` that deletes the characters that XML forbids."""

_SAFE_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "no_network": True,
    "load_dtd": False,
    "huge_tree": False,
}
# libxml2's messages end in advice for programmers, and in a position that our message gives itself.
_PARSER_ADVICE = re.compile(r",? (use|try) XML_PARSE_HUGE.*|,? see xml\w+.*|, line \d+, column \d+", re.DOTALL)

_UTF16_BY_START = {BOM_UTF16_LE: "utf-16-le", b"<\0": "utf-16-le", BOM_UTF16_BE: "utf-16-be", b"\0<": "utf-16-be"}
_CONTROL_CHARACTER = re.compile(
    r"""
    [\x01-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]       # The character itself. ESC is part of some encodings.
    | &\#x0*(?i:[0-8bcef]|1[0-9a-f]);           # A hexadecimal reference to it.
    | &\#0*(?:[0-8]|1[124-9]|2\d|3[01]);        # A decimal one.
    """,
    re.VERBOSE,
)
_BLOCK_BYTES = 1 << 16
_MAX_REFERENCE_CHARACTERS = 12


def parse(content: bytes, name: str, root: str) -> Element:
    """Parse a whole document, whose root element must have the local name `root`. `name` is for messages."""
    parser = etree.XMLParser(strip_cdata=False, **_SAFE_OPTIONS)
    with _refusing_bad_xml(name):
        element = etree.parse(BytesIO(content), parser).getroot()
    _check_root(element, name, root)
    return element


def stream(path: Path, root: str, *names: str) -> Iterator[Element]:
    """Yield the elements of these names, in any namespace.

    Each is freed when the next is read, but its ancestors stay.
    """
    tags = [f"{{*}}{name}" for name in names]
    with open_binary(path) as file, _refusing_bad_xml(str(path)):
        parser = etree.iterparse(_ControlCharacterFilter(file), tag=tags, **_SAFE_OPTIONS)
        for index, (_, element) in enumerate(parser):
            if index == 0:
                _check_root(element.getroottree().getroot(), str(path), root)
            yield element
            _free_up_to(element)
        _check_root(parser.root, str(path), root)


def local_name(element: Element) -> str:
    """Return a tag without its namespace, or an empty string for a comment or a processing instruction."""
    if isinstance(element.tag, str):
        return element.tag.rpartition("}")[2]
    return ""


def namespace_of(element: Element) -> str:
    """Return the `{uri}` with which a tag begins, or an empty string if it has no namespace."""
    return str(element.tag).removesuffix(local_name(element))


def inherited_attribute(element: Element, attribute: str) -> str | None:
    """Return an attribute of the element, or else of the nearest ancestor that has it."""
    for holder in (element, *element.iterancestors()):
        value = holder.get(attribute)
        if value:
            return value
    return None


def _free_up_to(element: Element) -> None:
    """Free an element and all elements before it, except XLIFF 2's `originalData`, which later segments refer to."""
    element.clear()
    for node in (element, *element.iterancestors()):
        parent = node.getparent()
        if parent is None:
            return
        for sibling in list(node.itersiblings(preceding=True)):
            if local_name(sibling) != "originalData":
                parent.remove(sibling)


class _ControlCharacterFilter:
    """Reads a file with a space for each control character, which XML forbids but translators' tools write."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self._pending = file.read(2)
        # Latin-1 passes any other encoding through byte for byte.
        self._codec = _UTF16_BY_START.get(self._pending, "latin-1")

    def read(self, size: int) -> bytes:
        """Return the next block, whatever the size asked for. It is empty only at the end of the file."""
        text = ""
        while not text:
            block = self._file.read(_BLOCK_BYTES)
            if not block:
                text = self._decode_rest()
                break
            text = self._decode_block(block)
        return _CONTROL_CHARACTER.sub(" ", text).encode(self._codec, "surrogatepass")

    def _decode_block(self, block: bytes) -> str:
        """Decode a block, holding back what its end may have cut in two: a UTF-16 code unit, or a reference."""
        data = self._pending + block
        even_length = len(data) - len(data) % 2
        text = data[:even_length].decode(self._codec, "surrogatepass")
        cut = text.find("&", max(0, len(text) - _MAX_REFERENCE_CHARACTERS))
        if cut < 0:
            cut = len(text)
        self._pending = text[cut:].encode(self._codec, "surrogatepass") + data[even_length:]
        return text[:cut]

    def _decode_rest(self) -> str:
        data = self._pending
        self._pending = b""
        if len(data) % 2:  # If the file is UTF-16, it is cut short.
            return data.decode(self._codec, "replace")
        return data.decode(self._codec, "surrogatepass")


def _check_root(element: Element, name: str, root: str) -> None:
    if local_name(element) != root:
        raise DragomanError(f"{name}, line {element.sourceline}: its root is <{local_name(element)}>, not <{root}>.")


@contextmanager
def _refusing_bad_xml(name: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        line = max(1, error.lineno or 1)
        reason = _PARSER_ADVICE.sub("", error.msg).strip()
        raise DragomanError(
            f"{name}, line {line} isn't XML that can be read: {reason}. Correct it, or export it again."
        ) from error
