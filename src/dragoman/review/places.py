"""Review places, which are the ids by which the rows of a review file find their sentences again.

A place is a hash of the document's text, a hash of the segment's key or number, and the sentence's number, as in
`0a1b2c3d4e5f6071.2`. Review files store places, so how they are computed must not change.
"""

import hashlib
from collections.abc import Iterable, Sequence

from dragoman.review.keys import DOCUMENT_DIGITS
from dragoman.text.words import has_letters


def places_of(texts: Sequence[str]) -> list[str]:
    """Return the place of each text of a document.

    Texts without letters aren't numbered, so adding a blank line changes no place.
    """
    document = document_key(filter(has_letters, texts))
    places = []
    number = 0
    for text in texts:
        if has_letters(text):
            number += 1
        places.append(place_in(document, str(number)))
    return places


def document_key(texts: Iterable[str]) -> str:
    """Return what the places of a document with these texts begin with."""
    return _digest("\0".join(texts))


def place_in(document: str, key: str) -> str:
    """Return the place of a segment, from its document's key and the segment's own key."""
    return document + _digest(key)


def sentence_place(segment_place: str, index: int) -> str:
    """Return the place of one of a segment's sentences. It is empty if the segment has no place."""
    if not segment_place:
        return ""
    return f"{segment_place}.{index + 1}"


def document_of(place: str) -> str:
    """Return the key of the document that a place belongs to."""
    return place[:DOCUMENT_DIGITS]


def segment_of(place: str) -> str:
    """Return the part of a place that stands for its segment's key or number."""
    return segment_place_of(place)[DOCUMENT_DIGITS:]


def segment_numbers(count: int) -> dict[str, int]:
    """Map what `segment_of` gives to the number of a text, for the first texts of any document without keys."""
    return {_digest(str(number)): number for number in range(1, count + 1)}


def segment_place_of(place: str) -> str:
    """Return the place of the segment that holds a sentence."""
    return place.partition(".")[0]


def sentence_index_of(place: str) -> int:
    """Return the index of a sentence within its segment."""
    return int(place.partition(".")[2]) - 1


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=DOCUMENT_DIGITS // 2).hexdigest()
