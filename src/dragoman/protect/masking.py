"""Take spans and tags out of a text, so that a model gets plain sentences.

A span that reads as a word leaves a placeholder, which the model translates around as it would a name. A tag or a
symbol leaves nothing, and its place is remembered. Here a placeholder is one character that Unicode never assigns, so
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
from dragoman.text.edits import Edit, Edited

MASK = "\ufdd0"  # A placeholder that has no number yet.
PLACEHOLDERS = "".join(chr(ord(MASK) + number) for number in range(1, 10))
ANY_PLACEHOLDER = re.compile(f"[{MASK}{PLACEHOLDERS}]")
MAX_DEPTH = 100  # Tags that are nested deeper are kept, but not as pairs.

_SPELLINGS = str.maketrans({MASK: "X1"} | {each: f"X{number}" for number, each in enumerate(PLACEHOLDERS, start=1)})
_BLOCKS = re.compile("p|div|h[1-6]|[uod]l|li|d[td]|t[rdh]|table|title|option|blockquote|section|hr")
_INLINES = re.compile("[abiusq]|em|strong|span|font|small|su[bp]|br|wbr|img|input")


class MaskedSpan(NamedTuple):
    """A masked span is the text that a placeholder stands for."""

    at: int
    text: str
    translation: str  # The same text, unless it is a quantity or a glossary's term.
    keeps_order: bool  # It must keep its order among the others of which this is true.


class Markup(NamedTuple):
    """Markup is a tag or a symbol that was taken out of a text."""

    at: int
    text: str
    filler: str  # The space or line end that it left there, to keep two words apart.
    number: int  # Among the text's markup.
    keeps_order: bool  # As for `MaskedSpan`, of a tag with a variable inside.
    partner: int | None = None  # For the two tags of a pair, the other's number.


@dataclass(frozen=True)
class MaskedText:
    text: str
    spans: list[MaskedSpan]
    markup: list[Markup]


def mask(text: str, spans: list[Span] | None = None, translations: Mapping[int, str] = {}) -> MaskedText:
    """Mask the spans of a text, or those given. One that must change has a translation, by its start."""
    if not (spans := find_spans(text) if spans is None else spans):
        return MaskedText(text, [], [])
    tags = {index: text[start:end] for index, (start, end, role) in enumerate(spans) if role == "tag"}
    partners = nested_pairs((i, tag_name(tag), tag[1] == "/") for i, tag in tags.items() if not tag.endswith("/>"))
    parts: list[str] = []
    masked: list[MaskedSpan] = []
    markup: list[Markup] = []
    index_of: dict[int, int] = {}  # Of each span's markup.
    length, done, last = 0, 0, ""
    words = {start for start, _, role in spans if role in ("variable", "literal")}
    is_format_string = any(is_unnumbered(text[start:end]) for start, end, role in spans if role == "variable")
    for index, (start, end, role) in enumerate(spans):
        between, span, done = text[done:start], text[start:end], end
        name = tag_name(span) if role == "tag" else ""
        if role == "symbol" or index in partners or (name and _is_markup(span, name)):
            following, filler = "X" if end in words else text[end : end + 1], "\n" if is_block(name) else ""
            if index not in partners and between.strip() and not following.isalnum():
                kept = between.rstrip(" ")  # It takes the space before it along: "a dog 🐶." leaves "a dog."
                between, span = kept, between[len(kept) :] + span
            last = between[-1:] or last
            if last.strip() and (following.strip() if name == "br" else not name and following.isalnum()):
                filler = " "
            length += len(between)
            index_of[index] = len(markup)
            markup.append(Markup(length, span, filler, len(markup), holds_unnumbered(span)))
            parts += [between, filler]
            length, last = length + len(filler), filler or last
            continue
        in_turn = keeps_order(span, is_format_string) if role == "variable" else holds_unnumbered(span)
        new = translations.get(start, span)
        if index and index - 1 not in index_of and not re.search(r"[^\W\d_]|\s", between):  # `%s:%d` is one word.
            at, before, translated, ordered = masked.pop()
            masked.append(MaskedSpan(at, before + between + span, translated + between + new, ordered or in_turn))
        else:
            parts += [between, MASK]
            length, last = length + len(between) + 1, MASK
            masked.append(MaskedSpan(length - 1, span, new, in_turn))
    for index, other in partners.items():
        markup[index_of[index]] = markup[index_of[index]]._replace(partner=index_of[other])
    return MaskedText("".join(parts) + text[done:], masked, markup)


def numbered(sentence: str) -> str:
    """Give a sentence's placeholders the numbers 1 to 9, and then 1 again."""
    numbers = cycle(PLACEHOLDERS)
    return re.sub(MASK, lambda _: next(numbers), sentence)


def write_placeholders(text: str) -> str:
    """Write each placeholder as the model reads it, X1 to X9."""
    return text.translate(_SPELLINGS) if ANY_PLACEHOLDER.search(text) else text


def read_placeholders(written: str) -> str:
    """Turn each X1 to X9 that the model wrote into its placeholder."""
    return re.sub("X([1-9])", lambda match: PLACEHOLDERS[int(match[1]) - 1], ANY_PLACEHOLDER.sub("", written))


def restored(text: str, spans: Iterable[MaskedSpan], markup: Iterable[Markup]) -> Edited:
    """Put spans and markup back into a masked text. Markup at one position goes back in the order given."""
    edits = [Edit(at, at + len(filler) * text.startswith(filler, at), tag) for at, tag, filler, *_ in markup]
    edits += [Edit(at, at + 1, span) for at, span, *_ in spans]
    return Edited(text, sorted(edits, key=lambda edit: edit.start))


def tag_name(tag: str) -> str:
    return re.split(r"[\s/>]", tag.lstrip("</"), maxsplit=1)[0].lower()


def is_block(name: str) -> bool:
    """Tell whether a tag of this name ends a sentence."""
    return bool(_BLOCKS.fullmatch(name))


def _is_markup(tag: str, name: str) -> bool:
    """Tell whether a tag with no partner is markup, and not a word like the `<file>` of a usage line."""
    return tag.startswith("</") or tag.endswith("/>") or is_block(name) or bool(_INLINES.fullmatch(name))


def nested_pairs(tags: Iterable[tuple[int, object, bool]]) -> dict[int, int]:
    """Map each tag that nests properly to its partner. A tag is given as a number, a name and whether it closes."""
    partners: dict[int, int] = {}
    unclosed: deque[tuple[int, object]] = deque(maxlen=MAX_DEPTH)
    for index, name, closes in tags:
        if not closes:
            unclosed.append((index, name))
        elif any(name == other for _, other in reversed(unclosed)):
            while (opening := unclosed.pop())[1] != name:
                pass
            partners |= {opening[0]: index, index: opening[0]}
    return partners
