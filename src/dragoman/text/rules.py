"""Rules, which are runs of one mark: the blanks of a form, the leaders of a table of contents, and underlinings."""

import re

_MARKS = "_＿.-=*~#+·•…—–"

MARKS = re.escape(_MARKS)
"""The marks that make rules, for a character class."""

_LONG_RUN = "|".join(f"{mark}(?:[ ]?{mark}){{3,}}+" for mark in map(re.escape, _MARKS))
_RUN_OF_THREE = (
    r"[_＿…—]{3}"
    r"|(?<!\S)(?:"  # Three of any other mark must stand alone.
    r"(?<!\S[ ])---|---(?![ ]\S)"  # Three hyphens between words are a dash.
    r"|===|\*\*\*|~~~|\#\#\#|\+\+\+"
    r")(?!\S)"
)
_ORDINARY_TEXT = (
    r"(?<=[^\W_])(?:"  # After a letter or a digit:
    r"\.(?:[ ]?\.){3}(?![ ]?\.)"  # an ellipsis and a full stop,
    r"|\*)"  # or the asterisks of a word that isn't spelled out.
    r"|(?<=\*)\*"  # A rule doesn't begin among those asterisks either.
)

RULE = f"(?=[{MARKS}])(?!{_ORDINARY_TEXT})(?:{_LONG_RUN}|{_RUN_OF_THREE})"
"""A pattern for four or more of a mark, with single spaces or none, and for three where those can't be punctuation."""
