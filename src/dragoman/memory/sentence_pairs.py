"""Cut an approved paragraph into its sentences, so that they can be found when the rest of it has changed."""

import re

from dragoman.formats.pairs import Pair
from dragoman.protect.spans import find_spans
from dragoman.text.languages import Languages
from dragoman.text.sentences import split_sentences

MAX_STRETCH = 1.5  # The factor by which a sentence's target-to-source length ratio may differ from its paragraph's.
SMOOTHING = 15  # Characters added to both lengths, as a short sentence's length says little.

_INNER_END = re.compile(r"[.!?।؟]\S*\s+\S|[。！？].|\n")  # A quick sign that a text may have several sentences.


def sentence_pairs(source: str, target: str, languages: Languages) -> list[Pair]:
    """Return the pairs of sentences, or [] unless the sides have several that agree in number, length and spans."""
    if not (_INNER_END.search(source) and _INNER_END.search(target)):
        return []
    source_language, target_language = languages
    source_sentences = split_sentences(source, source_language).sentences
    target_sentences = split_sentences(target, target_language).sentences
    if len(source_sentences) < 2 or len(source_sentences) != len(target_sentences):
        return []
    pairs = list(map(Pair, source_sentences, target_sentences))
    length_ratio = len(target) / len(source)
    if not all(_agree_in_length(pair, length_ratio) for pair in pairs):
        return []
    if not all(_variables_and_tags(pair.source) == _variables_and_tags(pair.target) for pair in pairs):
        return []
    return pairs


def _agree_in_length(pair: Pair, length_ratio: float) -> bool:
    expected_length = length_ratio * len(pair.source)
    stretch = (len(pair.target) + SMOOTHING) / (expected_length + SMOOTHING)
    return 1 / MAX_STRETCH < stretch < MAX_STRETCH


def _variables_and_tags(text: str) -> list[str]:
    return sorted(text[span.start : span.end] for span in find_spans(text) if span.role in ("variable", "tag"))
