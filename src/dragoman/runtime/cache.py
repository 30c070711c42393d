"""The user's cache. It holds copies of corpora, so only its owner can read it, and anything in it may be deleted."""

import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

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
_OURS = re.compile(r"[0-9a-f]{16,}(\.json|\.lock)?|.+\.(t?gz|tar)|\..+\.part")
_LISTING = ".files.json"


@dataclass(frozen=True)
class CacheContents:
    folder: str
    bytes: dict[str, int]  # Of each section that has any.


def cache(*, clear: bool = False) -> CacheContents:
    """Return what the cache holds. With `clear`, delete that."""
    sizes: Counter[str] = Counter()
    for name in SECTIONS:
        for path in (each for each in cache_section(name).glob("*") if _OURS.fullmatch(each.name)):
            is_folder = path.is_dir() and not path.is_symlink()
            sizes[name] += sum(_sizes(path).values()) if is_folder else path.lstat().st_size
            if clear:
                shutil.rmtree(path) if is_folder else path.unlink()
    return CacheContents(str(_root()), dict(+sizes))


def cache_section(name: str, create: bool = False) -> Path:
    """Return one of the cache's folders, and close all of them to other users, as earlier releases did not."""
    if create:
        (_root() / name).resolve().mkdir(0o700, parents=True, exist_ok=True)
    for each in SECTIONS:
        with suppress(OSError):  # It isn't there, or isn't ours.
            (_root() / each).chmod(0o700)
    return _root() / name


def cached_folder(section: str, inputs: Iterable[Path], recipe: str, fill: Callable[[Path], None]) -> Path:
    """Return a folder that `fill` makes for these files as they are now and this `recipe`, unless it is there whole."""
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in inputs if path.exists()]
    folder = cache_section(section, create=True) / hashlib.sha256(repr((recipe, stamps)).encode()).hexdigest()[:32]
    if not _is_whole(folder):
        with FileLock(folder.with_suffix(".lock")):
            if not _is_whole(folder):
                shutil.rmtree(folder, ignore_errors=True)
                with new_folder(folder) as draft:
                    fill(draft)
                    (draft / _LISTING).write_text(json.dumps(_sizes(draft)))
    return folder


def _root() -> Path:
    return Path(os.environ.get("DRAGOMAN_CACHE") or user_cache_path("dragoman"))


def _sizes(folder: Path) -> dict[str, int]:
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def _is_whole(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _LISTING).read_text()).items() <= _sizes(folder).items())
    except (OSError, ValueError):
        return False
