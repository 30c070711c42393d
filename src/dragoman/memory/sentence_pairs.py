"""Cut an approved paragraph into its sentences, so that they can be found when the rest of it has changed."""

import re

from dragoman.protect.spans import find_spans
from dragoman.text.sentences import split_sentences

MAX_STRETCH = 1.5  # How far a sentence's ratio of lengths may be from its paragraph's.
SMOOTHING = 15  # Characters added to both lengths, as a short sentence's length says little.

_INNER_END = re.compile(r"[.!?।؟]\S*\s+\S|[。！？].|\n")


def sentence_pairs(source: str, target: str, languages: tuple[str, str]) -> list[tuple[str, str]]:
    """Return the pairs of sentences, if both sides have several that agree in number, lengths and spans."""
    if not (_INNER_END.search(source) and _INNER_END.search(target)):
        return []
    sides = [
        split_sentences(text, language, fits=lambda _: True).sentences
        for text, language in zip((source, target), languages, strict=True)
    ]
    if not 1 < len(sides[0]) == len(sides[1]):
        return []
    pairs, ratio = list(zip(*sides, strict=True)), len(target) / len(source)
    stretches = ((len(new) + SMOOTHING) / (ratio * len(old) + SMOOTHING) for old, new in pairs)
    are_alike = all(1 / MAX_STRETCH < stretch < MAX_STRETCH for stretch in stretches)
    return pairs if are_alike and all(_spans(old) == _spans(new) for old, new in pairs) else []


def _spans(text: str) -> list[str]:
    return sorted(text[start:end] for start, end, role in find_spans(text) if role in ("variable", "tag"))
