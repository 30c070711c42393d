"""List the files that a project's own people wrote, leaving out what is installed, built or kept for tests."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

MAX_PEEK_BYTES = 1 << 20

_FOREIGN_FOLDER = re.compile(
    r"\..*|node_modules|bower_components|vendors?|third[-_]?party|Pods|Carthage|site-packages|venv|.*\.(xc)?framework"
    r"|_?build|dist|target|out|_site|DerivedData|tests?|__tests__|testdata|(__)?fixtures(__)?"
)
_UNWRITABLE_PATH = re.compile(r"[{}*\\\x00-\x1f\x7f\ud800-\udfff]|^[~\s]|^.:")  # The settings couldn't name it.


def list_own_files(folder: Path) -> list[str]:
    """Return POSIX paths relative to the folder, sorted. Links are left out, and so is whatever Git ignores."""
    own_paths = []
    for path in _ask_git(folder) or _walk(folder):
        *folder_names, name = path.split("/")
        if name.startswith(".") or _UNWRITABLE_PATH.search(path) or any(map(_FOREIGN_FOLDER.fullmatch, folder_names)):
            continue
        absolute_path = f"{folder}/{path}"
        if os.path.isfile(absolute_path) and not os.path.islink(absolute_path):  # noqa: PTH113, PTH114
            own_paths.append(path)
    return sorted(set(own_paths))


def peek(path: Path) -> str:
    """Return the beginning of a file as far as it is text, or nothing if it can't be read."""
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_PEEK_BYTES).decode("utf-8-sig", "ignore")
    except OSError:
        return ""


def _ask_git(folder: Path) -> list[str]:
    """Return the files that Git has or would add. There are none without Git, or outside a repository."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    command.append("--exclude=!*.pot")  # A template is a source, though many projects have Git ignore it.
    try:
        listing = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return []
    return [os.fsdecode(path) for path in listing.split(b"\0") if path]


def _walk(folder: Path) -> Iterator[str]:
    for parent, folder_names, file_names in os.walk(folder):
        folder_names[:] = [name for name in folder_names if not _FOREIGN_FOLDER.fullmatch(name)]
        relative_parent = Path(parent).relative_to(folder)
        for name in file_names:
            yield (relative_parent / name).as_posix()
