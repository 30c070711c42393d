"""A language's plural categories in the Unicode CLDR, and which of a source's forms each is best made from."""

from collections.abc import Mapping
from functools import lru_cache

from dragoman.text.locales import locale_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")

_LARGER_NUMBERS = range(2, 200)  # These are enough to show each category that serves more than 0 or 1, but for `many`.


@lru_cache(maxsize=256)
def categories_of(language: str, ordinal: bool = False) -> dict[str, bool] | None:
    """Return each category in order, with whether it serves just 0 or just 1, or None for an unknown language."""
    locale = locale_of(language)
    if not locale:
        return None
    rule = locale.ordinal_form if ordinal else locale.plural_form
    shared_categories = {rule(number) for number in _LARGER_NUMBERS}
    shared_categories.add("many")  # In some languages it serves only millions or fractions.
    if rule(0) == rule(1):
        shared_categories.add(rule(1))
    categories = [category for category in CATEGORIES if category in rule.tags or category == "other"]
    return {category: category not in shared_categories for category in categories}


def nearest_forms(shows_number: Mapping[str, bool], language: str, ordinal: bool = False) -> dict[str, str]:
    """Return the source's category for each of a language's, given whether each of the source's shows its number.

    That is the same one, or else `other`. But "one book" can't serve 21, as Russian's `one` has to, or 0, as French's.
    """
    categories = categories_of(language, ordinal)
    if "other" not in shows_number or not categories:
        return {category: category for category in shows_number}
    source_categories: dict[str, str] = {}
    for category, serves_one_number in categories.items():
        source_categories[category] = "other"
        if category in shows_number:
            hides_number = shows_number["other"] and not shows_number[category]
            if serves_one_number or not hides_number:
                source_categories[category] = category
    return source_categories
