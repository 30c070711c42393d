"""Errors meant for users."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class DragomanError(Exception):
    """The user can put this error right. Its message names the cause and the remedy."""


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or all the known names when none is near."""
    known = list(known)
    nearest = get_close_matches(wrong.lower(), known, n=1)
    if nearest:
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(known)}."


def need_extra(purpose: str, extra: str, *packages: str) -> None:
    """Raise an error that says what to install, unless all these packages of an optional extra can be imported."""
    missing = [package.replace("_", "-") for package in packages if not find_spec(package)]
    if missing:
        raise DragomanError(
            f"{purpose} needs {', '.join(missing)}, from the extra `{extra}`. Run: pip install {' '.join(missing)}"
        )
