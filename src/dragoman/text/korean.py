"""What Korean needs beyond other languages: its particles, and its quotations and dates within a sentence."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain, pairwise

# The particles that have two forms: one after a final consonant, and one after a vowel.
_TWO_FORMS = [
    ("으로부터", "로부터"),
    ("으로서", "로서"),
    ("으로써", "로써"),
    ("으로는", "로는"),
    ("으로도", "로도"),
    ("으로", "로"),
    ("이라는", "라는"),
    ("이나", "나"),
    ("이랑", "랑"),
    ("과", "와"),
    ("은", "는"),
    ("을", "를"),
    ("이", "가"),
]
_ONE_FORM = "에게서 에서는 입니다 에게 에서 에는 에도 한테 부터 까지 처럼 보다 의 에 도 만".split()  # noqa: SIM905
_LONGEST_FIRST = sorted(chain(*_TWO_FORMS, _ONE_FORM), key=len, reverse=True)
# A noun may end like one of these, so they are never taken off a word.
_AMBIGUOUS_ENDINGS = "이?(?:다|야|며|고|라고|라도|든지)|예요|이에요|인|였다|이었다|마다|밖에|조차|마저|뿐"

PARTICLES = f"(?:들?(?:{'|'.join(_LONGEST_FIRST)}|{_AMBIGUOUS_ENDINGS})[는도만의]?|들)"
"""A pattern for what may follow a noun within its word. 들 marks the plural."""

_SYLLABLES = range(0xAC00, 0xD7A4)
_FINAL_COUNT = 28  # Unicode numbers a syllable's final consonant last, from 0 for none.
_NO_FINAL = 0
_FINAL_RIEUL = 8  # ㄹ

_CLOSING_QUOTES = tuple("\"'”’」』)")
_QUOTATIVE = re.compile(r"(?:이?라[고며는]|이?라면서|하[고며는]|고|며)(?![가-힣])")  # It follows a quotation.
_DATE_SO_FAR = re.compile(r"(?<!\d)\d{4}\.(?: ?\d\d?\.){0,2} *$")  # "2024.", "2024. 3." or "2024. 3. 5."
_CONTEXT = 16  # This many characters on each side of a sentence's end are looked at.


def particle_of(word: str) -> str:
    """Return the particle that ends a noun, or "". It must suit the sound before it, so 사과 has none."""
    for particle in _LONGEST_FIRST:
        noun = word.removesuffix(particle)
        if noun and noun != word and particle_form(particle, noun) == particle:
            return particle
    return ""


def particle_form(particle: str, noun: str) -> str:
    """Return the form that a particle takes after this noun: 을 becomes 를 after 문서.

    After a word in another script, whose sound is unknown, the particle stays as it is.
    """
    if not noun or ord(noun[-1]) not in _SYLLABLES:
        return particle
    final = (ord(noun[-1]) - _SYLLABLES.start) % _FINAL_COUNT
    for after_consonant, after_vowel in _TWO_FORMS:
        if particle in (after_consonant, after_vowel):
            counts_as_vowel = final == _NO_FINAL or (final == _FINAL_RIEUL and after_vowel.startswith("로"))
            return after_vowel if counts_as_vowel else after_consonant
    return particle


def true_sentence_ends(line: str, ends: Sequence[int]) -> list[int]:
    """Leave out the ends after a quotation that its sentence goes on from, and those within a date: 2024. 3. 5."""
    true_ends: list[int] = []
    for start, end in pairwise([0, *ends]):
        sentence = line[start:end].rstrip()
        following = unicodedata.normalize("NFC", line[end : end + _CONTEXT])
        is_quotation = sentence.endswith(_CLOSING_QUOTES) and _QUOTATIVE.match(following)
        is_in_date = _DATE_SO_FAR.search(line[max(0, end - _CONTEXT) : end])
        if not (is_quotation or is_in_date):
            true_ends.append(end)
    return true_ends
