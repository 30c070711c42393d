"""Read the paths in a project's settings, and keep what is written inside the project."""

import os
import re
import stat
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.project.toml_values import Setting

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\ud800-\udfff]")  # Surrogates stand for bytes that are not UTF-8.
_ROOTED = re.compile(r"[/\\~]|[A-Za-z]:")
_SEPARATOR = re.compile(r"[/\\]")  # The same settings must be safe on Windows.
_GIT_FOLDER = re.compile(r"(^|[/\\])(\.git|git~1)[. ]*([/\\]|$)", re.IGNORECASE)  # In any way that Windows names it.
_INSIDE_REMEDY = "Give a path inside the project, relative to its folder."


def read_path(setting: Setting, may_have_placeholders: bool = False) -> str:
    """Return a setting as a path with forward slashes."""
    text = setting.text()
    if _CONTROL_CHARACTER.search(str(setting.value)):
        raise setting.error(
            "has a control character, which is how TOML reads \\n, \\t or \\b. Write / between folders."
        )
    if not may_have_placeholders and re.search(r"\{.*\}", text):
        raise setting.error("has braces, but only a target has placeholders. Spell out each path.")
    return text.replace("\\", "/")


def drop_empty_names(path: str) -> str:
    """Return a path without `./`, doubled slashes or a final slash. Unlike `normpath`, this leaves any `..`."""
    return Path(path).as_posix()


def is_rooted(path: str) -> bool:
    """Tell whether a path begins at the root, a drive or a home folder, on any system."""
    return bool(_ROOTED.match(path))


def check_spelled_inside(path: str) -> None:
    """Refuse a path that leads outside the project or into .git by its names alone."""
    names = _SEPARATOR.split(path)
    if is_rooted(path) or ".." in names:
        raise DragomanError(f"{path} may lead outside the project. {_INSIDE_REMEDY}")
    if "" in names or "." in names or _CONTROL_CHARACTER.search(path):
        raise DragomanError(f"{path!r} has an empty or unprintable name in it. {_INSIDE_REMEDY}")
    if _GIT_FOLDER.search(path):
        raise DragomanError(f"{path} is under .git, which is Git's own. Give another path.")


def check_inside(folder: Path, relative_path: str) -> Path:
    """Return the path of a file to write or remove, or refuse one that leads outside the project or into .git."""
    ProjectFolder(folder).resolve_writable(relative_path)
    return folder / relative_path


class ProjectFolder:
    """A project's folder follows the links in paths under it. It resolves each subfolder once, for speed."""

    def __init__(self, folder: Path) -> None:
        self._root = os.path.realpath(folder).rstrip(os.sep) + os.sep
        self._real_folders: dict[str, str] = {}

    def resolve(self, path: str) -> str:
        """Return the absolute path, without links, of a relative POSIX path that needn't exist."""
        folder, _, name = path.rpartition("/")
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(self._root + folder).rstrip(os.sep) + os.sep
        real_path = self._real_folders[folder] + name
        if os.path.islink(real_path):  # noqa: PTH114
            return os.path.realpath(real_path)
        return real_path

    def resolve_writable(self, path: str) -> str:
        """Resolve a path, and refuse it unless it is a file of the project, or can become one."""
        check_spelled_inside(path)
        real_path = self.resolve(path)
        if not real_path.startswith(self._root):
            raise DragomanError(
                f"{path} leads outside the project through a symbolic link, to {real_path}. Remove the link, or give "
                "another path."
            )
        if _GIT_FOLDER.search(real_path.removeprefix(self._root)):
            raise DragomanError(f"{path} leads into .git through a symbolic link. Remove the link.")
        _check_is_file_or_absent(self._root + path, path)
        return real_path


def _check_is_file_or_absent(absolute_path: str, name: str) -> None:
    try:
        mode = os.stat(absolute_path).st_mode  # noqa: PTH116
    except FileNotFoundError:
        return
    except OSError as error:
        raise DragomanError(f"{name} can't be a file: {error.strerror}. Give another path.") from error
    if not stat.S_ISREG(mode):
        raise DragomanError(f"{name} is a folder or a device, not a file. Give the path of a file.")
