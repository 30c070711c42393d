"""Write HTML in one spelling, so that two texts can be compared however they were typed or formatted."""

import html
import re
import unicodedata
from collections.abc import Iterable

from dragoman.documents.html.runs import SPACES
from dragoman.documents.html.tokens import Token

_SPACES = re.compile(f"[{SPACES}]+")
_LINE_END = re.compile(r"\r\n?|\n")


def normal_markup(tokens: Iterable[Token]) -> str:
    """Join tokens, with their tags and character references in one spelling. The text keeps its white space."""
    return "".join(map(_normal_token, tokens))


def normal_tag(name: str, attributes: dict[str, str]) -> str:
    strings = [name]
    for attribute, value in sorted(attributes.items()):
        if attribute == "style":
            value = _SPACES.sub("", value).removesuffix(";")
        strings.append(f'{attribute}="{html.escape(value.strip(SPACES))}"')
    return f"<{' '.join(strings)}>"


def normal_prose(markup: str) -> str:
    """Return markup without the white space that a browser doesn't show."""
    one_line = _SPACES.sub(" ", markup).strip(" ")
    return unicodedata.normalize("NFC", re.sub(" ?<br> ?", "<br>", one_line))


def normal_code(text: str) -> str:
    """Return a program's text, whose white space counts except for how its lines end."""
    return unicodedata.normalize("NFC", with_line_ends(text, "\n"))


def common_line_end(text: str) -> str | None:
    """Return what ends a text's lines, or None if they end in several ways or there is only one line."""
    pair_count = text.count("\r\n")
    counts = {"\r\n": pair_count, "\n": text.count("\n") - pair_count, "\r": text.count("\r") - pair_count}
    line_ends = [line_end for line_end, count in counts.items() if count]
    if len(line_ends) != 1:
        return None
    return line_ends[0]


def with_line_ends(text: str, line_end: str | None) -> str:
    """Return a text with all its lines ending in `line_end`, or unchanged if that is None."""
    if not line_end:
        return text
    return _LINE_END.sub(line_end, text)


def _normal_token(token: Token) -> str:
    if token.kind == "text":
        return html.escape(html.unescape(token.raw), quote=False)
    if token.kind == "end":
        return f"</{token.name}>"
    if token.kind == "start" and "<?" not in token.raw:  # The parser doesn't see server code in an attribute.
        return normal_tag(token.name, token.attributes)
    if token.raw.lower().startswith("<!doctype"):
        return token.raw.lower()
    return token.raw
