"""How the platforms spell a language's code in the names of files and folders."""

import re
from collections.abc import Callable
from functools import lru_cache

from babel import localedata
from langcodes import tag_is_valid

from dragoman.text.languages import language_code, spell_tag

# A language, then any script, region and variant, and then perhaps a modifier of gettext's, as in sr@latin.
_CODE = re.compile(r"[a-z]{2,3}(-([a-z]{2}|[0-9]{3}|[a-z0-9]{4,8}))*(@[a-z]+)?")
_SCRIPT_OF_MODIFIER = {"latin": "latn", "cyrillic": "cyrl"}
_ANDROID_LEGACY_CODES = {"he": "iw", "id": "in", "yi": "ji"}  # Android's resources keep these withdrawn codes.
_ANDROID_SHORT_FORM = re.compile(r"(?!car\b)[a-z]{2,3}(-[A-Z]{2})?")  # `values-car` is for a car's screen.
_SCRIPT_LENGTH = 4
# These are codes of languages too, but as the name of a folder or a file they seldom mean one.
_PROGRAMMERS_WORDS = {"cad", "doi", "ie", "io", "os", "to", "ts"}
_TAGALOG = "tl"  # The CLDR has it only as fil.


def is_code(text: str) -> bool:
    """Tell whether a text has the form of a language code, in any case, and with hyphens or underscores."""
    return bool(_CODE.fullmatch(language_code(text)))


def spell_usual(code: str) -> str:
    """Spell a code as the web and Apple do: `pt-BR`, `zh-Hans` and `ca-valencia`."""
    tag, at_sign, modifier = language_code(code).partition("@")
    subtags = spell_tag(tag).split("-")
    subtags = [subtag.lower() if len(subtag) > _SCRIPT_LENGTH else subtag for subtag in subtags]
    return "-".join(subtags) + at_sign + modifier


def spell_posix(code: str) -> str:
    """Spell a code as gettext, Django and browser extensions do: `pt_BR`, `zh_Hans` and `sr@latin`."""
    return spell_usual(code).replace("-", "_")


def spell_android(code: str) -> str:
    """Spell a code as the qualifier of an Android resource folder: `pt-rBR`, `b+zh+Hans`, `b+es+419` and `iw`."""
    tag, _, modifier = language_code(code).partition("@")
    language, *subtags = tag.split("-")
    if modifier in _SCRIPT_OF_MODIFIER:
        subtags.insert(0, _SCRIPT_OF_MODIFIER[modifier])
    elif modifier:
        subtags.append(modifier)
    tag = spell_usual("-".join([_ANDROID_LEGACY_CODES.get(language, language), *subtags]))
    if _ANDROID_SHORT_FORM.fullmatch(tag):
        return tag.replace("-", "-r")
    return "b+" + tag.replace("-", "+")


def read_spelling(spelling: str) -> str | None:
    """Return the code that a name spells in any platform's way, or None if it hasn't the form of a code."""
    tag = spelling.removeprefix("b+").replace("+", "-")
    tag = re.sub(r"-r(?=[A-Z]{2}$)", "-", tag)
    if not is_code(tag):
        return None
    language, hyphen, variety = language_code(tag).partition("-")
    for current, legacy in _ANDROID_LEGACY_CODES.items():
        if language == legacy:
            language = current
    return language + hyphen + variety


@lru_cache(maxsize=4096)
def named_language(name: str) -> str | None:
    """Return the language that a folder or a file seems to be named for, or None for a name such as `api` or `io`."""
    code = read_spelling(name)
    if not code or code in _PROGRAMMERS_WORDS:
        return None
    tag, _, _ = code.partition("@")
    language, _, _ = tag.partition("-")
    if tag_is_valid(tag) and (localedata.exists(language) or language == _TAGALOG):
        return code
    return None


# Each placeholder for a language in a target's path, and how it spells a code that `targets` has.
SPELLINGS: dict[str, Callable[[str], str]] = {
    "language": str,
    "posix": spell_posix,
    "android": spell_android,
    "lowercase": language_code,
}
