"""Nested JSON, as i18next has it. Its strings are translated, and its keys, order, layout and comments stay."""

import json
import re
from dataclasses import replace
from functools import partial

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, InputFile
from dragoman.documents.format_strings import read_message
from dragoman.documents.patterns import insert_codes
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.resources import document as resources
from dragoman.documents.resources import extension_messages
from dragoman.documents.resources.comments import assign_comments
from dragoman.documents.resources.source import parse_source
from dragoman.documents.resources.tree import MAX_DEPTH, Node, PluralForm, Syntax
from dragoman.documents.segments import Message
from dragoman.errors import DragomanError
from dragoman.text.plurals import CATEGORIES

_SPACE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)  # White space and comments.
_STRING = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
# A member whose key has no escapes and whose value is a string, with the comma after it, as nearly all members are.
_PLAIN_MEMBER = re.compile(
    r"""
    (?P<before> \s*+ )
    (?P<head> " (?! [@$] ) (?P<key> [^"\\\x00-\x1f\ud800-\udfff]*+ ) " [ ]*+ : [ ]*+ " )
    (?P<value> (?: [^"\\\x00-\x1f\ud800-\udfff]++ | \\["\\/bfnrt] | \\u (?! 0000 | [dD][89a-fA-F] ) [0-9a-fA-F]{4} )*+ )
    " (?: (?P<comma> , ) | (?= \s*+ \} ) )
    """,
    re.VERBOSE,
)
_SCALAR = re.compile(r"true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CLOSING_BRACKETS = {"{": "}", "[": "]"}
_METADATA_KEY = re.compile(r"@\S+|\$(schema|id|ref)")  # The keys of ARB's descriptions, and of JSON Schema.
_PLURAL_KEY = re.compile(rf"(?P<group>.*?(?P<ordinal>_ordinal)?)_(?P<category>{'|'.join(CATEGORIES)})", re.DOTALL)
# Keys with these endings are plural forms that `adapt_plurals` leaves alone. Older versions of i18next use `_plural`.
_PLURAL_ENDINGS = ("_zero", "_plural")
_NESTED_TEXT = re.compile(r"\$t\(\s*(?P<key>[^(),\s]*+)(?:[^()]|\([^()]*\))*\)")  # i18next's $t(key, options).
_VUE_LINK = r"@(?:\.\w+)?:[\w.-]*\w"  # Vue's @:key or @.lower:key.
_REFERENCE = re.compile(f"{_NESTED_TEXT.pattern}|{_VUE_LINK}|{extension_messages.PLACEHOLDER.pattern}")


class _Parser:
    """A recursive-descent parser that keeps all the text it passes. It allows comments and trailing commas."""

    def __init__(self, text: str, file_name: str) -> None:
        self._text = text
        self._file_name = file_name
        self._position = 0
        self._line = 1

    def parse(self) -> Node:
        root = self._parse_value(key="", before=self._take_space(), head="", depth=0)
        root.after = self._take_space()
        if self._position < len(self._text):
            raise self._error(expected="nothing")
        if root.children is None:
            raise DragomanError(
                f"{self._file_name} holds one value, and no object of keys and strings. Give it such an object."
            )
        return root

    def _parse_value(self, key: str, before: str, head: str, depth: int) -> Node:
        """Parse the value that comes next. `head` is its key and colon, if it has them."""
        node = Node(key=key, line=self._line, before=before, head=head)
        if self._is_at('"'):
            node.head += '"'
            node.value = self._take_string()[1:-1]
            node.tail = '"'
        elif self._is_at("{") or self._is_at("["):
            self._parse_container(node, depth)
        else:
            node.head += self._take(_SCALAR, expected="a value")
            return node
        node.is_for_translation = not _METADATA_KEY.fullmatch(key)
        return node

    def _parse_container(self, node: Node, depth: int) -> None:
        """Parse an object or an array into a node."""
        if depth == MAX_DEPTH:
            raise DragomanError(f"{self._file_name}, line {node.line} is nested over {MAX_DEPTH} deep. Flatten it.")
        opening = self._text[self._position]
        node.head += self._take_mark(opening)
        node.tail = _CLOSING_BRACKETS[opening]
        node.is_list = opening == "["
        node.separator = ","
        node.closing = self._parse_children(node, depth + 1)
        self._take_mark(node.tail)
        assign_comments(node)

    def _parse_children(self, parent: Node, depth: int) -> str:
        """Parse all that comes before a node's closing bracket, and return the white space and comments at its end."""
        parent.children = []
        while True:
            if not parent.is_list:
                self._parse_plain_members(parent)
            space = self._take_space()
            if self._is_at(parent.tail):
                return space
            child = self._parse_child(parent, space, depth)
            parent.children.append(child)
            space = self._take_space()
            parent.has_trailing_separator = not self._is_at(parent.tail)
            if not parent.has_trailing_separator:
                return space
            child.tail += space
            self._take_mark(",")

    def _parse_plain_members(self, parent: Node) -> None:
        """Parse the plain members that come next, as `_parse_child` would, but with one match for each."""
        assert parent.children is not None
        while True:
            match = _PLAIN_MEMBER.match(self._text, self._position)
            if not match:
                return
            before, head, key, value, comma = match.groups()
            self._position = match.end()
            self._line += before.count("\n")
            parent.children.append(Node(key, self._line, before, head, value, '"'))
            parent.has_trailing_separator = bool(comma)

    def _parse_child(self, parent: Node, before: str, depth: int) -> Node:
        if parent.is_list:
            return self._parse_value(key=str(len(parent.children or ())), before=before, head="", depth=depth)
        quoted_key = self._take_string()
        head = quoted_key + self._take_space() + self._take_mark(":") + self._take_space()
        return self._parse_value(json.loads(quoted_key), before, head, depth)

    def _is_at(self, mark: str) -> bool:
        return self._text.startswith(mark, self._position)

    def _take_string(self) -> str:
        quoted = self._take(_STRING, expected="a closed string in double quote marks")
        if re.search("[\ud800-\udfff\0]", json.loads(quoted)):
            raise self._error(expected="a string with no NUL and no half of a surrogate pair")
        return quoted

    def _take_space(self) -> str:
        return self._take(_SPACE, expected="white space")

    def _take_mark(self, mark: str) -> str:
        if not self._is_at(mark):
            raise self._error(expected=repr(mark))
        self._position += len(mark)
        return mark

    def _take(self, pattern: re.Pattern[str], expected: str) -> str:
        match = pattern.match(self._text, self._position)
        if not match:
            raise self._error(expected)
        self._position = match.end()
        self._line += match.group().count("\n")
        return match.group()

    def _error(self, expected: str) -> DragomanError:
        return DragomanError(
            f"{self._file_name}, line {self._line} isn't JSON: {expected} should come next. Correct it."
        )


def _parse(text: str, file_name: str) -> Node:
    return _Parser(text, file_name).parse()


def _parse_extension(text: str, file_name: str) -> Node:
    root = _parse(text, file_name)
    extension_messages.mark_entries(root)
    return root


def _unescape(raw: str) -> str:
    if "\\" not in raw:
        return raw
    text: str = json.loads(f'"{raw}"')
    return text


def _escape(translation: str, raw_source: str) -> str:
    """Escape a translation. Slashes and non-ASCII characters are escaped only if the source escapes them too."""
    escapes_non_ascii = raw_source.isascii() and "\\u" in raw_source
    raw = json.dumps(translation, ensure_ascii=escapes_non_ascii)[1:-1]
    if "\\/" in raw_source:
        return raw.replace("/", "\\/")
    return raw


def _message_of(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    is_plural_form = bool(node.category) or node.key.endswith(_PLURAL_ENDINGS)
    fragment, message = read_message(text, flags=[], is_plural_form=is_plural_form)
    if "$" in text or "@" in text:
        fragment = insert_codes(fragment, _REFERENCE, _reference_code)
    breaks_program = partial(_breaks_program, source=text, is_plural_form=is_plural_form)
    return fragment, Message(message.typed, message.write, message.may_hold, breaks_program)


def _breaks_program(translation: str, source: str, is_plural_form: bool) -> bool:
    """Tell whether a translation has other placeholders than its source, counting `$NAME$` and `$t(key)`."""
    if "$" not in source and "$" not in translation:
        return has_other_placeholders(translation, source, [], is_plural_form)
    if _add_on_placeholders(translation) != _add_on_placeholders(source):
        return True

    keys = set(_NESTED_TEXT.findall(translation))
    source_keys = set(_NESTED_TEXT.findall(source))
    if keys != source_keys:
        # A translator may spell a nested text out, or add one. A key in the place of another was renamed or translated.
        return bool(keys - source_keys) and bool(source_keys - keys)
    return has_other_placeholders(_NESTED_TEXT.sub(" ", translation), _NESTED_TEXT.sub(" ", source), [], is_plural_form)


def _add_on_placeholders(text: str) -> set[str]:
    return {name.lower() for name in extension_messages.PLACEHOLDER.findall(text)}  # Browsers ignore their case.


def _reference_code(match: re.Match[str]) -> Code[str]:
    return Code("word", match.group(), text=match.group())


def _plural_form(node: Node) -> PluralForm | None:
    match = _PLURAL_KEY.fullmatch(node.key)
    if not match or node.value is None:
        return None
    is_ordinal = bool(match["ordinal"])
    return PluralForm(
        group=match["group"],
        category=match["category"],
        is_ordinal=is_ordinal,
        always_stays=match["category"] == "zero" and not is_ordinal,  # i18next uses it for 0 in every language.
    )


def _as_category(other: Node, category: str) -> Node:
    before, _, after = other.head.rpartition("_other")
    return replace(other, key=other.key.removesuffix("other") + category, head=f"{before}_{category}{after}")


SYNTAX = Syntax(
    parse=_parse,
    unescape=_unescape,
    escape=_escape,
    message_of=_message_of,
    plural_form=_plural_form,
    as_category=_as_category,
)
_EXTENSION_SYNTAX = Syntax(_parse_extension, _unescape, _escape, extension_messages.read_value)


def extract(file: InputFile) -> Document[str, resources.ResourceSkeleton]:
    if extension_messages.is_extension_file(parse_source(file, SYNTAX), file.name):
        return resources.extract(file, _EXTENSION_SYNTAX)
    return resources.extract(file, SYNTAX)


render = resources.render
