"""Check that a translation has neither lost nor added a negation.

Languages negate with different numbers of words, and often with a prefix or a verb instead. So only a firm negation
calls for an answer from the other side, and any negative word there can give one: "is not happy" may become
"ist unglücklich", and "startet nicht" may translate "fails to start".
"""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from dragoman.review.checks.negation_words import NEGATION_WORDS
from dragoman.text.languages import Languages, base_language
from dragoman.warnings import TranslationWarning, WarningKind

_CLAUSE_END = re.compile(r"[,;:.!?]\s")


class _Patterns(NamedTuple):
    firm: re.Pattern[str]  # Most sentences have no firm word, which this shows quickly.
    negative: re.Pattern[str]  # Its group `firm` is set for a firm word that is no part of an idiom.
    has_concord: bool


class _NegativeWords(NamedTuple):
    firm: list[str]
    negation_count: int  # How many negations the firm words make.
    word_count: int  # How many negative words there are, firm or not.


def check_negations(source: str, translation: str, languages: Languages) -> list[TranslationWarning]:
    """Warn of the negations of one side that the other side lacks. Nothing is checked unless both are listed."""
    source_patterns, target_patterns = map(_compile_patterns, languages)
    if not source_patterns or not target_patterns:
        return []
    source = source.lower().replace("’", "'")
    translation = translation.lower().replace("’", "'")
    if not source_patterns.firm.search(source) and not target_patterns.firm.search(translation):
        return []

    in_source = _find_negative_words(source, source_patterns)
    in_translation = _find_negative_words(translation, target_patterns)
    if in_source.negation_count > in_translation.word_count:
        return [TranslationWarning(WarningKind.NEGATION_LOST, *in_source.firm)]
    if in_translation.negation_count > in_source.word_count:
        return [TranslationWarning(WarningKind.NEGATION_ADDED, *in_translation.firm)]
    return []


def _find_negative_words(text: str, patterns: _Patterns) -> _NegativeWords:
    words = list(patterns.negative.finditer(text))
    firm = [word for word in words if word["firm"]]
    negation_count = len(firm)
    if patterns.has_concord:
        for word, next_word in pairwise(firm):
            if not _CLAUSE_END.search(text, word.end(), next_word.start()):
                negation_count -= 1
    return _NegativeWords([word[0] for word in firm], negation_count, word_count=len(words))


@cache
def _compile_patterns(language: str) -> _Patterns | None:
    words = NEGATION_WORDS.get(base_language(language))
    if not words:
        return None
    idioms, firm, loose = map(_join_alternatives, [words.idioms, words.firm, words.loose])
    return _Patterns(
        firm=re.compile(rf"\b(?:{firm})\b"),
        negative=re.compile(rf"\b(?:{idioms}|(?P<firm>{firm})|{loose})\b"),
        has_concord=words.has_concord,
    )


def _join_alternatives(alternatives: str) -> str:
    """Turn a list of alternatives into a pattern. A line that begins with | goes on with the line before it."""
    joined = re.sub(r"\s+(?=\|)", "", alternatives)
    return "|".join(joined.split()).replace("_", r"\s")
