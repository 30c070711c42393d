"""Markers, which stand in a text for the inline codes of a document or a memory, such as `<m1>` and `{m2}`.

Each is a short tag or variable of a kind that is protected in any text.
"""

import re


def marker_pattern(letters: str) -> re.Pattern[str]:
    """Return a pattern whose one group is a marker with these letters before its number."""
    return re.compile(
        r"("
        rf"</?{letters}\d+(?: n=\"%s\")?/?>"  # Formatting: <m1>, </m1> or <m1/>. A tag with a %s keeps its order.
        rf"|<(?:br|hr|sup) {letters}\d+/>"  # What acts as that HTML tag does: <br m1/>.
        rf"|\{{:?{letters}\d+\}}"  # A field: {m1}, or {:m1} if it keeps its order.
        r")"
    )


MARKER = marker_pattern("m+")


def without_tags(text: str) -> str:
    """Return a text without the markers of its formatting. Field markers stay, and a break leaves a space."""
    return MARKER.sub(_remnant, text)


def _remnant(match: re.Match[str]) -> str:
    marker = match[0]
    if marker.startswith("{"):
        return marker
    if marker.startswith(("<br", "<hr")):
        return " "
    return ""
