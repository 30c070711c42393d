"""Lines that stay but for their labels: code, front matter, link definitions, and the tags of templates."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it.token import Token

from dragoman.documents.html.normal_form import normal_code, normal_prose, with_line_ends
from dragoman.documents.markdown.front_matter import front_matter_fields
from dragoman.documents.markdown.labels import Label, syntax_labels, title_labels
from dragoman.documents.markdown.masks import unmask
from dragoman.documents.markdown.prose import SourceLines, line_range, margin_after

_CODE_INDENT = 4
_QUOTED_VALUE = re.compile(r"""(?<=[:=-] ) *(?P<quote>["'])(?P<value>.*)(?P=quote)$""")


class CopiedLines(NamedTuple):
    """Whole lines of a file, without the last one's line end."""

    kind: str
    line: int
    start: int
    end: int
    prefix: str  # What precedes the text in its first line: a margin, a list's marker, and any indent of code.
    text: str  # As the parser gives it: without margins and fences.
    fence: str = ""  # The backticks or tildes that open fenced code.
    label: str = ""  # A fence's info string, or a link definition's label.
    is_unclosed: bool = False  # A fence opens it, and only the end of its container closes it.
    labels: Sequence[Label] = ()  # Their offsets count from `start`.

    @property
    def segment_count(self) -> int:
        return len(self.labels)


def read_front_matter(text: str) -> CopiedLines:
    labels = [Label(field.start, field.end, field.text, field.write) for field in front_matter_fields(text)]
    text = text.rstrip("\r\n")
    return CopiedLines("front matter", line=1, start=0, end=len(text), prefix="", text=text, labels=labels)


def read_copied(token: Token, kind: str, source: SourceLines) -> CopiedLines:
    """Read the lines of a block's token."""
    lines = line_range(token)
    first_line = source.lines[lines.start].rstrip("\r\n")
    last_line = source.lines[lines.stop - 1].rstrip("\r\n")
    copied = CopiedLines(
        kind=kind,
        line=source.numbers[lines.start],
        start=source.offsets[lines.start],
        end=source.offsets[lines.stop - 1] + len(last_line),
        prefix=_prefix(first_line, token),
        text=token.content.removesuffix("\n"),
    )
    if token.type == "fence":
        code_line_count = len(SourceLines(token.content).lines)
        has_closing_line = len(lines) == code_line_count + 2
        is_unclosed = not (has_closing_line and token.markup in last_line)
        return copied._replace(fence=token.markup, label=token.info, is_unclosed=is_unclosed)
    if token.type == "definition":
        typed = "".join(source.lines[lines.start : lines.stop])
        labels = title_labels(typed, token.meta["title"], is_definition=True)
        text = f"{token.meta['url']} {token.meta['title']}"
        return copied._replace(text=text, label=token.meta["id"], labels=labels)
    if token.type == "template" and len(lines) == 1:
        labels = syntax_labels(first_line.removeprefix(copied.prefix))
        return copied._replace(labels=[label.moved(len(copied.prefix)) for label in labels])
    return copied


def copied_content(copied: CopiedLines) -> str:
    """Return the text in a form that formatters don't change."""
    if copied.kind == "code":
        return normal_code(unmask(f"{copied.label.strip()}\n{copied.text}"))
    if copied.kind == "template":
        return normal_code(unmask(copied.text).strip())
    if copied.kind == "front matter":
        lines = normal_code(copied.text).split("\n")
        return "\n".join(_QUOTED_VALUE.sub(r"\g<value>", line.rstrip()) for line in lines if line.strip())
    return normal_prose(unmask(f"{copied.label} {copied.text}"))


def carry_copied(place: CopiedLines, copied: CopiedLines, typed: str, line_end: str | None) -> str | None:
    """Return the lines that put `copied`, which its own file has as `typed`, in the place of other lines."""
    if place.kind == "definition" and copied.label != place.label:  # The links that use it would break.
        return None
    is_same_layout = copied.prefix == place.prefix and bool(copied.fence) == bool(place.fence)
    if is_same_layout and (place.is_unclosed or not copied.is_unclosed):
        return with_line_ends(unmask(typed), line_end)
    if place.kind == "code":
        return with_line_ends(_write_code(place, copied), line_end)
    if place.kind in ("definition", "template") and len(typed.splitlines()) == 1:
        return place.prefix + typed.removeprefix(copied.prefix)
    if place.kind == "html":
        return with_line_ends(_with_margin(copied.text.lstrip(" ").split("\n"), place.prefix), line_end)
    return None


def _prefix(line: str, token: Token) -> str:
    if token.type == "fence":
        return line[: line.index(token.markup)]
    if token.type == "definition":
        return line[: line.index("[")]
    text, _, _ = token.content.partition("\n")
    if token.type != "code_block":
        text = text.lstrip()
    if line.endswith(text):
        return line.removesuffix(text)
    # The indent ends within a tab, and the parser has made spaces of the rest of that tab.
    unindented = text.lstrip(" ")
    indent = line.removesuffix(unindented).expandtabs(_CODE_INDENT)
    return indent.removesuffix(text.removesuffix(unindented))


def _write_code(place: CopiedLines, code: CopiedLines) -> str:
    """Write code with another margin. It is fenced unless both are indented, as an indent can't follow a list."""
    lines = code.text.split("\n")
    fence = code.fence or place.fence
    if not fence:
        return _with_margin(lines, place.prefix)
    while any(line.strip().startswith(fence) for line in lines):
        fence += fence[0]
    prefix = place.prefix
    if not place.fence:
        prefix = prefix.expandtabs(_CODE_INDENT)[:-_CODE_INDENT]
    return _with_margin([fence + code.label, *lines, fence], prefix)


def _with_margin(lines: list[str], prefix: str) -> str:
    margin = margin_after(prefix)
    if margin.endswith(">"):  # The mark of a quotation would take a space from the line.
        margin += " "
    strings = [prefix + lines[0]]
    for line in lines[1:]:
        if line:
            strings.append(margin + line)
        else:
            strings.append(margin.rstrip())
    return "\n".join(strings)
