"""Reduce a text to the keys under which a memory files it."""

import hashlib
import re
import zlib
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from dragoman.protect.masking import MASK, mask
from dragoman.protect.numbers import NUMBER, is_numeric
from dragoman.protect.spans import Span, find_spans
from dragoman.text.closing_marks import ALL_FORMS
from dragoman.text.edits import Edit, EditedText
from dragoman.text.frames import EDGE_MARKS, LEADER
from dragoman.text.lines import tidy_source
from dragoman.text.words import WORD

_NUMBER = re.compile(NUMBER)
_EDGES = f" ¿¡{EDGE_MARKS}{ALL_FORMS}"
_STRAIGHT_QUOTES = str.maketrans("’‘“”", "''\"\"")
_BREAKING_TAG = re.compile(r"</?(?:br|hr|p|div|li|t[dh])\b", re.IGNORECASE)  # It parts two words, as a space does.
# Words are hashed to the code points beyond the basic plane, as that plane has the surrogates.
_FIRST_CODE_POINT = 0x10000
_CODE_POINT_COUNT = 0x100000


class Keys(NamedTuple):
    """No key depends on tags, on the spelling of variables, on the amount of space or on the curl of quotes."""

    text: int  # A hash of the text.
    template: (
        int  # A hash that doesn't depend on numbers, addresses, capitals and the marks at the text's edges either.
    )
    words: str  # One code point for each lower-cased word, so that an edit distance over characters counts words.


def keys_of(text: str) -> Keys:
    spans = spans_of(text)
    plain_text = _normalize(text, spans, masked_roles=("variable",))
    words = "".join(map(_code_point, WORD.findall(plain_text.lower())))
    return Keys(text=hash_of(plain_text), template=hash_of(_without_style(template_of(text, spans))), words=words)


def spans_of(text: str) -> list[Span]:
    """Return a text's spans, except plain numbers.

    Only real markup keeps the role `tag`. A word in angle brackets, such as `<file>`, gets the role `literal`.
    """
    spans = [span for span in find_spans(text) if not is_numeric(text[span.start : span.end])]
    if not any(span.role == "tag" for span in spans):
        return spans
    markup = {mark.text.strip() for mark in mask(text, spans).markup}
    for index, span in enumerate(spans):
        if span.role == "tag" and text[span.start : span.end] not in markup:
            spans[index] = span._replace(role="literal")
    return spans


def template_of(text: str, spans: list[Span]) -> str:
    """Return a text without its markup, and with a mask in place of each other span and each number."""
    return _NUMBER.sub(MASK, _normalize(text, spans, masked_roles=("variable", "literal")))


def without_markup(text: str, masking: tuple[str, ...] = (), spans: list[Span] | None = None) -> str:
    """Return a text without its tags and symbols, and with the spans of the roles in `masking` masked."""
    if spans is None:
        spans = spans_of(text)
    edits: list[Edit] = []
    for start, end, role in spans:
        if role in masking:
            edits.append(Edit(start, end, MASK))
        elif role == "symbol" or (role == "tag" and _BREAKING_TAG.match(text, start)):
            edits.append(Edit(start, end, " "))
        elif role == "tag":
            edits.append(Edit(start, end, ""))
    return EditedText(text, edits).text


def similarity(words: str, other_words: str) -> float:
    """Return 1 - (the edit distance in words) / (the number of words in the longer text)."""
    return Levenshtein.normalized_similarity(words, other_words)


def hash_of(text: str) -> int:
    """Return a hash that is the same in every process, and fits SQLite's signed integers."""
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _without_style(template: str) -> str:
    """Return a template in lower case, and with nothing at its edges that may be a frame or a closing mark."""
    leader = LEADER.match(template.replace(MASK, "1"))
    if leader:
        template = template[leader.end() :]
    return template.strip(_EDGES).casefold()


def _normalize(text: str, spans: list[Span], masked_roles: tuple[str, ...]) -> str:
    """Return a tidy text with straight quotes, no markup, and a mask for each span of these roles."""
    if spans:
        text = without_markup(text, masked_roles, spans)
    text = tidy_source(text)
    if text.isascii():
        return text
    return text.translate(_STRAIGHT_QUOTES)


@lru_cache(maxsize=1 << 16)
def _code_point(word: str) -> str:
    return chr(_FIRST_CODE_POINT + zlib.crc32(word.encode(errors="surrogatepass")) % _CODE_POINT_COUNT)
