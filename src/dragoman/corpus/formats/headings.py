"""What a table's cells say of their language: by a heading that names it, or by their script."""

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
_FILLERS = {"text", "sentence", "segment", "string", "term", "language", "lang"}
_SCRIPTS = {"Kore": ["Hang"], "Jpan": ["Hani", "Hira", "Kana"], "Hans": ["Hani"], "Hant": ["Hani"]}


def language_named(heading: str, languages: tuple[str, str]) -> str:
    """The code for `EN_gb`, `text_en`, `English (UK)` or `Deutsch`, or nothing. A name may be in either language."""
    text = tidy_source(heading)[:80].casefold()
    names = _names(*languages)
    if language_code(text) in languages:
        return language_code(text)
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in _FILLERS.union(*SIDE_WORDS)]
    for name in (" ".join(words), text.partition("(")[0].strip()):
        if name in names:
            return names[name]
    code = "-".join(words)
    is_code = re.fullmatch(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?", code) and not text.endswith(tuple(".!?"))
    return code if is_code and base_language(code) in Locale("en").languages else ""


def side_named(heading: str) -> int | None:
    """0 for a heading such as `Source text`, and 1 for one such as `Translation`."""
    words = set(re.findall(r"[^\W_]+", tidy_source(heading)[:80].casefold()))
    if not words or not words <= _FILLERS.union(*SIDE_WORDS) or heading.rstrip().endswith(tuple(".!?")):
        return None
    return 1 if words & SIDE_WORDS[1] else 0 if words & SIDE_WORDS[0] else None


def share_in_script(cells: Sequence[str], language: str) -> float:
    """The share of the cells that have a letter of the language's usual script."""
    with suppress(LanguageTagError, regex.error):
        script = Language.get(language).maximize().script or "Latn"
        letter = regex.compile("|".join(rf"\p{{Script={each}}}" for each in _SCRIPTS.get(script, [script])))
        return sum(bool(letter.search(cell)) for cell in cells) / max(1, len(cells))
    return 0.0


@cache
def _names(source: str, target: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for language in (base_language(source), base_language(target), "en"):
        with suppress(UnknownLocaleError, ValueError):
            names |= {name.casefold(): language_code(code) for code, name in Locale(language).languages.items()}
    return names
