"""Find Hugo's shortcodes and the tags of Liquid and Jinja, which a site's builder expands before it reads Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.markdown.masks import (
    MAX_UNCLOSED,
    MaskRole,
    Span,
    UnclosedError,
    find_outside_code,
    is_line_end,
    is_line_start,
)
from dragoman.documents.sites import Site

_SHORTCODE = re.compile(
    r"""
    \{\{ [<%] \s*+ (?:
        /\* (?: (?!\{\{) . )*? \*/                                       # It is shown, and not expanded.
      | (?P<slash> / )? \s*+ (?P<name> [\w./-]*\w )
        (?: " (?: [^"\\\r\n] | \\. )*+ " | ` [^`]*+ ` | (?! \{\{ | [>%]\}\} ) [^`] )*+
    ) [>%] \}\}
    """,
    re.VERBOSE | re.DOTALL,
)
_STATEMENT = re.compile(r"\{%[-+]?\s*+(?P<slash>end)?(?P<name>[\w#-]++)(?:(?!\{%|%\}).)*+%\}", re.DOTALL)
_VALUE = re.compile(r"\{\{(?:(?!\{\{|\}\}|\n\s*\n).)*+\}\}\}?", re.DOTALL)

# The content of these is code, a diagram, a formula or a comment.
_PROGRAM_NAME = re.compile(
    r"""
    (?: [\w-]+/ )? (?:
        highlight\w* | hl | code | code-?block | code-toggle | command | terminal | shell | console | prism | comment
      | mermaid | goat | plantuml | graphviz | kroki | markmap | e?charts? | katex | math | latex | chem
      | (?:java)?script | style(?:sheet)? | schema | .+\.inline
    )
    """,
    re.VERBOSE,
)
_CODE_ARGUMENT = re.compile(r"""\s(?:codelang=|code=["']?true)""")
_TEXT_TAB = re.compile(r"""\btext=["']?true|\{\{%\s*tab\b""")
_TRIMMING_MARK = re.compile(r"\{[{%]-|-[%}]\}\Z")
_CONTROL_NAMES = frozenset(["assign", "break", "case", "continue", "elif", "else", "elsif", "for", "if", "set", "when"])


class _Tag(NamedTuple):
    start: int
    end: int
    name: str  # It is empty for a value, such as `{{ page.title }}`.
    is_closing: bool
    is_statement: bool  # It is Liquid's or Jinja's `{% … %}`.


def find_template_spans(text: str, site: Site) -> Iterator[Span]:
    tags = list(_find_tags(text, site))
    partners = _pair_tags(text, tags)
    index = 0
    while index < len(tags):
        tag = tags[index]
        partner = partners.get(index)
        if partner is not None and not tag.is_closing and _holds_program(text, tag, tags[partner]):
            yield Span(tag.start, tags[partner].end, "program")
            index = partner + 1
        else:
            yield Span(tag.start, tag.end, _role(text, tag, is_paired=partner is not None))
            index += 1


def _find_tags(text: str, site: Site) -> Iterator[_Tag]:
    """Yield the tags. Code is passed over only if no program is open, as a program's backticks aren't Markdown's."""
    position = 0
    unclosed_count = 0
    while True:
        opening = find_outside_code(r"\{[{%]", text, position)
        if not opening:
            return
        tag = _read_tag(text, opening.start(), site)
        position = opening.end()
        if tag:
            yield tag
            end = _program_end(text, tag)
            unclosed_count += end is None
            position = end or tag.end
        elif text.startswith(("{{<", "{{%"), opening.start()):
            unclosed_count += 1
        if unclosed_count > MAX_UNCLOSED:
            raise UnclosedError(opening.start())


def _program_end(text: str, tag: _Tag) -> int | None:
    """Return where any program that a tag opens ends, or None if no other tag of its name follows."""
    if tag.is_closing or not _PROGRAM_NAME.fullmatch(tag.name):
        return tag.end
    same_name = re.compile(rf"\{{(?:\{{[<%]|%-?)\s*+(?P<slash>/\s*+|end)?{re.escape(tag.name)}(?![\w-])")
    match = same_name.search(text, tag.end)
    if not match:
        return None
    if match["slash"]:
        return match.start()
    return tag.end


def _read_tag(text: str, start: int, site: Site) -> _Tag | None:
    match = _SHORTCODE.match(text, start) or _STATEMENT.match(text, start)
    if match:
        return _Tag(start, match.end(), match["name"] or "", bool(match["slash"]), match.re is _STATEMENT)
    match = _VALUE.match(text, start)
    # With no builder to expand it, a value that runs over lines may have a quotation's marks in it.
    if match and (site or len(match.group().splitlines()) == 1):
        return _Tag(start, match.end(), name="", is_closing=False, is_statement=False)
    return None


def _pair_tags(text: str, tags: list[_Tag]) -> dict[int, int]:
    """Map the index of each tag that has a partner to that partner's index."""
    partners = {}
    open_indices: dict[str, list[int]] = defaultdict(list)
    for index, tag in enumerate(tags):
        closes_itself = text.endswith(("/>}}", "/%}}"), tag.start, tag.end)
        if not tag.name or closes_itself:
            continue
        if not tag.is_closing:
            open_indices[tag.name].append(index)
        elif open_indices[tag.name]:
            opening = open_indices[tag.name].pop()
            partners[opening] = index
            partners[index] = opening
    return partners


def _holds_program(text: str, opening: _Tag, closing: _Tag) -> bool:
    if opening.name == "raw":  # Over several lines it holds Markdown, in which only Liquid means nothing.
        return not is_line_end(text, opening.end)
    if opening.name == "tabpane":  # Docsy's tabs hold code by default.
        return not _TEXT_TAB.search(text, opening.start, closing.end)
    return bool(_PROGRAM_NAME.fullmatch(opening.name) or _CODE_ARGUMENT.search(text, opening.start, opening.end))


def _role(text: str, tag: _Tag, is_paired: bool) -> MaskRole:
    if _TRIMMING_MARK.search(text, tag.start, tag.end):  # Anywhere else it would join other words, or two blocks.
        return "divider"
    if tag.is_statement:
        is_alone = is_line_start(text, tag.start) and is_line_end(text, tag.end)
        if is_paired or is_alone or tag.is_closing or tag.name in _CONTROL_NAMES:
            return "divider"
        return "word"
    if tag.is_closing:
        return "close"
    if is_paired:
        return "open"
    return "word"
