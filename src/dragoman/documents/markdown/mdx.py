"""Find the code in MDX: imports and exports, the tags of JSX, and expressions in braces."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.html.runs import KEPT_ELEMENTS
from dragoman.documents.html.tokens import BLOCK_ELEMENTS, INLINE_ELEMENTS
from dragoman.documents.markdown.masks import (
    MAX_UNCLOSED,
    MaskRole,
    Span,
    UnclosedError,
    find_outside_code,
    is_line_end,
    is_line_start,
)
from dragoman.documents.markdown.site_blocks import FORMULA

_CODE_START = rf"""
    \\ [{{<]
    | (?<![^\r\n]) (?: import | export ) [ ]
    | \$\$ [^$]{{1,9999}} \$\$ | {FORMULA}    # A formula's braces are its own.
    | \{{ | <!-- | </? [A-Za-z_$>]
"""
_SCRIPT_TOKEN = re.compile(
    r"""
    (?P<open> [{] ) | (?P<close> [}] )
    | (?P<blank_line> (?: \n | \r(?!\n) ) [ \t]*+ (?=[\r\n]) )
    | " (?: [^"\\\r\n] | \\. )*+ " | (?<!\w) ' (?: [^'\\\r\n] | \\. )*+ ' | ` (?: [^`\\] | \\. )*+ `
    | /\* (?: (?!/\*) . )*? \*/ | (?<![^\s{]) // [^\r\n]*+
    | (?P<open_bracket> [(\[] ) | (?P<close_bracket> [)\]] )
    """,
    re.VERBOSE | re.DOTALL,
)
_TAG_NAME = re.compile(r"<(?P<slash>/?)(?P<name>[\w$.:-]*+)")
_ATTRIBUTES = re.compile(r"""(?:[\w\s$.:-]|=\s*+(?:"[^"]*+"|'[^']*+')?)*+""")
_LINE_END = re.compile(r"\r\n?|\n")
_LINE_LOOKBEHIND = 1000
_ENDS_BLOCK = re.compile(r" *+(?:\#{1,6}[ \t].*|```++|~~~++)?[ \t]*+")  # A blank line, a heading or a fence's end.
_OPEN_ADDRESS = re.compile(r"\]\((?:[^()]|\([^()]*+\))*+\Z|\A *+\[(?!\^)[^\]]++\]:")  # That of a link, or its title.
_PROGRAM_ELEMENTS = KEPT_ELEMENTS | {"Code", "CodeBlock", "CodeInline", "InlineCode", "Kbd", "Math", "Mermaid"}
_OPTS_OUT = re.compile(r"translate=.?no\b|\bnotranslate\b")


class _Code(NamedTuple):
    span: Span
    name: str = ""  # That of a tag's element.


class OpenBraceError(Exception):
    """A brace is never closed, so MDX's compiler refuses the page. The argument is its offset."""


def find_mdx_spans(text: str, is_strict: bool = False) -> Iterator[Span]:
    """Yield the code of a page. A brace that is never closed is text or, if `is_strict`, an error."""
    codes = list(_find_codes(text, is_strict))
    partners = _pair_tags(codes)
    index = 0
    while index < len(codes):
        span, name = codes[index]
        partner = partners.get(index, index)
        element = Span(codes[min(index, partner)].span.start, codes[max(index, partner)].span.end, "program")
        if partner > index and (name in _PROGRAM_ELEMENTS or _OPTS_OUT.search(text, span.start, span.end)):
            yield element
            index = partner
        elif name in BLOCK_ELEMENTS or (partner != index and _is_block_component(text, name, element)):
            yield span._replace(role="divider")
        else:
            yield span
        index += 1


def _is_block_component(text: str, name: str, element: Span) -> bool:
    if name in INLINE_ELEMENTS or name == "Link":
        return False
    return is_line_start(text, element.start) and is_line_end(text, element.end)


def _pair_tags(codes: list[_Code]) -> dict[int, int]:
    """Map the index of each tag that has a partner to that partner's index."""
    partners = {}
    open_indices: dict[str, list[int]] = defaultdict(list)
    for index, (span, name) in enumerate(codes):
        if span.role == "open":
            open_indices[name].append(index)
        elif span.role == "close" and open_indices[name]:
            opening = open_indices[name].pop()
            partners[opening] = index
            partners[index] = opening
    return partners


def _find_codes(text: str, is_strict: bool) -> Iterator[_Code]:
    position = 0
    unclosed_count = 0
    while True:
        opening = find_outside_code(_CODE_START, text, position)
        if not opening:
            return
        start = opening.start()
        position = opening.end()
        is_statement = text[start] in "ie"
        if text[start] in "\\$" or (is_statement and not _begins_block(text, start)):
            continue
        code = _read_code(text, start)
        if code:
            yield code
            position = code.span.end
            continue
        if is_strict and text[start] == "{" and not _OPEN_ADDRESS.search(_lines_before(text, start)[-1]):
            raise OpenBraceError(start)
        unclosed_count += 1
        if unclosed_count > MAX_UNCLOSED:
            raise UnclosedError(start)


def _lines_before(text: str, offset: int) -> list[str]:
    """Return the last lines before an offset. The very last is the start of its own line."""
    return _LINE_END.split(text[max(0, offset - _LINE_LOOKBEHIND) : offset])


def _begins_block(text: str, line_start: int) -> bool:
    """Tell whether a line continues no paragraph, in which `import` would be a word."""
    *earlier_lines, _ = _lines_before(text, line_start)
    return not earlier_lines or bool(_ENDS_BLOCK.fullmatch(earlier_lines[-1]))


def _read_code(text: str, start: int) -> _Code | None:
    role: MaskRole = "point"
    if text.startswith("<!--", start):  # Docusaurus allows HTML's comments.
        end = _comment_end(text, start)
    elif text[start] == "<":
        return _read_tag(text, start)
    elif text[start] == "{":
        end = _expression_end(text, start)
        if not text.startswith(("{/*", "{#", "{' '}", '{" "}'), start):
            role = "word"
    else:
        end = _statements_end(text, start)
        role = "program"
    if end is None:
        return None
    return _Code(Span(start, end, role))


def _comment_end(text: str, start: int) -> int | None:
    closing = text.find("-->", start)
    if closing < 0:
        return None
    return closing + len("-->")


def _read_tag(text: str, start: int) -> _Code | None:
    tag = _TAG_NAME.match(text, start)
    assert tag
    position: int | None = tag.end()
    while position is not None:
        attributes = _ATTRIBUTES.match(text, position)
        assert attributes
        position = attributes.end()
        if text.startswith("/>", position):
            return _Code(Span(start, position + len("/>"), "word"), tag["name"])
        if text.startswith(">", position):
            return _Code(Span(start, position + len(">"), "close" if tag["slash"] else "open"), tag["name"])
        if not text.startswith("{", position):
            break
        position = _expression_end(text, position)
    return None


def _expression_end(text: str, start: int) -> int | None:
    """Return the offset after the brace that closes the one at `start`."""
    depth = 0
    for token in _SCRIPT_TOKEN.finditer(text, start):
        if token["open"]:
            depth += 1
        elif token["close"]:
            depth -= 1
            if depth == 0:
                return token.end()
    return None


def _statements_end(text: str, start: int) -> int | None:
    """Return the end of some imports and exports, which is before the first blank line outside any brackets."""
    depth = 0
    end = len(text)
    for token in _SCRIPT_TOKEN.finditer(text, start):
        if token["open"] or token["open_bracket"]:
            depth += 1
        elif token["close"] or token["close_bracket"]:
            depth -= 1
        elif token["blank_line"] and depth <= 0:
            end = token.start()
            break
    if depth > 0:
        return None
    return start + len(text[start:end].rstrip())
