"""The rows of a review file, and the places by which they find their sentences again."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from dragoman.protect.spans import find_spans
from dragoman.review.keys import DOCUMENT_DIGITS
from dragoman.text.words import has_letters
from dragoman.translation.result import Sentence, Translation
from dragoman.translation.segment import SourceText
from dragoman.translation.split import plain_paragraph


class ReviewRow(NamedTuple):
    line: int
    place: str
    context: str
    source: str
    target: str
    sentence: Sentence


def places_of(texts: Sequence[str]) -> list[str]:
    """Return the place of each text of a document. Those without letters don't count, so a blank line moves none."""
    document = document_key(filter(has_letters, texts))
    return [place_in(document, str(turn)) for turn in accumulate(map(has_letters, texts), initial=0)][1:]


def document_key(texts: Iterable[str]) -> str:
    return _digest("\0".join(texts))


def place_in(document: str, key: str) -> str:
    """Return a place, which is its document's key and then its own."""
    return document + _digest(key)


def rows_of(line: int, given: SourceText, translation: Translation, language: str | None) -> list[ReviewRow]:
    """Return a row for each sentence of a text in `language`. Else, or unless each stands alone, it is one row."""
    if not (sentences := translation.sentences):
        return []
    if not (language and _stand_alone(given.text, translation, language)):
        whole = Sentence((0, len(given.text)), (0, len(translation.text)), translation.confidence, translation.review)
        sentences = (whole._replace(origin=translation.origin, match=translation.match),)
    claimed = {warning.kind for sentence in sentences for warning in sentence.warnings}
    general = tuple(warning for warning in translation.warnings if warning.kind not in claimed)
    return [
        ReviewRow(
            line,
            given.place_of(index),
            given.context,
            given.text[slice(*sentence.source)].strip(),
            translation.text[slice(*sentence.target)].strip(),
            sentence._replace(warnings=sentence.warnings + general),
        )
        for index, sentence in enumerate(sentences)
    ]


def _stand_alone(text: str, translation: Translation, language: str) -> bool:
    """Tell whether the sentences are those that any model looks up, and each has its own tags in its translation."""
    sources = [text[slice(*sentence.source)] for sentence in translation.sentences]
    targets = (translation.text[slice(*sentence.target)] for sentence in translation.sentences)
    if len(sources) == 1 and not _tags(text):  # As a whole, what stands around it can be corrected too.
        return False
    return sources == plain_paragraph(text, language).texts() and list(map(_tags, sources)) == list(map(_tags, targets))


def _tags(text: str) -> list[str]:
    return sorted(text[start:end] for start, end, role in find_spans(text) if role in ("tag", "symbol"))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=DOCUMENT_DIGITS // 2).hexdigest()
