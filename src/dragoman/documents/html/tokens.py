"""HTML as a row of tokens that together are its very text, so that a page can be changed in places only."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import pairwise
from typing import Literal

from dragoman.errors import DragomanError

MAX_DEPTH = 512  # As in a browser, deeper elements are still shown, but no longer nest.
SERVER_CODE = r"<\?(?>.*?(?:\?>|\Z))"  # PHP's, which may hold any markup.
VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())  # noqa: SIM905
INLINE = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img input ins kbd mark math nobr q rp rt ruby s "  # noqa: SIM905
    "samp small span strike strong sub sup svg time tt u var wbr".split()
)
_CLOSED_BY = {"li": "li", "dt": "dt|dd", "dd": "dt|dd", "td": "t[dhr]", "th": "t[dhr]", "tr": "tr", "option": "option"}
_CLOSED_BY["p"] = "p|div|h[1-6]|[uod]l|table|pre|blockquote|section|hr|li"
_LAST = "<br>"  # It is added at the end, where the parser must find it.


@dataclass
class Token:
    kind: Literal["text", "start", "end", "other"]
    line: int
    column: int
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    raw: str = ""
    is_foreign: bool = False  # It is marked as being in another language than the source.
    stop: int = 0  # For a start tag, the index after its element's last token.


def check_references(text: str, name: str) -> None:
    """Refuse a character reference of very many digits, on which `html.unescape` would fail."""
    if found := re.search("&#[0-9]{100}", text):
        line = text.count("\n", 0, found.start()) + 1
        raise DragomanError(f"{name}, line {line}: a character reference has 100 digits or more. Correct it.")


def tokenize(page: str, name: str) -> list[Token]:
    check_references(page, name)
    parser = _Parser()
    try:
        parser.feed(re.sub(SERVER_CODE, lambda code: re.sub(".", "_", code[0]), page, flags=re.DOTALL) + _LAST)
    except AssertionError as error:  # Its way of refusing a section such as <![x.
        raise DragomanError(f"{name}, line {parser.getpos()[0]} isn't HTML: {error}. Correct it.") from error
    line_starts = [0, *(match.end() for match in re.finditer("\n", page))]
    starts = [line_starts[token.line - 1] + token.column for token in parser.tokens]
    if not starts or starts[-1] != len(page):
        raise DragomanError(f"{name}, line {parser.getpos()[0]}: a tag, comment or script is never closed. Close it.")
    for token, (start, end) in zip(parser.tokens, pairwise([0, *starts[1:]]), strict=False):
        token.raw = page[start:end]
    tokens = parser.tokens[:-1]
    _find_ends(tokens)
    return tokens


def _find_ends(tokens: list[Token]) -> None:
    unclosed: list[Token] = []
    for index, token in enumerate(tokens):
        if token.kind == "start":
            while (depth := _closed_by(token, unclosed)) is not None:
                while len(unclosed) > depth:
                    unclosed.pop().stop = index
            is_empty = token.name in VOID or token.raw.endswith("/>")
            token.stop = index + 1 if is_empty else len(tokens)
            unclosed += [] if is_empty else [token]
            del unclosed[MAX_DEPTH:-1]
        elif token.kind == "end" and any(token.name == other.name for other in reversed(unclosed)):
            while (other := unclosed.pop()).name != token.name:
                other.stop = index
            other.stop = index + 1


def _closed_by(token: Token, unclosed: list[Token]) -> int | None:
    """Return the depth of an element that this start tag ends, as an <li> ends the last one and all open in it."""
    depth = len(unclosed) - 1
    while depth >= 0 and unclosed[depth].name in INLINE and token.name not in INLINE:
        depth -= 1
    return depth if depth >= 0 and re.fullmatch(_CLOSED_BY.get(unclosed[depth].name, ""), token.name) else None


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tokens: list[Token] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tokens.append(Token("start", *self.getpos(), tag, {key: value or "" for key, value in reversed(attrs)}))

    def handle_endtag(self, tag: str) -> None:
        self.tokens.append(Token("end", *self.getpos(), tag))

    def handle_data(self, data: str) -> None:
        if not self.tokens or self.tokens[-1].kind != "text":
            self.tokens.append(Token("text", *self.getpos()))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(Token("other", *self.getpos()))

    handle_startendtag = handle_starttag
    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]
