"""Divide a near match where its sentence is cut, so that each part is guided by the words that translate it.

A whole match would lead the first part through the match's opening, even where that translates a later clause.
"""

from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from dragoman.inference.loading import LoadedModel
from dragoman.memory.keys import keys_of, similarity, without_markup
from dragoman.memory.memory import NearMatch
from dragoman.text.words import WORD, find_words
from dragoman.translation.sentence import Sentence
from dragoman.translation.word_alignment import align_words

MIN_SIMILARITY = 50  # A weaker match has no place that corresponds to the cut, and guides little.
PUNCTUATION_BONUS = 1.0  # In words, for dividing a translation after a comma or the like.


def divide_matches(sentence: Sentence, cut: int, model: LoadedModel) -> tuple[list[NearMatch], list[NearMatch]]:
    """Return the near matches for the parts of a sentence before and after a position in its source."""
    if not sentence.matches or sentence.matches[0].match.similarity < MIN_SIMILARITY:
        return list(sentence.matches), list(sentence.matches)
    near = sentence.matches[0]
    source = without_markup(near.match.source)
    target = without_markup(near.match.target)
    source_cut = _corresponding_position(sentence.source, cut, source)
    first_target, second_target = _divide_translation(source, source_cut, target, model)
    return (
        _as_matches(near, sentence.source[:cut], source[:source_cut], first_target),
        _as_matches(near, sentence.source[cut:], source[source_cut:], second_target),
    )


def _corresponding_position(text: str, position: int, other: str) -> int:
    """Return where a similar text has the first word that it shares with a text from a position on."""
    word_index = len(WORD.findall(text[:position]))
    matcher = SequenceMatcher(None, WORD.findall(text.lower()), WORD.findall(other.lower()), autojunk=False)
    other_words = find_words(other)
    for start, other_start, size in matcher.get_matching_blocks():
        if size and start + size > word_index:
            return other_words[min(other_start + max(0, word_index - start), len(other_words) - 1)].start
    return len(other)


def _divide_translation(source: str, cut: int, target: str, model: LoadedModel) -> tuple[str, str]:
    """Return what translates a source before a cut, and what after it. The two may be in either order."""
    (alignment,) = align_words([(source, target)], model, rough=True)
    if not alignment.target:
        return "", ""
    # A word counts as 1 if it all comes from before the cut, and as -1 if from after it.
    leanings = 2 * alignment.shares_from(0, cut) - 1
    before = np.cumsum(leanings) - leanings
    separations = 2 * before - leanings.sum()  # How well a division before each word parts the two kinds.

    def merit(index: int) -> float:
        preceding = target[: alignment.target[index].start].rstrip()
        return abs(float(separations[index])) + PUNCTUATION_BONUS * preceding.endswith((",", ";", ":"))

    best = max(range(len(alignment.target)), key=merit)
    position = alignment.target[best].start
    if separations[best] >= 0:
        return target[:position], target[position:]
    return target[position:], target[:position]


def _as_matches(near: NearMatch, text: str, source: str, target: str) -> list[NearMatch]:
    """Return a part of a match as the one match of a part of its sentence, unless a side of it is empty."""
    if not source.strip() or not target.strip():
        return []
    percent = int(100 * similarity(keys_of(text).words, keys_of(source).words))
    return [near._replace(match=replace(near.match, source=source.strip(), target=target.strip(), similarity=percent))]
