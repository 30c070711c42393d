"""Language codes."""

import re

from dragoman.errors import DragomanError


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
    return re.split("[-@]", code)[0]


def spaces_sentences(code: str) -> bool:
    """Whether the language puts a space between sentences."""
    return base_language(code) not in {"zh", "ja", "yue"}
