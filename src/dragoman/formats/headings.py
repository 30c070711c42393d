"""Tell the language of a table's cells, by a heading that names it or by their script."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import regex
from babel import Locale, UnknownLocaleError
from langcodes import Language
from langcodes.tag_parser import LanguageTagError

from dragoman.text.languages import base_language, language_code
from dragoman.text.lines import tidy_source

SIDE_WORDS = (
    {"source", "src", "original", "input", "msgid", "term", "text", "sentence", "원문"},
    {"target", "tgt", "trg", "translation", "translated", "output", "reference", "msgstr", "번역", "번역문"},
)
_FILLERS = {"text", "sentence", "sentences", "sent", "segment", "string", "term", "word", "words", "language", "lang"}
_SCRIPTS = {"Kore": ["Hang"], "Jpan": ["Hani", "Hira", "Kana"], "Hans": ["Hani"], "Hant": ["Hani"]}


def language_named(heading: str, languages: tuple[str, str]) -> str:
    """Return the code for `EN_gb`, `text_en`, `English (UK)` or `Deutsch`, or an empty string."""
    text = tidy_source(heading)[:80].casefold()
    names = _names(*languages)
    if language_code(text) in languages:
        return language_code(text)
    words = [word for word in _words(heading) if word not in _FILLERS.union(*SIDE_WORDS)]
    name, _, qualifier = (part.strip(" )") for part in text.partition("("))
    if name in names and qualifier in _qualifiers():
        return f"{names[name]}-{_qualifiers()[qualifier]}"
    if found := names.get(" ".join(words)) or names.get(name):
        return found
    if len(words) > 1 and names.get(words[-1]) == words[0]:  # de-DE German
        words.pop()
    code = "-".join(words)
    is_code = re.fullmatch(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?", code) and not text.endswith(tuple(".!?"))
    return code if is_code and base_language(code) in Locale("en").languages else ""


def languages_in_name(name: str, languages: tuple[str, str]) -> list[str]:
    """Return a code, or an empty string, for each word of a file's or sheet's name. `new` is a word, not Newari."""
    words = re.findall(r"[a-z]{2}[-_][A-Z]{2}(?![a-zA-Z])|[^\W\d_]+", name)
    found = [(word, language_named(word, languages)) for word in words]
    own = set(map(base_language, languages))
    return [code if code and (len(word) != 3 or base_language(code) in own) else "" for word, code in found]


def side_named(heading: str) -> int | None:
    """Return 0 for a heading such as `Source text`, 1 for one such as `Translation`, and None for any other."""
    words = set(_words(heading))
    if not words or not words <= _FILLERS.union(*SIDE_WORDS) or heading.rstrip().endswith(tuple(".!?")):
        return None
    return 1 if words & SIDE_WORDS[1] else 0 if words & SIDE_WORDS[0] else None


def share_in_script(cells: Sequence[str], language: str) -> float:
    """Return the share of the cells that have a letter of the language's usual script."""
    with suppress(LanguageTagError, regex.error):
        script = Language.get(language).maximize().script or "Latn"
        letter = regex.compile("|".join(rf"\p{{Script={each}}}" for each in _SCRIPTS.get(script, [script])))
        return sum(bool(letter.search(cell)) for cell in cells) / max(1, len(cells))
    return 0.0


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", tidy_source(heading)[:80]).casefold())


@cache
def _qualifiers() -> dict[str, str]:
    """Map the names of regions and scripts, such as Brazil and Simplified, to their codes."""
    english = Locale("en")
    return {name.casefold(): code.lower() for code, name in (*english.scripts.items(), *english.territories.items())}


@cache
def _names(source: str, target: str) -> dict[str, str]:
    """Map the names of all languages, in English and in either of these two, to their codes."""
    names: dict[str, str] = {}
    for language in (base_language(source), base_language(target), "en"):
        with suppress(UnknownLocaleError, ValueError):
            names |= {name.casefold(): language_code(code) for code, name in Locale(language).languages.items()}
    return names
