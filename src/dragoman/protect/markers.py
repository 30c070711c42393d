"""Markers, which stand in a text for the inline codes of a document or a memory, such as `<m1>` and `{m2}`.

Each is a short tag or variable of a kind that is protected in any text.
"""

import re


def marker_pattern(letters: str) -> re.Pattern[str]:
    """Return a pattern whose one group is a marker with these letters before its number."""
    return re.compile(rf"(</?{letters}\d+(?: n=\"%s\")?/?>|<(?:br|hr|sup) {letters}\d+/>|\{{:?{letters}\d+\}})")


MARKER = marker_pattern("m+")


def without_tags(text: str) -> str:
    """Return a text without the markers of its formatting. Those of its fields stay."""
    return MARKER.sub(lambda match: match[0] if match[0][0] == "{" else " " * match[0].startswith(("<b", "<h")), text)
