"""One folder, one run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dragoman.errors import DragomanError
from dragoman.training.run import CHECKPOINT, RESUME


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make sure that the folder is ours to write, and that no other run is writing it.

    A run that ends before its first checkpoint takes away the folders that were made for it.
    """
    lock_file = folder / RESUME / "lock"
    try:
        present = sorted(path.name for path in folder.glob("[!.]*") if path.name != RESUME)
        if present and not (folder / CHECKPOINT).exists():
            raise DragomanError(f"{folder} holds {present[0]}, and no run to resume. Give --out a new or empty folder.")
        made = [parent for parent in lock_file.parents if not parent.exists()]
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout as error:
        raise DragomanError(f"Another run is training into {folder}. Wait for it, or choose another --out.") from error
    except OSError as error:
        raise DragomanError(f"Can't train into {folder}: {error.strerror}. Choose another --out.") from error
    try:
        with lock:
            for draft in (*folder.glob(".*.part"), *folder.glob(f"{RESUME}/.*.part")):  # Left by a kill while saving.
                draft.unlink()
            yield
    finally:
        if not (folder / CHECKPOINT).exists():
            with suppress(OSError):
                lock_file.unlink(missing_ok=True)
                for parent in made:
                    parent.rmdir()
