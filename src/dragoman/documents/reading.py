"""Read documents for their sentences alone, as aligning them or learning from them needs."""

import logging
import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from dragoman.data.locate import MAX_NAMED_FILES, split_name
from dragoman.documents import extract
from dragoman.documents.codes import readable_text
from dragoman.documents.document import InputFile
from dragoman.documents.plain import looks_wrapped
from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS, format_of
from dragoman.errors import DragomanError
from dragoman.text.languages import same_language
from dragoman.text.lines import file_blocks, format_suffix, open_binary, read_whole, tidy

log = logging.getLogger(__name__)

_SAMPLED_LINES = 200  # These first lines of a text show whether it is wrapped.
_HIDDEN_PREFIXES = (".", "~$")  # Word marks a document as open with a file whose name begins with ~$.


class Passage(NamedTuple):
    """A passage is a line, paragraph, cue or message, without its formatting."""

    text: str
    line: int
    key: str = ""  # Only an app's strings have keys.


def find_documents(path: Path, languages: tuple[str, str]) -> list[Path]:
    """Return a file by itself, or the documents and plain text in a folder and those below it."""
    if not path.is_dir():
        return [path]
    files = _visible_files(path)
    documents = [file for file in files if file.is_file() and _is_document(file, languages)]
    if not documents:
        raise DragomanError(f"{path} holds no plain text, and no document in a format that can be translated.")
    ignored = sorted(set(files) - set(documents))
    if ignored:
        log.warning(f"Not read in {path}, as no documents in one language: {list_for_message(ignored)}.")
    return documents


def list_for_message(files: list[Path]) -> str:
    """List the first few files for a message, and count the remaining files."""
    names = ", ".join(str(file) for file in files[:MAX_NAMED_FILES])
    if len(files) > MAX_NAMED_FILES:
        names += f" and {len(files) - MAX_NAMED_FILES:,} more"
    return names


def read_passages(
    path: Path, language: str, target: str, encoding: str | None, by_line: bool = False
) -> Iterator[Passage]:
    """Yield a document's text. Plain text that looks wrapped is read by paragraph, unless it is to be `by_line`.

    An app's strings come with the plural forms of the `target` language.
    """
    format = format_of(path)
    if FORMATS[format].is_bilingual:
        raise DragomanError(f"{path} has both languages side by side already. Give it to `dragoman train` as a corpus.")
    if format == "text":
        lines = chain.from_iterable(file_blocks(path, encoding=encoding))
        first_lines = list(islice(lines, _SAMPLED_LINES))
        can_be_read_again = path.is_file()  # A pipe can't.
        if by_line or not can_be_read_again or not looks_wrapped(first_lines):
            yield from _line_passages(chain(first_lines, lines))
            return
        log.info(f"The lines of {path} seem to be wrapped, so those of a paragraph are joined.")
        format = "wrapped"
    with open_binary(path) as stream:
        content = read_whole(stream, str(path))
    file = InputFile(content, name=str(path), format=format, source=language, target=target, encoding=encoding)
    yield from _segment_passages(file)


def _visible_files(root: Path) -> list[Path]:
    files = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(_HIDDEN_PREFIXES)]
    return files


def _is_document(file: Path, languages: tuple[str, str]) -> bool:
    """Tell whether a file's name shows a monolingual format, or plain text, as in `notes.txt` or `notes.en`."""
    suffix = format_suffix(file)
    if FORMAT_OF_ENDING.get(suffix) == "yaml":  # A folder of pages often has its settings in it.
        return any(_holds_strings(file, language) for language in languages)
    if suffix in FORMAT_OF_ENDING:
        return not FORMATS[FORMAT_OF_ENDING[suffix]].is_bilingual
    if suffix == ".txt":
        return True
    _, file_language = split_name(file)
    return any(same_language(file_language, language) for language in languages)


def _holds_strings(file: Path, language: str) -> bool:
    try:
        return any(read_passages(file, language, target=language, encoding=None))
    except DragomanError:
        return False


def _line_passages(lines: Iterable[str]) -> Iterator[Passage]:
    for number, line in enumerate(lines, start=1):
        text = tidy(line)
        if text:
            yield Passage(text, number)


def _segment_passages(file: InputFile) -> Iterator[Passage]:
    for segment in sorted(extract(file).segments, key=lambda segment: segment.line):
        text = tidy(readable_text(segment.source))
        is_only_code = segment.key and not segment.text.strip()  # Such a string is copied, and teaches nothing.
        if text and not is_only_code:
            yield Passage(text, segment.line, segment.key)
