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
from dragoman.protect.spans import find_spans
from dragoman.text.lines import opened

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
NOT_XML = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF])  # For `str.translate`, to delete them.

_SAFE: dict[str, Any] = {"resolve_entities": "internal", "no_network": True, "load_dtd": False, "huge_tree": False}
_BREAK = re.compile(r"</?(br|p|div|li)\b|\{?\\(tab|par|line)\b|\s+$", re.IGNORECASE)
_PARSER_ADVICE = re.compile(r",? (use|try) XML_PARSE_HUGE.*|,? see xml\w+.*|, line \d+, column \d+", re.DOTALL)
# A file that begins otherwise is taken byte for byte.
_BY_START = {BOM_UTF16_LE: "utf-16-le", b"<\0": "utf-16-le", BOM_UTF16_BE: "utf-16-be", b"\0<": "utf-16-be"}
_CONTROL = re.compile(
    r"[\x01-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]|&#(?:x0*(?i:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)
_CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"}  # They hold the original's markup, or nothing.


def parse(content: bytes, name: str, root: str) -> Element:
    with _refusing(name):
        element = etree.parse(BytesIO(content), etree.XMLParser(strip_cdata=False, **_SAFE)).getroot()
    _check_root(element, name, root)
    return element


def stream(path: Path, root: str, *names: str) -> Iterator[Element]:
    """Yield the elements of these names, in any namespace. Each is freed after its turn, but not its ancestors."""
    with opened(path) as file, _refusing(str(path)):
        parser = etree.iterparse(_WithoutControls(file), tag=[f"{{*}}{name}" for name in names], **_SAFE)
        for count, (_, element) in enumerate(parser):
            if not count:
                _check_root(element.getroottree().getroot(), str(path), root)
            yield element
            element.clear()
            for done in (element, *element.iterancestors()):
                for earlier in list(done.itersiblings(preceding=True)):
                    if local_name(earlier) != "originalData" and (parent := done.getparent()) is not None:
                        parent.remove(earlier)
        _check_root(parser.root, str(path), root)


class _WithoutControls:
    """This reads a file with a space for each control character, which XML forbids but translators' tools write."""

    def __init__(self, file: BufferedIOBase) -> None:
        start = file.read(2)
        self._file, self._rest, self._codec = file, start, _BY_START.get(start, "latin-1")

    def read(self, size: int) -> bytes:
        while True:
            data = self._rest + (more := self._file.read(1 << 16))
            even = len(data) - len(data) % 2 if more else len(data)
            text = data[:even].decode(self._codec, "surrogatepass" if more or not even % 2 else "replace")
            cut = at if more and (at := text.find("&", max(0, len(text) - 12))) >= 0 else len(text)
            self._rest = text[cut:].encode(self._codec, "surrogatepass") + data[even:]
            if cut or not more:
                return _CONTROL.sub(" ", text[:cut]).encode(self._codec, "surrogatepass")


def local_name(element: Element) -> str:
    """Return a tag without its namespace, or an empty string for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def is_code(element: Element) -> bool:
    return local_name(element) in _CODES


def native_code(element: Element) -> str:
    """Return the markup that an inline code stands for in the original document, where the file gives it."""
    content = "".join(map(str, element.itertext()))
    if reference := element.get("dataRef"):  # XLIFF 2 keeps it at the top of the unit.
        data = (each for unit in element.iterancestors("{*}unit") for each in unit.iterfind("{*}originalData/{*}data"))
        content = next((each.text or "" for each in data if each.get("id") == reference), "")
    return content or element.get("equiv-text") or element.get("equiv") or element.get("disp") or ""


def sentence_in(element: Element | None) -> str:
    """Return a segment's text without its formatting. A variable such as {0} stays."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        if is_code(child):
            code = native_code(child)
            if find_spans(code) == [(0, len(code), "variable")]:
                parts.append(code)
            elif _BREAK.match(code) or {"lb", "x-tab"} & {child.get("ctype"), child.get("type")}:
                parts.append(" ")
        elif local_name(child) == "cp":  # A control character.
            parts.append(" ")
        elif local_name(child):
            parts.append(sentence_in(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _check_root(element: Element, name: str, root: str) -> None:
    if local_name(element) != root:
        raise DragomanError(f"{name}, line {element.sourceline}: its root is <{local_name(element)}>, not <{root}>.")


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        reason = _PARSER_ADVICE.sub("", error.msg)
        raise DragomanError(
            f"{name}, line {max(1, error.lineno or 1)} isn't XML that can be read: {reason.strip()}. "
            "Correct it, or export it again."
        ) from error
