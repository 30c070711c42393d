"""A language's plural categories in the Unicode CLDR, their numbers, and the source form that each is made from."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from dragoman.text.locales import locale_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")

_LARGER_NUMBERS = range(2, 200)  # Enough to show each category that applies beyond 0 and 1, except `many`.
_SAMPLE_NUMBERS = (*range(200), 2.5)  # A category such as Russian's `other` applies only to fractions.


class TargetForm(NamedTuple):
    """A target form says which plural form of the target language a text is to be translated as."""

    numbers: tuple[float, ...]  # Some numbers that it applies to. There are none if it is only for millions.
    source_category: str  # The category of the source's form that it is made from.
    names: tuple[str, ...] = ()  # The names of the variable that holds its number, if its format says.
    is_ordinal: bool = False


def category_of(number: float, language: str, ordinal: bool = False) -> str:
    """Return a number's plural category. An unknown language is taken to have the categories of English."""
    locale = locale_of(language)
    if not locale:
        return "one" if number == 1 else "other"
    rule = locale.ordinal_form if ordinal else locale.plural_form
    return rule(number)


@lru_cache(maxsize=1024)
def numbers_of(category: str, language: str, ordinal: bool = False) -> tuple[float, ...]:
    """Return some small numbers of a plural category. They are whole, unless it has only fractions."""
    numbers = [number for number in _SAMPLE_NUMBERS if category_of(number, language, ordinal) == category]
    return tuple([number for number in numbers if isinstance(number, int)] or numbers)


@lru_cache(maxsize=256)
def categories_of(language: str, ordinal: bool = False) -> dict[str, bool] | None:
    """Map each of a language's plural categories, in order, to whether it applies only to 0 or only to 1.

    Return None for an unknown language.
    """
    locale = locale_of(language)
    if not locale:
        return None
    rule = locale.ordinal_form if ordinal else locale.plural_form
    shared_categories = {rule(number) for number in _LARGER_NUMBERS}
    shared_categories.add("many")  # In some languages it applies only to millions or fractions.
    if rule(0) == rule(1):
        shared_categories.add(rule(1))
    categories = [category for category in CATEGORIES if category in rule.tags or category == "other"]
    return {category: category not in shared_categories for category in categories}


def nearest_forms(shows_number: Mapping[str, bool], language: str, ordinal: bool = False) -> dict[str, str]:
    """Map each of a language's plural categories to the source category whose text should be translated for it.

    `shows_number` says, for each source category, whether its text shows the number. A category takes the source
    category of the same name if there is one, and otherwise `other`. It also takes `other` if it applies to several
    numbers and only `other` shows the number: "one book" won't do for Russian's `one`, which covers 21, or for
    French's, which covers 0.
    """
    categories = categories_of(language, ordinal)
    if "other" not in shows_number or not categories:
        return {category: category for category in shows_number}
    source_categories: dict[str, str] = {}
    for category, is_for_one_number in categories.items():
        source_categories[category] = "other"
        if category in shows_number:
            hides_number = shows_number["other"] and not shows_number[category]
            if is_for_one_number or not hides_number:
                source_categories[category] = category
    return source_categories
