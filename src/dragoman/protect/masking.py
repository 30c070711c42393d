"""Take spans and tags out of a text, so that a model gets plain sentences.

A span that reads as a word leaves a placeholder, which the model translates around as it would a name. A tag or a
symbol leaves nothing, and its position is recorded. Here a placeholder is one character that Unicode never assigns, so
that no cut or change of case can harm it. The model sees it as X1 to X9.
"""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from dragoman.protect.spans import Span, find_spans
from dragoman.protect.spans.variables import holds_unnumbered, is_unnumbered, keeps_order
from dragoman.text.edits import Edit, EditedText

MASK = "\ufdd0"  # A placeholder that has no number yet.
PLACEHOLDERS = "".join(chr(ord(MASK) + number) for number in range(1, 10))
ANY_PLACEHOLDER = re.compile(f"[{MASK}{PLACEHOLDERS}]")
MAX_DEPTH = 100  # Tags that are nested deeper are kept, but not as pairs.

_SPELLINGS = {ord(placeholder): f"X{number}" for number, placeholder in enumerate(PLACEHOLDERS, start=1)}
_SPELLINGS[ord(MASK)] = "X1"
_SPELLED_PLACEHOLDER = re.compile("X(?P<number>[1-9])")
_LETTER_OR_SPACE = re.compile(r"[^\W\d_]|\s")
_BLOCK_ELEMENT = re.compile("p|div|h[1-6]|[uod]l|li|d[td]|t[rdh]|table|title|option|blockquote|section|hr")
_INLINE_ELEMENT = re.compile("[abiusq]|em|strong|span|font|small|su[bp]|br|wbr|img|input")


class MaskedSpan(NamedTuple):
    """A masked span is the text that a placeholder stands for."""

    at: int  # The placeholder's position in the masked text.
    text: str
    translation: str  # The same text, unless it is a quantity or a glossary's term.
    keeps_order: bool  # A program fills such spans in turn, as it does `%s`, so they mustn't be reordered.
    number: str = ""  # If it is a count, what the model reads in place of its placeholder, such as "17".


class Markup(NamedTuple):
    """Markup is a tag or a symbol that was taken out of a text."""

    at: int  # Its position in the masked text.
    text: str
    filler: str  # The space or line end that it left there, to keep two words apart.
    number: int  # Its index among the text's markup.
    keeps_order: bool  # It holds a variable that keeps its order, as `<a href="%s">` does.
    partner: int | None = None  # For the two tags of a pair, the other's number.


@dataclass(frozen=True)
class MaskedText:
    """A text as the model is to read it, and what was taken out of it."""

    text: str
    spans: list[MaskedSpan]
    markup: list[Markup]


def mask(text: str, spans: list[Span] | None = None, translations: Mapping[int, str] = {}) -> MaskedText:
    """Mask the spans of a text, or those given: "Open <b>%s</b> now" becomes "Open X1 now".

    `translations` has the new text of each span that must change, by the span's start.
    """
    if spans is None:
        spans = find_spans(text)
    if not spans:
        return MaskedText(text, [], [])
    return _Masker(text, spans, translations).run()


class _Masker:
    """This writes one masked text, from left to right."""

    def __init__(self, text: str, spans: list[Span], translations: Mapping[int, str]) -> None:
        self._text = text
        self._spans = spans
        self._translations = translations
        self._word_starts = {span.start for span in spans if span.role in ("variable", "literal")}
        self._is_format_string = any(is_unnumbered(text[start:end]) for start, end, role in spans if role == "variable")
        self._masked_spans: list[MaskedSpan] = []
        self._markup: list[Markup] = []
        # The masked text so far:
        self._parts: list[str] = []
        self._length = 0
        self._last_character = ""

    def run(self) -> MaskedText:
        partners = tag_partners(self._text, self._spans)
        markup_numbers: dict[int, int] = {}  # By the span's index.
        position = 0
        follows_placeholder = False
        for index, span in enumerate(self._spans):
            gap = self._text[position : span.start]
            span_text = self._text[span.start : span.end]
            position = span.end
            name = tag_name(span_text) if span.role == "tag" else ""
            is_paired = index in partners
            if span.role == "symbol" or is_paired or (name and _is_markup_alone(span_text, name)):
                markup_numbers[index] = len(self._markup)
                self._add_markup(gap, span, name, is_paired)
                follows_placeholder = False
            else:
                self._add_placeholder(gap, span, follows_placeholder)
                follows_placeholder = True
        self._write(self._text[position:])

        for index, partner_index in partners.items():
            number = markup_numbers[index]
            self._markup[number] = self._markup[number]._replace(partner=markup_numbers[partner_index])
        return MaskedText("".join(self._parts), self._masked_spans, self._markup)

    def _add_markup(self, gap: str, span: Span, name: str, is_paired: bool) -> None:
        """Write the text before a tag or a symbol, and remember the markup itself. A symbol has no `name`."""
        text = self._text[span.start : span.end]
        next_character = self._text[span.end : span.end + 1]
        if span.end in self._word_starts:
            next_character = "X"  # A placeholder comes next, which reads as a word.
        if not is_paired and gap.strip() and not next_character.isalnum():
            # It takes the space before it along: "a dog 🐶." leaves "a dog."
            trimmed_gap = gap.rstrip(" ")
            text = gap.removeprefix(trimmed_gap) + text
            gap = trimmed_gap
        self._write(gap)
        filler = _filler(name, self._last_character, next_character)
        number = len(self._markup)
        self._markup.append(Markup(self._length, text, filler, number, keeps_order=holds_unnumbered(text)))
        self._write(filler)

    def _add_placeholder(self, gap: str, span: Span, follows_placeholder: bool) -> None:
        """Write the text before a span, and its placeholder. Spans within one word, as in `%s:%d`, share one."""
        text = self._text[span.start : span.end]
        translation = self._translations.get(span.start, text)
        is_ordered = self._keeps_order(text, span.role)
        if follows_placeholder and not _LETTER_OR_SPACE.search(gap):
            previous = self._masked_spans[-1]
            self._masked_spans[-1] = MaskedSpan(
                at=previous.at,
                text=previous.text + gap + text,
                translation=previous.translation + gap + translation,
                keeps_order=previous.keeps_order or is_ordered,
            )
        else:
            self._write(gap)
            self._masked_spans.append(MaskedSpan(self._length, text, translation, is_ordered))
            self._write(MASK)

    def _keeps_order(self, span_text: str, role: str) -> bool:
        if role == "variable":
            return keeps_order(span_text, self._is_format_string)
        return holds_unnumbered(span_text)

    def _write(self, text: str) -> None:
        if text:
            self._parts.append(text)
            self._length += len(text)
            self._last_character = text[-1]


def _filler(name: str, previous_character: str, next_character: str) -> str:
    """Return the space or line end that removed markup leaves, to keep its two sides apart. A symbol has no `name`."""
    if is_block(name):
        return "\n"
    if not previous_character.strip():
        return ""
    if name == "br" and next_character.strip():
        return " "
    if not name and next_character.isalnum():
        return " "
    return ""


def number_placeholders(sentence: str) -> str:
    """Give a sentence's placeholders the numbers 1 to 9, and then 1 again."""
    placeholders = cycle(PLACEHOLDERS)
    return re.sub(MASK, lambda _: next(placeholders), sentence)


def write_placeholders(text: str) -> str:
    """Write each placeholder as the model reads it, X1 to X9."""
    if not ANY_PLACEHOLDER.search(text):
        return text
    return text.translate(_SPELLINGS)


def read_placeholders(written: str) -> str:
    """Turn each X1 to X9 that the model wrote into its placeholder."""
    written = ANY_PLACEHOLDER.sub("", written)  # A model can spell any character in bytes, even one of these.
    return _SPELLED_PLACEHOLDER.sub(lambda match: PLACEHOLDERS[int(match["number"]) - 1], written)


def unmask(text: str, spans: Iterable[MaskedSpan], markup: Iterable[Markup]) -> EditedText:
    """Put spans and markup back into a masked text. Markup at one position goes back in the order given."""
    edits: list[Edit] = []
    for mark in markup:
        end = mark.at
        if text.startswith(mark.filler, mark.at):
            end += len(mark.filler)
        edits.append(Edit(mark.at, end, mark.text))
    edits += [Edit(span.at, span.at + 1, span.text) for span in spans]
    return EditedText(text, sorted(edits, key=lambda edit: edit.start))


def tag_name(tag: str) -> str:
    """Return the name of a tag's element, in lower case: `<A href="x">` and `</a>` both give `a`."""
    return re.split(r"[\s/>]", tag.lstrip("</"), maxsplit=1)[0].lower()


def is_block(name: str) -> bool:
    """Tell whether a tag of this name ends a sentence."""
    return bool(_BLOCK_ELEMENT.fullmatch(name))


def _is_markup_alone(tag: str, name: str) -> bool:
    """Tell whether a tag with no partner is markup, and not a word like the `<file>` of a usage line."""
    return tag.startswith("</") or tag.endswith("/>") or is_block(name) or bool(_INLINE_ELEMENT.fullmatch(name))


def tag_partners(text: str, spans: list[Span]) -> dict[int, int]:
    """Map the index of each span that opens or closes a pair of tags to the index of the pair's other tag."""
    tags: list[tuple[int, str, bool]] = []
    for index, span in enumerate(spans):
        tag = text[span.start : span.end]
        if span.role == "tag" and not tag.endswith("/>"):
            tags.append((index, tag_name(tag), tag.startswith("</")))
    return nested_pairs(tags)


def nested_pairs(tags: Iterable[tuple[int, object, bool]]) -> dict[int, int]:
    """Map each tag that nests properly to its partner. A tag is given as a number, a name and whether it closes.

    In `<b><i></b></i>`, the two `b` are partners, and the two `i` have none.
    """
    partners: dict[int, int] = {}
    open_tags: deque[tuple[int, object]] = deque(maxlen=MAX_DEPTH)
    for number, name, closes in tags:
        if not closes:
            open_tags.append((number, name))
        elif any(name == open_name for _, open_name in reversed(open_tags)):
            open_number, open_name = open_tags.pop()
            while open_name != name:
                open_number, open_name = open_tags.pop()
            partners[open_number] = number
            partners[number] = open_number
    return partners
