"""Rules of markdown-it for where MDX, kramdown and Python-Markdown end a block otherwise than CommonMark does."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from dragoman.documents.html.runs import KEPT_ELEMENTS
from dragoman.documents.html.tokens import INLINE_ELEMENTS
from dragoman.documents.markdown.site_blocks import (
    BODY_INDENT,
    ENDS_PROSE,
    MARKDOWN_ELEMENT,
    line_text,
    push_template,
    read_body,
)

_TAG_NAME = re.compile(r"</?(?P<name>[\w-]+)")
_OPENING_TAG = re.compile(r"<\w[^<>]*+(?<!/)>")
_COMMENT_BEFORE_TEXT = re.compile(r"<!--(?:(?!-->).)*+-->.")
_CLOSING_TAG = re.compile(r"</(?:div|details|figure|section)>")
_ELEMENT_OF_TEXT = re.compile(r"<(?:p|h[1-6]|dt|span|summary)\s")  # It holds no blocks.
_OPAQUE_STARTS = ("<!", "<?", "<pre", "<script", "<style", "<textarea")

_BlockRule = Callable[[StateBlock, int, int, bool], bool]


def add_older_blocks(parser: MarkdownIt) -> None:
    """Make a parser read HTML and lists as kramdown and Python-Markdown do."""
    parser.block.ruler.at("html_block", _html_element_rule, {"alt": ENDS_PROSE})
    parser.block.ruler.before("code", "rest_of_list", _rest_of_list_rule)
    parser.block.ruler.before("code", "element_body", _element_body_rule)


def ignore_indents(parser: MarkdownIt) -> None:
    """Make a parser read blocks as MDX does, which has neither indented code nor blocks of HTML."""
    parser.disable(["code", "html_block"])
    parser.block.ruler.at("lheading", _ending_at_any_indent(rules_block.lheading))
    parser.block.ruler.at("paragraph", _ending_at_any_indent(rules_block.paragraph))


def _html_element_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match HTML as a parser does for which an element goes on over blank lines, and ends with its closing tag."""
    is_followed_by_tag = line_text(state, line + 1).startswith("<")
    if not silent and _CLOSING_TAG.fullmatch(line_text(state, line)) and not is_followed_by_tag:
        push_template(state, line, line + 1)
        return True
    tag = _TAG_NAME.match(line_text(state, line))
    if tag and tag["name"] in INLINE_ELEMENTS and tag["name"] not in KEPT_ELEMENTS:  # It is within a paragraph.
        return False
    if silent and _COMMENT_BEFORE_TEXT.match(line_text(state, line)):
        return False
    is_html = rules_block.html_block(state, line, line + 1, silent)
    if not is_html or silent:
        return is_html
    state.tokens.pop()  # Only its first line has been read.
    is_opaque = line_text(state, line).lower().startswith(_OPAQUE_STARTS)
    if not is_opaque:
        end_line = _end_before_markdown(state, line + 1, end_line)
    rules_block.html_block(state, line, end_line, silent)
    while _leaves_element_open(state, state.line - 1):
        following = state.skipEmptyLines(state.line)
        if following >= end_line or not state.is_code_block(following):
            break
        while following < end_line and not state.isEmpty(following):
            following += 1
        state.line = following
    if not is_opaque:
        state.line = _next_markdown_element(state, line + 1, state.line)
    token = state.tokens[-1]
    token.map = [line, state.line]
    token.content = state.getLines(line, state.line, state.blkIndent, True)
    return True


def _end_before_markdown(state: StateBlock, first_line: int, end_line: int) -> int:
    """Return how far HTML is to be searched for its end, so that no line is searched again for the next element."""
    line = first_line
    while line < end_line and not state.isEmpty(line) and state.sCount[line] >= state.blkIndent:
        if _opens_markdown_element(state, line):
            return line
        line += 1
    return end_line


def _opens_markdown_element(state: StateBlock, line: int) -> bool:
    return not state.is_code_block(line) and bool(re.match(MARKDOWN_ELEMENT, line_text(state, line)))


def _next_markdown_element(state: StateBlock, first_line: int, end_line: int) -> int:
    """Return the first of some lines of HTML that opens an element with Markdown in it, or else their end."""
    for line in range(first_line, end_line):
        if _opens_markdown_element(state, line):
            return line
    return end_line


def _leaves_element_open(state: StateBlock, line: int) -> bool:
    """Tell whether a line of HTML is indented or opens an element, so that more of it is to come."""
    text = line_text(state, line)
    if re.fullmatch(MARKDOWN_ELEMENT, text):
        return False
    return state.sCount[line] > state.blkIndent or bool(_OPENING_TAG.fullmatch(text))


def _rest_of_list_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match what is indented after a list, and belongs to its last item wherever that item's text begins."""
    if not state.is_code_block(line) or not state.tokens or not state.tokens[-1].type.endswith("list_close"):
        return False
    read_body(state, line, end_line, state.blkIndent + BODY_INDENT)
    return True


def _element_body_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match the Markdown within an element of HTML, where it is indented only for the looks of the source."""
    if line == 0 or not state.is_code_block(line) or not re.fullmatch(MARKDOWN_ELEMENT, line_text(state, line - 1)):
        return False
    may_be_code = state.sCount[line] - state.sCount[line - 1] >= BODY_INDENT
    if may_be_code and not _ELEMENT_OF_TEXT.match(line_text(state, line - 1)):
        return False
    read_body(state, line, end_line, state.sCount[line])
    return True


def _ending_at_any_indent(rule: _BlockRule) -> _BlockRule:
    """Make a paragraph end where another block begins, however far that is indented, as MDX has no indented code."""

    def ending_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
        outer_end = state.lineMax
        state.lineMax = _next_indented_block(state, line)
        is_match = rule(state, line, min(end_line, state.lineMax), silent)
        state.lineMax = outer_end
        return is_match

    return ending_rule


def _next_indented_block(state: StateBlock, line: int) -> int:
    """Return the line at which an indented block ends the paragraph at `line`, or else the last that it may reach."""
    rules = state.md.block.ruler.getRules("paragraph")
    outer_type = state.parentType
    state.parentType = "paragraph"
    line += 1
    while line < state.lineMax and not state.isEmpty(line):
        if state.sCount[line] >= 0 and any(rule(state, line, state.lineMax, True) for rule in rules):
            break
        line += 1
    state.parentType = outer_type
    if line < state.lineMax and state.sCount[line] - state.blkIndent >= BODY_INDENT:
        return line
    return state.lineMax
