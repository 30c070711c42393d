"""Put placeholders into training pairs, so that a model learns to copy those that `protect` will give it."""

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
from dragoman.text.edits import Edit, Edited

# Where few pairs have spans, words are masked in some of the others. Where enough have, that would only cost the
# model its practice at copying words.
ENOUGH_SPANS, WORD_SHARE = 0.05, 0.2
SAMPLE_PAIRS = 5000

_WORD = re.compile(r"(?<![\w'’])\w+(?![\w'’])")


def placeholder_masker(pairs: Pairs, share: float) -> Callable[[Pair], Pair]:
    """Return the function that writes placeholders into a `share` of these pairs, chosen by a hash of the source.

    The others stay as they are, for those who run the model without protection, or export it.
    """
    sample = sample_of(pairs, SAMPLE_PAIRS) if share else []
    has_enough = sum(bool(mask(source).spans) for source, _ in sample) >= ENOUGH_SPANS * len(sample)
    return partial(_with_placeholders, share=share, word_share=0 if has_enough else WORD_SHARE)


def _with_placeholders(pair: Pair, share: float, word_share: float) -> Pair:
    draw = zlib.crc32(pair.source.encode()) / 2**32
    if draw >= share:
        return pair
    source, target = map(mask, pair)
    if source.spans or source.markup:
        masked = mask_shared_spans(source, target)
    elif draw < share * word_share and not (target.spans or target.markup):
        masked = _mask_shared_words(pair, random.Random(draw))
    else:
        return pair
    masked = Pair(*map(write_placeholders, masked)).tidied()
    return masked if all(masked) else pair


def mask_shared_spans(source: MaskedText, target: MaskedText) -> Pair:
    """Give each span the same placeholder on both sides. One that the translator changed or left out gets none."""
    unmatched, numbers = Counter(span.text for span in target.spans), cycle(PLACEHOLDERS)
    given: dict[str, deque[str]] = defaultdict(deque)
    in_source = []
    for at, span, *_ in source.spans:
        unmatched[span] -= 1
        if unmatched[span] >= 0:
            given[span].append(next(numbers))
        in_source.append(Edit(at, at + 1, given[span][-1] if unmatched[span] >= 0 else span))
    in_target = [Edit(at, at + 1, given[span].popleft() if given[span] else span) for at, span, *_ in target.spans]
    return Pair(Edited(source.text, in_source).text, Edited(target.text, in_target).text)


def _mask_shared_words(pair: Pair, generator: random.Random) -> Pair:
    """Mask the words that both sides have once: even a corpus with no spans has names, numbers and loan words."""
    found: list[dict[str, list[re.Match[str]]]] = [defaultdict(list), defaultdict(list)]
    for side, text in zip(found, pair, strict=True):
        for match in _WORD.finditer(text):
            # A short word in lower case, such as "in" or "was", may be the same by chance.
            if len(word := match[0]) > 3 or word.isdigit() or (len(word) == 3 and not word.islower()):
                side[word.lower()].append(match)
    shared = [word for word in found[0] if len(found[0][word]) == len(found[1].get(word, ())) == 1]
    first = generator.choice([0, 0, 1, 1, 2, generator.randrange(len(PLACEHOLDERS))])
    numbers = dict(zip(shared, cycle(PLACEHOLDERS[first:] + PLACEHOLDERS[:first])))
    edits = (sorted(Edit(*side[word][0].span(), numbers[word]) for word in shared) for side in found)
    return Pair(*(Edited(text, each).text for text, each in zip(pair, edits, strict=True)))
