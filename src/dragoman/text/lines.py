"""Read bytes as lines. Only LF and CRLF end a line, so that two aligned files stay aligned."""

import bz2
import gzip
import logging
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from webencodings import IncrementalDecoder

from dragoman.errors import DragomanError
from dragoman.text.encodings import check_no_nul, encoding_named, refusing_bad_bytes
from dragoman.warnings import TranslationWarning, WarningKind

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20
MAX_WHOLE_BYTES = 64 << 20
BLOCK_BYTES = 1 << 18
COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

Warn = Callable[[TranslationWarning], object]

_BREAKING_SPACE = re.compile(r"[^\S\u00a0\u202f]+")


def tidy(text: str) -> str:
    """Put text in the form that a model writes: NFC, with single spaces. No-break spaces are spelling, and stay."""
    if "\u00a0" not in text and "\u202f" not in text:
        return tidy_source(text)  # The same, and several times quicker.
    return _BREAKING_SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip()


def tidy_source(text: str) -> str:
    """Put text in the form that a model reads. Every space is plain, as pasted text has no-break ones anywhere."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return [line for block in file_blocks(path, encoding=encoding) for line in block]


def file_blocks(path: Path, warn: Warn = log.warning, encoding: str | None = None) -> Iterator[list[str]]:
    """Yield the lines of a plain or compressed file, a block at a time."""
    with opened(path) as stream:
        yield from stream_blocks(stream, str(path), warn, encoding)


def bare_name(path: Path) -> str:
    """Return a file's name without the endings of its format and compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).stem


def format_suffix(path: Path) -> str:
    """Return the ending that tells a file's format: `.tsv` for `train.TSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def read_whole(stream: BufferedIOBase, name: str) -> bytes:
    """Read all of a file whose format can't be streamed, or refuse it for its size."""
    if len(content := stream.read(MAX_WHOLE_BYTES + 1)) > MAX_WHOLE_BYTES:
        raise DragomanError(f"{name} has over {MAX_WHOLE_BYTES >> 20} MiB, the most for its format. Divide it.")
    return content


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """Open a plain or compressed file for reading."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    try:
        with compression(path) if compression else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise DragomanError(f"Can't read {path}: {error.strerror}. Check the path.") from error
        raise DragomanError(f"{path} is damaged, or isn't a {path.suffix} file: {error}. Copy it again.") from error


def stream_blocks(
    stream: BufferedIOBase, name: str, warn: Warn = log.warning, encoding: str | None = None
) -> Iterator[list[str]]:
    """Yield the lines that have arrived, without waiting for more: one from a keyboard, thousands from a file."""
    decoder, lines_read, unfinished, is_over = IncrementalDecoder(encoding_named(encoding), "strict"), 0, "", False
    while not is_over:
        is_over = not (data := stream.read1(BLOCK_BYTES))
        is_short_line = not decoder.encoding and len(data) < 3 and data.endswith(b"\n")  # It would wait for a mark.
        with refusing_bad_bytes(name, lines_read + 1):
            text = decoder.decode(data, final=is_over or is_short_line)
        check_no_nul(text, name, lines_read + 1)
        *lines, unfinished = (unfinished + text).split("\n")
        if is_over and unfinished.removeprefix("\ufeff"):
            if not lines_read and "\r" in unfinished.rstrip():
                warn(TranslationWarning(WarningKind.NO_LINE_FEED, name))
            lines.append(unfinished)
        if lines:
            _check_length(lines[0], name, lines_read + 1)  # The others lie within one block.
            yield [line.removeprefix("\ufeff").removesuffix("\r") for line in lines]
            lines_read += len(lines)
        _check_length(unfinished, name, lines_read + 1)


def _check_length(line: str, name: str, number: int) -> None:
    if 4 * len(line) > MAX_LINE_BYTES and len(line.encode(errors="replace")) > MAX_LINE_BYTES:
        raise DragomanError(
            f"{name}, line {number} is longer than {MAX_LINE_BYTES:,} bytes. Put a sentence or a paragraph on a line."
        )
