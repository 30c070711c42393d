"""Find where the content of a paragraph, a heading or a table's cell is in its file.

markdown-it gives only the lines of a block, so the columns are found by searching those lines for the content.
"""

import re
from itertools import accumulate
from typing import NamedTuple

from markdown_it.token import Token

MIN_WIDTH = 40  # A paragraph of several lines is wrapped again to at least this many characters.

_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")


class SourceLines:
    """A file's lines with their line ends, and the offset at which each begins. The last offset is the file's end."""

    def __init__(self, text: str) -> None:
        self.lines: list[str] = _LINE.findall(text)
        self.offsets = list(accumulate(map(len, self.lines), initial=0))


class ProsePlace(NamedTuple):
    """Where some prose is in its file, and how a translation has to be laid out there."""

    start: int
    end: int
    line_break: str  # What is between two of its lines: the line end, and the margin of its quotation or list.
    width: int | None  # In characters. None if the prose isn't wrapped.
    is_paragraph: bool  # Its text could be taken for the start of another block, which can't happen after # or |.
    is_cell: bool


def line_range(token: Token) -> range:
    """Return the indices of the lines that a block's token covers."""
    start, stop = token.map or (0, 0)
    return range(start, stop)


def locate_prose(inline: Token, tag: str, source: SourceLines, previous_end: int) -> ProsePlace | None:
    """Find an inline token's content, or return None if the file doesn't have it just as the parser gives it.

    `tag` is the HTML tag of the enclosing block. `previous_end` is the offset at which the previous prose ends, which
    may be in the same table row.
    """
    first = line_range(inline).start
    contents = [content.strip() for content in inline.content.split("\n")]
    lines = source.lines[first : first + len(contents)]
    is_cell = tag in ("th", "td")
    if is_cell:
        contents = [contents[0].replace("|", "\\|")]
        search_start = max(0, previous_end - source.offsets[first])
        columns = [lines[0].find(contents[0], search_start)]
    else:
        columns = [line.rfind(content) for line, content in zip(lines, contents, strict=True)]
    if -1 in columns:
        return None

    width = None
    if any(child.type == "softbreak" for child in inline.children or ()):
        width = max(MIN_WIDTH, *map(len, contents))
    follows_hashes = tag != "p" and "#" in lines[0][: columns[0]]
    last = first + len(lines) - 1
    return ProsePlace(
        start=source.offsets[first] + columns[0],
        end=source.offsets[last] + columns[-1] + len(contents[-1]),
        line_break=_line_break(lines, columns),
        width=width,
        is_paragraph=not is_cell and not follows_hashes,
        is_cell=is_cell,
    )


def _line_break(lines: list[str], columns: list[int]) -> str:
    line_end = lines[0].removeprefix(lines[0].rstrip("\r\n")) or "\n"
    if len(lines) > 1:
        return line_end + lines[1][: columns[1]]
    # A further line keeps the marks of a quotation, and has spaces in place of a list's marker.
    return line_end + re.sub(r"[^\s>]", " ", lines[0][: columns[0]])
