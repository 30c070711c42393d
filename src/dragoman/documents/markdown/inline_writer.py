"""Write a translated fragment as Markdown, in which only the codes are markup."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.html.document import ESCAPED_SPACE
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.escaping import escape, escape_character, escape_line_start
from dragoman.documents.markdown.inline_reader import InlineMarkup
from dragoman.documents.markdown.masks import MASK, is_line_of_tags
from dragoman.documents.markdown.parser import EMOJI, STANDARD_PARSER
from dragoman.documents.markdown.prose import ProsePlace

References = dict[str, Any]  # A document's link definitions, as markdown-it keeps them.

_SAFE_LINE_START = re.compile(
    r"""
    [^\W\d_]               # A letter.
    | [*\[("„“«]+ \w       # Emphasis, a bracket or a quote mark, directly before a word.
    | ` [^`]               # A code span, but not a fence.
    """,
    re.VERBOSE,
)
_DROPPED_SPACE = re.compile(r"\A[^\S \n]|[^\S \n]\Z")  # The parser strips even a no-break space from a block.
_UNESCAPED_BAR = re.compile(r"(?<!\\)(?P<backslashes>(?:\\\\)*)\|")
_EMPHASIS_TAG = re.compile("</?(?:em|strong|s)>")
_BREAKABLE_SPACE = "\0"  # It stands for a space of the prose, where a line may end. Spaces in markup stay spaces.


def write_inline(fragment: Fragment[InlineMarkup], references: References, place: ProsePlace, dialect: Dialect) -> str:
    """Write a fragment as Markdown that is one block in a place. Its lines have no margin yet."""
    fragment = _move_spaces_out_of_emphasis(_without_nested_links(fragment))
    text = _write_with_working_emphasis(fragment, references, dialect)
    if place.width:
        text = _wrap(text, place.width)
    text = text.replace(_BREAKABLE_SPACE, " ").rstrip(" ")
    text = _DROPPED_SPACE.sub(lambda match: f"&#{ord(match.group())};", text)
    if place.kind == "cell":
        text = _UNESCAPED_BAR.sub(r"\g<backslashes>\\|", text)
    elif place.layout.precedes_dashes:
        text = text.replace("\\|", "&#124;")
    if place.layout.follows_definition and text.startswith(("'", '"', "(")):
        text = escape_character(text[0], dialect) + text[1:]

    lines = text.split("\n")
    for index, line in enumerate(lines):
        if not line.strip() or (place.layout.begins_line and _opens_other_block(line, index == 0, dialect)):
            lines[index] = ESCAPED_SPACE + line  # This keeps the line in its block.
    return "\n".join(lines)


def _opens_other_block(line: str, is_first: bool, dialect: Dialect) -> bool:
    """Tell whether a tag, a comment or a code span has moved to a line's start, where it would begin a block."""
    if is_line_of_tags(_EMPHASIS_TAG.sub("", line), dialect.is_mdx):
        return True
    if not line.startswith(("<", "`", "~")):
        return False
    if dialect.is_mdx and line.startswith("<"):
        return False
    sample = line if is_first else f"a\n{line}"
    return STANDARD_PARSER.parse(sample)[-1].type != "paragraph_close"


def _without_nested_links(fragment: Fragment[InlineMarkup]) -> Fragment[InlineMarkup]:
    """Move a link or a footnote's mark that has landed within a link to its end, as links don't nest."""
    parts: Fragment[InlineMarkup] = []
    inner_parts: Fragment[InlineMarkup] = []
    depth = 0
    for part in fragment:
        role = part.role if isinstance(part, Code) and part.name == "link" else None
        if role == "open":
            depth += 1
        if role == "open" and depth > 1:
            inner_parts.append(" ")
        is_mark = isinstance(part, Code) and part.payload.text.startswith("[^")
        if depth > 1 or (depth == 1 and is_mark):
            inner_parts.append(part)
        else:
            parts.append(part)
        if role == "close":
            depth -= 1
        if depth == 0 and inner_parts:
            parts += _without_nested_links(inner_parts)
            inner_parts = []
    return parts + inner_parts


def _move_spaces_out_of_emphasis(fragment: Fragment[InlineMarkup]) -> Fragment[InlineMarkup]:
    """Move the spaces at the edges of emphasis outside it, since `* word*` isn't emphasis.

    Neighbouring texts are joined.
    """
    parts: Fragment[InlineMarkup] = []
    for part in _without_empty(fragment):
        if not parts:
            parts.append(part)
            continue
        previous = parts.pop()
        if isinstance(previous, str) and isinstance(part, str):
            parts.append(previous + part)
        elif isinstance(previous, str) and _is_emphasis(part, "close"):
            text = previous.rstrip(" ")
            spaces = previous.removeprefix(text)
            parts += _without_empty([text, part, spaces])
        elif isinstance(part, str) and _is_emphasis(previous, "open"):
            text = part.lstrip(" ")
            spaces = part.removesuffix(text)
            parts += _without_empty([spaces, previous, text])
        else:
            parts += [previous, part]
    return parts


def _is_emphasis(part: str | Code[InlineMarkup], role: CodeRole) -> bool:
    return isinstance(part, Code) and part.role == role and part.payload.is_emphasis


def _without_empty(fragment: Fragment[InlineMarkup]) -> Fragment[InlineMarkup]:
    return [part for part in fragment if part != ""]


def _write_with_working_emphasis(fragment: Fragment[InlineMarkup], references: References, dialect: Dialect) -> str:
    """Spell emphasis as the source does if that takes effect, or else with stars, or else as HTML, which always does.

    Whether a star or an underscore takes effect depends on the characters around it, which translation changes.
    """
    as_in_source = _write(fragment, dialect, lambda markup: markup.text)
    as_html = _write(fragment, dialect, lambda markup: markup.as_html or markup.text)
    if as_in_source == as_html:
        return as_in_source
    intended = _to_html(as_html, references)
    if _to_html(as_in_source, references) == intended:
        return as_in_source
    with_stars = _write(fragment, dialect, lambda markup: markup.with_stars or markup.text)
    if _to_html(with_stars, references) == intended:
        return with_stars
    return as_html


def _to_html(text: str, references: References) -> str:
    return str(STANDARD_PARSER.renderInline(text.replace(_BREAKABLE_SPACE, " "), {"references": references}))


def _write(fragment: Fragment[InlineMarkup], dialect: Dialect, spell: Callable[[InlineMarkup], str]) -> str:
    """Join a fragment's escaped text and its markup. The text's spaces are written as `_BREAKABLE_SPACE`."""
    strings: list[str] = []
    link_start = 0
    for part, following in pairwise([*fragment, ""]):
        if isinstance(part, Code):
            string = spell(part.payload)
            if string == "[":
                link_start = len(strings) + 1
            elif part.payload.short_tail and _is_still_its_label("".join(strings[link_start:]), string, following):
                string = part.payload.short_tail
            if strings:
                strings[-1] = _prepare_for_markup(strings[-1], string)
        else:
            begins_line = not strings or strings[-1].endswith("\n")
            string = escape_line_start(part, dialect) if begins_line else escape(part, dialect)
            if strings and EMOJI.fullmatch(strings[-1]) and string[:1].isalnum():
                string = f" {string}"
            string = string.replace(" ", _BREAKABLE_SPACE)
        if string:
            strings.append(string)
    return "".join(strings).strip(_BREAKABLE_SPACE)


def _is_still_its_label(link_text: str, tail: str, following: str | Code[InlineMarkup]) -> bool:
    """Tell whether a link can do without its label, as its text is unchanged and what follows is harmless."""
    if isinstance(following, Code):
        following = following.payload.text
    return tail == f"][{link_text.replace(_BREAKABLE_SPACE, ' ')}]" and not following.startswith(("(", "[", ":"))


def _prepare_for_markup(text: str, markup: str) -> str:
    """Return a text, changed if its end would alter the markup that follows."""
    if markup.startswith("[") and text.endswith("!"):  # The link would become an image.
        text = text.removesuffix("!") + "\\!"
    if text[-1].isalnum() and EMOJI.match(markup):  # It would be taken for a part of the word.
        text += _BREAKABLE_SPACE
    if markup.endswith("\n"):  # Spaces before a line end could make it a hard break.
        text = text.rstrip(_BREAKABLE_SPACE)
    return text


def _wrap(text: str, width: int) -> str:
    """Break lines at the prose's spaces, but never before a word that could begin a block."""
    first_word, *words = text.split(_BREAKABLE_SPACE)
    strings = [first_word]
    column = _column_after(first_word, 0)
    has_only_tags = _has_only_tags(first_word)  # Such a line would be a block.
    for word in words:
        follows_text = strings[-1][-1:].strip() != "" and not has_only_tags
        may_break = follows_text and _SAFE_LINE_START.match(word)
        first_line, _, _ = word.partition("\n")
        is_too_long = column + 1 + len(first_line) > width
        separator = "\n" if may_break and is_too_long else " "
        strings.append(separator + word)
        column = _column_after(separator + word, column)
        has_only_tags = (has_only_tags or "\n" in word) and _has_only_tags(word)
    return "".join(strings)


def _has_only_tags(text: str) -> bool:
    """Tell whether the last line of a text has nothing but masks."""
    _, _, last_line = text.rpartition("\n")
    return not MASK.sub("", last_line)


def _column_after(text: str, column: int) -> int:
    _, line_end, last_line = text.rpartition("\n")
    if line_end:
        return len(last_line)
    return column + len(text)
