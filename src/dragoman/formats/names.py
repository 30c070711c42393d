"""Limit the full names of an app's strings, such as `menu.file.open`, which repeat a long key for each value below."""

from dragoman.errors import DragomanError

MAX_NAMES_RATIO = 20  # Of the length of all full names to the file's.
_FREE_CHARACTERS = 100_000


def check_length_of_names(length: int, text: str, file_name: str) -> None:
    """Refuse a file whose names, of this total length, would take far more memory than its text does."""
    if length > MAX_NAMES_RATIO * len(text) + _FREE_CHARACTERS:
        raise DragomanError(
            f"{file_name} makes the values' full names over {MAX_NAMES_RATIO} times the file. Shorten its keys."
        )
