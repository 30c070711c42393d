"""Read the values of attributes. Strict files spell some with a unit, and a value that is no number counts as unset."""

import re

from dragoman.formats.safe_xml import Element, namespace_of

EMU_PER_POINT = 12_700
WHOLE = 100_000  # Shares are in thousandths of a percent.

_NUMBER = re.compile(r"(?P<digits>-?[0-9]{1,15}(\.[0-9]+)?)(?P<unit>%|pt|in|cm|mm|pc|pi|)")
_SIZE_OF_UNIT = {
    "": 1,
    "%": 1000,
    "pt": EMU_PER_POINT,
    "in": 914_400,
    "cm": 360_000,
    "mm": 36_000,
    "pc": 152_400,
    "pi": 152_400,
}
_OFF = ("", "false", "none", "noStrike")


def read_number(value: str, default: float = 0) -> float:
    """Return a number. A length is in EMU, and a share is in parts of `WHOLE`."""
    number = _NUMBER.fullmatch(value)
    if not number:
        return default
    return float(number["digits"]) * _SIZE_OF_UNIT[number["unit"]]


def is_on(value: str) -> bool:
    """Tell whether a setting such as `b`, `u` or `baseline` makes text differ from the ordinary."""
    return value not in _OFF and read_number(value, default=1) != 0


def is_strict(element: Element) -> bool:
    """Tell whether an element is of a file that was saved as Strict Open XML."""
    return namespace_of(element).startswith("{http://purl.oclc.org/")
