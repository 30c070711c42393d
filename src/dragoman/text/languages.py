"""Spell, standardise and compare language codes."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from langcodes import Language, standardize_tag
from langcodes.tag_parser import LanguageTagError

from dragoman.errors import DragomanError

Languages = tuple[str, str]  # The source language and the target language.

_ALIASES = {"jp": "ja", "jap": "ja", "pob": "pt-br"}  # The last two are Marian's.
_VALID_CODE = re.compile(r"[a-z0-9][a-z0-9@-]{0,34}")
_SUBTAG_SEPARATOR = re.compile("[-@]")


def language_code(text: str) -> str:
    """Return the spelling that codes are compared in: `pt_BR` and `PT-br` both give `pt-br`."""
    return text.strip().lower().replace("_", "-")


def spell_tag(code: str) -> str:
    """Spell a code as documents do: `pt-br` gives `pt-BR`, and `zh-hans` gives `zh-Hans`."""
    base, *subtags = code.split("-")
    parts = [base]
    for subtag in subtags:
        is_region = len(subtag) == 2
        parts.append(subtag.upper() if is_region else subtag.title())
    return "-".join(parts)


def parse_direction(source: str, target: str) -> tuple[str, str]:
    """Return the codes of two languages that a user has named, or refuse them if they are malformed or the same."""
    for text in (source, target):
        if not _VALID_CODE.fullmatch(language_code(text)):
            raise DragomanError(f"{text!r} isn't a language code. Use letters, digits and hyphens, as in en or pt-BR.")
    if language_code(source) == language_code(target):
        raise DragomanError(f"--from and --to are both {source}. Give the two sides different codes.")
    return language_code(source), language_code(target)


@lru_cache(maxsize=1024)
def base_language(code: str) -> str:
    """Return the usual code of the language alone: `de-at`, `deu` and `ger` all give `de`."""
    return _first_subtag(standard_code(code))


@lru_cache(maxsize=1024)
def standard_code(code: str) -> str:
    """Return a code with its language in the usual form: `cmn-hans` gives `zh-hans`, and `pob` gives `pt-br`."""
    base = _first_subtag(code)
    try:
        usual_base = _ALIASES.get(base) or standardize_tag(base, macro=True).partition("-")[0]
    except LanguageTagError:
        return code
    return usual_base + code.removeprefix(base)


def _first_subtag(code: str) -> str:
    return _SUBTAG_SEPARATOR.split(code)[0]


@lru_cache(maxsize=1024)
def same_language(first: str, second: str) -> bool:
    """Tell whether two codes agree: `en-us` does with `en` and `eng` but not `en-gb`, and `zh-hans` with `zh-cn`."""
    if base_language(first) != base_language(second):
        return False
    first = standard_code(first)
    second = standard_code(second)
    _, _, first_variety = first.partition("-")
    _, _, second_variety = second.partition("-")
    if not first_variety or not second_variety or first_variety == second_variety:
        return True
    try:
        first_language = Language.get(first)
        second_language = Language.get(second)
    except LanguageTagError:
        return False
    return _agree_by_script(first_language, second_language)


def _agree_by_script(first: Language, second: Language) -> bool:
    """Tell whether one variety names the script that the other is written in, and they name no two territories."""
    if not (first.script or second.script) or first.maximize().script != second.maximize().script:
        return False
    return first.territory is None or second.territory is None or first.territory == second.territory


def closest_codes(asked: str, codes: Iterable[str]) -> list[str]:
    """Return the codes that best stand for `asked`. If there are several, `asked` is ambiguous.

    A variety prefers itself to its bare language, and a bare language prefers its usual script: `zh` finds `zh-hans`.
    """
    candidates = [code for code in dict.fromkeys(codes) if same_language(code, asked)]
    standard = standard_code(asked)
    with_usual_script = _with_usual_script(asked)
    preferences: tuple[Callable[[str], bool], ...] = (
        lambda code: code == asked,
        lambda code: standard_code(code) == standard,
        lambda code: standard_code(code) == with_usual_script,
        lambda code: "-" in standard and "-" in standard_code(code),
    )
    for is_preferred in preferences:
        preferred = list(filter(is_preferred, candidates))
        if preferred:
            return preferred
    return candidates


def _with_usual_script(code: str) -> str:
    """Return a code's language with its usual script, or "" if it is malformed: `zh-tw` gives `zh-hant`."""
    try:
        script = Language.get(standard_code(code)).maximize().script
    except LanguageTagError:
        return ""
    return f"{base_language(code)}-{script}".lower()


def find_side_indexes(codes: Sequence[str], source: str, target: str) -> tuple[list[int], list[int]]:
    """Return the indexes of the codes that stand for the source, and of those that stand for the target."""
    return _indexes_for(codes, source, other_side=target), _indexes_for(codes, target, other_side=source)


def _indexes_for(codes: Sequence[str], side: str, other_side: str) -> list[int]:
    """Return the indexes of the codes equal to `side`.

    If there are none, return the indexes of all codes for the same language, except codes equal to `other_side`.
    """
    exact = [index for index, code in enumerate(codes) if code == side]
    if exact:
        return exact
    return [index for index, code in enumerate(codes) if code != other_side and same_language(code, side)]


def spaces_sentences(code: str) -> bool:
    """Tell whether the language puts a space between sentences."""
    return base_language(code) not in {"zh", "ja", "yue"}
