"""Read documents for their sentences alone, as aligning them or learning from them needs."""

import logging
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from dragoman.data.locate import NAMED_FILES, split_name
from dragoman.documents import extract
from dragoman.documents.codes import readable
from dragoman.documents.document import InputFile
from dragoman.documents.plain import looks_wrapped
from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS, format_of
from dragoman.errors import DragomanError
from dragoman.text.languages import same_language
from dragoman.text.lines import file_blocks, format_suffix, opened, read_whole, tidy

log = logging.getLogger(__name__)


class Passage(NamedTuple):
    """A passage is a line, paragraph, cue or message, without its formatting."""

    text: str
    line: int
    key: str = ""  # In an app's strings.


def documents_in(path: Path, languages: tuple[str, str]) -> list[Path]:
    """Return a file by itself, or the documents and plain text in a folder and those below it."""
    if not path.is_dir():
        return [path]
    files = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    found = [file for file in files if file.is_file() and is_document(file, languages)]
    if not found:
        raise DragomanError(f"{path} holds no plain text, and no document in a format that can be translated.")
    if others := sorted(set(files).difference(found)):
        log.warning(f"Not read in {path}, as no documents in one language: {named(others)}.")
    return found


def is_document(file: Path, languages: tuple[str, str]) -> bool:
    if format := FORMAT_OF_ENDING.get(suffix := format_suffix(file)):
        return not FORMATS[format].is_bilingual
    return suffix == ".txt" or any(same_language(split_name(file)[1], code) for code in languages)


def named(files: list[Path]) -> str:
    more = f" and {len(files) - NAMED_FILES:,} more" if len(files) > NAMED_FILES else ""
    return ", ".join(map(str, files[:NAMED_FILES])) + more


def passages(path: Path, language: str, target: str, encoding: str | None, by_line: bool = False) -> Iterator[Passage]:
    """Yield a document's text. Plain text that looks wrapped is read by paragraph, unless it is to be `by_line`.

    An app's strings come with the plural forms of the `target` language.
    """
    if FORMATS[format := format_of(path)].is_bilingual:
        raise DragomanError(f"{path} has both languages side by side already. Give it to `dragoman train` as a corpus.")
    if format == "text":
        lines = chain.from_iterable(file_blocks(path, encoding=encoding))
        first = list(islice(lines, 200))
        if by_line or not path.is_file() or not looks_wrapped(first):
            texts = enumerate(map(tidy, chain(first, lines)), start=1)
            yield from (Passage(text, number) for number, text in texts if text)
            return
        log.info(f"The lines of {path} seem to be wrapped, so those of a paragraph are joined.")
        format = "wrapped"
    with opened(path) as stream:
        file = InputFile(read_whole(stream, str(path)), str(path), format, language, target, encoding=encoding)
    units = sorted(extract(file).segments, key=lambda unit: unit.line)
    yield from (Passage(text, unit.line, unit.key) for unit in units if (text := tidy(readable(unit.source))))
