"""A language's plural categories in the Unicode CLDR, and which of a source's forms each is best made from."""

from collections.abc import Mapping
from functools import lru_cache

from dragoman.text.locales import locale_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")

_LARGER_NUMBERS = range(2, 200)  # Enough to show each category that applies beyond 0 and 1, except `many`.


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
