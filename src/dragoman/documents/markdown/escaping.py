"""Escape text, so that nothing in it is markup, a template's tag or code in a page's dialect."""

import re

from dragoman.documents.markdown.dialect import Dialect

_SPECIAL_CHARACTER = re.compile(
    r"""
    [\\`*\[\]<|]
    | (?<![^\W_]) _ | _ (?![^\W_])    # An underscore, unless it is within a word.
    | & (?= \#? \w+ ; )               # An ampersand that would begin a character reference.
    | (?<!\S) \# (?!\w)               # A hash that could close a heading.
    | ~ (?= .* ~ ) | (?<=~) ~         # A tilde that could pair with another.
    """,
    re.VERBOSE,
)
# A template knows no backslashes. The text that follows, if any, may be a tag.
_OPENING_BRACE = re.compile(r"\{(?=[{%:]| *[#.]| *\\#| *[\w-]+=|\Z)")
_BLOCK_MARK = re.compile(r"^[#>+=:-]|^!(?=!!)|^\?(?=\?\?)|^/(?=//)|^\$(?=\$)")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?:\s|$))")
_MODULE_KEYWORD = re.compile(r"^(?:i(?=mport )|e(?=xport ))")
# Python-Markdown and kramdown show the backslash before any other character.
_ESCAPABLE_EVERYWHERE = "\\`*_{}[]()>#+-.!|"
_SPECIAL_IN_ATTRIBUTE = r"&(?=#?\w+;)|[\\|{}<>]"


def escape(text: str, dialect: Dialect) -> str:
    """Return text as one line of Markdown in which nothing is markup."""
    text = _SPECIAL_CHARACTER.sub(lambda match: escape_character(match.group(), dialect), one_line(text))
    text = _OPENING_BRACE.sub(_reference, text)
    if dialect.is_mdx:
        return re.sub("[{}]", r"\\\g<0>", text)
    return text


def escape_line_start(text: str, dialect: Dialect) -> str:
    """Escape a text that begins a line, and so could begin a quotation, a list or another block."""
    text = escape(text.lstrip(" "), dialect)
    text = _BLOCK_MARK.sub(lambda match: escape_character(match.group(), dialect), text)
    text = _LIST_NUMBER.sub(r"\g<0>\\", text)
    if dialect.is_mdx:
        text = _MODULE_KEYWORD.sub(_reference, text)
    return re.sub("^\t", _reference, text)


def escape_character(character: str, dialect: Dialect) -> str:
    shows_backslash = dialect.has_older_parser and character not in _ESCAPABLE_EVERYWHERE
    if shows_backslash or (dialect.has_latex_brackets and character in "[]"):
        return f"&#{ord(character)};"
    return f"\\{character}"


def escape_attribute(text: str, quotes: str) -> str:
    """Escape a link's title, or a value in HTML or JSX, that stands between some quote marks."""
    return re.sub(f"{_SPECIAL_IN_ATTRIBUTE}|[{quotes}]", _reference, one_line(text))


def one_line(text: str) -> str:
    return re.sub("[\r\n\0]", " ", text)


def _reference(character: re.Match[str]) -> str:
    return f"&#{ord(character.group())};"
