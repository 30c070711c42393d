"""The other digits in which a translator may write an hour or a year: 15 for "3 pm", and 90 for "the 1990s"."""

import re

from dragoman.protect.numbers import Number

_MORNING = re.compile(r"(?::\d\d)? ?a\.?m\b", re.IGNORECASE)
_TWELVE_HOUR_CLOCK = re.compile(r"\d ?[ap]\.?m\b|o'clock|오[전후]|午[前後]|[上下]午", re.IGNORECASE)
_RANGE_MARKS = ("-", "/", "–")
_APOSTROPHES = ("'", "’")


def uses_twelve_hour_clock(text: str) -> bool:
    return bool(_TWELVE_HOUR_CLOCK.search(text))


def is_in_morning(number: Number, text: str) -> bool:
    """Tell whether "am" follows a number of a text, perhaps after its minutes."""
    return bool(_MORNING.match(text, number.end))


def without_padding(digits: str) -> str:
    """Return an hour, a day or a month without the zero that pads it to two digits."""
    if len(digits) == 2:
        return digits.removeprefix("0")
    return digits


def equivalent_digits(part: str, number: Number, source: str, translation: str) -> set[str]:
    """Return each string of digits, without padding, by which a translation may render `part`.

    `part` is one run of digits of a number in the source, such as the hour of a time.
    """
    forms = {without_padding(part)}
    previous_character = source[max(0, number.start - 1) : number.start]

    is_minute = previous_character == ":" or not number.text.startswith(part)
    if len(part) <= 2 and not is_minute and uses_twelve_hour_clock(f"{source} {translation}"):
        is_same_on_both_clocks = part != "12" and is_in_morning(number, source)
        if not is_same_on_both_clocks:
            other_hours = (int(part) + 12, int(part) - 12)
            forms.update(str(hour) for hour in other_hours if 0 <= hour <= 24)

    # A decade, and the year that ends a range, may gain or lose its century.
    ends_range = previous_character in _RANGE_MARKS
    if len(part) == 4 and (ends_range or source.startswith(("s", "'s", "’s"), number.end)):
        forms.add(without_padding(part[2:]))
    if len(part) == 2 and (ends_range or source.startswith("s", number.end) or previous_character in _APOSTROPHES):
        forms.update((f"19{part}", f"20{part}"))
    return forms
