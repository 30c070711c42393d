"""Tell the language of a table's cells, by a heading that names it or by their script."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Literal

import regex
from babel import Locale, UnknownLocaleError
from langcodes import Language
from langcodes.tag_parser import LanguageTagError

from dragoman.text.languages import base_language, language_code
from dragoman.text.lines import tidy_source

Side = Literal["source", "target"]

_SOURCE_WORDS = {"source", "src", "original", "input", "msgid", "term", "text", "sentence", "원문"}
_TARGET_WORDS = {"target", "tgt", "trg", "translation", "translated", "output", "reference", "msgstr", "번역", "번역문"}
_FILLERS = {"text", "sentence", "sentences", "sent", "segment", "string", "term", "word", "words", "language", "lang"}
_GENERIC_WORDS = _SOURCE_WORDS | _TARGET_WORDS | _FILLERS

_MAX_HEADING_CHARACTERS = 80
_SENTENCE_ENDS = (".", "!", "?")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(?P<script>-[a-z]{4})?(?P<region>-[a-z]{2}|-\d{3})?")
_WORD_OF_NAME = re.compile(r"[a-z]{2}[-_][A-Z]{2}(?![a-zA-Z])|[^\W\d_]+")  # A code such as pt_BR is one word.
_WORD_OF_HEADING = re.compile(r"[^\W_]+")
_CAMEL_CASE_BREAK = re.compile("(?<=[a-z])(?=[A-Z])")

# These codes of ISO 15924 aren't scripts of Unicode, but stand for one or more of them.
_UNICODE_SCRIPTS = {"Kore": ["Hang"], "Jpan": ["Hani", "Hira", "Kana"], "Hans": ["Hani"], "Hant": ["Hani"]}


def language_named(heading: str, languages: tuple[str, str]) -> str:
    """Return the code for `EN_gb`, `text_en`, `English (UK)` or `Deutsch`, or an empty string.

    A language's name may be in English or in either of the two `languages`.
    """
    text = _shorten(heading).casefold()
    if language_code(text) in languages:
        return language_code(text)

    codes_by_name = _codes_by_name(*languages)
    name, _, qualifier = text.partition("(")
    name = name.strip(" )")
    qualifier = qualifier.strip(" )")
    if name in codes_by_name and qualifier in _subtags_by_name():
        return f"{codes_by_name[name]}-{_subtags_by_name()[qualifier]}"

    words = [word for word in _split_words(heading) if word not in _GENERIC_WORDS]
    code = codes_by_name.get(" ".join(words)) or codes_by_name.get(name)
    if code:
        return code

    if len(words) > 1 and codes_by_name.get(words[-1]) == words[0]:  # The name repeats the code: `de-DE German`.
        words.pop()
    code = "-".join(words)
    looks_like_tag = _LANGUAGE_TAG.fullmatch(code) and not text.endswith(_SENTENCE_ENDS)
    if looks_like_tag and base_language(code) in Locale("en").languages:
        return code
    return ""


def languages_in_name(name: str, languages: tuple[str, str]) -> list[str]:
    """Return a code, or an empty string, for each word of a file's or a sheet's name.

    Three letters are a code only for one of the two `languages`: `new` is a word, not Newari.
    """
    ours = set(map(base_language, languages))
    codes = []
    for word in _WORD_OF_NAME.findall(name):
        code = language_named(word, languages)
        if code and len(word) == 3 and base_language(code) not in ours:
            code = ""
        codes.append(code)
    return codes


def side_named(heading: str) -> Side | None:
    """Return the side for a heading such as `Source text` or `Translation`, and None for any other."""
    words = set(_split_words(heading))
    if not words <= _GENERIC_WORDS or heading.rstrip().endswith(_SENTENCE_ENDS):
        return None
    if words & _TARGET_WORDS:
        return "target"
    if words & _SOURCE_WORDS:
        return "source"
    return None


def share_in_script(cells: Sequence[str], language: str) -> float:
    """Return the share of the cells that have a letter of the language's usual script, or 0 if that is unknown."""
    try:
        script = Language.get(language).maximize().script or "Latn"
        unicode_scripts = _UNICODE_SCRIPTS.get(script, [script])
        letter = regex.compile("|".join(rf"\p{{Script={name}}}" for name in unicode_scripts))
    except (LanguageTagError, regex.error):
        return 0.0
    cells_in_script = [cell for cell in cells if letter.search(cell)]
    return len(cells_in_script) / max(1, len(cells))


def _shorten(heading: str) -> str:
    return tidy_source(heading)[:_MAX_HEADING_CHARACTERS]


def _split_words(heading: str) -> list[str]:
    spaced = _CAMEL_CASE_BREAK.sub(" ", _shorten(heading))
    return _WORD_OF_HEADING.findall(spaced.casefold())


@cache
def _subtags_by_name() -> dict[str, str]:
    """Map the names of regions and scripts, such as Brazil and Simplified, to their codes."""
    english = Locale("en")
    names = [*english.scripts.items(), *english.territories.items()]
    return {name.casefold(): code.lower() for code, name in names}


@cache
def _codes_by_name(source: str, target: str) -> dict[str, str]:
    """Map the names of all languages, in English and in the source and target languages, to their codes."""
    codes: dict[str, str] = {}
    for language in (base_language(source), base_language(target), "en"):
        with suppress(UnknownLocaleError, ValueError):
            codes |= {name.casefold(): language_code(code) for code, name in Locale(language).languages.items()}
    return codes
