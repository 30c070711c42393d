"""The score that `align` writes beside each pair. A memory marks a match for review if its score is low."""

import re
from collections.abc import Sequence

SCORE_HEADING = "Score"  # In a table.
SCORE_PROPERTY = "x-score"  # In TMX.
# In the document that Bleualign's authors aligned, 95% of the pairs with at least this score are right, and 60% of
# the others.
TRUSTED_SCORE = 0.99

_NUMBER = re.compile(r"(?P<number>\d*[.,]?\d+)\s*(?P<percent>%)?")


def find_score_column(headings: Sequence[str]) -> int | None:
    for column, heading in enumerate(headings):
        if heading.strip().casefold() == SCORE_HEADING.casefold():
            return column
    return None


def is_low(score: float) -> bool:
    """Tell whether a score is low once it is rounded as in a file."""
    return round(score, 2) < TRUSTED_SCORE


def is_low_score(text: str) -> bool:
    """Tell whether a text is a low score. A person confirms a pair by clearing that, or writing 1 or a word instead."""
    written = _NUMBER.fullmatch(text.strip())
    if not written:
        return False
    score = float(written["number"].replace(",", "."))
    if written["percent"]:
        score /= 100
    return is_low(score)
