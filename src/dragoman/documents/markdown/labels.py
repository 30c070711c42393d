"""Labels, which are the plain strings within markup that a reader sees, such as a link's title or a tag's caption."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from dragoman.documents.markdown.escaping import escape_attribute, one_line
from dragoman.documents.markdown.masks import MASK, MASKED_CHARACTER, MaskRole, hide, mask_role, unmask
from dragoman.documents.segments import Segment
from dragoman.text.edits import Edit, EditedText
from dragoman.text.words import has_letters

SHOWN_NAMES = frozenset(["alt", "aria-label", "caption", "description", "label", "subtitle", "summary", "title"])
# Any other value is matched too, so that nothing within it is taken for a name.
_HTML_VALUE = re.compile(r"""(?:(?<=[\s{:])(?P<name>[\w-]++)\s*+=\s*+)?(?P<value>"[^"]*+"|'[^']*+'|`[^`]*+`)""")
_TEMPLATE_VALUE = re.compile(
    r"""(?:(?<=\s)(?P<name>[\w-]++)\s*+=\s*+)?(?P<value>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`)"""
)
_NAME_IN_PROGRAM = re.compile(r"\S*\w[./_]\w\S*")  # Such as a file's name, or the key of a string.
_LINK_TITLE = r"""(?<=\s)(?P<value>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\((?:[^()\\]|\\.)*+\))\s*+"""
_TITLE_OF_LINK = re.compile(_LINK_TITLE + r"\)\Z", re.DOTALL)
_TITLE_OF_DEFINITION = re.compile(_LINK_TITLE + r"\Z", re.DOTALL)
_ABBREVIATION = re.compile(r"\*\[[^\]]++\] ?:\s*+(?P<value>.*\S)")


class Label(NamedTuple):
    """A label is a string with its place in some markup. It is translated as a segment of its own."""

    start: int
    end: int
    text: str
    write: Callable[[str], str]  # It returns what takes the place, given a translation.

    def moved(self, distance: int) -> "Label":
        return self._replace(start=self.start + distance, end=self.end + distance)


def write_labels(markup: str, labels: Iterable[tuple[Label, Segment[Any]]]) -> str:
    """Return some markup with the translations of its labels, which are in order."""
    edits = []
    for label, segment in labels:
        if segment.is_translated:
            translation = "".join(part for part in segment.target if isinstance(part, str))
            edits.append(Edit(label.start, label.end, label.write(translation)))
    return EditedText(markup, edits).text


def title_labels(markup: str, title: str, is_definition: bool = False) -> list[Label]:
    """Return the title that ends a link, an image or a link definition, given the text that the parser has read."""
    if not has_letters(title) or MASKED_CHARACTER.search(title):
        return []
    pattern = _TITLE_OF_DEFINITION if is_definition else _TITLE_OF_LINK
    match = pattern.search(markup)
    if not match:
        return []
    quotes = match["value"][0] + match["value"][-1]
    write = partial(escape_attribute, quotes=quotes)
    return [Label(match.start("value") + 1, match.end("value") - 1, " ".join(title.split()), write)]


def syntax_labels(markup: str) -> list[Label]:
    """Return the labels of some masked tags, or else of a tag of HTML, an attribute list or an abbreviation."""
    abbreviation = _ABBREVIATION.match(markup)
    if abbreviation and not MASKED_CHARACTER.search(markup):
        return [Label(*abbreviation.span("value"), abbreviation["value"], _write_abbreviation)]
    if not MASK.match(markup):
        return list(_attribute_labels(markup, role=None))
    labels = []
    for mask in MASK.finditer(markup):
        role = mask_role(mask.group())
        if role not in ("point", "program"):
            labels += [label.moved(mask.start()) for label in _attribute_labels(unmask(mask.group()), role)]
    return labels


def without_labels(tag: str) -> str:
    """Return an unmasked tag without any value that may be translated, so that it is the same in a translation."""
    edits = [Edit(*value.span("value"), '"…"') for value in _shown_values(tag)]
    return EditedText(tag, edits).text


def _is_template(tag: str) -> bool:
    return tag.startswith(("{{", "{%"))


def _shown_values(tag: str) -> Iterator[re.Match[str]]:
    pattern = _TEMPLATE_VALUE if _is_template(tag) else _HTML_VALUE
    for match in pattern.finditer(tag):
        if match["name"] and match["name"].lower() in SHOWN_NAMES:
            yield match


def _attribute_labels(tag: str, role: MaskRole | None) -> Iterator[Label]:
    is_template = _is_template(tag)
    for match in _shown_values(tag):
        quote = match["value"][0]
        typed = match["value"][1:-1]
        if not has_letters(typed) or _NAME_IN_PROGRAM.fullmatch(typed) or MASKED_CHARACTER.search(typed):
            continue
        text = html.unescape(typed)
        escape: Callable[[str, str], str] = escape_attribute
        if is_template:
            text = typed.replace(f"\\{quote}", quote)
            escape = _escape_argument
        write = partial(_write_value, escape=escape, quote=quote, role=role)
        yield Label(match.start("value") + 1, match.end("value") - 1, " ".join(text.split()), write)


def _write_value(text: str, escape: Callable[[str, str], str], quote: str, role: MaskRole | None) -> str:
    value = escape(text, quote)
    if role:
        return hide(value, role)
    return value


def _escape_argument(text: str, quote: str) -> str:
    """Escape a string in a template's tag. It has no escape for a backslash, nor Liquid for the end of a tag."""
    text = re.sub(r"(?<=%)(?=\})|(?<=\{)(?=[{%])", " ", one_line(text))
    if quote == "`":
        return text.replace("`", "'")
    text = re.sub(rf"\\+(?={quote}|\Z)", "", text)
    return text.replace(quote, f"\\{quote}")


def _write_abbreviation(text: str) -> str:
    return re.sub(r"(?<=\{)(?=[{%])", " ", one_line(text))
