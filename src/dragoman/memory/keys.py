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
from dragoman.text.edits import Edit, Edited
from dragoman.text.lines import tidy_source
from dragoman.text.words import WORD

_NUMBER = re.compile(NUMBER)
_QUOTES = str.maketrans("’‘“”", "''\"\"")
_BREAK = re.compile(r"</?(?:br|hr|p|div|li|t[dh])\b", re.IGNORECASE)
_FIRST_CODE_POINT, _CODE_POINTS = 0x10000, 0x100000  # All beyond the basic plane, which has the surrogates.


class Keys(NamedTuple):
    """No key depends on tags, on the spelling of variables, on the amount of space or on the curl of quotes."""

    text: int
    template: int  # It doesn't depend on numbers, addresses and the like either.
    words: str  # One code point for each word in lower case, so that the edit distance of two is that of their words.


def keys_of(text: str) -> Keys:
    spans = spans_of(text)
    plain, template = _masked(text, spans, ("variable",)), template_of(text, spans)
    return Keys(hash_of(plain), hash_of(template), "".join(map(_code_point, WORD.findall(plain.lower()))))


def spans_of(text: str) -> list[Span]:
    """Return a text's spans, but for plain numbers. Markup has the role `tag`, and a word such as `<file>` doesn't."""
    spans = [span for span in find_spans(text) if not is_numeric(text[span.start : span.end])]
    if any(span.role == "tag" for span in spans):
        markup = {each.text.strip() for each in mask(text, spans).markup}
        return [s._replace(role="literal") if s.role == "tag" and text[s[0] : s[1]] not in markup else s for s in spans]
    return spans


def template_of(text: str, spans: list[Span]) -> str:
    """Return a text without its markup, and with a mask in place of each other span and each number."""
    return _NUMBER.sub(MASK, _masked(text, spans, ("variable", "literal")))


def without_markup(text: str, masking: tuple[str, ...] = (), spans: list[Span] | None = None) -> str:
    """Return a text without its tags and symbols, and with the spans of the roles in `masking` masked."""
    edits = (
        Edit(start, end, MASK if role in masking else " " * bool(role == "symbol" or _BREAK.match(text, start)))
        for start, end, role in (spans_of(text) if spans is None else spans)
        if role in ("tag", "symbol", *masking)
    )
    return Edited(text, edits).text


def similarity(words: str, other_words: str) -> float:
    """Return 1 less the edit distance of two texts' words, over the number of words in the longer."""
    return Levenshtein.normalized_similarity(words, other_words)


def hash_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


def _masked(text: str, spans: list[Span], roles: tuple[str, ...]) -> str:
    text = tidy_source(without_markup(text, roles, spans) if spans else text)
    return text if text.isascii() else text.translate(_QUOTES)


@lru_cache(maxsize=1 << 16)
def _code_point(word: str) -> str:
    return chr(_FIRST_CODE_POINT + zlib.crc32(word.encode(errors="surrogatepass")) % _CODE_POINTS)
