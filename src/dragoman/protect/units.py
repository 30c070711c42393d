"""Notice a unit that a translation has changed, as from 300 feet to 300 metres, or a percentage that it has lost."""

import math
import re
from collections import defaultdict
from functools import lru_cache
from itertools import product

from babel import Locale
from babel.units import format_unit

from dragoman.protect.numbers import SPACES, Number, PassageInLanguage
from dragoman.text.locales import locale_of

# Units go by the CLDR's ids.
_PERCENT = "concentr-percent"
# The size of each unit, in metres, kilograms, litres or hectares.
_SIZES = {
    "length-millimeter": 0.001,
    "length-centimeter": 0.01,
    "length-meter": 1,
    "length-kilometer": 1000,
    "length-inch": 0.0254,
    "length-foot": 0.3048,
    "length-yard": 0.9144,
    "length-mile": 1609.344,
    "mass-milligram": 0.000001,
    "mass-gram": 0.001,
    "mass-kilogram": 1,
    "mass-ounce": 0.02835,
    "mass-pound": 0.4536,
    "volume-milliliter": 0.001,
    "volume-liter": 1,
    "volume-gallon": 3.785,
    "area-hectare": 1,
    "area-acre": 0.4047,
}
_UNITS = (*_SIZES, _PERCENT)
_ROUNDING = 0.06  # A converted quantity may be off by this share.

_UNIT_WORD = re.compile(r"%|[^\W\d]+")
_WORDS_AFTER_NUMBER = re.compile(rf"[{SPACES}-]?(?P<first>{_UNIT_WORD.pattern})(?P<second> [^\W\d]+)?")
_MIN_STEM = 4  # A shorter name must be the whole word.


def changes_unit(
    source: PassageInLanguage, source_number: Number, target: PassageInLanguage, target_number: Number
) -> bool:
    """Tell whether a translated number has another unit than its source's."""
    source_units = _units_after(source, source_number)
    target_units = _units_after(target, target_number)
    if source_units and target_units and source_units.isdisjoint(target_units):
        return True
    return loses_percent(source, source_number, target)


def is_conversion(
    source: PassageInLanguage, source_number: Number, target: PassageInLanguage, target_number: Number
) -> bool:
    """Tell whether a translated number is the same quantity in another unit, as 15 metres are of 50 feet."""
    if not source_number.value or not target_number.value:
        return False
    source_value = float(source_number.value) * source_number.scale
    target_value = float(target_number.value) * target_number.scale
    source_units = _units_after(source, source_number) - {_PERCENT}
    target_units = _units_after(target, target_number) - {_PERCENT} - source_units
    return any(
        math.isclose(source_value * _SIZES[source_unit], target_value * _SIZES[target_unit], rel_tol=_ROUNDING)
        for source_unit, target_unit in product(source_units, target_units)
    )


def loses_percent(source: PassageInLanguage, source_number: Number, target: PassageInLanguage) -> bool:
    """Tell whether a number is a percentage, though the translation has no sign or word for one."""
    if _PERCENT not in _units_after(source, source_number) or not locale_of(target.language):
        return False
    percent_names = [name for name, units in _units_by_name(target.language).items() if _PERCENT in units]
    return not any(name in target.text.lower() for name in percent_names)


def _units_after(passage: PassageInLanguage, number: Number) -> frozenset[str]:
    """Return the units that the words after a number may mean. A name may have an ending, as in "Metern"."""
    match = _WORDS_AFTER_NUMBER.match(passage.text, number.scale_end)
    if not match:
        return frozenset()
    word = match["first"].lower()
    names = [word]
    if match["second"]:
        names.insert(0, word + match["second"].lower())  # As in "per cent".
    if len(word) > _MIN_STEM:
        names.append(word[:-1])
    units_by_name = _units_by_name(passage.language)
    for name in names:
        if name in units_by_name:
            return units_by_name[name]
    return frozenset()


@lru_cache(maxsize=256)
def _units_by_name(language: str) -> dict[str, frozenset[str]]:
    """Return the units that each of a language's names and abbreviations may mean."""
    varieties = [language]
    if language == "en":
        varieties.append("en-gb")  # For "metre" and "per cent".
    locales = filter(None, map(locale_of, varieties))
    units_by_name: dict[str, set[str]] = defaultdict(set)
    for unit, locale in product(_UNITS, locales):
        for name in _names_of(unit, locale):
            units_by_name[name].add(unit)
    # After a number, "in" is more often the preposition than an inch.
    return {name: frozenset(units) for name, units in units_by_name.items() if name not in ("", "in")}


def _names_of(unit: str, locale: Locale) -> list[str]:
    """Return a unit's names in lower case: singular and plural, in full and abbreviated."""
    names: list[str] = []
    for count in (1, 2):
        for length in ("long", "short"):
            measure = format_unit(count, unit, length, locale=locale)
            names.append(" ".join(_UNIT_WORD.findall(measure.lower())))
    return names
