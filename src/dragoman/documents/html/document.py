"""HTML. The text between two block tags is translated as one, with its inline tags, and so are attributes that show."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

import webencodings

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.document import Document, InputFile, is_other_language
from dragoman.documents.html.tokens import INLINE, SERVER_CODE, VOID, Token, tokenize
from dragoman.documents.segments import Segment
from dragoman.text.encodings import Decoded, decode
from dragoman.text.languages import language_code, same_language, spelled_tag
from dragoman.text.words import has_letters

_KEPT = re.compile("code|kbd|math|pre|rp|rt|samp|script|style|svg|textarea|tt|var|xmp")
_ROLES: dict[str, CodeRole] = {
    "sub": "note",
    "sup": "note",
    "svg": "point",
    "img": "point",
    "rp": "point",
    "rt": "point",
}
_SHOWN = ("alt", "title", "placeholder", "aria-label", "label")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/=>]++)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]+))?""")
_TEMPLATE = re.compile(
    r"(\{\{.{0,400}?\}\}\}?|\{%.{0,400}?%\}|\{#.{0,400}?#\}|<%.{0,400}?%>|" + SERVER_CODE + ")", re.DOTALL
)
_CHARSET = re.compile(
    rb"""<meta\b[^<>]*?charset\s*=\s*["']?([\w.:-]+)|\A<\?xml[^>]*encoding=["']([\w.:-]+)""", re.IGNORECASE
)
_WHOLE_PAGE = re.compile(r"<(?:!doctype|html|head|body)\b", re.IGNORECASE)
_NOTE_TOKENS = 20  # The most in a footnote's mark, with its link and brackets.
_MENU_GAP = 8  # The most pieces between two links of a menu, such as an icon and a bar.
_SPACES = " \t\r\n\f"


Payload = str | list[Token]  # Tokens are written out last, as their attributes are translated too.


class Skeleton(NamedTuple):
    decoded: Decoded
    is_ascii_only: (
        bool  # A browser may read it in another encoding than ours, so what we add must mean the same in any.
    )
    tokens: list[Token]
    attributes: list[tuple[Token, str]]  # Where the first units came from.
    runs: list[range]  # The tokens of each of the others.


def extract(file: InputFile) -> Document[Payload, Skeleton]:
    declared = _declared_encoding(file.content)
    decoded = decode(file.content, file.name, file.encoding or declared)
    is_undeclared = not (declared or file.encoding) and file.content.isascii() and _WHOLE_PAGE.search(decoded.text)
    is_ascii_only = not decoded.has_mark and bool(is_undeclared or declared not in (None, decoded.encoding))
    tokens = tokenize(decoded.text, file.name)
    own = {file.source, *(_language(root) for root in _roots(tokens))} - {""}
    for token in tokens if file.source != "und" else ():
        token.is_foreign = token.name != "body" and all(is_other_language(_language(token), code) for code in own)
    attributes = [(tokens[first], key) for first, _, _ in _walk(tokens) for key in _shown(tokens[first])]
    values = [Segment(token.line, list(_text(_attribute(token, key)[1]))) for token, key in attributes]
    runs = list(_runs(tokens))
    skeleton = Skeleton(decoded, is_ascii_only, tokens, attributes, [run for run, _ in runs])
    languages = [(root.attributes.get("lang"), None) for root in _roots(tokens)]
    return Document(file, values + [unit for _, unit in runs], skeleton, languages)


def render(document: Document[Payload, Skeleton]) -> bytes:
    decoded, ascii_only, tokens, attributes, runs = document.skeleton

    def written(pieces: Fragment[Payload], quote: bool = False) -> str:
        escaped = (_raw(piece.payload) if isinstance(piece, Code) else _escaped(piece, quote) for piece in pieces)
        return "".join(escaped).encode("ascii" if ascii_only else "utf-8", "xmlcharrefreplace").decode()

    for (token, key), segment in zip(attributes, document.segments, strict=False):
        if segment.is_translated:
            _set_attribute(token, key, written(segment.target, quote=True))
    for first, _, kept in _walk(tokens) if any(has_letters(unit.text) for unit in document.segments) else ():
        if not kept:
            _set_language(tokens[first], document.file)
    for run, segment in zip(runs, document.segments[len(attributes) :], strict=True):
        if segment.is_translated:
            old, new = _raw(tokens[run.start : run.stop]), written(segment.target).strip(_SPACES)
            before, _, after = old.partition(old.strip(_SPACES + "\ufeff"))
            for index in run:
                tokens[index].raw = ""
            tokens[run.start].raw = before + new + after
            option = tokens[run.start - 1]  # A form sends an option's text, unless it has a value.
            if (option.name, option.kind) == ("option", "start") and "value" not in option.attributes:
                option.raw = f'{option.raw[:-1]} value="{html.escape(" ".join(html.unescape(old).split()))}">'
    return decoded.encoded(_raw(tokens), "xmlcharrefreplace")


def _declared_encoding(content: bytes) -> str | None:
    """Return Python's name for the encoding that a page declares. As in a browser, one can't declare UTF-16."""
    match = _CHARSET.search(re.sub(rb"(?s)<!--.*?-->", b"", content[:65_536]))
    encoding = match and webencodings.lookup((match[1] or match[2]).decode())
    is_usable = encoding and encoding.name not in ("replacement", "x-user-defined")
    return (
        ("utf-8" if encoding.name.startswith("utf") else encoding.codec_info.name) if encoding and is_usable else None
    )


def _language(token: Token) -> str:
    return language_code(token.attributes.get("lang") or token.attributes.get("xml:lang", ""))


def _roots(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.name == "html" and token.kind == "start"]


def _raw(payload: Payload) -> str:
    return payload if isinstance(payload, str) else "".join(token.raw for token in payload)


def _walk(tokens: list[Token]) -> Iterator[tuple[int, int, bool]]:
    """Yield each token's index and the next's. An element that must stay is one step, and is flagged."""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        kept = token.kind == "start" and (_opts_out(token) or bool(_KEPT.fullmatch(token.name)))
        if token.kind == "start" and token.name in ("sub", "sup") and token.stop - index < _NOTE_TOKENS:
            kept |= not any(has_letters(each.raw) for each in tokens[index : token.stop] if each.kind == "text")
        yield index, (index := token.stop if kept else index + 1), kept


def _opts_out(token: Token) -> bool:
    attributes = token.attributes
    is_marked = attributes.get("translate", "").lower() == "no" or "notranslate" in attributes.get("class", "").split()
    return is_marked or token.is_foreign


def _runs(tokens: list[Token]) -> Iterator[tuple[range, Segment[Payload]]]:
    start, unit = 0, Segment[Payload](1)
    in_link = has_own_words = False
    for first, stop, kept in _walk(tokens):
        token = tokens[first]
        is_block = bool(token.name) and token.name not in INLINE
        # Links with no words between them are a menu, not a sentence.
        is_menu = token.name == "a" and token.kind == "start" and not has_own_words and _ends_in_link(unit)
        if is_block or is_menu or _only_touches(tokens, first):
            yield range(start, first), unit
            start, unit, has_own_words = stop if is_block else first, Segment(token.line), False
            if is_block:
                continue
        own = tokens[first:stop]
        if token.kind == "text":
            unit.source.extend(_text(token.raw))
            has_own_words |= not in_link and ("," in token.raw or has_letters(html.unescape(token.raw)))
        elif kept:
            in_formula = token.name == "sub" and any(each.raw[:1].isupper() for each in tokens[stop : stop + 1])  # H2O
            role = "word" if in_formula else _ROLES.get(token.name, "word")
            unit.source.append(Code(role, own, text="" if role == "point" else _visible(own)))
        elif token.name == "br":
            unit.source.append(Code("line end", own))
        elif token.kind == "other" or token.name in VOID or token.stop == stop:
            unit.source.append(Code("point", own))
        else:
            unit.source.append(Code("open" if token.kind == "start" else "close", own, token.name))
            in_link = token.kind == "start" if token.name == "a" else in_link
    yield range(start, len(tokens)), unit


def _only_touches(tokens: list[Token], index: int) -> bool:
    """Tell whether an element begins right where another has ended, and with other text than the rest of a word."""
    if not index or (tokens[index - 1].kind, tokens[index].kind) != ("end", "start") or tokens[index].name in _ROLES:
        return False
    before, after = (
        next((html.unescape(token.raw) for token in side if token.kind == "text"), " ") or " "
        for side in (reversed(tokens[max(0, index - _MENU_GAP) : index]), tokens[index : index + _MENU_GAP])
    )
    is_new = after[0].isupper() or after[0] in "$€£¥" or (after[0].isdigit() and before[-1].isalpha())
    return is_new and before[-1].isalnum() and not (before.isupper() and len(before) == 1)


def _visible(element: list[Token]) -> str:
    text = "".join(token.raw for token in element if token.kind == "text")
    return "" if element[0].name in ("script", "style") else html.unescape(text)


def _ends_in_link(unit: Segment[Payload]) -> bool:
    return any(
        isinstance(piece, Code) and (piece.role, piece.name) == ("close", "a") for piece in unit.source[-_MENU_GAP:]
    )


def _text(raw: str) -> Iterator[str | Code[Payload]]:
    for index, part in enumerate(_TEMPLATE.split(raw.removeprefix("\ufeff"))):
        if index % 2:
            role: CodeRole = (
                "word"
                if part.startswith(("{{", "<%=", "<?=", "<?php echo"))
                else "point"
                if part[1] == "#"
                else "divider"
            )
            yield Code(role, part, text=part if role == "word" else "")
        else:
            yield re.sub(f"[{_SPACES}]+", " ", html.unescape(part))


def _escaped(text: str, quote: bool) -> str:
    """Escape text for HTML, and any brace that could open a template's tag: the real ones are codes."""
    return re.sub(r"\{(?=[{%#])", "&#123;", html.escape(text, quote)).replace("\xa0", "&#160;")


def _shown(token: Token) -> list[str]:
    attributes, keys = token.attributes, list(_SHOWN)
    is_button = token.name == "input" and attributes.get("type", "").lower() in ("button", "submit", "reset")
    if is_button and "name" not in attributes:  # A form sends the value of one with a name.
        keys.append("value")
    described = attributes.get("name") or attributes.get("property") or ""
    if token.name == "meta" and re.fullmatch("(og:|twitter:)?(description|title)", described.lower()):
        keys.append("content")
    return [] if _opts_out(token) or "<?" in token.raw else [key for key in keys if attributes.get(key)]


def _attribute(token: Token, key: str) -> tuple[str, str, str]:
    """Split a tag before and after an attribute's value, adding quote marks if it has none."""
    for match in _ATTRIBUTE.finditer(token.raw):
        if match[1].lower() == key and (value := match[2]):
            quote, value = (value[0], value[1:-1]) if value[0] in "\"'" else ('"', value)
            return token.raw[: match.start(2)] + quote, value, quote + token.raw[match.end(2) :]
    return token.raw, "", ""


def _set_attribute(token: Token, key: str, escaped: str) -> None:
    before, old, after = _attribute(token, key)
    token.raw = before + escaped + after if old else token.raw


def _set_language(token: Token, file: InputFile) -> None:
    """Name the target language, or a screen reader would pronounce the translation as the source's."""
    for key in ("lang", "xml:lang"):
        if file.target != "und" and key in token.attributes and same_language(_language(token), file.source):
            _set_attribute(token, key, html.escape(spelled_tag(file.target)))
