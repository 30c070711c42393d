"""Find the marks that stand around a whole sentence, and put them around another text.

A frame is made of a heading's #, a quotation's >, an item's letter, and quote marks or brackets. It says nothing about
the sentence's words, so a model needn't read it, and a memory's match needn't have it.
"""

import re
from typing import NamedTuple

from dragoman.text.closing_marks import split_closing_mark, with_closing_mark
from dragoman.text.typography import STRAIGHT_QUOTES, quotes_of

MAX_PAIRS = 3  # How many pairs of marks may stand one within another.

LEADER = re.compile(r"(?:(?:#{1,6}|>+|\(?(?:[a-z]|[ivx]{2,5})\)|\((?:[A-Z]|\d{1,3}(?:\.\d{1,2})?)\))\s+)++")
"""The marks that only begin a line, as in "## " and "(a) "."""

_DOUBLE_QUOTES = '"“”„«»「」'
_OPENING_QUOTES = '"“„«「'
_CLOSING_QUOTES = '"”“»」'
_BRACKETS = {"(": ")", "[": "]", "（": "）"}
EDGE_MARKS = _DOUBLE_QUOTES + "()[]（）"


class Frame(NamedTuple):
    opening: str = ""
    closing: str = ""
    has_mark_outside: bool = False  # The sentence's closing mark follows the frame, as in (Go home).

    def around(self, text: str, language: str) -> str:
        """Put the frame around a text."""
        if not self.has_mark_outside:
            return self.opening + text + self.closing
        body, mark = split_closing_mark(text, language)
        return with_closing_mark(self.opening + body + self.closing, mark, language)

    def in_language(self, language: str) -> "Frame":
        """Return the frame with a language's quote marks. Straight marks stay, except in place of guillemets."""
        quotes = quotes_of(language)
        is_straight = '"' in self.opening + self.closing
        if is_straight and not quotes.opening.startswith("«"):
            quotes = STRAIGHT_QUOTES
        return self._replace(
            opening=re.sub(rf"[{_OPENING_QUOTES}]\s*", quotes.opening, self.opening),
            closing=re.sub(rf"\s*[{_CLOSING_QUOTES}]", quotes.closing, self.closing),
        )


NO_FRAME = Frame()


class FramedText(NamedTuple):
    frame: Frame
    text: str  # What the frame holds, with the closing mark.


def remove_frame(sentence: str) -> FramedText:
    """Take a sentence out of its frame. A quotation that goes on in other sentences has only one side here."""
    leader = LEADER.match(sentence)
    start = leader.end() if leader else 0
    end = len(sentence)
    outer_mark = ""
    if sentence[-1:] in ".?!" and _encloses(sentence[start:-1]) and sentence[-3:-2] not in ".?!":
        outer_mark = sentence[-1]
        end -= 1
    frame_end = end

    for _ in range(MAX_PAIRS):
        if not _encloses(sentence[start:end]):
            break
        start, end = _without_edge_spaces(sentence, start + 1, end - 1)
    start, end = _without_lone_quote(sentence, start, end)

    text = sentence[start:end]
    if not any(map(str.isalpha, text)):
        return FramedText(NO_FRAME, sentence)
    return FramedText(Frame(sentence[:start], sentence[end:frame_end], bool(outer_mark)), text + outer_mark)


def _encloses(text: str) -> bool:
    """Tell whether a text's first and last characters are a pair, and the only marks of their kind in it."""
    if len(text) < 3:
        return False
    if text[0] in _OPENING_QUOTES and text[-1] in _CLOSING_QUOTES:
        return set(_DOUBLE_QUOTES).isdisjoint(text[1:-1])
    return _BRACKETS.get(text[0]) == text[-1] and {text[0], text[-1]}.isdisjoint(text[1:-1])


def _without_lone_quote(sentence: str, start: int, end: int) -> tuple[int, int]:
    text = sentence[start:end]
    if sum(map(text.count, _DOUBLE_QUOTES)) != 1:
        return start, end
    if text[0] in _OPENING_QUOTES:
        return _without_edge_spaces(sentence, start + 1, end)
    if text[-1] in _CLOSING_QUOTES and text[:-1].rstrip().endswith(tuple(".?!…。？！")):  # So not the inches of 5".
        return _without_edge_spaces(sentence, start, end - 1)
    return start, end


def _without_edge_spaces(sentence: str, start: int, end: int) -> tuple[int, int]:
    text = sentence[start:end]
    return end - len(text.lstrip()), start + len(text.rstrip())
