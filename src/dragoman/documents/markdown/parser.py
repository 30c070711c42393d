"""Set up markdown-it so that its tokens keep what is needed to write them again as they were.

Syntax that must stay exactly as it is written becomes a token of the type "extension". Its `content` is that text, and
its `info` is the role of its inline code. To protect more syntax, add a pattern to `_EXTENSIONS`. A masked tag becomes
a token of the type "mask", whose `info` is the mask's role.
"""

import re
from functools import cache, partial

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from dragoman.documents.codes import CodeRole
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.links import add_link_rules
from dragoman.documents.markdown.masks import MASK, mask_role
from dragoman.documents.markdown.other_parsers import add_older_blocks, ignore_indents
from dragoman.documents.markdown.site_blocks import ATTRIBUTE_LIST, FORMULA, add_site_blocks
from dragoman.errors import DragomanError

MAX_NESTING = 100
MAX_TOKENS_PER_CHARACTER = 2
SPARE_TOKENS = 10_000

EMOJI = re.compile(r"(?<![^\W_]):[a-z][a-z0-9_+-]{1,80}:(?![^\W_])")  # Or an icon, as in :smile:

# What GitHub and site generators add to CommonMark, by the role of its inline code. The first matching pattern wins.
_EXTENSIONS: dict[CodeRole, list[str]] = {
    "divider": [
        r"^\[![A-Za-z]+\]$",  # An alert: [!NOTE]
        r"^(?::::|!!!).*$",  # The line that opens or closes an admonition
        r"^\[\^[^\]\s]{1,80}\]: *",  # The start of a footnote: [^1]:
        r"\A\[[ xX]\] +",  # A task's box: [x]
        r"\{%.{0,400}?%\}",  # A template's statement
        rf"(?<=\s){ATTRIBUTE_LIST}$",  # The attributes of a block: { .class }
        r"\$\$[^$]{1,9999}\$\$",  # A displayed formula
    ],
    "note": [
        r"\[\^[^\]\s]{1,80}\]",  # A footnote's mark: [^1]
    ],
    "point": [
        ATTRIBUTE_LIST,
        EMOJI.pattern,
    ],
    "word": [
        r"\{\{.{0,400}?\}\}",  # A template's value
        r"<(?P<code_tag>kbd|code|samp|var|tt)\b[^<>]{0,400}>[^<>]{0,999}</(?P=code_tag)>",
        r"\[TOC\]",
        r"(?<![\w+])\+\+[\w-]{1,30}(?:\+(?:[\w-]{1,30}|\"[^\"\n]{1,30}\")){0,9}\+\+(?![\w+])",  # Keys: ++ctrl+c++
        r"\[\[[^\[\]\n]{1,200}\]\](?![(\[])",  # A wiki's link: [[Page]]
        r"<(?P<kept_tag>\w+) [^<>]{0,400}?(?:translate=.?no|notranslate)\b[^<>]{0,400}>[^<>]{0,999}</(?P=kept_tag)>",
        FORMULA,
    ],
}
# These are common in other text, so they count only on a site of MkDocs.
_MKDOCS_EXTENSIONS: dict[CodeRole, list[str]] = {
    "open": [r"(?<![\w=^])(?P<mark>==|\^\^)(?=[^\s=^][^=^]{0,400}(?<!\s)(?P=mark))"],  # ==marked== and ^^inserted^^
    "close": [r"(?<=[^\s=^])(?:==|\^\^)(?![\w=^])"],
    "note": [r"(?<!~)~\w{1,20}~(?!~)", r"\^\w{1,20}\^"],  # H~2~O and A^T^
    "word": [r"(?<![\w&/])#\d{1,9}\b", r"(?<![\w./])@[A-Za-z][\w-]{0,38}"],  # These become links: #12 and @name
}
_LATEX_EXTENSIONS: dict[CodeRole, list[str]] = {
    "word": [r"\\\(.{1,400}?\\\)"],  # A formula: \(x\)
    "divider": [r"^\\\[(?s:.{1,9999}?)\\\]$"],
}
_MDX_EXTENSIONS: dict[CodeRole, list[str]] = {
    "divider": [r"<>"],  # These two have nothing that a mask could hide.
    "word": [r"\{[^\0-\x7f]{0,400}\}"],
}

# GitHub makes a link of a bare address, as it is written.
_SCHEME = re.compile(r"\b(https?|ftp)$")
_SCHEME_LOOKBEHIND = len(" https")
_ADDRESS_AFTER_SCHEME = re.compile(
    r"""
    ://
    (?: [^\s<>()\[\]`]
      | \( [^\s()`]*+ \)                # Brackets belong to it only in pairs,
      | \[ [^\s\[\]`]*+ \] (?![(\[])    # and not if they begin a link.
    )+
    (?<![?!.,:;*_~'"\\])                # Punctuation at its end belongs to the sentence.
    """,
    re.VERBOSE,
)


def _push_extension(state: StateInline, text: str, role: CodeRole) -> None:
    token = state.push("extension", "", 0)
    token.content = text
    token.info = role


def _extension_patterns(dialect: Dialect) -> list[tuple[CodeRole, re.Pattern[str]]]:
    extensions = list(_EXTENSIONS.items())
    if dialect.site == "mkdocs":
        extensions += _MKDOCS_EXTENSIONS.items()
    if dialect.has_latex_brackets:
        extensions += _LATEX_EXTENSIONS.items()
    if dialect.is_mdx:
        extensions += _MDX_EXTENSIONS.items()
    return [(role, re.compile("|".join(patterns), re.MULTILINE)) for role, patterns in extensions]


def _mask_rule(state: StateInline, silent: bool) -> bool:
    match = MASK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        token = state.push("mask", "", 0)
        token.content = match.group()
        token.info = mask_role(token.content) or ""
    state.pos = match.end()
    return True


def _escape_rule(state: StateInline, silent: bool) -> bool:
    """Match an escaped character, unless it begins a template's tag, which is expanded all the same."""
    if MASK.match(state.src, state.pos + 1, state.posMax):
        return False
    return rules_inline.escape(state, silent)


def _extension_rule(patterns: list[tuple[CodeRole, re.Pattern[str]]], state: StateInline, silent: bool) -> bool:
    for role, pattern in patterns:
        match = pattern.match(state.src, state.pos, state.posMax)
        if match:
            if not silent:
                _push_extension(state, match.group(), role)
            state.pos = match.end()
            return True
    return False


def _bare_address_rule(state: StateInline, silent: bool) -> bool:
    """Match a web address at its colon. The parser has already read the scheme as text, so that text is taken back."""
    address = _ADDRESS_AFTER_SCHEME.match(state.src, state.pos, state.posMax)
    if not address:
        return False
    scheme = _SCHEME.search(state.src[max(0, state.pos - _SCHEME_LOOKBEHIND) : state.pos])
    if not scheme:
        return False
    if not silent:
        state.pending = state.pending.removesuffix(scheme.group())
        _push_extension(state, scheme.group() + address.group(), "word")
    state.pos = address.end()
    return True


def _autolink_rule(state: StateInline, silent: bool) -> bool:
    """Match an address in angle brackets, and make it one token."""
    start = state.pos
    if not rules_inline.autolink(state, silent=True):
        return False
    if not silent:
        _push_extension(state, state.src[start : state.pos], "word")
    return True


def _token_limit_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match nothing, but refuse tables whose short rows would be filled up with a vast number of cells."""
    if len(state.tokens) > MAX_TOKENS_PER_CHARACTER * len(state.src) + SPARE_TOKENS:
        raise DragomanError(f"Line {line + 1} is in a table that lacks most of its cells. Complete its rows.")
    return False


def _make_standard_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    # The table rule runs the rules that can end a block quote at each row, so the limit is registered as such a rule.
    parser.block.ruler.before("table", "token_limit", _token_limit_rule, {"alt": ["blockquote"]})
    return parser


@cache
def source_parser(dialect: Dialect) -> MarkdownIt:
    """Return the parser that reads the masked documents that are to be translated."""
    parser = _make_standard_parser()
    add_link_rules(parser, dialect)
    add_site_blocks(parser, dialect)
    if dialect.has_older_parser:
        add_older_blocks(parser)
    if dialect.is_mdx:
        ignore_indents(parser)
    parser.inline.ruler.before("newline", "mask", _mask_rule)
    parser.inline.ruler.before("newline", "extension", partial(_extension_rule, _extension_patterns(dialect)))
    parser.inline.ruler.at("escape", _escape_rule)
    parser.inline.ruler.before("newline", "bare_address", _bare_address_rule)
    parser.inline.ruler.at("autolink", _autolink_rule)
    return parser


STANDARD_PARSER = _make_standard_parser()  # It shows how other programs will read a translation.
