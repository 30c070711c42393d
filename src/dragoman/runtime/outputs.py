"""Open the file, stream or device that a user names for a result."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from dragoman.errors import DragomanError
from dragoman.runtime.files import atomic_writer

MAX_LINKS = 40  # Linux follows no more symbolic links in one path.


def would_replace_file(path: Path) -> bool:
    """Tell whether writing to a path would take the place of a file that is there."""
    return str(path) != "-" and path.is_file() and _descriptor(path) is None


def would_create_or_replace_file(path: Path) -> bool:
    """Tell whether a path leads to an ordinary file or to nothing, and not to a stream or a device."""
    return would_replace_file(path) or (str(path) != "-" and not path.exists())


def open_output(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open an output. A file appears whole or not at all. A stream, a pipe or a device is written through."""
    if str(path) == "-":
        return nullcontext(sys.stdout.buffer)
    if path.is_dir():
        raise DragomanError(f"{path} is a folder. Give -o the name of a file.")
    descriptor = _descriptor(path)
    if descriptor is not None:  # Opening the stream by name would empty a file that it appends to.
        return os.fdopen(descriptor, "wb", closefd=False)
    is_pipe_or_device = path.exists() and not path.is_file()
    if is_pipe_or_device:
        return path.open("wb")
    return atomic_writer(path)


def _descriptor(path: Path) -> int | None:
    """Return the number of the open stream that a path such as /dev/stdout leads to."""
    descriptor_folders = (Path("/dev/fd"), Path(f"/proc/{os.getpid()}/fd"))
    for _ in range(MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() in descriptor_folders:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
