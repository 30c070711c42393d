"""Lock the folder of a run or a study, which several processes may want at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dragoman.errors import DragomanError
from dragoman.runtime.files import remove_drafts


@contextmanager
def locked_folder(folder: Path, job: str, record: str, private: str) -> Iterator[None]:
    """Make sure that the folder is ours to write, and that no other `job` is writing it.

    `job` is the noun that messages use for the work. A file that matches the glob pattern `record` marks the folder as
    ours, and the subfolder `private` holds the lock. A job that ends before it has written its record removes the
    folders that were made for it.
    """
    lock_file = folder / private / "lock"
    try:
        _check_is_empty_or_ours(folder, job, record, private)
        new_folders = [parent for parent in lock_file.parents if not parent.exists()]
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout as error:
        raise DragomanError(f"Another {job} is training into {folder}. Wait for it, or change --out.") from error
    except OSError as error:
        raise DragomanError(f"Can't train into {folder}: {error.strerror}. Choose another --out.") from error
    try:
        with lock:
            remove_drafts(folder)
            remove_drafts(folder / private)
            yield
    finally:
        if not any(folder.glob(record)):
            with suppress(OSError):
                lock_file.unlink(missing_ok=True)
                for parent in new_folders:
                    parent.rmdir()


def _check_is_empty_or_ours(folder: Path, job: str, record: str, private: str) -> None:
    visible_names = sorted(path.name for path in folder.glob("[!.]*") if path.name != private)
    has_record = any(folder.glob(record))
    if visible_names and not has_record:
        raise DragomanError(
            f"{folder} holds {visible_names[0]}, and no {job} to resume. Give --out a new, empty folder."
        )
