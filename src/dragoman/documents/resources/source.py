"""Read the strings of a source file, once for all the languages that it is translated into."""

import re
from typing import NamedTuple

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.date_patterns import is_date_pattern
from dragoman.documents.document import InputFile
from dragoman.documents.patterns import insert_codes
from dragoman.documents.resources.plurals import adapt_plurals
from dragoman.documents.resources.tree import Node, Syntax, ValueKind, parse_tree, translatable_values, unique_names
from dragoman.documents.segments import Message
from dragoman.protect.icu import is_icu
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.words import has_letters

_MAX_CACHED_BYTES = 10 << 20  # Of source files, which is about 100,000 strings.

# Markup that apps commonly put in their strings, whatever the file's format.
_CONVENTIONAL_MARKUP = re.compile(
    r"""
    (?P<link_start> \[ (?= [^\[\]]*+ \]\( [^\s()]++ \) ) )    # A link in Markdown: [text](address)
    | (?P<link_end> \]\( [^\s()]++ \) )
    | [ ] \| [ ]                                              # The bar between the plural forms of Vue and Laravel
    """,
    re.VERBOSE,
)


class SourceString(NamedTuple):
    """A source string is what a segment takes from the source file."""

    key: str
    name: str
    fragment: Fragment[str]
    message: Message[str]
    seems_code: bool  # It has letters, but it seems to be for the program to read.


class Source(NamedTuple):
    """A source is a source file with the plural forms of one target language. It is shared, and must not be changed."""

    decoded: DecodedText
    root: Node
    strings: dict[Node, SourceString]  # In the file's order.
    all_keys: list[str]


class _ParsedFile:
    """A parsed file remembers what was read of it for one language, since only its plurals differ for the next."""

    def __init__(self, file: InputFile, syntax: Syntax) -> None:
        self._syntax = syntax
        self._decoded = decode_file(file.content, file.name, file.encoding)
        self.root = parse_tree(self._decoded.text, file.name, syntax)
        self._last: Source | None = None

    def source_for(self, file: InputFile) -> Source:
        root = adapt_plurals(self._syntax.source_root(self.root, file), self._syntax, file)
        source = self._last
        if not source:
            source = self._read(root, known_strings={})
        elif source.root is not root:
            source = self._read(root, source.strings)
        self._last = source
        return source

    def _read(self, root: Node, known_strings: dict[Node, SourceString]) -> Source:
        values = list(translatable_values(root))
        last_nodes = dict(values)  # A key may occur twice.
        names = unique_names(last_nodes, self._syntax)
        strings = {}
        for path, node in values:
            string = known_strings.get(node)
            if not string or string.name != names[path]:
                string = _read_string(node, repr(path), names[path], self._syntax)
            strings[node] = string
        all_keys = [f"({strings[node].key}, {node.value!r})" for node in last_nodes.values()]
        return Source(self._decoded, root, strings, all_keys)


class _Cache:
    """A cache of parsed files, which starts afresh when it is full. A project reads all its files for each language."""

    def __init__(self) -> None:
        self._files: dict[tuple[bytes, str | None, Syntax], _ParsedFile] = {}
        self._byte_count = 0

    def parsed(self, file: InputFile, syntax: Syntax) -> _ParsedFile:
        key = (file.content, file.encoding, syntax)
        parsed = self._files.get(key)
        if parsed:
            return parsed
        parsed = _ParsedFile(file, syntax)
        self._files[key] = parsed
        self._byte_count += len(file.content)
        if self._byte_count > _MAX_CACHED_BYTES:
            self._files = {}
            self._byte_count = 0
        return parsed


_CACHE = _Cache()


def read_source(file: InputFile, syntax: Syntax) -> Source:
    return _CACHE.parsed(file, syntax).source_for(file)


def parse_source(file: InputFile, syntax: Syntax) -> Node:
    """Return a source file's tree, with its own plural forms."""
    return _CACHE.parsed(file, syntax).root


def _read_string(node: Node, key: str, name: str, syntax: Syntax) -> SourceString:
    text = syntax.unescape(node.value or "")
    fragment, message = syntax.message_of(text, node)
    as_code: Fragment[str] = [Code("word", text, text=text)]
    if node.kind is not ValueKind.TEXT:
        message = message._replace(may_hold=lambda translation: False)  # Not even a memory may translate it.
        return SourceString(key, name, as_code, message, node.kind is ValueKind.LIKELY_CODE and has_letters(text))
    if is_date_pattern(text):
        return SourceString(key, name, as_code, message, seems_code=True)
    if "](" in text or " | " in text:
        fragment = _protect_conventional_markup(fragment)
    return SourceString(key, name, fragment, message, seems_code=False)


def _protect_conventional_markup(fragment: Fragment[str]) -> Fragment[str]:
    parts: Fragment[str] = []
    for part in fragment:
        if isinstance(part, str) and not is_icu(part):
            parts += insert_codes([part], _CONVENTIONAL_MARKUP, _conventional_code)
        else:
            parts.append(part)
    return parts


def _conventional_code(match: re.Match[str]) -> Code[str]:
    markup = match.group()
    if match["link_start"]:
        return Code("open", markup, name="link", text=markup)
    if match["link_end"]:
        return Code("close", markup, name="link", text=markup)
    return Code("divider", markup, text=markup)
