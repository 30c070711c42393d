"""Find where the content of a paragraph, a heading or a table's cell is in its file.

markdown-it gives only the lines of a block, so the columns are found by searching those lines for the content.
"""

import re
from itertools import accumulate
from typing import NamedTuple

from markdown_it.token import Token

from dragoman.documents.markdown.masks import unmask

MIN_WIDTH = 40  # A paragraph of several lines is wrapped again to at least this many characters.

_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")


class SourceLines:
    """A file's lines with their line ends, and the offset at which each begins. The last offset is the file's end."""

    def __init__(self, text: str) -> None:
        self.lines: list[str] = _LINE.findall(text)
        self.offsets = list(accumulate(map(len, self.lines), initial=0))
        # A masked tag may run over lines, so a line's number in the file isn't told by its index.
        self.numbers = list(accumulate((len(_LINE.findall(unmask(line))) for line in self.lines), initial=1))


class ProseLayout(NamedTuple):
    """Whatever decides how prose may be typed in a place. Text that is right in one place is right in any like it."""

    margin: str  # The marks of its quotations, and the indent of its lists.
    begins_line: bool  # Its text could be taken for the start of another block, which can't happen after # or |.
    follows_definition: bool  # Its text could be taken for the title of the link definition in the line above.
    precedes_dashes: bool  # With even an escaped bar, its last line and the next would be taken for a table.


class ProsePlace(NamedTuple):
    """Where some prose is in its file, and how a translation has to be laid out there."""

    kind: str  # It is "paragraph", "heading", "title" or "cell".
    line: int
    start: int
    end: int
    line_end: str
    wrap_margin: str  # What its second line begins with, which may be more or less than its layout's margin.
    width: int | None  # In characters. None if the prose isn't wrapped.
    layout: ProseLayout

    def sample_with(self, text: str) -> str:
        """Return a small document that has a text in a place like this."""
        if self.kind == "cell":
            bar = "" if self.layout.begins_line else "| "
            return f"| | |\n|-|-|\n{bar}{text} | |"
        if self.kind == "title":
            return f'!!! note "{text}"'
        if self.kind == "heading" and self.layout.begins_line:
            return f"{text}\n---"
        if self.kind == "heading":
            return f"# {text}"
        if self.layout.follows_definition:  # No link has this label.
            return f"[\N{OBJECT REPLACEMENT CHARACTER}]: a\n{text}"
        return text


def prose_kind(tag: str) -> str:
    """Return the kind of the block that has this HTML tag."""
    if tag in ("th", "td"):
        return "cell"
    if tag == "p":
        return "paragraph"
    if tag == "title":
        return "title"
    return "heading"


def margin_after(prefix: str) -> str:
    """Return what a further line begins with: the marks of a quotation, and spaces in place of a list's marker."""
    return re.sub(r"[^\s>]", " ", prefix)


def join_lines(text: str) -> str:
    return " ".join(line.strip(" \t\r") for line in text.split("\n"))


def line_range(token: Token) -> range:
    """Return the indices of the lines that a block's token covers."""
    start, stop = token.map or (0, 0)
    return range(start, stop)


def locate_prose(
    inline: Token, kind: str, source: SourceLines, previous_end: int, follows_definition: bool
) -> ProsePlace | None:
    """Find an inline token's content, or return None if the file doesn't have it just as the parser gives it.

    `previous_end` is the offset at which the previous prose ends, which may be in the same table row.
    """
    first = line_range(inline).start
    contents = [content.strip() for content in inline.content.split("\n")]
    lines = source.lines[first : first + len(contents)]
    if kind == "cell":
        contents = [contents[0].replace("|", "\\|")]
        search_start = max(0, previous_end - source.offsets[first])
        columns = [lines[0].find(contents[0], search_start)]
    else:
        if "suffix" in inline.meta:  # The syntax that follows it could have the same text.
            lines[-1] = lines[-1].rstrip().removesuffix(inline.meta["suffix"])
        columns = [line.rfind(content) for line, content in zip(lines, contents, strict=True)]
    if -1 in columns:
        return None

    width = None
    is_wrapped = any(child.type == "softbreak" for child in inline.children or ())
    if is_wrapped and "is_terms" not in inline.meta:
        width = max(MIN_WIDTH, *map(len, contents))
    last = first + len(lines) - 1
    next_line = "".join(source.lines[last + 1 : last + 2])
    layout = _layout(kind, lines[0][: columns[0]], next_line, follows_definition)
    wrap_margin = layout.margin
    if len(lines) > 1:
        wrap_margin = lines[1][: columns[1]]
    return ProsePlace(
        kind=kind,
        line=source.numbers[first],
        start=source.offsets[first] + columns[0],
        end=source.offsets[last] + columns[-1] + len(contents[-1]),
        line_end=_line_end(source, first),
        wrap_margin=wrap_margin,
        width=width,
        layout=layout,
    )


def _layout(kind: str, prefix: str, next_line: str, follows_definition: bool) -> ProseLayout:
    """Return the layout of prose that has `prefix` before it in its first line."""
    begins_line = kind == "paragraph" or not (kind == "title" or "#" in prefix or "|" in prefix)
    return ProseLayout(
        margin=margin_after(prefix) if begins_line else "",
        begins_line=begins_line,
        follows_definition=begins_line and follows_definition,
        precedes_dashes=next_line.lstrip(" \t>").startswith("--"),
    )


def _line_end(source: SourceLines, index: int) -> str:
    """Return what ends a line. The file's last line may have no line end, and then counts as the line before it."""
    for line in (source.lines[index], source.lines[index - 1]):
        line_end = line.removeprefix(line.rstrip("\r\n"))
        if line_end:
            return line_end
    return "\n"
