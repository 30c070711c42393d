"""Find where to cut a sentence, so that each part can be translated alone.

Every break between words gets a strength, from the mark before it and the word after it. The cut goes to the break
that is best for its strength and its nearness to a given position. So a text with no commas or spaces is cut too.
"""

import re
from collections.abc import Sequence

import regex

from dragoman.text.languages import base_language
from dragoman.text.words import UNSPACED, Range, overlaps_any

REACH = 400  # A cut is at most this many characters from where it is wanted.
CONTEXT = 120  # This many characters on either side of a break decide its strength.
SHORT_WORD_LETTERS = 3

# What adds to the strength of a break.
AFTER_STOP = 5.0
AFTER_COMMA = 2.0
BEFORE_SUBORDINATOR = 1.6
BEFORE_COORDINATOR = 1.0
BEFORE_PREPOSITION = 0.7
# What takes from it.
IN_LIST = 1.2
AFTER_LINKING_WORD = 2.5
BESIDE_NUMBER = 3.0
IN_NAME = 2.0
IN_BRACKETS = 4.5
DISTANCE = 6.0  # For a break that is the text's whole length from where the cut is wanted.

# The words that open a subordinate clause, that join two equal parts, and that open a phrase.
_LINKING_WORDS = {
    "en": (
        "although because but except if since that though unless until when whenever where whereas whether which "
        "while who whose",
        "and nor or",
        "according after as at before by during for from in including on to under with within without",
    ),
    "fr": (
        "afin car dont lorsqu lorsque mais où parce puisque qu quand que qui sauf si tandis",
        "et ni ou",
        "après avant avec conformément dans en par pendant pour sans selon sur",
    ),
    "de": (
        "aber bevor damit dass denn falls nachdem ob obwohl sofern sondern soweit um weil wenn während wobei",
        "oder sowie und",
        "auf bei durch für gemäß in mit nach ohne",
    ),
    "es": ("aunque cuando donde mientras pero porque que salvo si", "ni o y", "con durante en para por según sin"),
    "it": ("che dove ma mentre perché quando salvo se sebbene", "e né o", "con durante in per secondo senza"),
    "pt": ("embora enquanto mas onde porque quando que salvo se", "e nem ou", "com durante em para por sem"),
    "nl": ("als dat hoewel indien maar omdat tenzij terwijl wanneer", "en of", "bij door in met voor zonder"),
    "ru": ("где если когда которая которые который но пока хотя что чтобы", "а и или", "без в для на по при с"),
}

# A break follows spaces, or lies in an unspaced script. No closing mark comes after it.
_BREAK = regex.compile(rf"(?:\s++|(?<=[{UNSPACED}，；：、。！？]))(?=[^\s\p{{M}}\p{{Pe}},;:.!?»%，；：、。！？ー])")
_STOP_AT_END = regex.compile(r"(?:[;:!?；：。！？]|\p{Ll}{3}\.)$")  # A shorter word may be an abbreviation.
_COMMA_AT_END = re.compile(r"(?:[,，、،]|\s[-–—])$")
_LIST_ITEM_AT_END = re.compile(r",(?: [^\s,]+){1,2},$")
_LIST_ITEM = re.compile(r"[^\s,]+(?: [^\s,]+)?,")
_NAME_AT_END = regex.compile(r"\b\p{Lu}\p{L}*$")
_REST_OF_NAME = regex.compile(r"(?:\p{Ll}{1,3} )?\p{Lu}")  # As in "Food and Drugs".
_OPEN_BRACKET = re.compile(r"[(\[“«（「][^)\]”»）」]*$")
_FIRST_WORD = re.compile(r"\w*")


def cut_to_length(text: str, language: str, max_characters: int) -> list[str]:
    """Cut a text near its middle, again and again, until no part is longer than this."""
    if len(text) <= max_characters:
        return [text]
    middle = len(text) // 2
    cut = find_cut(text, language, middle) or middle
    return cut_to_length(text[:cut], language, max_characters) + cut_to_length(text[cut:], language, max_characters)


def find_cut(text: str, language: str, near: int, kept_whole: Sequence[Range] = (), margin: int = 1) -> int | None:
    """Return where the second of two parts should begin, or None if the text has no break that is allowed.

    No cut is made inside a range of `kept_whole`, or within `margin` characters of either end.
    """
    first = max(margin, near - REACH)
    last = min(len(text) - margin, near + REACH)
    breaks = [match.end() for match in _BREAK.finditer(text, first, last + 1)]
    allowed = [position for position in breaks if not overlaps_any(Range(position, position), kept_whole)]

    def merit(position: int) -> float:
        distance = abs(position - near) / min(len(text), 2 * REACH)
        return break_strength(text, position, language) - DISTANCE * distance

    return max(allowed, key=merit, default=None)


def break_strength(text: str, position: int, language: str) -> float:
    """Return how well the text before a position and the text after it can stand alone."""
    before = text[max(0, position - CONTEXT) : position].rstrip()
    after = text[position : position + CONTEXT]
    strength = _mark_strength(before, after) + _word_strength(after, language)
    if not before:
        return strength

    if _leads_on(before.split()[-1], language):
        strength -= AFTER_LINKING_WORD
    if before[-1].isdigit() or after[0].isdigit():
        strength -= BESIDE_NUMBER
    if _NAME_AT_END.search(before) and _REST_OF_NAME.match(after):
        strength -= IN_NAME
    if _OPEN_BRACKET.search(before):
        strength -= IN_BRACKETS
    return strength


def follows_stop(text: str, position: int) -> bool:
    """Tell whether a position comes after a full stop, a semicolon or the like, across which no grammar reaches."""
    return bool(_STOP_AT_END.search(text[max(0, position - CONTEXT) : position].rstrip()))


def _leads_on(word: str, language: str) -> bool:
    """Tell whether a word belongs with the next. A short one is likely to be an article or a preposition."""
    is_short = word.isalpha() and word.islower() and len(word) <= SHORT_WORD_LETTERS
    return is_short or _word_strength(word, language) > 0


def _mark_strength(before: str, after: str) -> float:
    if _STOP_AT_END.search(before):
        return AFTER_STOP
    if not _COMMA_AT_END.search(before):
        return 0.0
    if _LIST_ITEM_AT_END.search(before) or _LIST_ITEM.match(after):
        return AFTER_COMMA - IN_LIST
    return AFTER_COMMA


def _word_strength(text: str, language: str) -> float:
    """Return the strength that a text's first word gives to the break before it."""
    word = _FIRST_WORD.findall(text)[0]
    subordinators, coordinators, prepositions = _LINKING_WORDS.get(base_language(language), ("", "", ""))
    if word in subordinators.split():
        return BEFORE_SUBORDINATOR
    if word in coordinators.split():
        return BEFORE_COORDINATOR
    if word in prepositions.split():
        return BEFORE_PREPOSITION
    return 0.0
