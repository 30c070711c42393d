"""Put a currency's sign on the side of its number where the target language has it: $2 500,00 becomes 2 500,00 $."""

import regex

from dragoman.protect.numbers import NUMBER, SPACES
from dragoman.text.closing_marks import NO_BREAK_SPACE
from dragoman.text.edits import Edit
from dragoman.text.locales import number_format

_SIGN = r"(?P<sign>(?:\b[A-Z]{1,3})?\p{Sc})"  # Such as € and US$.
_ANY_SIGN = regex.compile(r"\p{Sc}")
# $1 may be a program's variable. In $5-10 and $50k, the amount goes on after the number.
_SIGN_FIRST = regex.compile(
    rf"(?<![\w\p{{Sc}}\\])(?<!\d[{SPACES}])(?!\$\d(?![\d.,{SPACES}]?\d)){_SIGN}[{SPACES}]?(?P<number>{NUMBER})"
    rf"(?![\w/:]|[-–]\d|[{SPACES}]?\p{{Sc}})(?=[{SPACES}]?(?P<next_word>\p{{L}}*))"
)
_SIGN_LAST = regex.compile(
    rf"(?<![\w.,\p{{Sc}}])(?<!\d[-–])(?P<number>{NUMBER})[{SPACES}]?{_SIGN}(?![\w{{(]|[{SPACES}](?:\d|[A-Z]{{2}}))"
)


def sign_edits(text: str, language: str) -> list[Edit]:
    """Return the edits that move each misplaced sign. A number with a word such as "million" after it is left."""
    if not _ANY_SIGN.search(text):
        return []
    format = number_format(language)
    if not format:
        return []
    pattern = format.locale.currency_formats["standard"].pattern
    edits = []
    if pattern.startswith("¤"):
        space = NO_BREAK_SPACE if pattern[1].isspace() else ""
        for match in _SIGN_LAST.finditer(text):
            edits.append(Edit(match.start(), match.start(), match["sign"] + space))
            edits.append(Edit(match.end("number"), match.end(), ""))
        return edits

    for match in _SIGN_FIRST.finditer(text):
        next_word = match["next_word"].lower()
        if next_word not in format.scales and next_word not in format.currencies:
            edits.append(Edit(match.start(), match.start("number"), ""))
            edits.append(Edit(match.end(), match.end(), NO_BREAK_SPACE + match["sign"]))
    return edits
