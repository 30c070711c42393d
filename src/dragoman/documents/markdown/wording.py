"""Tell by its wording whether a string in code or data is prose, and not an id, a path, a class or a command."""

import regex

_WORD = regex.compile(r"""[\p{Pi}\p{Ps}"'*_¿¡]*+\p{L}[\p{L}\p{M}'’-]*+[\p{Pf}\p{Pe}"'*_.,:;!?…]*+""")
_UNSPACED_WORDS = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}")
_SIGN_OF_CODE = regex.compile(r"=|\w\(|\s--?[a-z]")
# The end of the name of an argument or a key whose value has words that no reader sees.
_NAME_OF_CODE = regex.compile(
    r"""
    (?<![a-z]) (?i: class (?: es | name )? | style | id | key | rel | src | href | url | path | file (?: name )? | d
                  | code | command | font_?-?family | allow | sandbox | authors? | keywords | tags )
    (?: \. \[\] )? \Z
    """,
    regex.VERBOSE,
)
_MIN_LOWER_CASE_WORDS = 4  # Fewer are as likely a command, or the values of an option.


def seems_prose(text: str, name: str = "") -> bool:
    """Tell whether a string seems to be several words for a reader. `name` is that of its argument or key, if any."""
    if _NAME_OF_CODE.search(name) or _SIGN_OF_CODE.search(text):
        return False
    if _UNSPACED_WORDS.search(text) and "/" not in text:
        return True
    strings = text.split()
    words = [string for string in strings if _WORD.fullmatch(string)]
    if len(words) < 2 or 2 * len(words) <= len(strings):
        return False
    if not words[0].islower() or text.rstrip().endswith((".", "!", "?")):
        return True
    return len([word for word in words if "-" not in word]) >= _MIN_LOWER_CASE_WORDS
