"""Find the numbers of a text, tell quantities from labels, and write a quantity as another language does.

A quantity, as in "1.5 litres", takes the target language's separators. A label, as in "section 1.5", stays as it is.
"""

import re
import unicodedata
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import regex

from dragoman.protect.masking import PLACEHOLDERS
from dragoman.text.locales import NumberFormat, number_format

SPACES = " \xa0\u202f\u2009"
RAISED = "⁰¹²³⁴-⁹⁺⁻ⁱⁿ₀-₉¼-¾⅐-⅞"  # Superscripts, subscripts and fractions, for a character class.
CONTEXT = 40  # The characters on each side that can tell what a number is.

NUMBER = (
    rf"(?:\d{{1,3}}(?:[{SPACES}]\d{{3}}(?!\d))++|\d++)"  # Digits, which spaces may group in threes,
    r"(?:[.,'’]\d++)*+"  # any further groups or decimals,
    rf"[{RAISED}]*+"  # and an exponent or a fraction.
)
_NUMERIC_SPAN = regex.compile(rf"[−–-]?\p{{Sc}}?\d[\d.,'’%°\p{{Sc}}{SPACES}{RAISED}]*")
_SEPARATOR = re.compile(f"[.,'’{SPACES}]")
_IP_ADDRESS = re.compile(r"(?:(?:[01]?\d?\d|2[0-5]\d)\.){3}(?:[01]?\d?\d|2[0-5]\d)")

# Patterns for the end of the text before a number.
_MINUS_BEFORE = regex.compile(rf"(?<![\w)\]%{PLACEHOLDERS}–−-])[–−-](?=\p{{Sc}}?$)")  # After a word it is a hyphen.
_CURRENCY_BEFORE = regex.compile(rf"\p{{Sc}}[{SPACES}]?$")
_WORD_BEFORE = re.compile(rf"(?P<word>[^\W\d]+|[§#¶])\.?[{SPACES}]*$")
_CODE_BEFORE = regex.compile(r"(?:\p{Latin}|\b\p{Lu}\.|\d[:/]|_|\w\()$")  # As in v1.2, A.1, 1:2.5 and f(1.5).

# Patterns for the start of the text after a number.
_WORD_AFTER = re.compile(rf"[{SPACES}-]?(?P<word>[^\W\d]+)")
_MEASURE_AFTER = regex.compile(rf"[{SPACES}]?[\p{{Sc}}%‰°]")
_CLOCK_AFTER = re.compile(rf"[{SPACES}]?(?:[ap]\.?m\b|o.clock)", re.IGNORECASE)
_CODE_AFTER = re.compile(r"\.\w|[(_]|[:/]\d")  # As in 1.2.x, 4.1(a) and 1.5:1.

_LIST_SEPARATOR = re.compile(r",? (?:and|or|to|through) |, |[-–]")

# Languages with a decimal comma never write a label with it, so only a decimal point needs words to tell the two apart.
_LABEL_WORD = re.compile(
    r"[§#¶]|(?:"
    r"versi[oó]n|v|ver|release|build|rev(?:ision)?|update|patch|firmware"
    r"|(?:sub)?(?:section|clause|paragraph|item|rule)|sec|ss?|article|art|chapter|part|division|schedule|annex|appendix"
    r"|fig(?:ure)?|table|equation|step|exercise|standard|regulation"
    r"|no|port|room|model|level|phase|category|class|type|code"
    r")s?",
    re.IGNORECASE,
)
_WEAK_LABEL_WORDS = ("no", "level", "model", "update", "release", "build")  # A unit outweighs them: "build 2.5 km".
_QUANTITY_WORD = re.compile(
    "by|about|approximately|roughly|around|nearly|almost|only|just|over|under|than|least|most|some|times|magnitude"
    "|averag(?:e|ed|ing)|plus|minus|another",
    re.IGNORECASE,
)
_COUNTED_NOUN = re.compile(
    r"(?!(?:is|was|has|as|this|its|does)$)[a-z]{2,}s"  # A word that looks like a plural.
    r"|per|pc|x|\w*tre|tonne|feet|people"
)

# A word for a scale may have a short ending, if the word itself is too long to begin others by chance.
_MAX_SCALE_ENDING = 2
_MIN_SCALE_STEM = 6


class PassageInLanguage(NamedTuple):
    """A text, and the language that its numbers are read in."""

    text: str
    language: str


class Number(NamedTuple):
    """A number of a text. In "-$1.5 million", `start` and `end` enclose just the 1.5."""

    start: int
    end: int
    text: str  # With ASCII digits.
    value: Decimal | None = None  # Without its sign and scale. None unless the language would write a quantity so.
    scale: int = 1
    scale_word: str = ""  # Such as " million", with the space before it.
    is_negative: bool = False
    is_quantity: bool = False
    is_unsure: bool = False  # It could be a quantity or a label.
    is_amount: bool = False  # A currency's sign comes before it.

    @property
    def digits(self) -> str:
        """Return the text without its separators."""
        return _SEPARATOR.sub("", self.text)

    @property
    def scale_end(self) -> int:
        """Return where the number ends if its word for a scale is counted in."""
        return self.end + len(self.scale_word)

    @property
    def has_sure_scale(self) -> bool:
        """Tell whether the scale can't be something else, as the m of 5m can be metres, and 조 an article of law."""
        word = self.scale_word.lstrip(f"{SPACES}-")
        if len(word) == 1:
            return self.is_amount
        return bool(word)


def is_numeric(span: str) -> bool:
    """Tell whether a span is just a number or an amount, and no code or address."""
    return bool(_NUMERIC_SPAN.fullmatch(span))


def find_numbers(text: str, language: str, placeholders: str = "") -> list[Number]:
    """Find the numbers of a text, among which the given placeholders count."""
    format = number_format(language)
    numbers: list[Number] = []
    for match in re.finditer("|".join([NUMBER, *placeholders]), text):
        number = _read_number(text, match, format)
        if numbers and _are_parts_of_one(numbers[-1], number):
            number = _join_parts(numbers.pop(), number, text)
        numbers.append(number)
    if not format:
        return numbers
    return _mark_quantities(numbers, text, format)


def written_in(number: Number, source: str, target: str) -> str:
    """Write a quantity with the target language's separators in place of its own, and any other number as it is.

    No grouping is added, and no digit is dropped.
    """
    source_format = number_format(source)
    target_format = number_format(target)
    if not (number.is_quantity and source_format and target_format):
        return number.text
    # Spaces between digits may part two numbers, unless the language groups with them. Every language can read them.
    replacements = {ord(separator): target_format.group for separator in _group_separators(source_format)}
    replacements[ord(source_format.decimal)] = target_format.decimal
    return number.text.translate(replacements)


def may_be_misread(number: Number, target: str) -> bool:
    """Tell whether a number that stays as written has another value in the target language, as 1.375 has in German."""
    format = number_format(target)
    if not format or number.is_quantity or number.value is None:
        return False
    may_be_quantity = number.is_unsure or number.value >= 1000
    return may_be_quantity and _parse_value(number.text, format) not in (None, number.value)


def localize_numbers(text: str, source: str, target: str) -> str:
    """Return a text of the same length, in which each quantity has the target language's separators."""
    characters = list(text)
    for number in find_numbers(text, source):
        for at, character in enumerate(written_in(number, source, target), start=number.start):
            if not character.isdigit():  # The digits stay in their own script.
                characters[at] = character
    return "".join(characters)


def _read_number(text: str, match: re.Match[str], format: NumberFormat | None) -> Number:
    start, end = match.span()
    before = text[max(0, start - CONTEXT) : start]
    number = Number(
        start,
        end,
        text="".join(str(unicodedata.decimal(character, character)) for character in match[0]),
        is_negative=bool(_MINUS_BEFORE.search(before)),
        is_amount=bool(_CURRENCY_BEFORE.search(before)),
    )
    if not format:
        return number
    scale_word, scale = _scale_at(text, end, format)
    return number._replace(value=_parse_value(number.text, format), scale=scale, scale_word=scale_word)


def _group_separators(format: NumberFormat) -> str:
    """Return a language's separator of thousands, and the characters that people type for it."""
    if format.group in SPACES:
        return SPACES
    if format.group == "'":
        return "'’"
    return format.group


def _parse_value(written: str, format: NumberFormat) -> Decimal | None:
    """Return the value of a number, or None if the language wouldn't write a quantity so."""
    separators = re.escape(_group_separators(format) + SPACES)
    whole = (
        r"\d{1,30}"
        rf"|[1-9]\d{{0,2}}(?:[{separators}]\d{{3}}){{1,9}}"
        r"|[1-9]\d?(?:,\d\d){1,6},\d{3}"  # India's groups of two, as in 1,25,000.
    )
    match = re.fullmatch(rf"(?P<whole>{whole})(?:{re.escape(format.decimal)}(?P<fraction>\d{{1,30}}))?", written)
    if not match or _IP_ADDRESS.fullmatch(written):
        return None
    whole_digits = re.sub("[^0-9]", "", match["whole"])
    fraction_digits = match["fraction"] or "0"
    return Decimal(f"{whole_digits}.{fraction_digits}")


def _scale_at(text: str, at: int, format: NumberFormat) -> tuple[str, int]:
    """Return the word such as " million" that follows a number, and its value. With no such word, that is 1."""
    match = _WORD_AFTER.match(text, at, at + CONTEXT)
    if not match:
        return "", 1
    word = match["word"]
    for length in range(len(word), 0, -1):
        scale = format.scales.get(word[:length].lower())
        if not scale:
            continue
        if not word.isascii():  # Scripts without spaces, and Korean, join the next word on.
            return text[at : match.start("word") + length], scale
        ending_length = len(word) - length
        if ending_length == 0 or (ending_length <= _MAX_SCALE_ENDING and length >= _MIN_SCALE_STEM):
            return match[0], scale
    return "", 1


def _are_parts_of_one(first: Number, second: Number) -> bool:
    """Tell whether two numbers are the parts of one larger number, as in 1억 5000만."""
    has_scale_character = len(first.scale_word) == 1 and not first.scale_word.isascii()
    are_adjacent = second.start - first.scale_end <= 1
    return bool(
        has_scale_character and are_adjacent and first.value and second.value and 1 < second.scale < first.scale
    )


def _join_parts(first: Number, second: Number, text: str) -> Number:
    """Return the parts as one number in the second's scale: 1억 5000만 has the value 15000, in 만."""
    assert first.value
    assert second.value
    value = first.value * first.scale / Decimal(second.scale) + second.value
    return second._replace(
        start=first.start, text=text[first.start : second.end], value=value, is_negative=first.is_negative
    )


def _mark_quantities(numbers: list[Number], text: str, format: NumberFormat) -> list[Number]:
    """Mark which numbers are quantities.

    A number with no evidence either way gets the verdict of its neighbour in a list, as in "1.5 to 2.5 metres".
    """
    verdicts = [_is_quantity(number, text, format) for number in numbers]
    listed_with_next: list[int] = []
    for index, (number, next_number) in enumerate(pairwise(numbers)):
        if _LIST_SEPARATOR.fullmatch(text, number.scale_end, next_number.start):
            listed_with_next.append(index)

    # The word before a list counts for more than the weak sign of a plural after it: "Python 3.9 or 3.10 packages".
    for index in listed_with_next:
        if verdicts[index + 1] is None:
            verdicts[index + 1] = verdicts[index]
    for index, number in enumerate(numbers):
        if verdicts[index] is None and _counts_things(number, text):
            verdicts[index] = True
    for index in reversed(listed_with_next):
        if verdicts[index] is None:
            verdicts[index] = verdicts[index + 1]

    return [
        number._replace(is_quantity=bool(verdict) and number.value is not None, is_unsure=verdict is None)
        for number, verdict in zip(numbers, verdicts, strict=True)
    ]


def _is_quantity(number: Number, text: str, format: NumberFormat) -> bool | None:
    """Tell a quantity from a label, such as a version or a section. Return None if it could be either."""
    before = text[max(0, number.start - CONTEXT) : number.start]
    after = text[number.end : number.end + CONTEXT]
    if number.is_amount or _MEASURE_AFTER.match(after) or number.has_sure_scale:
        return True
    previous_word = _word_of(_WORD_BEFORE.search(before))
    is_currency_code = (
        len(previous_word) == 3 and previous_word.isupper() and previous_word.lower() in format.currencies
    )
    if is_currency_code:
        return True
    if _is_code_or_time(number, before, after):
        return False

    next_word = _word_of(_WORD_AFTER.match(after)).lower()
    has_unit = next_word in format.units or next_word in format.currencies
    if _LABEL_WORD.fullmatch(previous_word):
        is_version = previous_word[0].lower() == "v"
        if is_version or format.group not in number.text:  # No other label groups its thousands.
            return has_unit and previous_word.lower() in _WEAK_LABEL_WORDS

    is_grouped = re.search(f"[{format.group}{SPACES}]", number.text)
    if format.decimal != "." or is_grouped or number.is_negative or has_unit or _QUANTITY_WORD.fullmatch(previous_word):
        return True
    if previous_word != previous_word.lower():  # It follows a name, as in TLS 1.2.
        return False
    return None


def _is_code_or_time(number: Number, before: str, after: str) -> bool:
    """Tell whether a number is part of a code, a time or a telephone number, given the text on its two sides."""
    if _CODE_BEFORE.search(before) or _CODE_AFTER.match(after) or _CLOCK_AFTER.match(after):
        return True
    has_leading_zero = bool(re.match(r"0\d", number.text))
    is_telephone_number = before.endswith("+") and " " in number.text
    return has_leading_zero or is_telephone_number


def _counts_things(number: Number, text: str) -> bool:
    """Tell whether a number looks like that of "add 2.5 cups", or begins with "0.". This is weak evidence."""
    if number.text.startswith("0."):
        return True
    next_word = _word_of(_WORD_AFTER.match(text, number.end))
    if not _COUNTED_NOUN.fullmatch(next_word):
        return False
    # A number that follows no word may be that of a heading: "3.2 results".
    return bool(_WORD_BEFORE.search(text, max(0, number.start - CONTEXT), number.start))


def _word_of(match: re.Match[str] | None) -> str:
    return match["word"] if match else ""
