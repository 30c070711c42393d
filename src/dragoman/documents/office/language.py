"""The language of a run, by which Office checks its spelling and chooses its font."""

from typing import NamedTuple

from langcodes import Language
from langcodes.tag_parser import LanguageTagError

from dragoman.text.languages import spell_tag, standard_code


class RunLanguage(NamedTuple):
    tag: str  # Office wants it with a country, as in de-DE.
    script: str


def run_language(code: str) -> RunLanguage | None:
    """Return how Office names a language, or None if the language is unknown."""
    if code == "und":
        return None
    try:
        language = Language.get(spell_tag(standard_code(code))).maximize()
    except LanguageTagError:
        return None
    return RunLanguage(tag=f"{language.language}-{language.territory}", script=language.script or "")
