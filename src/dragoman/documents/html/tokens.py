"""HTML as a list of tokens that together are exactly its text, so that only some parts of a page need change."""

import html
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import pairwise
from typing import Literal

from dragoman.errors import DragomanError
from dragoman.text.languages import language_code
from dragoman.text.words import has_letters

MAX_DEPTH = 512  # As in a browser, deeper elements are still shown, but no longer nest.
SERVER_CODE = r"<\?(?>.*?(?:\?>|\Z))"  # This is PHP, which may hold any markup.
VOID_ELEMENTS = frozenset("area base br col embed hr img input link meta param source track wbr".split())  # noqa: SIM905
INLINE_ELEMENTS = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img input ins kbd mark math nobr q rp rt ruby s "  # noqa: SIM905
    "samp small span strike strong sub sup svg time tt u var wbr".split()
)
BLOCK_ELEMENTS = frozenset(
    "address applet area article aside audio base blockquote body button canvas caption center col colgroup datalist "  # noqa: SIM905
    "dd details dialog dir div dl dt embed fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 "
    "head header hgroup hr html iframe label legend li link main map marquee menu meta meter nav noembed noframes "
    "noscript object ol optgroup option output p param picture pre progress script search section select source style "
    "summary table tbody td template textarea tfoot th thead title tr track ul video xmp".split()
)

# These elements need no end tag. Each has a pattern for the start tags that end it.
_ENDED_BY = {
    "li": "li",
    "dt": "dt|dd",
    "dd": "dt|dd",
    "td": "td|th|tr",
    "th": "td|th|tr",
    "tr": "tr",
    "option": "option",
    "p": "p|div|h[1-6]|ul|ol|dl|table|pre|blockquote|section|hr|li",
}
_SENTINEL = "<br>"  # It is added after the page. The parser misses it if a tag, comment or script is never closed.

TokenKind = Literal["text", "start", "end", "other"]


@dataclass
class Token:
    """A token is a tag, a stretch of text, or something else, such as a comment."""

    kind: TokenKind
    line: int
    column: int
    name: str = ""  # A tag's name, in lower case.
    attributes: dict[str, str] = field(default_factory=dict)
    raw: str = ""  # The token exactly as the page has it.
    is_foreign: bool = False  # It is marked as being in another language than the source.
    element_stop: int = 0  # For a start tag, the index after its element's last token.
    is_in_sentence: bool = False  # It is a tag that HTML doesn't define, with words beside its element.

    @property
    def is_block_tag(self) -> bool:
        """Tell whether the token is a tag that ends a run of text."""
        return self.name != "" and self.name not in INLINE_ELEMENTS and not self.is_in_sentence

    @property
    def language(self) -> str:
        """Return the language that the tag declares, or an empty string."""
        return language_code(self.attributes.get("lang") or self.attributes.get("xml:lang", ""))

    @property
    def address(self) -> str:
        """Return where a link or an image leads, or else what tells the tag from others of its name."""
        for name in ("href", "src", "id", "class"):
            if name in self.attributes:
                return self.attributes[name]
        return ""

    @property
    def forbids_translation(self) -> bool:
        """Tell whether the tag says that its element isn't to be translated into any language."""
        if self.attributes.get("translate", "").lower() == "no":
            return True
        return "notranslate" in self.attributes.get("class", "").split()

    @property
    def opts_out(self) -> bool:
        """Tell whether the tag's element stays untranslated, because it says so or is in another language."""
        return self.is_foreign or self.forbids_translation

    def is_start_of(self, name: str) -> bool:
        return self.kind == "start" and self.name == name


def check_references(text: str, file_name: str) -> None:
    """Refuse a character reference of very many digits, on which `html.unescape` would fail."""
    match = re.search("&#[0-9]{100}", text)
    if match:
        line = text.count("\n", 0, match.start()) + 1
        raise DragomanError(f"{file_name}, line {line}: a character reference has 100 digits or more. Correct it.")


def tokenize(page: str, file_name: str) -> list[Token]:
    check_references(page, file_name)
    parser = _Parser()
    try:
        parser.feed(_blank_server_code(page) + _SENTINEL)
    except AssertionError as error:  # This is how the parser refuses a section such as <![x.
        raise DragomanError(f"{file_name}, line {parser.line} isn't HTML: {error}. Correct it.") from error

    line_starts = [0] + [match.end() for match in re.finditer("\n", page)]
    offsets = [line_starts[token.line - 1] + token.column for token in parser.tokens]
    has_sentinel = offsets and offsets[-1] == len(page)
    if not has_sentinel:
        raise DragomanError(f"{file_name}, line {parser.line}: a tag, comment or script is never closed. Close it.")

    # A token reaches up to the next, so it also holds anything that the parser passed over.
    # The parser's last token is the sentinel, which is left out.
    tokens = parser.tokens[:-1]
    offsets[0] = 0
    for index, token in enumerate(tokens):
        token.raw = page[offsets[index] : offsets[index + 1]]
    _find_element_stops(tokens)
    _find_tags_in_sentences(tokens)
    return tokens


def _blank_server_code(page: str) -> str:
    """Hide server code from the parser behind underscores, which keep every line and column."""
    return re.sub(SERVER_CODE, lambda match: re.sub(".", "_", match.group()), page, flags=re.DOTALL)


def _find_element_stops(tokens: list[Token]) -> None:
    """Set each start tag's `element_stop`. An element that is never closed reaches to the page's end."""
    open_tags: list[Token] = []
    for index, token in enumerate(tokens):
        if token.kind == "start":
            _close_implied(open_tags, token, index)
            if token.name in VOID_ELEMENTS or token.raw.endswith("/>"):
                token.element_stop = index + 1
            else:
                token.element_stop = len(tokens)
                open_tags.append(token)
            del open_tags[MAX_DEPTH:-1]
        elif token.kind == "end" and any(tag.name == token.name for tag in reversed(open_tags)):
            while open_tags[-1].name != token.name:
                open_tags.pop().element_stop = index
            open_tags.pop().element_stop = index + 1


def _find_tags_in_sentences(tokens: list[Token]) -> None:
    """Mark the unknown tags that stand among words, as <f0> does. Others, such as a row of <my-card>, are blocks."""
    bounds = [index for index, token in enumerate(tokens) if token.name in BLOCK_ELEMENTS]
    stretches = [range(before + 1, stop) for before, stop in pairwise([-1, *bounds, len(tokens)])]
    while stretches:
        stretch = stretches.pop()
        elements, has_words = _unknown_elements(tokens, stretch)
        if not has_words:
            stretches += [range(element.start + 1, element.stop) for element in elements]
            continue
        for element in elements:
            for token in tokens[element.start : element.stop]:
                token.is_in_sentence = True


def _unknown_elements(tokens: list[Token], stretch: range) -> tuple[list[range], bool]:
    """Return the outermost unknown elements that lie within some tokens, and whether there are words outside them."""
    elements = []
    has_words = False
    index = stretch.start
    while index < stretch.stop:
        token = tokens[index]
        if token.kind == "start" and token.name not in INLINE_ELEMENTS and token.element_stop <= stretch.stop:
            elements.append(range(index, token.element_stop))
            index = token.element_stop
        else:
            has_words |= token.kind == "text" and has_letters(html.unescape(token.raw))
            index += 1
    return elements, has_words


def _close_implied(open_tags: list[Token], start_tag: Token, index: int) -> None:
    """Close the elements that a start tag ends, as an <li> ends the previous <li> and any inline elements in it."""
    while True:
        depth = len(open_tags) - 1
        if start_tag.name not in INLINE_ELEMENTS:
            while depth >= 0 and open_tags[depth].name in INLINE_ELEMENTS:
                depth -= 1
        if depth < 0 or not _is_ended_by(open_tags[depth], start_tag):
            return
        while len(open_tags) > depth:
            open_tags.pop().element_stop = index


def _is_ended_by(open_tag: Token, start_tag: Token) -> bool:
    pattern = _ENDED_BY.get(open_tag.name)
    return bool(pattern and re.fullmatch(pattern, start_tag.name))


class _Parser(HTMLParser):
    """Collects the tokens with their positions. Their text is cut from the page afterwards."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens: list[Token] = []

    @property
    def line(self) -> int:
        line, _ = self.getpos()
        return line

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        token = self._add("start", tag)
        for name, value in attrs:
            # As in a browser, a repeated attribute keeps its first value.
            token.attributes.setdefault(name, value or "")

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        if not self.tokens or self.tokens[-1].kind != "text":
            self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_startendtag = handle_starttag
    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def _add(self, kind: TokenKind, name: str = "") -> Token:
        line, column = self.getpos()
        token = Token(kind, line, column, name)
        self.tokens.append(token)
        return token
