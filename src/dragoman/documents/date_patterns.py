"""Recognize the patterns by which programs format dates, such as `MMMM D, YYYY` and `EEE 'at' h:mm a`."""

import re

# No word has one of these.
_SURE_FIELD = re.compile(r"yyyy|YYYY|MMM|EEE|LLLL|dddd|[hHk][:.]mm|mm:ss|[dD][/.-]MM?\b|\bMM?[/.-][dD]|MM/(?:yy|YY)")
_PATTERN = re.compile(
    r"""
    (?: [yYMLdDEcHhKkmsSzZQGT]++ [aAo]? (?![a-zA-Z]) | (?: a++ | A ) (?![a-zA-Z])     # Fields,
      | '[^']*+' | \[ [^][]*+ \]                                                      # quoted words,
      | [^\w%'\[] | [年月日년월일]                                                    # and separators.
    )++
    """,
    re.VERBOSE,
)
_STRFTIME = re.compile(r"(?=.*%[-_0^]?[bBHmMY])(?:[^\w%]*+%[-_0^]?[a-zA-Z]){2,}+[^\w%]*+")
_GO_LAYOUT = re.compile(r"(?=.*(?:2006|15:04))(?:(?:Jan(?:uary)?|Mon(?:day)?|2006|0?[1-6]|15|PM|MST)\b\W*+){2,}+")


def is_date_pattern(text: str) -> bool:
    """Tell whether a whole text is a pattern as Java, Foundation, date-fns, Moment, Go or strftime reads them."""
    if _STRFTIME.fullmatch(text) or _GO_LAYOUT.fullmatch(text):
        return True
    return bool(_PATTERN.fullmatch(text) and _SURE_FIELD.search(text))
