"""What the Unicode CLDR says about a language, through Babel: how it writes numbers, and which letters it has."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import regex
from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_name
from unicode_rbnf.engine import FormatPurpose, RbnfEngine, RbnfError

from dragoman.text.languages import base_language, spell_tag

# Every currency's name would make half the dictionary a currency, so only these are known by name.
CURRENCIES = "USD EUR GBP JPY CNY KRW INR CHF CAD AUD NZD HKD RUB BRL MXN ILS TRY UAH PLN SEK THB VND PHP NGN".split()  # noqa: SIM905
_CURRENCIES_BY_SIGN = {
    "$": {"USD", "CAD", "AUD", "NZD", "HKD", "BRL", "MXN"},
    "¥": {"JPY", "CNY"},
    "€": {"EUR"},
    "£": {"GBP"},
    "₩": {"KRW"},
    "₹": {"INR"},
    "₽": {"RUB"},
    "₪": {"ILS"},
    "₺": {"TRY"},
    "₴": {"UAH"},
    "฿": {"THB"},
    "₫": {"VND"},
    "₱": {"PHP"},
    "₦": {"NGN"},
}
# A name such as "pound sterling" may not show which of its words is the noun. "Egyptian pound" does.
_NAMESAKES = {"USD": "AUD", "GBP": "EGP"}
_NAME_WORD = regex.compile(r"[\p{L}\p{M}]+")

_ENGLISH_SCALES = {"m": 10**6, "mn": 10**6, "bn": 10**9, "tn": 10**12}
_COMPACT_PATTERN = re.compile(r"(?P<zeros>0+)\s*(?P<word>\w+)'?\.?'?")  # Such as "00 million" and "0 Mio'.'".
_NOT_UNITS = {"a", "am", "and", "as", "at", "in", "of", "on"}  # These occur in units' names, but are common words.


@dataclass(frozen=True)
class NumberFormat:
    """How a language writes numbers, and the words that go with them. All words are in lower case."""

    locale: Locale
    decimal: str  # The decimal separator.
    group: str  # The separator of thousands.
    scales: dict[str, int]  # The value of each word such as "million".
    currencies: dict[str, frozenset[str]]  # The codes of the currencies that each sign, code and word may mean.
    units: frozenset[str]  # The words in the names of units of measurement.


@lru_cache(maxsize=256)
def locale_of(language: str) -> Locale | None:
    """Return the locale of a variety, or else of its language, or None if the CLDR has neither."""
    if language == "und":
        return None
    for tag in (spell_tag(language), base_language(language)):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(tag, sep="-")
    return None


@lru_cache(maxsize=256)
def number_format(language: str) -> NumberFormat | None:
    """Return how a language writes numbers, or None for one that the CLDR doesn't have."""
    locale = locale_of(language)
    if not locale:
        return None
    symbols = locale.number_symbols["latn"]
    unit_words = re.findall(r"[^\W\d]+", " ".join(_unit_names(locale)).lower())
    return NumberFormat(
        locale,
        decimal=symbols["decimal"],
        group=symbols["group"],
        scales=_scales(locale),
        currencies=_currencies(locale),
        units=frozenset(unit_words) - _NOT_UNITS,
    )


def _scales(locale: Locale) -> dict[str, int]:
    """Return the value of each word such as "million". The CLDR gives 10,000,000 the pattern "00 million"."""
    scales: dict[str, int] = {}
    if locale.language == "en":
        scales.update(_ENGLISH_SCALES)
    for by_plural_category in locale.compact_decimal_formats.values():
        for by_magnitude in by_plural_category.values():
            for magnitude, form in by_magnitude.items():
                match = _COMPACT_PATTERN.fullmatch(form.pattern)
                if match:
                    scales[match["word"].lower()] = int(magnitude) // 10 ** (len(match["zeros"]) - 1)
    return scales


def _currencies(locale: Locale) -> dict[str, frozenset[str]]:
    """Return the codes of the currencies that each sign, code and word may mean."""
    codes_by_word: dict[str, set[str]] = defaultdict(set)
    for sign, codes in _CURRENCIES_BY_SIGN.items():
        codes_by_word[sign].update(codes)
    for code in CURRENCIES:
        words = [code]
        for namesake in (code, _NAMESAKES.get(code, code)):
            words += [_currency_noun(namesake, count, locale) for count in (1, 2)]
        for word in words:
            codes_by_word[word.lower().removesuffix("화")].add(code)  # Korean names the yen 엔화, and counts it in 엔.
    return {word: frozenset(codes) for word, codes in codes_by_word.items()}


def _currency_noun(code: str, count: int, locale: Locale) -> str:
    """Return the noun in a currency's name: "yen" in "Japanese yen", and in "yen japonais".

    Whether the noun comes first or last shows in the language's names for two kinds of dollar.
    """
    words = _currency_name(code, count, locale)
    if not words:
        return code
    noun_comes_first = _currency_name("AUD", count, locale)[:1] == _currency_name("CAD", count, locale)[:1]
    if not noun_comes_first:
        return words[-1]
    if code == "ILS" and len(words) > 2:  # "nouveau shekel israélien"
        return words[1]
    return words[0]


def _currency_name(code: str, count: int, locale: Locale) -> list[str]:
    """Return the words of a currency's name, in the form that goes with this count."""
    return _NAME_WORD.findall(get_currency_name(code, count, locale))


def _unit_names(locale: Locale) -> list[str]:
    return [name for forms in locale.unit_display_names.values() for name in forms.values()]


@lru_cache(maxsize=4096)
def spellings(number: int, language: str) -> frozenset[str] | None:
    """Return the cardinal and ordinal words for a number, in lower case, or None if the language's aren't known."""
    speller = _speller(base_language(language))
    if not speller:
        return None
    words: set[str] = set()
    for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
        with suppress(RbnfError, ValueError):
            words.update(speller.format_number(number, purpose).text_by_ruleset.values())
    return frozenset(word.lower() for word in words if word)


@cache
def _speller(language: str) -> RbnfEngine | None:
    if language not in RbnfEngine.get_supported_languages():
        return None
    return RbnfEngine.for_language(language)


@lru_cache(maxsize=256)
def letter_counts(language: str) -> Counter[str]:
    """Count the small letters in a language's names for countries, languages and units, as a guide to its alphabet."""
    locale = locale_of(language)
    if not locale:
        return Counter()
    names = [*locale.territories.values(), *locale.languages.values(), *_unit_names(locale)]
    return Counter(filter(str.isalpha, "".join(names).lower()))
