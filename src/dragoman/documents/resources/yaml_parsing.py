"""Parse YAML into nodes that keep all its text. libyaml, which Ruby uses too, finds its structure."""

import re

import yaml

from dragoman.documents.resources.comments import assign_comments, assign_headings
from dragoman.documents.resources.tree import MAX_DEPTH
from dragoman.documents.resources.yaml_nodes import MERGE_KEY, YamlNode, children_of, dedent, indent
from dragoman.documents.resources.yaml_scalars import is_block
from dragoman.errors import DragomanError

MAX_REPEATED_VALUES = 100_000  # By all of a file's aliases together.

_SPACE = r"(?:[ \t\n\x85\u2028\u2029]++|#[^\n\x85\u2028\u2029]*+)*+"  # White space and comments.
_GAP = re.compile(_SPACE)
_PROPERTY = re.compile(rf"{_SPACE}(?:&[\w-]++|!<[^>]*+>|![^\s,]*+)")
_COLON = re.compile(f"{_SPACE}:")
_DASH = re.compile("-")
_COMMA = re.compile(",")
_OPENING_BRACKET = re.compile(r"[\[{]")
_CLOSING_BRACKET = re.compile(r"[\]}]")
_REST_OF_LINE = re.compile(r"[ \t]*+(?:#[^\n]*+)?")
_ODD_LINE_END = re.compile("[\x85\u2028\u2029]")
_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_NEEDS_PARSER = re.compile(r"[#\\\n\x85\u2028\u2029]|\A[|>]")


def parse_yaml(text: str, file_name: str) -> YamlNode:
    """Return the node of a whole file, in which all lines end with a line feed."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\n\ufeff" in text:
        line = text.partition("\n\ufeff")[0].count("\n") + 2
        raise DragomanError(f"{file_name}, line {line} begins with a byte-order mark, as if two files were joined.")
    try:
        return _Parser(text, file_name).parse()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise DragomanError(f"{file_name}, line {line} isn't YAML: {error.problem}. Correct it.") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise DragomanError(f"{file_name}, line {line} isn't YAML: {error.reason}. Correct it.") from None


def read_scalar(raw: str) -> str:
    """Return the string that a node's value stands for. A null is an empty string."""
    if _NEEDS_PARSER.search(raw):
        width = 0 if is_block(raw) else 1  # A block's header may say how far its lines are indented.
        text: str = yaml.load(f"key: {indent(raw, width)}\n", yaml.CBaseLoader)["key"]
        return text
    if raw.startswith("'"):
        return raw[1:-1].replace("''", "'")
    if raw.startswith('"'):
        return raw[1:-1]
    if raw in _NULLS:
        return ""
    return raw


class _Parser:
    """It follows libyaml's events through the text, and gives each node the text that belongs to it."""

    def __init__(self, text: str, file_name: str) -> None:
        self._text = text
        self._file_name = file_name
        self._events = yaml.CBaseLoader(text)
        self._position = 0
        self._line = 1
        self._line_start = 0
        self._anchored: dict[str, tuple[YamlNode, int] | None] = {}  # Each with its size, once it has ended.
        self._value_count = 0  # With those that aliases repeat.
        self._repeated_count = 0

    def parse(self) -> YamlNode:
        root = YamlNode(key="", line=1, child_indent=0)
        self._events.get_event()
        if self._is_at(yaml.DocumentStartEvent):
            start = self._events.get_event()
            if start.explicit:
                root.head = self._take_until(start.end_mark.index)
            if self._is_at(yaml.CollectionStartEvent):
                self._parse_content(root, depth=0)
            elif not _is_nothing(self._events.get_event()):
                raise DragomanError(f"{self._file_name} holds one value, and no keys with strings. Give it such keys.")
            self._events.get_event()
        if self._is_at(yaml.DocumentStartEvent):
            self._line = self._events.get_event().start_mark.line + 1
            raise self._error("begins a second document, which a file of strings doesn't have. Remove it")
        if root.children is None:
            root.children = []
            root.closing = self._take(_GAP)
        root.after += self._text[self._position :]
        return root

    def _parse_content(self, node: YamlNode, depth: int) -> None:
        """Parse all of a node that comes after its head."""
        event = self._events.get_event()
        if isinstance(event, yaml.AliasEvent):
            self._parse_alias(node, event)
        else:
            self._parse_value(node, event, depth)
        node.written = node.properties + (node.value or "")
        node.properties = dedent(node.properties, node.column)
        if node.value:
            node.value = dedent(node.value, node.column)
        ends_its_line = node.value is not None or node.tail or node.short_form
        if ends_its_line and not node.is_in_brackets:
            node.after = self._take(_REST_OF_LINE)

    def _parse_alias(self, node: YamlNode, event: yaml.AliasEvent) -> None:
        node.properties = self._take(_GAP)
        node.value = self._take_until(event.end_mark.index)
        anchored = self._anchored.get(event.anchor)
        if not anchored:
            raise self._error(f"has the alias {node.value}, but no such anchor ends above it. Correct it")
        node.target, size = anchored
        self._value_count += size
        self._repeated_count += size
        if self._repeated_count > MAX_REPEATED_VALUES:
            raise self._error(f"brings the values that aliases repeat to over {MAX_REPEATED_VALUES:,}. Use fewer")

    def _parse_value(self, node: YamlNode, event: yaml.NodeEvent, depth: int) -> None:
        for _ in filter(None, [event.anchor, event.tag]):
            node.properties += self._take(_PROPERTY)
        if event.anchor:
            node.anchor = event.anchor
            self._anchored[node.anchor] = None
        values_before = self._value_count
        self._value_count += 1

        if isinstance(event, yaml.ScalarEvent):
            self._parse_scalar(node, event)
        elif depth == MAX_DEPTH:
            raise self._error(f"is nested over {MAX_DEPTH} deep. Flatten it")
        else:
            self._parse_collection(node, event, depth + 1)
        if node.anchor and not self._anchored[node.anchor]:
            self._anchored[node.anchor] = (node, self._value_count - values_before)

    def _parse_scalar(self, node: YamlNode, event: yaml.ScalarEvent) -> None:
        node.value = ""
        if _is_nothing(event):
            return
        node.properties += self._take(_GAP)
        raw = self._text[self._position : event.end_mark.index]
        if is_block(raw):
            raw = _without_gap(raw, event.value)
        node.value = self._take_until(self._position + len(raw))

    def _parse_collection(self, node: YamlNode, event: yaml.CollectionStartEvent, depth: int) -> None:
        node.is_sequence = isinstance(event, yaml.SequenceStartEvent)
        node.is_list = node.is_sequence
        node.children = []
        if event.flow_style:
            self._parse_flow_children(node, depth)
        else:
            self._parse_block_children(node, depth)
        self._events.get_event()
        node.inherited_keys = _inherited_keys(node)

    def _parse_block_children(self, parent: YamlNode, depth: int) -> None:
        assert parent.children is not None
        while not self._is_at(yaml.CollectionEndEvent):
            before = self._take(_GAP)
            child = YamlNode(key="", line=self._line, before=before, column=self._position - self._line_start)
            if parent.is_sequence:
                child.head = self._take(_DASH)
            parent.child_indent = child.column - parent.column
            self._parse_child(child, parent, depth)
        assign_headings(parent)

    def _parse_flow_children(self, parent: YamlNode, depth: int) -> None:
        parent.properties += self._take(_GAP)
        opening = self._take(_OPENING_BRACKET)
        gap = self._take(_GAP)
        while not self._is_at(yaml.CollectionEndEvent):
            child = YamlNode(key="", line=self._line, before=gap, column=parent.column, is_in_brackets=True)
            self._parse_child(child, parent, depth)
            gap = self._take(_GAP)
            parent.has_trailing_separator = self._text.startswith(",", self._position)
            if parent.has_trailing_separator:
                child.tail += gap
                self._take(_COMMA)
                gap = self._take(_GAP)

        closing = self._take(_CLOSING_BRACKET)
        if not parent.children and not gap.strip():  # Any children that it gets are written as a block.
            properties = parent.properties.rstrip(" ")
            parent.short_form = parent.properties.removeprefix(properties) + opening + gap + closing
            parent.properties = properties
            return
        parent.separator = ","
        parent.closing = gap
        parent.tail = closing
        assign_comments(parent)

    def _parse_child(self, child: YamlNode, parent: YamlNode, depth: int) -> None:
        assert parent.children is not None
        if parent.is_sequence:
            child.key = str(len(parent.children))
        else:
            self._parse_key(child)
        self._parse_content(child, depth)
        parent.children.append(child)

    def _parse_key(self, node: YamlNode) -> None:
        event = self._events.get_event()
        if not isinstance(event, yaml.ScalarEvent) or event.anchor or is_block(event.style or ""):
            raise self._error("has a key that isn't simple text. Put it in quote marks")
        node.key = event.value
        if not event.style:
            node.key = node.key.removeprefix(":")  # Ruby's symbol is the same key as the string.
        node.head = self._take_until(event.end_mark.index) + self._take(_COLON)

    def _is_at(self, kind: type[yaml.Event]) -> bool:
        return isinstance(self._events.peek_event(), kind)

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._position)
        if not match:
            raise self._error("is in a form of YAML that isn't read. Write it as `key: value`, in quotes if it is text")
        odd_line_end = _ODD_LINE_END.search(match.group())
        if odd_line_end:
            raise self._error(f"has U+{ord(odd_line_end.group()):04X}, which only some parsers take for a line end")
        return self._take_until(match.end())

    def _take_until(self, end: int) -> str:
        text = self._text[self._position : end]
        if "\n" in text:
            self._line += text.count("\n")
            self._line_start = self._position + text.rindex("\n") + 1
        self._position += len(text)
        return text

    def _error(self, problem: str) -> DragomanError:
        return DragomanError(f"{self._file_name}, line {self._line} {problem}.")


def _is_nothing(event: yaml.Event) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.value and not event.style


def _without_gap(block: str, text: str) -> str:
    """Return a block scalar without the blank lines after it, unless they are part of its text."""
    last_line = text.removesuffix("\n").rpartition("\n")[2]
    if text and not last_line.strip(" "):
        return block.removesuffix("\n")
    end = block.find("\n", len(block.rstrip(" \n")))
    if end < 0:
        return block
    return block[:end]


def _inherited_keys(mapping: YamlNode) -> frozenset[str]:
    keys: set[str] = set()
    for child in children_of(mapping):
        if child.key != MERGE_KEY:
            continue
        for merged in children_of(child) if child.is_sequence else [child]:
            origin = merged.target or merged
            keys.update(origin.inherited_keys, (node.key for node in children_of(origin)))
    keys.discard(MERGE_KEY)
    if not keys:
        return mapping.inherited_keys
    return frozenset(keys)
