"""Markdown, with GitHub's tables and front matter. Only the prose changes, and the rest stays byte for byte."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any, NamedTuple

from markdown_it.token import Token

from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.html import document as html
from dragoman.documents.markdown.inline import MAX_NESTING, PARSER, Markup, escaped, pieces_of, written
from dragoman.documents.segments import Segment
from dragoman.errors import DragomanError
from dragoman.text.edits import Edit, Edited
from dragoman.text.encodings import Decoded, decode
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

MIN_WIDTH = 40  # To which a paragraph of several lines is wrapped again.

_FRONT_MATTER = re.compile(
    r"(---(?=[ \t]*\r?\n(?:#.*\n|\s*\n)*+[^\s:][^:\n]*+:\s)|\+\+\+)[ \t]*\r?\n(?:.*\n)*?(?:\1|\.\.\.)[ \t]*\r?(?:\n|\Z)"
)
_TEMPLATE_CODE = re.compile(r"\{%-? *(end)?highlight\b|\{\{< *(/)?highlight\b")  # Of Jekyll and Hugo.


class _Prose(NamedTuple):
    """Prose is the content of a paragraph, a heading or a table's cell, and its place in the file."""

    start: int
    end: int
    line_start: str  # What each further line begins with: the line end, and the marks of its quotation or list.
    width: int | None
    is_paragraph: bool
    is_cell: bool
    images: list[Markup]  # Their descriptions are the units just before its own.


class _Html(NamedTuple):
    start: int
    end: int
    document: Document[Any, Any]


class Skeleton(NamedTuple):
    decoded: Decoded
    blocks: list[_Prose | _Html]
    references: dict[str, Any]


def extract(file: InputFile) -> Document[Any, Skeleton]:
    decoded, environment = decode(file.content, file.name, file.encoding), dict[str, Any]()
    front = match[0] if (match := _FRONT_MATTER.match(decoded.text)) else ""
    lines = re.findall(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+", decoded.text)
    starts = list(accumulate(map(len, lines), initial=0))
    tokens = PARSER.parse("\n" * front.count("\n") + decoded.text[len(front) :], environment)
    units, blocks, warnings, done = list[Segment[Any]](), list[_Prose | _Html](), list[DocumentWarning](), 0
    in_code, anchors = False, list[str]()
    for parent, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        first, stop = token.map or (0, 0)
        if token.level >= MAX_NESTING - 1:
            raise DragomanError(f"{file.name}, line {first + 1} is nested over {MAX_NESTING} deep. Flatten it.")
        switches = list(_TEMPLATE_CODE.finditer(re.sub("`[^`]*`", "", token.content))) if token.type == "inline" else []
        if switches or in_code:
            in_code = not any(switches[-1].groups()) if switches else True
        elif token.type == "html_block":
            found = list(_html_block(file, decoded.text, starts[first], starts[stop], token))
            if not found and has_letters(re.sub("<[^>]*>", "", token.content)):
                warnings.append(DocumentWarning(TranslationWarning(WarningKind.MARKUP_LOST), first + 1))
            for block in found:
                blocks.append(block)
                units += [replace(unit, line=unit.line + first) for unit in block.document.segments]
        elif token.type == "inline" and token.content:
            prose = _located(token, parent.tag, lines, starts, done)
            described: list[tuple[Markup, str]] = []
            pieces = list(pieces_of(token.children or (), token.content, described))
            anchors += (href for each in token.children or () if (href := str(each.attrs.get("href")))[:1] == "#")
            if prose:
                blocks.append(prose._replace(images=[image for image, _ in described]))
                units += [*(Segment[Any](first + 1, [text]) for _, text in described), Segment(first + 1, pieces)]
                done = prose.end
            elif has_letters(token.content):
                warnings.append(DocumentWarning(TranslationWarning(WarningKind.MARKUP_LOST), first + 1))
    named = set(re.findall(r"""(?:\{#|\b(?:id|name)=["'])([^"'}\s]*)""", decoded.text))
    if loose := [anchor for anchor in dict.fromkeys(anchors) if anchor[1:] and anchor[1:] not in named]:
        warnings.append(DocumentWarning(TranslationWarning(WarningKind.HEADING_LINKS, *loose)))
    return Document(file, units, Skeleton(decoded, blocks, environment.get("references", {})), warnings=warnings)


def render(document: Document[Any, Skeleton]) -> bytes:
    (decoded, blocks, references), found = document.skeleton, iter(document.segments)
    edits = []
    for block in blocks:
        if isinstance(block, _Html):
            own = list(islice(found, len(block.document.segments)))
            text = html.render(replace(block.document, segments=own)).decode()
            if PARSER.parse(text)[0].type != "html_block":  # An inline tag begins one only on a line of its own.
                margin = block.start - decoded.text.rfind("\n", 0, block.start) - 1
                text = re.sub(r"(?<=>) ?", "\n" + " " * margin, text, count=1)
            edits.append(Edit(block.start, block.end, text))
            continue
        descriptions = [unit.target for unit in islice(found, len(block.images))]
        for image, description in zip(block.images, descriptions, strict=True):
            image.text = f"![{escaped(str(description[0]))}{image.after_description}" if description else image.text
        unit = next(found)
        if unit.is_translated or any(descriptions):
            text = written(unit.target_or_source, references, block.is_paragraph, block.width)
            text = re.sub(r"(?<!\\)((?:\\\\)*)\|", r"\1\\|", text) if block.is_cell else text
            edits.append(Edit(block.start, block.end, text.replace("\n", block.line_start)))
    text = Edited(decoded.text, edits).text
    return decoded.encoded(text) if decoded.has_mark else text.encode()


def _located(token: Token, tag: str, lines: list[str], starts: list[int], done: int) -> _Prose | None:
    """Find an inline token's content in the file, of which markdown-it gives only the lines."""
    first, parts, is_cell = (
        (token.map or [0])[0],
        [part.strip() for part in token.content.split("\n")],
        tag in ("th", "td"),
    )
    own = lines[first : first + len(parts)]
    if is_cell:
        parts = [parts[0].replace("|", "\\|")]
        columns = [own[0].find(parts[0], max(0, done - starts[first]))]
    else:
        columns = [line.rfind(part) for line, part in zip(own, parts, strict=True)]
    if min(columns) < 0:
        return None
    line_end = own[0][len(own[0].rstrip("\r\n")) :] or "\n"
    margin = own[1][: columns[1]] if len(own) > 1 else re.sub(r"[^\s>]", " ", own[0][: columns[0]])
    is_wrapped = any(child.type == "softbreak" for child in token.children or ())
    end = starts[first + len(own) - 1] + columns[-1] + len(parts[-1])
    width = max(MIN_WIDTH, *map(len, parts)) if is_wrapped else None
    is_paragraph = not is_cell and (tag == "p" or "#" not in own[0][: columns[0]])
    return _Prose(starts[first] + columns[0], end, line_end + margin, width, is_paragraph, is_cell, [])


def _html_block(file: InputFile, text: str, start: int, end: int, token: Token) -> Iterator[_Html]:
    """Yield a block of HTML to translate as such, unless a quotation's marks run through it, or it is malformed."""
    first = start + max(0, text[start:end].find(token.content.lstrip().partition("\n")[0]))
    if text[first:end].split() == token.content.split():
        with suppress(DragomanError):
            yield _Html(first, end, html.extract(file._replace(content=text[first:end].encode(), encoding="utf-8")))
