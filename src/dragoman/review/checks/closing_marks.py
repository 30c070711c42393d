"""Check that a translation ends as its source does."""

import re

from dragoman.protect.masking import MASK
from dragoman.text.closing_marks import split_closing_mark, with_closing_mark
from dragoman.text.languages import Languages, base_language
from dragoman.warnings import TranslationWarning, WarningKind

SHOWN_WORDS = 3  # How many of a text's last words a warning shows.
SHOWN_CHARACTERS = 40

_AROUND_MARK = " \t\r\n\xa0\u202f\"'“”„‘’«»‹›()[]（）「」『』*_\u200e\u200f"
_QUESTION_MARK = re.compile("[?？؟\u037e՞፧]")
_ABBREVIATION = re.compile(r"(?:\.\w|\b(?:etc|inc|ltd|co|corp|no|usw|[js]r))$", re.IGNORECASE)
# In these languages, a question often ends with a particle, and then with a full stop or with no mark.
_ASK_WITHOUT_MARK = ("ja", "th", "lo", "km", "my", "bo", "dz")
# These have no full stop, or leave it out of short messages as a matter of style.
_NO_FULL_STOP = ("ja", "ko", "th", "lo", "km", "my", "bo", "dz")


def check_closing_mark(source: str, translation: str, languages: Languages) -> list[TranslationWarning]:
    """Warn if a question has become a statement, or if the translation breaks off."""
    if source[-1:] == translation[-1:] == ".":  # Most sentences end here.
        return []
    source_language, target_language = languages
    source_body, source_mark = split_closing_mark(source.rstrip(_AROUND_MARK), source_language)
    body, mark = split_closing_mark(translation.rstrip(_AROUND_MARK), target_language)
    if source_mark == mark:
        return []
    if source_mark == "?" and _is_statement(translation, target_language):
        return [TranslationWarning(WarningKind.QUESTION_LOST, _last_words(source))]

    is_closed = source_mark in (".", "!", "?") and not _ABBREVIATION.search(source_body[-SHOWN_CHARACTERS:])
    # A translation that lacks only its full stop, as a heading may, is usually no shorter than its source.
    is_open = mark == "," or (not mark and body[-1:].isalnum() and len(translation) < len(source))
    if is_closed and is_open and base_language(target_language) not in _NO_FULL_STOP:
        return [TranslationWarning(WarningKind.END_LOST, _last_words(translation))]
    return []


def _is_statement(text: str, language: str) -> bool:
    """Tell whether a text surely asks nothing. A translation may put its question before its last words."""
    if base_language(language) in _ASK_WITHOUT_MARK or _QUESTION_MARK.search(text):
        return False
    return with_closing_mark("", "?", language).strip() not in text


def _last_words(text: str) -> str:
    return " ".join(text.split()[-SHOWN_WORDS:])[-SHOWN_CHARACTERS:].replace(MASK, "…")
