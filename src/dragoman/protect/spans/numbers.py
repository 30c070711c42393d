"""Long numbers, dates, versions and telephone numbers."""

from dragoman.protect.spans.kind import SpanKind

# A number with one separator is left to the model, because 100,000 in English is 100.000 in German.
# The alternatives, in order:
#   1,234,567.89            a number with several groups
#   +49 30 123456           an international telephone number
#   A.01.022, 0.72.x        a section or a version
#   2024-03-05, 10.0.0.1    a date, or anything else of three or more parts
#   555-0123                a local telephone number
#   7700055, AB1234567      anything with five digits in a row
_PATTERN = r"""
    (?<![a-zA-Z0-9])(?<!\d[-.,:/])(?:
        \d{1,3}(?:[,.\u00a0\u202f]\d{3}){2,}(?:[.,]\d+)?(?!\d)
      | \+\d{1,3}(?:[ -](?:\(\d{1,5}\)|\d{1,8})){2,6}(?!\d)
      | [A-Z](?:\.\d++){2,}+ | \d++(?:\.\d++)++\.x(?![a-zA-Z0-9])
      | \d++(?:[-./]\d++){2,}+
      | \d{3}-\d{4}(?!\d)
      | (?:\d++[.,])?(?=[a-zA-Z0-9]*?\d{5})[a-zA-Z0-9]++(?:[-.,]\d++)*+
    )
"""
NUMBERS = SpanKind("literal", _PATTERN, {r"\d": r"(?<=\+\d)|\d{4}|[-.,/\xa0\u202f]\d"})
