"""HTML. The text between two block tags is translated as one, with its inline tags, and so are attributes that show."""

import html
import re
from collections.abc import Iterator

from dragoman.documents.html_tokens import VOID, Token, tokenize
from dragoman.documents.inline import Code, Inline, Job
from dragoman.text.languages import language_code, same_language, spelled_tag
from dragoman.text.lines import decoded
from dragoman.text.words import has_letters

_INLINE = re.compile(
    "a|abbr|acronym|b|bdi|bdo|big|br|cite|code|data|del|dfn|em|font|i|img|input|ins|kbd|mark|math|nobr|q|ruby|s|samp|"
    "small|span|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
_KEPT = re.compile("code|kbd|math|pre|rp|rt|samp|script|style|svg|textarea|tt|var|xmp")
_SHOWN = ("alt", "title", "placeholder", "aria-label", "label")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/=>]++)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]+))?""")
_TEMPLATE = re.compile(r"(\{\{[^{}]{0,400}\}\}|\{%[^{}]{0,400}%\})")
_SPACES = " \t\r\n\f"


def translate(content: bytes, job: Job) -> bytes:
    tokens = tokenize(decoded(content, job.name), job.name)
    _set_language(tokens, job)
    # The page has been read as UTF-8. If it claims another encoding, what we add must mean the same in both.
    ascii_only = any(
        re.search(r"charset\s*=\s*+[\"']?+(?!utf-?8)", each.raw, re.I) for each in tokens if each.name == "meta"
    )

    def written(pieces: list[str | Code[str]], quote: bool = False) -> str:
        escaped = (
            piece.payload if isinstance(piece, Code) else html.escape(piece, quote).replace("\xa0", "&nbsp;")
            for piece in pieces
        )
        return "".join(escaped).encode("ascii" if ascii_only else "utf-8", "xmlcharrefreplace").decode()

    shown = [(tokens[first], key) for first, _, kept in _walk(tokens) if not kept for key in _shown(tokens[first])]
    values = [Inline(token.line, list(_text(html.escape(token.attributes[key])))) for token, key in shown]
    for (token, key), pieces in zip(shown, job.translate(values), strict=True):
        if pieces:
            _set_attribute(token, key, written(pieces, quote=True))

    runs = list(_runs(tokens))
    for (run, _), pieces in zip(runs, job.translate([inline for _, inline in runs]), strict=True):
        if pieces:
            old = "".join(tokens[index].raw for index in run)
            before, _, after = old.partition(old.strip(_SPACES + "\ufeff"))
            for index in run:
                tokens[index].raw = ""
            tokens[run.start].raw = before + written(pieces).strip(_SPACES) + after
    return "".join(token.raw for token in tokens).encode()


def _walk(tokens: list[Token]) -> Iterator[tuple[int, int, bool]]:
    """Each token's index and the next's. An element that must stay is one step, and is flagged."""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        opted_out = token.attributes.get("translate", "").lower() == "no"
        opted_out |= "notranslate" in token.attributes.get("class", "").split()
        kept = token.kind == "start" and (opted_out or bool(_KEPT.fullmatch(token.name)))
        yield index, (index := token.stop if kept else index + 1), kept


def _runs(tokens: list[Token]) -> Iterator[tuple[range, Inline[str]]]:
    start, inline = 0, Inline[str](1)
    in_link = has_own_words = False
    for first, stop, kept in _walk(tokens):
        token = tokens[first]
        is_block = bool(token.name) and not _INLINE.fullmatch(token.name) and token.name not in ("rp", "rt")
        # Links with no words between them are a menu, not a sentence.
        if is_block or (token.name == "a" and token.kind == "start" and not has_own_words and _ends_in_link(inline)):
            yield range(start, first), inline
            start, inline, has_own_words = stop if is_block else first, Inline(token.line), False
            if is_block:
                continue
        raw = "".join(each.raw for each in tokens[first:stop])
        if token.kind == "text":
            inline.pieces += _text(raw)
            has_own_words |= not in_link and has_letters(html.unescape(raw))
        elif kept:
            inline.pieces.append(Code("point" if token.name in ("svg", "rp", "rt", "img") else "word", raw))
        elif token.name == "br":
            inline.pieces.append(Code("line end", raw))
        elif token.kind == "other" or token.name in VOID or token.stop == stop:
            inline.pieces.append(Code("point", raw))
        else:
            inline.pieces.append(Code("open" if token.kind == "start" else "close", raw, token.name))
            in_link = token.kind == "start" if token.name == "a" else in_link
    yield range(start, len(tokens)), inline


def _ends_in_link(inline: Inline[str]) -> bool:
    return any(isinstance(piece, Code) and (piece.kind, piece.name) == ("close", "a") for piece in inline.pieces[-8:])


def _text(raw: str) -> Iterator[str | Code[str]]:
    for index, part in enumerate(_TEMPLATE.split(raw.removeprefix("\ufeff"))):
        if index % 2:
            yield Code("word" if part.startswith("{{") else "divider", part)
        else:
            yield re.sub(f"[{_SPACES}]+", " ", html.unescape(part))


def _shown(token: Token) -> list[str]:
    attributes, keys = token.attributes, list(_SHOWN)
    if token.name == "input" and attributes.get("type", "").lower() in ("button", "submit", "reset"):
        keys.append("value")
    described = attributes.get("name") or attributes.get("property") or ""
    if token.name == "meta" and re.fullmatch("(og:|twitter:)?(description|title)", described.lower()):
        keys.append("content")
    return [key for key in keys if attributes.get(key)]


def _set_attribute(token: Token, key: str, escaped: str) -> None:
    if match := next((each for each in _ATTRIBUTE.finditer(token.raw) if each[1].lower() == key and each[2]), None):
        token.raw = f'{token.raw[: match.start(2)]}"{escaped}"{token.raw[match.end(2) :]}'


def _set_language(tokens: list[Token], job: Job) -> None:
    """Else a screen reader would pronounce the translation as the source language."""
    for token in (token for token in tokens if token.name == "html"):
        job.check_languages(token.attributes.get("lang"), None)
        for key in ("lang", "xml:lang"):
            if job.target != "und" and same_language(language_code(token.attributes.get(key, "?")), job.source):
                _set_attribute(token, key, html.escape(spelled_tag(job.target)))
