"""Numbers that a text has in words: spelled out, in Roman numerals, or as the name of a month or a scale."""

import re
from functools import lru_cache

import regex

from dragoman.protect.numbers import Number, PassageInLanguage
from dragoman.text.locales import locale_of, number_format, spellings
from dragoman.text.words import UNSPACED

MAX_SPELLED = 10**6  # A larger number isn't looked for in words.

_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_MAX_ROMAN = 39
_MIN_COMPOUND_STEM = 4  # A shorter word for a number begins too many others by chance.
_MONTH_ABBREVIATION_LENGTH = 3
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_UNSPACED_OR_HANGUL = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]")


def spells_number(passage: PassageInLanguage, number: int) -> bool:
    """Tell whether a text has a number in words. A long word may begin a compound, as in "zehnjährig"."""
    if _has_roman_numeral(passage.text, number):
        return True
    text = passage.text.lower()
    if 2 < number < 10:  # "dreizehn" and "sixty" aren't compounds of "drei" and "six".
        for larger_number in (number + 10, number * 10):
            for word in spellings(larger_number, passage.language) or ():
                text = text.replace(word, " ")
    for word in spellings(number, passage.language) or ():
        if word in text and re.search(_word_pattern(word, number), text):
            return True
    return False


def _has_roman_numeral(text: str, number: int) -> bool:
    """Tell whether a text has a number as "le XIXe siècle" does. A numeral of one letter could be anything."""
    if number > _MAX_ROMAN:
        return False
    tens, units = divmod(number, 10)
    numeral = "X" * tens + _ROMAN_UNITS[units]
    return len(numeral) > 1 and bool(re.search(rf"\b{numeral}(?:e|ème)?\b", text))


def _word_pattern(word: str, number: int) -> str:
    """Return a pattern for a number's word, with a word boundary on each side where nothing may be joined to it."""
    pattern = re.escape(word)
    if not _UNSPACED.match(word):
        pattern = r"\b" + pattern
    may_begin_compound = (number > 1 and len(word) >= _MIN_COMPOUND_STEM) or _UNSPACED_OR_HANGUL.match(word)
    if not may_begin_compound:
        pattern += r"\b"
    return pattern


def named_months(passage: PassageInLanguage) -> set[str]:
    """Return the numbers of the months that a text names, as Korean and many dates write them in digits."""
    locale = locale_of(passage.language)
    if not locale:
        return set()
    names = locale.months["format"]["wide"]
    return {str(number) for number, name in names.items() if name[:_MONTH_ABBREVIATION_LENGTH] in passage.text}


def names_scale(passage: PassageInLanguage, scale: int) -> bool:
    """Tell whether a text has a word such as "million". In a language whose words are unknown, it may."""
    format = number_format(passage.language)
    if not format:
        return True
    words = [word for word, value in format.scales.items() if value == scale and len(word) > 1]
    return any(word in passage.text.lower() for word in words)


def has_minus_word(passage: PassageInLanguage, number: Number) -> bool:
    """Tell whether a text makes one of its numbers negative with a word, as "minus 5" and "マイナス5" do."""
    word = _minus_word(passage.language)
    if _UNSPACED.match(word):  # 负 also begins common words, so it counts only just before the number.
        return passage.text[: number.start].rstrip().endswith(word)
    return word in passage.text.lower()


@lru_cache(maxsize=256)
def _minus_word(language: str) -> str:
    """Return the shortest word that a language puts before "one" to spell -1, or a hyphen if none is known."""
    words: list[str] = []
    for minus_one in sorted(spellings(-1, language) or ()):
        for one in spellings(1, language) or ():
            if minus_one.endswith(one):
                words.append(minus_one.removesuffix(one).strip(" \u200b"))
    return min(words, key=len, default="-")
