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


def is_date_pattern(text: str) -> bool:
    """Tell whether a whole text is a pattern as Java, Foundation, date-fns or Moment reads them."""
    return bool(_PATTERN.fullmatch(text) and _SURE_FIELD.search(text))
