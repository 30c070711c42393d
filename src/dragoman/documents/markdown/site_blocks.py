"""Rules of markdown-it for the blocks that docs sites add: admonitions, tabs, definitions, notes and lines of tags.

They make two kinds of token of their own. A "template" is lines of syntax that are copied, and a "title_open" precedes
the inline token of a title. The blocks within a container are tokens as they are anywhere.
"""

import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.masks import is_line_of_tags, unmask

# As in `{ .class }` and `{: key=value }`.
ATTRIBUTE_LIST = r"\{(?:\ *+[#.][^\s{}]|:|\ *+[\w-]++=|\ data-)[^{}\n]{0,400}\}"
MARKDOWN_ELEMENT = r"<\w++(?=[^<>]*?\smarkdown[=\s>])[^<>]*+>"  # The content of this element is Markdown.
# As in `$x$`, but not a price. It doesn't run out of a link's text as in `[$ref]`, though it may have an interval.
FORMULA = r"(?<![\w$])\$(?![^$(\[\]]{1,400}\](?![\w\\-]))[^\s$\d`][^$\r\n`]{0,400}(?<!\s)\$(?!\w)"

BODY_INDENT = 4
# MkDocs indents the body of an admonition or a tab.
_INDENTING_HEADER = re.compile(
    r"""
    (?: !!! | \?\?\?\+? | ===[!+]{0,2} (?= \ ++ " ) ) \ ? (?= [\w" ] ) [\w -]*+ (?: " (?P<title> .* ) " )?
    """,
    re.VERBOSE,
)
# Docusaurus, VitePress and MkDocs' blocks close a body with another such line.
_FENCE = re.compile(
    r"""
    :{3,}+ \ *+ (?: [A-Za-z][\w.-]*+ (?: \[ (?P<label> .* ) \] | \ ++ (?P<title> [^\s{] .*? ) )? )?
    (?: \ ? \{ .{0,999} \} )?
    | /{3,}+ \ *+ (?: (?: html | figure-caption | table-caption | caption ) \b .*
                    | [\w-]++ \ *+ (?: \| \ *+ (?P<argument> .* ) )? )?
    """,
    re.VERBOSE,
)
_ELEMENT_OF_PROSE = re.compile(rf"{MARKDOWN_ELEMENT}\s*+(?P<prose>.*\S)\s*</\w++>", re.DOTALL)
_OPTION = re.compile(r"[\w-]+:(?: |$)")
_SYNTAX_LINE = re.compile(
    rf"""
    {ATTRIBUTE_LIST}
    | -++8<-++ \ ++ \S .*                                         # A snippet of MkDocs.
    | \*\[ [^\]]++ \] \ ?: .*                                     # An abbreviation.
    | {MARKDOWN_ELEMENT}
    """,
    re.VERBOSE,
)
_VERBATIM_FENCE = re.compile(r"-++8<-++|\$\$")  # A list of snippets, or a formula.
_DEFINITION_MARK = re.compile(r":[ \t]++(?=\S)")
_FOOTNOTE_START = re.compile(r"\[\^[^\]\s]{1,80}\]:")

ENDS_PROSE = ["paragraph", "reference", "blockquote"]


def add_site_blocks(parser: MarkdownIt, dialect: Dialect) -> None:
    def tags_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
        text = line_text(state, line)
        if not is_line_of_tags(text, dialect.is_mdx) and not _SYNTAX_LINE.fullmatch(text):
            return False
        if not silent:
            push_template(state, line, line + 1)
        return True

    ruler = parser.block.ruler
    for rule in (tags_rule, _indenting_header_rule, _fence_rule, _element_rule, _definition_rule):
        ruler.before("fence", rule.__name__, rule, {"alt": ENDS_PROSE})
    ruler.before("fence", "verbatim", _verbatim_rule)
    ruler.before("reference", "footnote", _footnote_rule)


def line_text(state: StateBlock, line: int) -> str:
    """Return a line without its margin and the white space at its end."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def push_template(state: StateBlock, line: int, end_line: int) -> None:
    token = state.push("template", "", 0)
    token.map = [line, end_line]
    token.content = state.getLines(line, end_line, state.sCount[line], False)
    state.line = end_line


def _push_header(state: StateBlock, line: int, header: re.Match[str]) -> None:
    """Make the tokens of the line that opens or closes a container. The pattern's last group is any title."""
    if not header.lastgroup or not header[header.lastgroup].strip():
        push_template(state, line, line + 1)
        return
    state.push("title_open", "title", 1)
    start, end = header.span(header.lastgroup)
    title = _push_inline(state, line_text(state, line)[start:end].strip(), line, line + 1)
    title.meta["suffix"] = line_text(state, line)[end:]
    if header.string.startswith("==="):
        title.meta["is_tab"] = True
    state.push("title_close", "title", -1)


def _push_inline(state: StateBlock, content: str, line: int, end_line: int) -> Token:
    inline = state.push("inline", "", 0)
    inline.map = [line, end_line]
    inline.content = content
    inline.children = []
    state.line = end_line
    return inline


def _indented_end(state: StateBlock, line: int, end_line: int, indent: int) -> int:
    """Return the line after the last of those from `line` on that have at least some indent."""
    end = line
    while line < end_line and (state.isEmpty(line) or state.sCount[line] >= indent):
        line += 1
        if not state.isEmpty(line - 1):
            end = line
    return end


def read_body(state: StateBlock, line: int, end_line: int, indent: int) -> None:
    """Read some lines as the blocks within a container, up to the first block with less than its indent."""
    outer_indent = state.blkIndent
    outer_end = state.lineMax
    state.blkIndent = indent
    state.lineMax = end_line
    state.line = line
    state.push("body_open", "", 1).map = [line, end_line]
    state.md.block.tokenize(state, line, end_line)
    state.push("body_close", "", -1)
    state.blkIndent = outer_indent
    state.lineMax = outer_end


def _indenting_header_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    header = _INDENTING_HEADER.fullmatch(line_text(state, line))
    if not header or silent:
        return bool(header)
    _push_header(state, line, header)
    indent = state.sCount[line] + BODY_INDENT
    read_body(state, line + 1, _indented_end(state, line + 1, end_line, indent), indent)
    return True


def _fence_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    text = line_text(state, line)
    if text.startswith(":::"):  # MDX would take its attributes for an expression.
        text = unmask(text)
    header = _FENCE.fullmatch(text)
    if not header or silent:
        return bool(header)
    _push_header(state, line, header)
    # The options of a block, or of an object whose documentation is generated, are YAML.
    options_end = _indented_end(state, line + 1, end_line, state.sCount[line] + BODY_INDENT)
    if options_end > line + 1 and _OPTION.match(line_text(state, line + 1)):
        push_template(state, line + 1, options_end)
    return True


def _element_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match an element whose Markdown begins in the line of its tag, as in `<p markdown="1">Some *text*</p>`."""
    opening = re.match(rf"{MARKDOWN_ELEMENT}.", line_text(state, line))
    if not opening:
        return False
    closing_tag = re.sub(r"<(\w+).*", r"</\1>", opening.group())
    last = line
    while closing_tag not in line_text(state, last):
        last += 1
        if last >= end_line or state.isEmpty(last) or re.match(MARKDOWN_ELEMENT, line_text(state, last)):
            return False
    element = _ELEMENT_OF_PROSE.fullmatch(state.getLines(line, last + 1, state.blkIndent, False).strip())
    if element and not silent:
        state.push("paragraph_open", "p", 1)
        prose = _push_inline(state, element["prose"], line, last + 1)
        prose.meta["suffix"] = closing_tag
        state.push("paragraph_close", "p", -1)
    return bool(element)


def _verbatim_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    fence = line_text(state, line)
    if not _VERBATIM_FENCE.fullmatch(fence):
        return False
    for last in range(line + 1, end_line):
        if line_text(state, last).endswith(fence[-2:]):
            push_template(state, line, last + 1)
            return True
        if state.isEmpty(last):
            break
    return False


def _definition_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match a term's definition, which begins with a colon, and is indented as a list's item is."""
    mark = _DEFINITION_MARK.match(line_text(state, line))
    if not mark or silent:
        return bool(mark)
    if len(state.tokens) > 1 and state.tokens[-1].type == "paragraph_close":
        state.tokens[-2].meta["is_terms"] = True
    shift = state.tShift[line]
    column = state.sCount[line]
    indent = column + min(len(mark.group().expandtabs(BODY_INDENT)), BODY_INDENT)
    state.tShift[line] += mark.end()
    state.sCount[line] = indent
    read_body(state, line, end_line, indent)
    state.tShift[line] = shift
    state.sCount[line] = column
    return True


def _footnote_rule(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Match a footnote, whose further blocks are indented. Its mark stays in its first paragraph."""
    if not _FOOTNOTE_START.match(line_text(state, line)):
        return False
    rules_block.paragraph(state, line, end_line, silent)
    read_body(state, state.line, end_line, state.blkIndent + BODY_INDENT)
    return True
