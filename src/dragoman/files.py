"""Where files go, and how they get there whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from dragoman.errors import DragomanError

PathLike = str | os.PathLike[str]


def user_path(path: PathLike) -> Path:
    """With `~` expanded. `Path.expanduser` would raise an error for a name that merely begins with one."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_folder() -> Path:
    """The home of downloads and prepared data. Anything in it can be deleted."""
    return Path(os.environ.get("DRAGOMAN_CACHE") or user_cache_path("dragoman"))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and rename into it, so that a reader finds the old file or the new one, never half."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DragomanError(f"Can't write {path}: {error.strerror}. Choose a writable place with room.") from error


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
