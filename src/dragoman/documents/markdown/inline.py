"""Markdown's inline syntax: from markdown-it's tokens to pieces, and from translated pieces back to Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.html.tokens import VOID
from dragoman.errors import DragomanError

MAX_NESTING = 100
MAX_TOKENS_PER_CHARACTER, SPARE_TOKENS = 2, 10_000

# What GitHub and site generators add to CommonMark, by its role. Each stays as it is written.
_EXTENSIONS: dict[CodeRole, re.Pattern[str]] = {
    "divider": re.compile(
        r"^(?:\[![A-Za-z]+\]|:::.*|!!!.*)$|^\[\^[^\]\s]{1,80}\]: *|\A\[[ xX]\] +|\{%.{0,400}?%\}|\$\$[^$]{1,9999}\$\$",
        re.MULTILINE,
    ),
    "note": re.compile(r"\[\^[^\]\s]{1,80}\]"),
    "point": re.compile(r"\{[#:.][^{}\n]{1,200}\}|(?<!\w):[a-z][a-z0-9_+-]{1,40}:(?!\w)"),
    "word": re.compile(
        r"\{\{.{0,400}?\}\}|<(kbd|code|samp|var|tt)\b[^<>]{0,400}>[^<>]{0,999}</\1>"
        r"|\[TOC\]|\[\[[^\[\]\n]{1,200}\]\](?![(\[])"
        r"|<(\w+) [^<>]{0,400}?(?:translate=.?no|notranslate)\b[^<>]{0,400}>[^<>]{0,999}</\2>"
        r"|(?<![\w$])\$[^\s$\d`][^$\n`]{0,400}(?<!\s)\$(?!\w)"
    ),
}
# After its scheme. GitHub makes a link of it as it is written, without the punctuation at its end.
_BARE_ADDRESS = re.compile(r"://(?:[^\s<>()\[\]`]|\([^\s()`]*+\)|\[[^\s\[\]`]*+\](?![(\[]))+(?<![?!.,:;*_~'\"\\])")
_SPECIAL = re.compile(r"[\\`*\[\]<|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<!\S)#|~(?=.*~)|(?<=~)~")
_BLOCK_START = re.compile(r"^(?:[>+=:-]|\d+(?=[.)](?:\s|$)))")
_BREAKABLE = "\0"  # Stands for a space of the prose, at which a line may end.


@dataclass
class Markup:
    """Markup is what a code is written as. Emphasis has two more spellings, for where its own wouldn't take effect."""

    text: str
    starred: str = ""
    html: str = ""
    after_description: str = ""  # For an image whose description is translated: what follows that.


def _extension(state: StateInline, silent: bool) -> bool:
    for role, pattern in _EXTENSIONS.items():
        if match := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                token = state.push("extension", "", 0)
                token.content, token.info = match[0], role
            state.pos = match.end()
            return True
    return False


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Match an address at its colon, by when its scheme has been taken for text."""
    match = _BARE_ADDRESS.match(state.src, state.pos, state.posMax)
    if not (match and (scheme := re.search(r"\b(https?|ftp)$", state.src[max(0, state.pos - 6) : state.pos]))):
        return False
    if not silent:
        state.pending = state.pending.removesuffix(scheme[0])
        token = state.push("extension", "", 0)
        token.content, token.info = scheme[0] + match[0], "word"
    state.pos = match.end()
    return True


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Match the definition of a link, but not a footnote of one word, which looks like one."""
    is_note = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_note and rules_block.reference(state, line, end, silent)


def _with_source(rule: Callable[[StateInline, bool], bool], is_image: bool) -> Callable[[StateInline, bool], bool]:
    """Make the rule for links or images note what follows the text, which the tokens have only in a normal form."""

    def noting(state: StateInline, silent: bool) -> bool:
        start = state.pos + is_image
        if (is_found := rule(state, silent)) and not silent:
            end = state.md.helpers.parseLinkLabel(state, start, False)
            tail = state.src[end : state.pos]
            # A link that is known by its own text would be lost with it.
            state.tokens[-1].meta["tail"] = f"][{state.src[start + 1 : end]}]" if tail in ("]", "][]") else tail
            state.tokens[-1].meta["whole"] = state.src[start - is_image : state.pos]
        return is_found

    return noting


def _autolink(state: StateInline, silent: bool) -> bool:
    start = state.pos
    if (is_found := rules_inline.autolink(state, True)) and not silent:
        token = state.push("extension", "", 0)
        token.content, token.info = state.src[start : state.pos], "word"
    return is_found


def _within_bounds(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Match nothing, but refuse tables whose short rows would be filled up with a vast number of cells."""
    if len(state.tokens) > MAX_TOKENS_PER_CHARACTER * len(state.src) + SPARE_TOKENS:
        raise DragomanError(f"Line {line + 1} is in a table that lacks most of its cells. Complete its rows.")
    return False


def _parser(is_noting: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    parser.block.ruler.before("table", "bounds", _within_bounds, {"alt": ["blockquote"]})  # So it sees each row.
    if is_noting:
        parser.inline.ruler.before("newline", "extension", _extension)
        parser.inline.ruler.before("newline", "address", _bare_address)
        parser.block.ruler.at("reference", _reference)
        parser.inline.ruler.at("autolink", _autolink)
        parser.inline.ruler.at("link", _with_source(rules_inline.link, is_image=False))
        parser.inline.ruler.at("image", _with_source(rules_inline.image, is_image=True))
    return parser


PARSER, _RENDERER = _parser(is_noting=True), _parser(is_noting=False)


def pieces_of(tokens: Sequence[Token], content: str, images: list[tuple[Markup, str]]) -> Iterator[str | Code[Markup]]:
    """Yield the pieces of an inline token's children. Each image with a plain description is added to `images`."""
    for index, token in enumerate(tokens):
        kind, _, side = token.type.rpartition("_")
        if token.type == "text":
            yield token.content
        elif token.type == "softbreak":
            before, after = tokens[index - 1], tokens[min(index + 1, len(tokens) - 1)]
            is_label = _has_label(tokens, index)
            yield Code("divider", Markup("\n")) if is_label or "divider" in (before.info, after.info) else " "
        elif token.type == "hardbreak":
            yield Code("line end", Markup("  \n" if "  \n" in content else "\\\n"))
        elif token.type == "code_inline":
            text = token.content
            is_padded = "`" in (text[:1], text[-1:]) or (text.strip(" ") and text[0] == text[-1] == " ")
            yield Code("word", Markup(f"{token.markup}{f' {text} ' if is_padded else text}{token.markup}"), text=text)
        elif kind in ("em", "strong", "s"):
            html = f"<{'/' * (side == 'close')}{kind}>"
            markup = Markup(token.markup, token.markup.replace("_", "*"), html)
            yield Code("open" if side == "open" else "close", markup, kind)
        elif kind == "link":
            yield Code("open", Markup("["), kind) if side == "open" else Code("close", Markup(token.meta["tail"]), kind)
        elif token.type == "image":
            yield Code("point", markup := Markup(token.meta["whole"]))
            if token.children and all(child.type == "text" for child in token.children):
                markup.after_description = token.meta["tail"]
                images.append((markup, "".join(child.content for child in token.children)))
        elif token.type == "extension":
            role: Any = token.info
            yield Code(role, Markup(token.content), text=token.content * (role == "word"))
        else:
            yield _html_code(token.content)


def _has_label(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether a line end follows a bold first line, or comes before one that begins as `**Owner:**` does."""
    before, after = (
        [each for each in side if each.content or each.markup]
        for side in (tokens[: min(index, 6)], tokens[index + 1 : index + 6])
    )
    is_title = index < 6 and [each.type for each in before] == ["strong_open", "text", "strong_close"]
    is_bold = [each.type for each in after[:3]] == ["strong_open", "text", "strong_close"]
    return is_title or (
        is_bold and (after[1].content.endswith(":") or "".join(each.content for each in after[3:4])[:1] == ":")
    )


def _html_code(html: str) -> Code[Markup]:
    if not (tag := re.match(r"<(/?)([\w-]+)", html)) or html.endswith("/>") or tag[2].lower() in VOID:
        return Code("line end" if tag and tag[2].lower() == "br" else "point", Markup(html))
    return Code("close" if tag[1] else "open", Markup(html), f"<{tag[2].lower()}")


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", re.sub("[\r\n\0]", " ", text))


def written(pieces: Fragment[Markup], references: dict[str, Any], is_paragraph: bool, width: int | None) -> str:
    """Write pieces as Markdown in which only the codes are markup, in lines of about `width` if it is given."""
    pieces = _with_spaces_outside(pieces)
    own, starred, html = (_joined(pieces, spelling) for spelling in ("text", "starred", "html"))

    def rendered(text: str) -> str:
        return str(_RENDERER.renderInline(text.replace(_BREAKABLE, " "), {"references": references}))

    text = own if own == html else next(each for each in (own, starred, html) if rendered(each) == rendered(html))
    text = _wrapped(text, width) if width else text.replace(_BREAKABLE, " ")
    # A tag or a comment that has moved to the start could begin a block of HTML.
    opens_block = is_paragraph and text[:1] in "<`" and _RENDERER.parse(text)[0].type != "paragraph_open"
    return f"&#32;{text}" if opens_block else text


def _with_spaces_outside(pieces: Fragment[Markup]) -> Fragment[Markup]:
    """Move the spaces at the edges of emphasis out of it, where they would undo it."""
    moved: Fragment[Markup] = []
    for piece in filter(None, pieces):
        last = moved[-1] if moved else None
        if isinstance(piece, Code) and piece.role == "close" and piece.payload.html and isinstance(last, str):
            moved[-1:] = filter(None, [last.rstrip(" "), piece, last[len(last.rstrip(" ")) :]])
        elif isinstance(piece, str) and isinstance(last, Code) and last.role == "open" and last.payload.html:
            moved[-1:] = filter(None, [piece[: len(piece) - len(piece.lstrip(" "))], last, piece.lstrip(" ")])
        elif isinstance(piece, str) and isinstance(last, str):
            moved[-1] = last + piece
        else:
            moved.append(piece)
    return moved


def _joined(pieces: Fragment[Markup], spelling: str) -> str:
    parts: list[str] = []
    for piece in pieces:
        if isinstance(piece, Code):
            text = getattr(piece.payload, spelling) or piece.payload.text
            if parts and text.startswith("[") and parts[-1].endswith("!"):  # It would make an image of a link.
                parts[-1] = f"{parts[-1][:-1]}\\!"
            if parts and text.endswith("\n"):
                parts[-1] = parts[-1].rstrip(_BREAKABLE)
        elif not parts or parts[-1].endswith("\n"):
            text = _BLOCK_START.sub(
                lambda m: m[0] + "\\" if m[0].isdigit() else "\\" + m[0], escaped(piece.lstrip(" "))
            )
            text = re.sub("^\t", "&#9;", text)
        else:
            text = escaped(piece)
        parts += filter(None, [text if isinstance(piece, Code) else text.replace(" ", _BREAKABLE)])
    return "".join(parts).strip(_BREAKABLE)


def _wrapped(text: str, width: int) -> str:
    """Break lines at the prose's spaces, but never before what could begin a block."""
    first, *words = text.split(_BREAKABLE)
    parts, column = [first], len(first.rpartition("\n")[2])
    for word in words:
        is_safe = re.match(r"[^\W\d_]|[*\[(\"„“«]+\w|`[^`]", word) and parts[-1][-1:].strip()
        breaks = is_safe and column + 1 + len(word.partition("\n")[0]) > width
        parts.append(("\n" if breaks else " ") + word)
        column = len(parts[-1].rpartition("\n")[2]) + (0 if "\n" in parts[-1] else column)
    return "".join(parts)
