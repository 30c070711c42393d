"""Write files and folders atomically.

The content first goes into a draft, which is a hidden temporary file or folder beside the destination. The draft is
renamed to the destination once it is complete.
"""

import os
import secrets
import shutil
import signal
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dragoman.errors import DragomanError
from dragoman.runtime.interrupts import temporary_handler

PathLike = str | os.PathLike[str]
ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]  # Windows lacks SIGHUP.

_PRIVATE_MODE = 0o600
_USUAL_MODE = 0o666  # The umask narrows it.
_SAME_OWNER = -1

_drafts: set[Path] = set()  # The files and folders that this process is writing now.


def user_path(path: PathLike) -> Path:
    """Return the path with `~` expanded. `Path.expanduser` would fail on a name that merely begins with a tilde."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def as_path_list(names: PathLike | Sequence[PathLike] | None) -> list[PathLike]:
    """Return an argument that is one name, several or none, as a list."""
    if isinstance(names, str | os.PathLike):
        return [names]
    if not names:
        return []
    return list(names)


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and rename into it, so that a reader finds the old file or the new one, never half.

    The new file has the old one's owner and permissions, and a link to it stays a link.
    """
    if path.is_symlink():
        path = path.resolve()
    with _draft_of(path) as draft:
        path.parent.mkdir(parents=True, exist_ok=True)
        old_status = None
        mode = _USUAL_MODE
        # The old file may be private, so the draft is private until it is given the old file's permissions.
        if path.exists():
            old_status = path.stat()
            mode = _PRIVATE_MODE
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old_status:
            _copy_access(old_status, draft)
        draft.replace(path)


def _copy_access(old_status: os.stat_result, path: Path) -> None:
    """Give a file the owner, group and permissions of the file that it replaces, as far as we may."""
    if hasattr(os, "chown"):
        with suppress(OSError):  # Only root may give a file away.
            os.chown(path, old_status.st_uid, old_status.st_gid)
        with suppress(OSError):
            os.chown(path, _SAME_OWNER, old_status.st_gid)
    permissions = stat.S_IMODE(old_status.st_mode)
    if path.stat().st_gid != old_status.st_gid:  # Another group mustn't gain the old group's rights.
        permissions &= ~stat.S_IRWXG
    with suppress(OSError):  # Some file systems have no permissions.
        path.chmod(permissions)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a folder beside `path` and rename it into place, so that it appears whole or not at all."""
    with _draft_of(path) as draft:
        draft.mkdir(parents=True)
        yield draft
        if path.is_dir():  # An existing empty folder is filled where it stands: it may be someone's working directory.
            for file in draft.iterdir():
                file.rename(path / file.name)
        else:
            draft.rename(path)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`. Anything left there is deleted, even if a signal ends the process."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    _drafts.add(draft)
    with ExitStack() as stack:
        for number in ENDING_SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:
                stack.enter_context(temporary_handler(number, _end_without_drafts))
        try:
            yield draft
        except OSError as error:
            raise DragomanError(f"Can't write {path}: {error.strerror}. Choose a writable place with room.") from error
        finally:
            _remove(draft)


def _end_without_drafts(number: int, _: object) -> None:
    """Delete all drafts, and then let the signal end the process as it would have."""
    for draft in list(_drafts):
        _remove(draft)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _remove(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()
    _drafts.discard(draft)


def check_writable(path: Path) -> None:
    """Refuse now what `atomic_writer` would refuse after a long job."""
    probe = path.with_name(f".{path.name}.probe")
    write_atomically(probe, b"")
    probe.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file atomically. Text is written in UTF-8."""
    with atomic_writer(path) as file:
        if isinstance(content, str):
            content = content.encode()
        file.write(content)


def remove_drafts(folder: Path) -> None:
    """Delete the files that `atomic_writer` left when its process was killed. No other process may be writing there."""
    for draft in folder.glob(".*.part"):
        draft.unlink()
