"""The user's state folder. It holds what people wrote and can't be made again, so nothing in it is deleted unasked."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from dragoman.errors import DragomanError
from dragoman.runtime.files import atomic_writer

SECTIONS = {
    "copies": "Files that were replaced, and that someone may have edited",
    "records": "What was written to each output, and your corrections of it",
}

_OWNER_ONLY = 0o700
_NAME_DIGITS = 16
_RECEIPT = "written"  # In an output's record folder: the digest and the kind of what we last wrote there.


def state_folder() -> Path:
    return Path(os.environ.get("DRAGOMAN_STATE") or user_state_path("dragoman"))


def record_folder(path: Path, create: bool = False) -> Path:
    """Return the private folder for what is known of an output or a project."""
    name = content_digest(os.fsencode(path.resolve()))[:_NAME_DIGITS]
    folder = state_folder() / "records" / name
    if create:
        _make_private(folder)
    return folder


def can_keep_state() -> bool:
    """Tell whether the state folder can be written, which it can't in some containers."""
    try:
        _make_private(state_folder() / "records")
    except DragomanError:
        return False
    return os.access(state_folder() / "records", os.W_OK)


def note_written(path: Path, kind: str) -> None:
    """Note that a file is now as we wrote it, and what kind of output it is. Without a note it gets more care."""
    with suppress(OSError, DragomanError):
        (record_folder(path, create=True) / _RECEIPT).write_text(f"{file_digest(path)} {kind}")


def written_kind(path: Path) -> str | None:
    """Return the kind of output that a file is, if it is byte for byte what we last wrote there."""
    try:
        digest, _, kind = (record_folder(path) / _RECEIPT).read_text().partition(" ")
        if digest == file_digest(path):
            return kind
    except (OSError, ValueError):
        return None
    return None


def save_copy(path: Path) -> Path:
    """Copy a file into the state folder, and return the copy's path. The same content is kept once."""
    folder = state_folder() / "copies" / file_digest(path)[:_NAME_DIGITS]
    _make_private(folder)
    with path.open("rb") as original, atomic_writer(folder / path.name) as copy:
        shutil.copyfileobj(original, copy)
    return folder / path.name


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _make_private(folder: Path) -> None:
    try:
        folder.parent.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        folder.mkdir(_OWNER_ONLY, exist_ok=True)
    except OSError as error:
        raise DragomanError(
            f"Can't write {folder}: {error.strerror}. Set DRAGOMAN_STATE to a folder that you can write."
        ) from error
