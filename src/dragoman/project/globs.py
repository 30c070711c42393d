"""Patterns of paths, in which `*` stands for part of a name, and `**/` for any number of folders.

No other character is special, as folders such as `[locale]` are common. A wildcard passes over hidden names and
node_modules, unless the pattern spells them out.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dragoman.errors import DragomanError

ANY_FOLDERS = "**/"

_WILDCARD = re.compile(r"(\*\*/|\*)")
_ORDINARY_NAME = r"(?!\.|node_modules(?:/|\Z))"


class Glob:
    """A glob is a pattern of POSIX paths. What its wildcards matched in a path can fill the wildcards of another."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._parts = _WILDCARD.split(text)  # Fixed text and wildcards alternate.
        self.wildcards = self._parts[1::2]
        fixed_folder, slash, _ = self._parts[0].rpartition("/")
        self.base = fixed_folder + slash  # The folders before the first name with a wildcard.
        self.tail = text.removeprefix(self.base)

    def match(self, path: str) -> Sequence[str] | None:
        """Return what each wildcard stands for in a path, or None if the path doesn't match."""
        if not path.startswith(self.base):
            return None
        match = self._tail_regex.fullmatch(path, len(self.base))
        if not match:
            return None
        return match.groups()

    def fill(self, values: Sequence[str]) -> str:
        """Return the path in which the wildcards stand for these values."""
        parts = self._parts.copy()
        parts[1::2] = values
        return "".join(parts)

    def example(self) -> str:
        """Return a path that matches, and that has nothing special in the places of the wildcards."""
        return self.fill([wildcard.replace("**", "folder").replace("*", "name") for wildcard in self.wildcards])

    def find(self, folder: Path) -> list[str]:
        """Return the files under a folder that match, sorted. `**/` doesn't follow links, which could go in circles."""
        paths = _walk(f"{folder}/", self.base, self.tail.split("/"))
        return sorted(set(paths))

    @cached_property
    def _tail_regex(self) -> re.Pattern[str]:
        regex = ""
        previous = "/"
        for part in _WILDCARD.split(self.tail):
            if part == ANY_FOLDERS:
                regex += f"((?:{_ORDINARY_NAME}[^/]+/)*)"
            elif part == "*" and previous.endswith("/"):
                regex += f"{_ORDINARY_NAME}([^/]*)"
            elif part == "*":
                regex += "([^/]*)"
            else:
                regex += re.escape(part)
            previous = part or previous
        return re.compile(regex)


def _walk(root: str, folder: str, patterns: list[str]) -> Iterator[str]:
    """Yield the files in a folder whose further names match the patterns in turn. Both paths end with a slash."""
    pattern, *later_patterns = patterns
    is_recursive = pattern == "**"
    if is_recursive:
        yield from _walk(root, folder, later_patterns)

    name_glob = Glob("*" if is_recursive else pattern)
    for entry in _list_folder(root + folder):
        if name_glob.match(entry.name) is None:
            continue
        path = folder + entry.name
        if is_recursive:
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(root, f"{path}/", patterns)
        elif later_patterns:
            yield from _walk(root, f"{path}/", later_patterns)
        elif _is_file(entry):
            yield path


def _list_folder(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:  # To pass over it would make its files look deleted.
        raise DragomanError(
            f"Can't list {folder}: {error.strerror}. Make it readable, or narrow the pattern."
        ) from error


def _is_file(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # A link may lead to itself.
        return entry.is_file()
    return False
