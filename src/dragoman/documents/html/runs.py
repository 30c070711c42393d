"""Gather a page's tokens into runs. A run is the text and inline tags between two block tags, and is one segment."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.html.tokens import SERVER_CODE, VOID_ELEMENTS, Token
from dragoman.documents.patterns import insert_codes
from dragoman.text.words import has_letters

HtmlPayload = str | range
"""A code holds a template's tag as a string, or else the indices of its tokens, whose attributes may yet change."""

SPACES = " \t\r\n\f"

KEPT_ELEMENTS = frozenset("code kbd math pre rp rt samp script style svg textarea tt var xmp".split())  # noqa: SIM905
# Any other element that is kept whole is read as a word.
_ROLE_OF_KEPT_ELEMENT: dict[str, CodeRole] = {
    "sub": "note",
    "sup": "note",
    "svg": "point",
    "img": "point",
    "rp": "point",
    "rt": "point",
}
_TEMPLATE_TAGS = (
    r"\{\{.{0,400}?\}\}\}?",  # {{ value }}, perhaps with three braces
    r"\{%.{0,400}?%\}",  # {% statement %}
    r"\{#.{0,400}?#\}",  # {# comment #}
    r"<%.{0,400}?%>",  # <% code %>
    SERVER_CODE,
)
TEMPLATE_TAG = re.compile("|".join(_TEMPLATE_TAGS), re.DOTALL)
_PRINTING_TAGS = ("{{", "<%=", "<?=", "<?php echo")
_MAX_NOTE_TOKENS = 20  # A footnote's mark has fewer tokens than this, even with its link and brackets.
_MAX_MENU_GAP = 8  # The most parts or tokens between two entries of a menu, such as an icon and a bar.


class Step(NamedTuple):
    """A step through a page is one token, or a whole element that must be kept as it is."""

    start: int
    stop: int
    is_kept: bool


@dataclass
class TextRun:
    line: int
    start: int  # The index of its first token.
    stop: int = 0
    fragment: Fragment[HtmlPayload] = field(default_factory=list)


def walk_tokens(tokens: list[Token]) -> Iterator[Step]:
    """Go through the tokens. An element that stays untranslated, such as <code>, is one step with its content."""
    index = 0
    while index < len(tokens):
        is_kept = _starts_kept_element(tokens, index)
        stop = tokens[index].element_stop if is_kept else index + 1
        yield Step(index, stop, is_kept)
        index = stop


def find_runs(tokens: list[Token]) -> Iterator[TextRun]:
    """Yield the runs of a page. Many have no words, as there is one between any two block tags."""
    run = TextRun(line=1, start=0)
    is_in_link = False
    has_prose = False  # The run has words or a comma outside its links.
    for step in walk_tokens(tokens):
        token = tokens[step.start]
        is_block = token.is_block_tag
        # Links with no words between them are a menu, not a sentence.
        is_menu_entry = token.is_start_of("a") and not has_prose and _ends_in_link(run.fragment)
        if is_block or is_menu_entry or _begins_separate_text(tokens, step.start):
            run.stop = step.start
            yield run
            has_prose = False
            if is_block:
                run = TextRun(line=token.line, start=step.stop)
                continue
            run = TextRun(line=token.line, start=step.start)

        if token.kind == "text":
            run.fragment += read_text(token.raw)
            if not is_in_link and ("," in token.raw or has_letters(html.unescape(token.raw))):
                has_prose = True
        else:
            code = _code_for(tokens, step)
            run.fragment.append(code)
            if code.name == "a" and code.role in ("open", "close"):
                is_in_link = code.role == "open"
    run.stop = len(tokens)
    yield run


def read_text(raw: str) -> Fragment[HtmlPayload]:
    """Return text as a browser would show it, with codes for the tags of a template."""
    fragment: Fragment[HtmlPayload] = []
    for part in insert_codes([raw.removeprefix("\ufeff")], TEMPLATE_TAG, _template_code):
        if isinstance(part, str):
            part = re.sub(f"[{SPACES}]+", " ", html.unescape(part))
        fragment.append(part)
    return fragment


def _template_code(match: re.Match[str]) -> Code[HtmlPayload]:
    tag = match.group()
    if tag.startswith(_PRINTING_TAGS):
        return Code("word", tag, text=tag)
    if tag.startswith("{#"):
        return Code("point", tag, address=tag)
    return Code("divider", tag, address=tag)


def _starts_kept_element(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    if token.kind != "start":
        return False
    if token.opts_out or token.name in KEPT_ELEMENTS:
        return True
    # A short subscript or superscript with no letters is a footnote's mark, or part of a formula.
    if token.name in ("sub", "sup") and token.element_stop - index < _MAX_NOTE_TOKENS:
        element = tokens[index : token.element_stop]
        return not any(has_letters(inner.raw) for inner in element if inner.kind == "text")
    return False


def _code_for(tokens: list[Token], step: Step) -> Code[HtmlPayload]:
    """Return the code of a step that isn't text."""
    token = tokens[step.start]
    indices = range(step.start, step.stop)
    if step.is_kept:
        role = _role_of_kept_element(tokens, step)
        if role == "point":
            return Code(role, indices, name=token.name, address=token.address)
        return Code(role, indices, text=_visible_text(tokens[step.start : step.stop]), address=token.address)
    if token.name == "br":
        return Code("line end", indices)
    is_empty_element = token.name in VOID_ELEMENTS or token.element_stop == step.stop
    if token.kind == "other" or is_empty_element:
        return Code("point", indices, name=token.name, address=token.address)
    if token.kind == "start":
        return Code("open", indices, name=token.name, address=token.address)
    return Code("close", indices, name=token.name)


def _role_of_kept_element(tokens: list[Token], step: Step) -> CodeRole:
    name = tokens[step.start].name
    precedes_capital = step.stop < len(tokens) and tokens[step.stop].raw[:1].isupper()
    if name == "sub" and precedes_capital:  # It is within a formula, such as H2O.
        return "word"
    return _ROLE_OF_KEPT_ELEMENT.get(name, "word")


def _visible_text(element: list[Token]) -> str:
    if element[0].name in ("script", "style"):
        return ""
    return html.unescape("".join(token.raw for token in element if token.kind == "text"))


def _ends_in_link(fragment: Fragment[HtmlPayload]) -> bool:
    codes = [part for part in fragment[-_MAX_MENU_GAP:] if isinstance(part, Code)]
    return any(code.role == "close" and code.name == "a" for code in codes)


def _begins_separate_text(tokens: list[Token], index: int) -> bool:
    """Tell whether an element begins right where another has ended, without continuing the other's last word.

    An example is `<span>Price</span><span>$5</span>`, which only a style sheet sets apart.
    """
    token = tokens[index]
    follows_end_tag = index > 0 and tokens[index - 1].kind == "end"
    if not follows_end_tag or token.kind != "start" or token.name in _ROLE_OF_KEPT_ELEMENT:
        return False
    before = _first_text(reversed(tokens[max(0, index - _MAX_MENU_GAP) : index]))
    after = _first_text(tokens[index : index + _MAX_MENU_GAP])
    if not before or not after or not before[-1].isalnum():
        return False
    if len(before) == 1 and before.isupper():  # It is a word's decorated initial.
        return False
    return after[0].isupper() or after[0] in "$€£¥" or (after[0].isdigit() and before[-1].isalpha())


def _first_text(tokens: Iterable[Token]) -> str:
    for token in tokens:
        if token.kind == "text":
            return html.unescape(token.raw)
    return ""
