"""Fill Rails' names of days and months from the CLDR, since a model takes "Sun" and "Wed" for other words."""

from dataclasses import replace

from babel import Locale

from dragoman.documents.resources.tree import KeyPath, ValueKind
from dragoman.documents.resources.yaml_nodes import YamlNode, children_of
from dragoman.documents.resources.yaml_scalars import write_scalar
from dragoman.text.locales import locale_of

_DAYS_FROM_SUNDAY = (6, 0, 1, 2, 3, 4, 5)  # As Babel numbers them.


def with_calendar_names(root: YamlNode, language: str) -> YamlNode:
    """Return a tree whose names of days, months and halves of the day are a language's, if the CLDR knows it."""
    locale = locale_of(language)
    if not locale:
        return root
    names = _names_by_path(locale)
    parent_paths = {path[:length] for path in names for length in range(len(path))}

    def fill(node: YamlNode, path: KeyPath) -> YamlNode:
        if path in names and node.value and node.is_for_translation:
            return replace(node, value=write_scalar(names[path], like=node.value), kind=ValueKind.CODE)
        if path in parent_paths and node.children:
            return replace(node, children=[fill(child, _path_of(child, node, path)) for child in children_of(node)])
        return node

    return fill(root, ())


def _path_of(child: YamlNode, parent: YamlNode, parent_path: KeyPath) -> KeyPath:
    """Return a node's path, with a list's items counted from its end. The months may have a blank before them."""
    if parent.is_list:
        return (*parent_path, str(int(child.key) - len(children_of(parent))))
    return (*parent_path, child.key)


def _names_by_path(locale: Locale) -> dict[KeyPath, str]:
    names: dict[KeyPath, str] = {}
    for prefix, width in (("", "wide"), ("abbr_", "abbreviated")):
        for index, day in enumerate(_DAYS_FROM_SUNDAY, start=-7):
            names["date", f"{prefix}day_names", str(index)] = locale.days["format"][width][day]
        for index, month in enumerate(range(1, 13), start=-12):
            names["date", f"{prefix}month_names", str(index)] = locale.months["format"][width][month]
    periods = locale.day_periods["format"]["abbreviated"]
    for period in ("am", "pm"):
        names["time", period] = periods.get(period, period)
    return names
