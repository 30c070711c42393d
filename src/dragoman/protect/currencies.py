"""Keep the currency of an amount, whether a sign, a code or a word names it."""

from typing import NamedTuple

import regex

from dragoman.protect.numbers import CONTEXT, SPACES, Number, PassageInLanguage
from dragoman.text.edits import Edit
from dragoman.text.locales import NumberFormat, number_format

_SIGN = regex.compile(r"\p{Sc}")
_WORD_OR_SIGN = regex.compile(r"\p{L}+|\p{Sc}")
_BEFORE_NUMBER = regex.compile(
    rf"(?:\b[A-Z]{{1,3}})?(?P<name>\p{{Sc}})[{SPACES}]?$"  # A sign, as in $5 and US$ 5.
    rf"|\b(?P<name>[A-Z]{{3}})[{SPACES}]?$"  # A code, as in USD 5.
)
# Up to three words may follow, as in "5 millions de dollars" and "5 Mio. US-Dollar". A sign before a digit is that
# next number's.
_AFTER_NUMBER = regex.compile(rf"\.?(?:[{SPACES}'’-]?(?P<name>\p{{L}}+|\p{{Sc}}(?![{SPACES}]?\d))){{0,3}}")

_MAX_ENDING = 2  # The letters that may follow a currency's name within its word, as in "Dollars".
_MIN_ASCII_STEM = 4  # A shorter name, such as "yen", begins too many other words.


class Currency(NamedTuple):
    """A sign, a code or a word that names a currency in a text."""

    start: int
    end: int
    text: str
    codes: frozenset[str]  # The codes of the currencies that it may mean.


def currency_edits(
    source: PassageInLanguage, source_number: Number, target: PassageInLanguage, target_number: Number, masked_text: str
) -> list[Edit]:
    """Return the edits that give a translated number its source's currency: "500 Euro" for "£500" becomes "500 £".

    If the number is a placeholder, `masked_text` is what it stands for, which may bring its own sign along.
    """
    source_format = number_format(source.language)
    target_format = number_format(target.language)
    if not (source_format and target_format):
        return []
    masked_sign = _SIGN.search(masked_text)
    if masked_sign:
        required = [Currency(0, 0, masked_sign[0], _codes_of(masked_sign[0], target_format))]
    else:
        required = _currencies_beside(source.text, source_number, source_format)
    if not required:
        return []

    required_codes = _possible_codes(required)
    written = _currencies_beside(target.text, target_number, target_format)
    if written:
        if _possible_codes(written) & required_codes:
            return []
        replacement = "" if masked_sign else _neutral_name(required)
        return [_replace_currency(target.text, target_number, written, replacement)]
    if masked_sign or not _is_sign_or_code(required[0].text):
        return []
    if _codes_in(target.text, target_format) & required_codes:  # The translation names it somewhere else.
        return []
    return [_add_currency(target_number, required[0].text, target_format)]


def gains_currency(source: PassageInLanguage, target: PassageInLanguage, target_number: Number) -> bool:
    """Tell whether a translated number has a currency, though the source names none."""
    source_format = number_format(source.language)
    target_format = number_format(target.language)
    if not (source_format and target_format):
        return False
    currencies = _currencies_beside(target.text, target_number, target_format)
    has_currency = any(currency.start <= target_number.scale_end + 1 for currency in currencies)
    return has_currency and not _codes_in(source.text, source_format)


def loses_currency(source: PassageInLanguage, source_number: Number, target: PassageInLanguage) -> bool:
    """Tell whether a number has a currency, though the translation names none."""
    source_format = number_format(source.language)
    target_format = number_format(target.language)
    if not (source_format and target_format):
        return False
    has_currency = bool(_currencies_beside(source.text, source_number, source_format))
    return has_currency and not _codes_in(target.text, target_format)


def _is_sign_or_code(name: str) -> bool:
    """Tell whether a currency's name reads the same in any language, as £, US$ and GBP do."""
    return not name.islower() and (len(name) == 1 or name.isupper() or not name.isalpha())


def _neutral_name(currencies: list[Currency]) -> str:
    """Return a name for the source's currency that suits any language: its sign if the source uses one, or a code."""
    first_name = currencies[0].text
    if _is_sign_or_code(first_name):
        return first_name
    shared_codes = frozenset.intersection(*(currency.codes for currency in currencies))
    return min(shared_codes or _possible_codes(currencies))


def _replace_currency(text: str, number: Number, currencies: list[Currency], replacement: str) -> Edit:
    """Replace the currency that is named beside a number. With no replacement, the space after the number goes too."""
    start = currencies[0].start
    if start < number.start:
        return Edit(start, currencies[0].end, replacement)
    if not replacement and start > number.start and text[start - 1] == " ":
        start -= 1
    return Edit(start, currencies[-1].end, replacement)


def _add_currency(number: Number, name: str, format: NumberFormat) -> Edit:
    """Put a sign or a code on the side of a number where the language has it."""
    comes_first = format.locale.currency_formats["standard"].pattern.startswith("¤")
    if not comes_first:
        return Edit(number.scale_end, number.scale_end, f" {name}")
    if name.isalpha():
        name += " "
    return Edit(number.start, number.start, name)


def _currencies_beside(text: str, number: Number, format: NumberFormat) -> list[Currency]:
    """Return the sign or code before a number that names a currency, or else the names that follow it."""
    before = _BEFORE_NUMBER.search(text, max(0, number.start - CONTEXT), number.start)
    if before:
        start = before.start()
        end = before.end("name")
        codes = _codes_of(before["name"], format)
        if codes:
            return [Currency(start, end, text[start:end], codes)]

    currencies: list[Currency] = []
    after = _AFTER_NUMBER.match(text, number.scale_end, number.scale_end + CONTEXT)
    if after:
        for start, end in after.spans("name"):
            codes = _codes_of(text[start:end], format)
            if codes:
                currencies.append(Currency(start, end, text[start:end], codes))
    return currencies


def _possible_codes(currencies: list[Currency]) -> frozenset[str]:
    return frozenset(code for currency in currencies for code in currency.codes)


def _codes_in(text: str, format: NumberFormat) -> frozenset[str]:
    """Return the currencies that any word or sign of a text may mean."""
    return frozenset(code for word in _WORD_OR_SIGN.findall(text) for code in _codes_of(word, format))


def _codes_of(word: str, format: NumberFormat) -> frozenset[str]:
    """Return the currencies that a word may mean. An unknown sign means itself, and a code must be in capitals."""
    if _SIGN.match(word):
        return format.currencies.get(word, frozenset(word))
    codes = _codes_of_stem(word, format)
    is_code_in_lower_case = word.upper() in codes and not word.isupper()  # Such as "try" and "rub".
    if is_code_in_lower_case and word.lower() != "won":
        return frozenset()
    return codes


def _codes_of_stem(word: str, format: NumberFormat) -> frozenset[str]:
    """Return the currencies that a word may mean as it stands, or else without an ending."""
    min_stem = _MIN_ASCII_STEM if word.isascii() else 1
    for ending_length in range(_MAX_ENDING + 1):
        stem_length = len(word) - ending_length
        if ending_length and stem_length < min_stem:
            break
        codes = format.currencies.get(word.lower()[:stem_length])
        if codes:
            return codes
    return frozenset()
