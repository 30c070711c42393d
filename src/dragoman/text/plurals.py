"""A language's plural categories in the Unicode CLDR, and which of a source's forms each is best made from."""

from collections.abc import Mapping
from functools import lru_cache

from dragoman.text.locales import locale_of

CATEGORIES = "zero", "one", "two", "few", "many", "other"


@lru_cache(maxsize=256)
def categories_of(language: str, ordinal: bool = False) -> dict[str, bool] | None:
    """Return each category in order, with whether it serves just 0 or just 1, or None for an unknown language."""
    if not (locale := locale_of(language)):
        return None
    rule = locale.ordinal_form if ordinal else locale.plural_form
    larger = {rule(number) for number in range(2, 200)} | {"many"} | ({rule(0)} & {rule(1)})
    return {name: name not in larger for name in CATEGORIES if name in rule.tags or name == "other"}


def nearest_forms(shows_number: Mapping[str, bool], language: str, ordinal: bool = False) -> dict[str, str]:
    """Return the source's category for each of a language's, given whether each of the source's shows its number.

    That is the same one, or else `other`. But "one book" can't serve 21, as Russian's `one` has to, or 0, as French's.
    """
    if "other" not in shows_number or not (categories := categories_of(language, ordinal)):
        return {name: name for name in shows_number}
    return {
        name: name
        if name in shows_number and (is_small or shows_number[name] or not shows_number["other"])
        else "other"
        for name, is_small in categories.items()
    }
