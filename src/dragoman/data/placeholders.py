"""Put placeholders into training pairs, so that a model learns to copy the placeholders that `protect` gives it.

A span is text that must survive translation unchanged, such as a URL. A placeholder replaces it in the model's input.
"""

import random
import re
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import partial
from itertools import cycle

from dragoman.data.pair_file import Pairs, sample_of
from dragoman.formats.pairs import Pair
from dragoman.protect.masking import PLACEHOLDERS, MaskedText, mask, write_placeholders
from dragoman.text.edits import Edit, EditedText

# Where few pairs have spans, words are masked in some of the pairs without spans. Where enough pairs have spans, that
# would only cost the model its practice at copying words.
ENOUGH_SPANS = 0.05  # If at least this share of the pairs has spans, no words are masked.
WORD_SHARE = 0.2  # Of the pairs that may be masked, the share in which words are masked.
SAMPLE_PAIRS = 5000
SHORT_WORD_LETTERS = 3

_WORD = re.compile(r"(?<![\w'’])\w+(?![\w'’])")


def placeholder_masker(pairs: Pairs, share: float) -> Callable[[Pair], Pair]:
    """Return the function that writes placeholders into a `share` of these pairs, chosen by a hash of the source.

    The other pairs stay as they are, for users who run the model without protection, or export it.
    """
    sample = sample_of(pairs, SAMPLE_PAIRS) if share else []
    with_spans = [pair for pair in sample if mask(pair.source).spans]
    if len(with_spans) >= ENOUGH_SPANS * len(sample):
        return partial(_mask_pair, share=share, word_share=0)
    return partial(_mask_pair, share=share, word_share=WORD_SHARE)


def _mask_pair(pair: Pair, share: float, word_share: float) -> Pair:
    draw = zlib.crc32(pair.source.encode()) / 2**32  # Between 0 and 1, and always the same for a source.
    if draw >= share:
        return pair
    source = mask(pair.source)
    target = mask(pair.target)
    if source.spans or source.markup:
        masked = mask_shared_spans(source, target)
    elif draw < share * word_share and not (target.spans or target.markup):
        masked = _mask_shared_words(pair, random.Random(draw))
    else:
        return pair
    masked = Pair(write_placeholders(masked.source), write_placeholders(masked.target)).tidy()
    if not masked.source or not masked.target:
        return pair
    return masked


def mask_shared_spans(source: MaskedText, target: MaskedText) -> Pair:
    """Give each span the same placeholder on both sides.

    A span that the translator changed or left out gets no placeholder.
    """
    unpaired_in_target = Counter(span.text for span in target.spans)
    placeholders = cycle(PLACEHOLDERS)
    assigned: dict[str, deque[str]] = defaultdict(deque)  # By a span's text, the placeholders that the source got.

    source_edits = []
    for span in source.spans:
        replacement = span.text
        if unpaired_in_target[span.text] > 0:
            unpaired_in_target[span.text] -= 1
            replacement = next(placeholders)
            assigned[span.text].append(replacement)
        source_edits.append(Edit(span.at, span.at + 1, replacement))

    target_edits = []
    for span in target.spans:
        replacement = span.text
        if assigned[span.text]:
            replacement = assigned[span.text].popleft()
        target_edits.append(Edit(span.at, span.at + 1, replacement))
    return Pair(EditedText(source.text, source_edits).text, EditedText(target.text, target_edits).text)


def _mask_shared_words(pair: Pair, generator: random.Random) -> Pair:
    """Mask the words that both sides have once: even a corpus with no spans has names, numbers and loan words."""
    source_words = _unique_words(pair.source)
    target_words = _unique_words(pair.target)
    shared_words = [word for word in source_words if word in target_words]

    # The numbering mostly starts low, as it does in translation, but the model must see every placeholder.
    first = generator.choice([0, 0, 1, 1, 2, generator.randrange(len(PLACEHOLDERS))])
    placeholders = cycle(PLACEHOLDERS[first:] + PLACEHOLDERS[:first])

    source_edits = []
    target_edits = []
    for word, placeholder in zip(shared_words, placeholders, strict=False):
        in_source = source_words[word]
        in_target = target_words[word]
        source_edits.append(Edit(in_source.start(), in_source.end(), placeholder))
        target_edits.append(Edit(in_target.start(), in_target.end(), placeholder))
    return Pair(EditedText(pair.source, sorted(source_edits)).text, EditedText(pair.target, sorted(target_edits)).text)


def _unique_words(text: str) -> dict[str, re.Match[str]]:
    """Return the distinctive words that a text has exactly once, in order, keyed by their lower case."""
    occurrences: dict[str, list[re.Match[str]]] = defaultdict(list)
    for match in _WORD.finditer(text):
        word = match.group()
        if _is_distinctive(word):
            occurrences[word.lower()].append(match)
    return {word: matches[0] for word, matches in occurrences.items() if len(matches) == 1}


def _is_distinctive(word: str) -> bool:
    """Tell whether two languages are unlikely to share a word by chance, as they may share "in" or "was"."""
    if len(word) > SHORT_WORD_LETTERS or word.isdigit():
        return True
    return len(word) == SHORT_WORD_LETTERS and not word.islower()
