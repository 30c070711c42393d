"""Nested JSON, as i18next has it. Its strings are translated, and its keys, order, layout and comments stay."""

import json
import re
from dataclasses import replace

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, InputFile
from dragoman.documents.format_strings import message_of
from dragoman.documents.resources import tree as resources
from dragoman.documents.resources.tree import MAX_DEPTH, Node, PluralForm, Syntax
from dragoman.documents.segments import Message
from dragoman.errors import DragomanError
from dragoman.text.plurals import CATEGORIES

_SPACE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r'"((?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+)"')
_SCALAR = re.compile(r"true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_FORM = re.compile(rf"(.*?(_ordinal)?)_({'|'.join(CATEGORIES)})", re.DOTALL)
_NOT_TEXT = re.compile(r"@\S+|\$(schema|id|ref)")  # The keys of ARB's descriptions, and of JSON Schema.
# Another key's text, in i18next and Vue, and a placeholder of a browser's add-on.
_NESTING = re.compile(r"(\$t\((?:[^()]|\([^()]*\))*\)|@(?:\.\w+)?:[\w.-]*\w|\$[A-Za-z]\w*\$)")


class _Parser:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name, self._at, self._line = text, name, 0, 1

    def document(self) -> Node:
        root = self._node("", self._take(_SPACE), depth=0)
        root.tail += self._take(_SPACE)
        if self._at < len(self._text):
            raise self._malformed("nothing")
        if root.children is None:
            raise DragomanError(
                f"{self._name} holds one value, and no object of keys and strings. Give it such an object."
            )
        return root

    def _node(self, key: str, head: str, depth: int) -> Node:
        line, opening = self._line, self._text[self._at : self._at + 1]
        if opening == '"':
            return Node(
                key, line, f'{head}"', '"', self._string()[1:-1], is_for_translation=not _NOT_TEXT.fullmatch(key)
            )
        if opening not in ("{", "["):
            return Node(key, line, head + self._take(_SCALAR, "a value"))
        if depth == MAX_DEPTH:
            raise DragomanError(f"{self._name}, line {line} is nested over {MAX_DEPTH} deep. Flatten it.")
        closing, children = "}" if opening == "{" else "]", list[Node]()
        node = Node(
            key, line, head + self._mark(opening), "", None, children, ",", not _NOT_TEXT.fullmatch(key), opening == "["
        )
        space = self._take(_SPACE)
        while not self._text.startswith(closing, self._at):
            name = str(len(children))
            if opening == "{":
                name = json.loads(raw := self._string())
                space += raw + self._take(_SPACE) + self._mark(":") + self._take(_SPACE)
            children.append(self._node(name, space, depth + 1))
            space = self._take(_SPACE)
            if not self._text.startswith(closing, self._at):
                children[-1].tail += space
                self._mark(",")
                space = self._take(_SPACE)
                space = f",{space}" if self._text.startswith(closing, self._at) else space
        node.tail = space + self._mark(closing)
        return node

    def _string(self) -> str:
        raw = self._take(_STRING, "a closed string in double quote marks")
        if re.search("[\ud800-\udfff\0]", json.loads(raw)):
            raise self._malformed("a string with no NUL and no half of a surrogate pair")
        return raw

    def _mark(self, mark: str) -> str:
        return self._take(re.compile(re.escape(mark)), repr(mark))

    def _take(self, pattern: re.Pattern[str], what: str = "") -> str:
        if not (match := pattern.match(self._text, self._at)):
            raise self._malformed(what)
        self._at, self._line = match.end(), self._line + match[0].count("\n")
        return match[0]

    def _malformed(self, wanted: str) -> DragomanError:
        return DragomanError(f"{self._name}, line {self._line} isn't JSON: {wanted} should come next. Correct it.")


def _escaped(text: str, source: str) -> str:
    """Escape as the source does, where that shows: a slash, and all that isn't ASCII."""
    escaped = json.dumps(text, ensure_ascii=source.isascii() and "\\u" in source)[1:-1]
    return escaped.replace("/", "\\/") if "\\/" in source else escaped


def _message_of(text: str, _: str) -> tuple[Fragment[str], Message[str]]:
    pieces, message = message_of(text, [])
    nested: Fragment[str] = []
    for piece in pieces:
        parts = _NESTING.split(piece) if isinstance(piece, str) else []
        nested += [Code("word", part, text=part) if index % 2 else part for index, part in enumerate(parts)] or [piece]
    return nested, message


def _plural_form(node: Node) -> PluralForm | None:
    match = _FORM.fullmatch(node.key) if node.value is not None else None
    return match and PluralForm(match[1], match[3], bool(match[2]), always_stays=match[3] == "zero" and not match[2])


def _as_category(node: Node, category: str) -> Node:
    before, _, after = node.head.rpartition("_other")
    return replace(node, key=f"{node.key.removesuffix('other')}{category}", head=f"{before}_{category}{after}")


SYNTAX = Syntax(
    lambda text, name: _Parser(text, name).document(),
    lambda raw: json.loads(f'"{raw}"'),
    _escaped,
    _message_of,
    _plural_form,
    _as_category,
)


def extract(file: InputFile) -> Document[str, resources.Skeleton]:
    return resources.extract(file, SYNTAX)


render = resources.render
