"""Find the numbers of a text, tell quantities from labels, and write a quantity as another language does."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import regex

from dragoman.protect.masking import PLACEHOLDERS
from dragoman.text.locales import NumberFormat, number_format

SPACES = " \xa0\u202f\u2009"
RAISED = "⁰¹²³⁴-⁹⁺⁻ⁱⁿ₀-₉¼-¾⅐-⅞"  # With fractions, for a character class.
CONTEXT = 40  # The characters on each side that can tell what a number is.

NUMBER = rf"(?:\d{{1,3}}(?:[{SPACES}]\d{{3}}(?!\d))++|\d++)(?:[.,'’]\d++)*+[{RAISED}]*+"
_NUMERIC = regex.compile(rf"[−–-]?\p{{Sc}}?\d[\d.,'’%°\p{{Sc}}{SPACES}{RAISED}]*")
_MINUS = regex.compile(rf"(?<![\w)\]%{PLACEHOLDERS}–−-])[–−-](?=\p{{Sc}}?$)")
_SIGN = regex.compile(rf"\p{{Sc}}[{SPACES}]?$")
_CLOCK = re.compile(rf"[{SPACES}]?(?:[ap]\.?m\b|o.clock)", re.IGNORECASE)
_SCALE = re.compile(rf"[{SPACES}-]?([^\W\d]+)")
_MEASURE = regex.compile(rf"[{SPACES}]?[\p{{Sc}}%‰°]")
_WORD_BEFORE = re.compile(rf"([^\W\d]+|[§#¶])\.?[{SPACES}]*$")
_LIST = re.compile(r",? (?:and|or|to|through) |, |[-–]")
# Languages with a decimal comma never write a label with it, so only a decimal point needs words to tell the two apart.
_LABEL = re.compile(
    r"[§#¶]|(?:versi[oó]n|v|ver|release|build|rev(?:ision)?|update|patch|firmware|(?:sub)?(?:section|clause|paragraph"
    r"|item|rule)|sec|ss?|article|art|chapter|part|division|schedule|annex|appendix|fig(?:ure)?|table|equation|step"
    r"|exercise|standard|regulation|no|port|room|model|level|phase|category|class|type|code)s?",
    re.IGNORECASE,
)
_BEFORE_QUANTITY = re.compile(
    "by|about|approximately|roughly|around|nearly|almost|only|just|over|under|than|least|most|some|times|magnitude"
    "|averag(?:e|ed|ing)|plus|minus|another",
    re.IGNORECASE,
)
_AFTER_QUANTITY = re.compile(r"(?!(?:is|was|has|as|this|its|does)$)[a-z]{2,}s|per|pc|x|\w*tre|tonne|feet|people")


class Number(NamedTuple):
    start: int
    end: int  # The sign and a word such as "million" lie outside.
    text: str  # With ASCII digits.
    value: Decimal | None = None  # None unless the language would write a quantity so.
    scale: int = 1
    scale_word: str = ""  # With the space before it.
    is_negative: bool = False
    is_quantity: bool = False
    is_unsure: bool = False  # It could be a quantity or a label.
    is_amount: bool = False  # A currency's sign comes before it.

    @property
    def digits(self) -> str:
        return re.sub(f"[.,'’{SPACES}]", "", self.text)

    @property
    def stop(self) -> int:
        return self.end + len(self.scale_word)

    @property
    def has_sure_scale(self) -> bool:
        """Tell whether the scale can't be something else, as the m of 5m can be metres, and 조 an article of law."""
        return len(self.scale_word.lstrip(f"{SPACES}-")) > (not self.is_amount)


def is_numeric(span: str) -> bool:
    """Tell whether a span is just a number or an amount, and no code or address."""
    return bool(_NUMERIC.fullmatch(span))


def find_numbers(text: str, language: str, placeholders: str = "") -> list[Number]:
    """Find the numbers of a text, among which the given placeholders count."""
    format, found = number_format(language), list[Number]()
    for match in re.finditer("|".join([NUMBER, *placeholders]), text):
        written = "".join(str(unicodedata.decimal(each, each)) for each in match[0])
        before = text[max(0, match.start() - CONTEXT) : match.start()]
        number = Number(
            *match.span(), written, is_negative=bool(_MINUS.search(before)), is_amount=bool(_SIGN.search(before))
        )
        if format:
            scale_word, scale = _scale_at(text, match.end(), format)
            number = number._replace(value=_value(written, format), scale=scale, scale_word=scale_word)
        found.append(_continued(found.pop(), number, text) if found and _continues(found[-1], number) else number)
    return list(_with_quantities(found, text, format)) if format else found


def written_in(number: Number, source: str, target: str) -> str:
    """Write a quantity with the target language's separators in place of its own, and any other number as it is."""
    old, new = number_format(source), number_format(target)
    if not (number.is_quantity and old and new):
        return number.text
    # Spaces between digits may part two numbers, unless the language groups with them. Every language can read them.
    groups = SPACES if old.group in SPACES else old.group + "’" * (old.group == "'")
    return number.text.translate({ord(each): new.group for each in groups} | {ord(old.decimal): new.decimal})


def may_be_misread(number: Number, target: str) -> bool:
    """Tell whether a number that stays as written has another value in the target language, as 1.375 has in German."""
    if not (format := number_format(target)) or number.is_quantity or number.value is None:
        return False
    return (number.is_unsure or number.value >= 1000) and _value(number.text, format) not in (None, number.value)


def localized(text: str, source: str, target: str) -> str:
    """Return a text of the same length, in which each quantity has the target language's separators."""
    characters = list(text)
    for number in find_numbers(text, source):
        for at, new in enumerate(written_in(number, source, target), start=number.start):
            characters[at] = characters[at] if new.isdigit() else new
    return "".join(characters)


def _continues(first: Number, second: Number) -> bool:
    """Tell whether two numbers are the parts of one, as in 1억 5000만."""
    is_beside = not first.scale_word.isascii() and len(first.scale_word) == 1 and second.start - first.stop < 2
    return bool(is_beside and first.value and second.value and 1 < second.scale < first.scale)


def _continued(first: Number, second: Number, text: str) -> Number:
    value = (first.value or 0) * first.scale / Decimal(second.scale) + (second.value or 0)
    return second._replace(
        start=first.start, text=text[first.start : second.end], value=value, is_negative=first.is_negative
    )


def _value(written: str, format: NumberFormat) -> Decimal | None:
    group, decimal = re.escape(format.group + SPACES + "’" * (format.group == "'")), re.escape(format.decimal)
    # The groups of two are India's, as in 1,25,000.
    whole = rf"\d{{1,30}}|[1-9]\d{{0,2}}(?:[{group}]\d{{3}}){{1,9}}|[1-9]\d?(?:,\d\d){{1,6}},\d{{3}}"
    match = re.fullmatch(rf"({whole})(?:{decimal}(\d{{1,30}}))?", written)
    is_address = re.fullmatch(r"(?:(?:[01]?\d?\d|2[0-5]\d)\.){3}(?:[01]?\d?\d|2[0-5]\d)", written)
    return Decimal(f"{re.sub('[^0-9]', '', match[1])}.{match[2] or 0}") if match and not is_address else None


def _scale_at(text: str, at: int, format: NumberFormat) -> tuple[str, int]:
    """Return the word such as "million" that follows a number, and its value."""
    if match := _SCALE.match(text, at, at + CONTEXT):
        word, gap = match[1], match[0].removesuffix(match[1])
        # Scripts without spaces, and Korean, join the next word on. Others add an ending.
        for size in range(len(word), 0, -1):
            if (scale := format.scales.get(word[:size].lower())) and (
                size == len(word) or not word.isascii() or (size > 5 and len(word) - size < 3)
            ):
                return gap + (word if word.isascii() else word[:size]), scale
    return "", 1


def _with_quantities(numbers: list[Number], text: str, format: NumberFormat) -> Iterator[Number]:
    """Mark the quantities. One with no sign of its own follows its neighbour in a list, as in "1.5 to 2.5 metres"."""
    verdicts = [_is_quantity(number, text, format) for number in numbers]
    joined = [bool(_LIST.fullmatch(text, one.stop, other.start)) for one, other in pairwise(numbers)]
    for index in (index for index in range(len(joined)) if joined[index] and verdicts[index + 1] is None):
        verdicts[index + 1] = verdicts[index]
    verdicts = [
        True if verdict is None and _counts_things(number, text) else verdict
        for number, verdict in zip(numbers, verdicts, strict=True)
    ]
    for index in (index for index in reversed(range(len(joined))) if joined[index] and verdicts[index] is None):
        verdicts[index] = verdicts[index + 1]
    for number, verdict in zip(numbers, verdicts, strict=True):
        yield number._replace(is_quantity=bool(verdict) and number.value is not None, is_unsure=verdict is None)


def _is_quantity(number: Number, text: str, format: NumberFormat) -> bool | None:
    """Tell a quantity from a label, such as a version or a section. None is for one that could be either."""
    before, after = text[max(0, number.start - CONTEXT) : number.start], text[number.end : number.end + CONTEXT]
    if number.is_amount or _MEASURE.match(after) or number.has_sure_scale:
        return True
    last_word = match[1] if (match := _WORD_BEFORE.search(before)) else ""
    next_word = match[1] if (match := _SCALE.match(after)) else ""
    if last_word.lower() in format.currencies and last_word.isupper() and len(last_word) == 3:
        return True
    is_joined = regex.search(r"(?:\p{Latin}|\b\p{Lu}\.|\d[:/]|_|\w\()$", before) or re.match(r"\.\w|[(_]|[:/]\d", after)
    if (
        is_joined
        or re.match(r"0\d", number.text)
        or _CLOCK.match(after)
        or (before.endswith("+") and " " in number.text)
    ):
        return False
    has_unit = next_word.lower() in format.units or next_word.lower() in format.currencies
    if _LABEL.fullmatch(last_word) and (last_word[0].lower() == "v" or format.group not in number.text):
        return has_unit and last_word.lower() in ("no", "level", "model", "update", "release", "build")
    if format.decimal != "." or re.search(f"[{format.group}{SPACES}]", number.text) or number.is_negative or has_unit:
        return True
    if _BEFORE_QUANTITY.fullmatch(last_word):
        return True
    return None if last_word == last_word.lower() else False  # A name may come before it, as in TLS 1.2.


def _counts_things(number: Number, text: str) -> bool:
    """Tell whether a number looks like that of "add 2.5 cups". This is a weaker sign than any other."""
    word, start = _SCALE.match(text, number.end), max(0, number.start - CONTEXT)
    is_counted = word and _AFTER_QUANTITY.fullmatch(word[1]) and _WORD_BEFORE.search(text, start, number.start)
    return number.text.startswith("0.") or bool(is_counted)
