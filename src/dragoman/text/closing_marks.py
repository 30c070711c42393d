"""Read and write the punctuation mark that closes a sentence. Each mark is named by its form in English."""

import re
from typing import NamedTuple

from dragoman.text.languages import base_language, spell_tag

NO_BREAK_SPACE = "\xa0"

_FORMS = {".": ".。．।۔։።", "?": "?？؟\u037e", "!": "!！", ":": ":：", ";": ";；؛", ",": ",，、،", "…": "…"}
_MARK_OF_FORM = {form: mark for mark, forms in _FORMS.items() for form in forms}
ALL_FORMS = "".join(_MARK_OF_FORM)

_FULL_WIDTH = {".": "。", "?": "？", "!": "！", ":": "：", ";": "；", ",": "，"}
_ARABIC = {"?": "؟", ";": "؛", ",": "،"}
_FORMS_BY_LANGUAGE = {
    "zh": _FULL_WIDTH,
    "yue": _FULL_WIDTH,
    "ja": _FULL_WIDTH | {",": "、"},
    "ar": _ARABIC,
    "fa": _ARABIC,
    "ur": _ARABIC | {".": "۔"},
    "hi": {".": "।"},
    "bn": {".": "।"},
    "ne": {".": "।"},
    "hy": {".": "։"},
    "am": {".": "።"},
    "el": {"?": ";"},
    "th": {".": ""},
    "fr": {mark: NO_BREAK_SPACE + mark for mark in "?!:;"},
    "fr-CA": {":": NO_BREAK_SPACE + ":"},
    "fr-CH": {},
}
_SPANISH_OPENINGS = {"?": "¿", "!": "¡"}
_ENTITY_AT_END = re.compile(r"&#?\w{1,32};$")


class ClosedText(NamedTuple):
    body: str
    mark: str  # One of . ? ! : ; , and …, or else empty.


def split_closing_mark(text: str, language: str) -> ClosedText:
    """Take a text's closing mark off, with any space before it. Of several marks, as in "?!", the first is named."""
    body = text.rstrip(ALL_FORMS)
    written = text[len(body) :]
    if not written or _ENTITY_AT_END.search(text[-35:]):
        return ClosedText(text, "")
    mark = _MARK_OF_FORM[written[0]]
    if written.startswith(".."):
        mark = "…"
    elif mark == "." and len(written) > 1:  # The stop is an abbreviation's, as in "etc.?".
        return ClosedText(text[: len(body) + 1], split_closing_mark(written[1:], language).mark)
    elif mark == ";" and base_language(language) == "el":
        mark = "?"
    return ClosedText(body.rstrip(), mark)


def with_closing_mark(body: str, mark: str, language: str) -> str:
    """Close a text with a mark as its language writes that. Spanish opens a question or an exclamation too."""
    forms = _FORMS_BY_LANGUAGE.get(spell_tag(language), _FORMS_BY_LANGUAGE.get(base_language(language), {}))
    if base_language(language) == "es":
        body = _SPANISH_OPENINGS.get(mark, "") + body.replace("¿", "").replace("¡", "")
    return body + forms.get(mark, mark)
