"""The user's cache. It holds copies of corpora, so only its owner can read it, and anything in it may be deleted."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from dragoman.errors import DragomanError, did_you_mean
from dragoman.runtime import state
from dragoman.runtime.files import new_folder

SECTIONS = {
    "prepared": "Corpora, cleaned and encoded for training",
    "memory": "Indexes of translation memories",
    "imported": "Published models, in our format",
    "fast": "Models converted for --fast",
    "multi30k": "Downloads of Multi30k",
    "wmt14": "Downloads of WMT 2014",
}

# Nothing else is deleted, as DRAGOMAN_CACHE may name a folder that has other uses.
_ENTRY_NAME = re.compile(
    r"""
      [0-9a-f]{16,} (?:\.json|\.lock)?  # An entry that is named by a hash, its record or its lock.
    | .+ \. (?:t?gz|tar)                # A download.
    | \. .+ \.part                      # A temporary file or folder that was never finished.
    """,
    re.VERBOSE,
)
_DRAFT_NAME = re.compile(r"\.(?P<entry>[0-9a-f]{16,})\..+\.part")  # A draft of an entry, or of its record.
_LISTING = ".files.json"  # A cached folder lists the sizes of its files here, so that a missing one is noticed.
_OWNER_ONLY = 0o700
_HASH_DIGITS = 32


@dataclass(frozen=True)
class CacheContents:
    folder: str
    bytes: dict[str, int]  # The size of each section that isn't empty.
    state_folder: str  # It holds what can't be made again.
    state_bytes: dict[str, int]


def cache(*, clear: bool | str = False) -> CacheContents:
    """Return what the cache and the state folder hold.

    With `clear=True`, also delete all of the cache. A section of the state folder is deleted only if `clear` names it.
    """
    if isinstance(clear, str) and clear not in SECTIONS | state.SECTIONS:
        raise DragomanError(f"There is no section {clear!r}. {did_you_mean(clear, SECTIONS | state.SECTIONS)}")
    contents = CacheContents(str(_root()), {}, str(state.state_folder()), {})
    for section in SECTIONS:
        section_bytes = _measure_and_clear(cache_section(section), should_clear=clear is True or clear == section)
        if section_bytes:
            contents.bytes[section] = section_bytes
    for section in state.SECTIONS:
        section_bytes = _measure_and_clear(state.state_folder() / section, should_clear=clear == section)
        if section_bytes:
            contents.state_bytes[section] = section_bytes
    return contents


def _measure_and_clear(folder: Path, should_clear: bool) -> int:
    entries = [path for path in folder.glob("*") if _ENTRY_NAME.fullmatch(path.name)]
    byte_count = sum(_entry_bytes(entry) for entry in entries)
    if should_clear:
        for entry in entries:
            _delete_entry(entry)
    return byte_count


def cache_section(name: str, create: bool = False) -> Path:
    """Return one of the cache's folders, and make them all private, since earlier releases left them readable."""
    if create:
        (_root() / name).resolve().mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    for section in SECTIONS:
        with suppress(OSError):  # It isn't there, or isn't ours.
            (_root() / section).chmod(_OWNER_ONLY)
    return _root() / name


def cached_folder(section: str, inputs: Iterable[Path], recipe: str, fill: Callable[[Path], None]) -> Path:
    """Return the folder for this `recipe` and these files as they are now. `fill` makes it, unless it is cached."""
    folder_name = _hash_of(recipe, inputs)
    folder = cache_section(section, create=True) / folder_name
    if _is_whole(folder):
        return folder
    with locked_entry(folder):
        if not _is_whole(folder):  # Another process may have made it while this one waited.
            shutil.rmtree(folder, ignore_errors=True)
            with new_folder(folder) as draft:
                fill(draft)
                (draft / _LISTING).write_text(json.dumps(_file_sizes(draft)))
    return folder


@contextmanager
def locked_entry(entry: Path) -> Iterator[None]:
    """Lock an entry against other processes, and delete the drafts that killed processes left in its section.

    Such a draft may hold text that the user has since deleted.
    """
    with FileLock(entry.with_suffix(".lock")):
        for draft in entry.parent.glob(".*.part"):
            name = _DRAFT_NAME.fullmatch(draft.name)
            if name and name["entry"] == entry.stem:
                _delete_entry(draft)
            elif name:
                delete_if_abandoned(draft, entry.with_name(f"{name['entry']}.lock"))
        yield


def delete_if_abandoned(draft: Path, lock_file: Path) -> None:
    """Delete another entry's draft, unless a process holds that entry's lock and so may be writing it."""
    with suppress(Timeout, FileNotFoundError), FileLock(lock_file, blocking=False):
        _delete_entry(draft)


def _hash_of(recipe: str, inputs: Iterable[Path]) -> str:
    """Return a hash that changes with the recipe, and with any input's path, size or time of modification."""
    stamps = []
    for path in inputs:
        if path.exists():
            status = path.stat()
            stamps.append((str(path.resolve()), status.st_size, status.st_mtime_ns))
    description = repr((recipe, stamps))
    return hashlib.sha256(description.encode()).hexdigest()[:_HASH_DIGITS]


def _root() -> Path:
    return Path(os.environ.get("DRAGOMAN_CACHE") or user_cache_path("dragoman"))


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _entry_bytes(entry: Path) -> int:
    if _is_real_folder(entry):
        return sum(_file_sizes(entry).values())
    return entry.lstat().st_size


def _delete_entry(entry: Path) -> None:
    if _is_real_folder(entry):
        shutil.rmtree(entry)
    else:
        entry.unlink()


def _file_sizes(folder: Path) -> dict[str, int]:
    """Return the size of each file under a folder, by its relative path."""
    sizes = {}
    for path in folder.rglob("*"):
        if path.is_file():
            sizes[path.relative_to(folder).as_posix()] = path.stat().st_size
    return sizes


def _is_whole(folder: Path) -> bool:
    """Tell whether a folder still has every file in its listing, at the listed size."""
    try:
        listed_sizes = json.loads((folder / _LISTING).read_text())
        actual_sizes = _file_sizes(folder)
    except (OSError, ValueError):
        return False
    return all(actual_sizes.get(name) == size for name, size in listed_sizes.items())
