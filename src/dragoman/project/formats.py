"""Choose the format of a project's source file, and check that its entry suits that format."""

import posixpath
import re
from pathlib import Path

from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS, format_of
from dragoman.errors import DragomanError
from dragoman.project.entries import FileEntry

_TEXT_ENDINGS = ("", ".txt")
_TEXT_FORMATS = ("text", "wrapped")


def choose_format(entry: FileEntry, folder: Path, source: str) -> str:
    """Return the format that the entry names, or else the format of the source's ending."""
    format = entry.format or FORMAT_OF_ENDING.get(_ending(source)) or _check_is_text(entry, folder, source)
    if entry.skip and not FORMATS[format].has_keys:
        raise entry.fields["skip"].error(
            f"names keys, but {source} is {format}, which has none. Remove it, or to leave files out, use exclude."
        )
    return format


def check_target_format(entry: FileEntry, source: str, target: str, format: str) -> None:
    """Refuse a target whose ending promises another format than it would have."""
    ending = _ending(target)
    if ending == ".pot":
        raise entry.fields["target"].error(f"gives {target}, which is the name of a template. End it with .po.")
    if ending == _ending(source) or FORMAT_OF_ENDING.get(ending) == format:
        return
    if format in _TEXT_FORMATS and ending not in FORMAT_OF_ENDING:
        return
    raise entry.fields["target"].error(
        f"gives {target} for {source}, but a translation keeps its source's format, {format}. Give it that ending."
    )


def _check_is_text(entry: FileEntry, folder: Path, source: str) -> str:
    """Return "text" for a file that is surely plain text. A wildcard may match any file, so nothing else is assumed."""
    setting = entry.fields["source"]
    try:
        format_of(folder / source)
    except DragomanError as error:
        message = re.sub(r"--format (\w+)", r'format = "\1"', str(error)).replace("--format", "format")
        raise DragomanError(f"{setting.place}: {message}") from error
    if _ending(source) not in _TEXT_ENDINGS:
        raise setting.error(
            f'takes in {source}, whose ending is of no known format. Exclude it, or add a line such as format = "text".'
        )
    return "text"


def _ending(path: str) -> str:
    return posixpath.splitext(path)[1].lower()
