"""Language codes."""

import re

from dragoman.errors import DragomanError

# Of the languages that are written without spaces, and so get rules of their own.
_OTHER_CODES = {"zho": "zh", "chi": "zh", "cmn": "zh", "jpn": "ja", "jp": "ja", "tha": "th", "lao": "lo", "khm": "km"}
_OTHER_CODES |= {"mya": "my", "bur": "my", "bod": "bo", "tib": "bo"}


def language_code(text: str) -> str:
    """The spelling that codes are compared in: `pt_BR` and `PT-br` both give `pt-br`."""
    return text.strip().lower().replace("_", "-")


def checked_direction(source: str, target: str) -> tuple[str, str]:
    for text in (source, target):
        if not re.fullmatch(r"[a-z0-9][a-z0-9@-]{0,34}", language_code(text)):
            raise DragomanError(f"{text!r} isn't a language code. Use letters, digits and hyphens, as in en or pt-BR.")
    if language_code(source) == language_code(target):
        raise DragomanError(f"--from and --to are both {source}. Give the two sides different codes.")
    return language_code(source), language_code(target)


def base_language(code: str) -> str:
    base = re.split("[-@]", code)[0]
    return _OTHER_CODES.get(base, base)


def spaces_sentences(code: str) -> bool:
    """Whether the language puts a space between sentences."""
    return base_language(code) not in {"zh", "ja", "yue"}
