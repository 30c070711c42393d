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
from dragoman.text.encodings import BYTE_ORDER_MARK, check_no_nul, explain_decoding_errors, find_encoding
from dragoman.warnings import TranslationWarning, WarningKind

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20
MAX_WHOLE_BYTES = 64 << 20
BLOCK_BYTES = 1 << 18
COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

Warn = Callable[[TranslationWarning], object]

_MAX_BYTES_PER_CHARACTER = 4
_MAX_MARK_BYTES = 3  # Of a byte-order mark.
_BREAKING_SPACE = re.compile(r"[^\S\u00a0\u202f]+")


def tidy(text: str) -> str:
    """Put text in the form that a model writes: NFC, with single spaces. No-break spaces are spelling, and stay.

    A lone CR, a form feed and U+2028 count as spaces. NFC also joins the decomposed Hangul of macOS's file names.
    """
    if "\u00a0" not in text and "\u202f" not in text:
        return tidy_source(text)  # The result is the same, and several times quicker than the pattern below.
    return _BREAKING_SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip()


def tidy_source(text: str) -> str:
    """Put text in the form that a model reads. Every space becomes plain, as pasted text has stray no-break ones."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Return all the lines of a plain or compressed file."""
    return [line for block in file_blocks(path, encoding=encoding) for line in block]


def file_blocks(path: Path, warn: Warn = log.warning, encoding: str | None = None) -> Iterator[list[str]]:
    """Yield the lines of a plain or compressed file, a block at a time."""
    with open_binary(path) as stream:
        yield from stream_blocks(stream, str(path), warn, encoding)


def bare_name(path: Path) -> str:
    """Return a file's name without the endings of its format and compression: `train` for `train.tsv.gz`."""
    return _without_compression(path).stem


def format_suffix(path: Path) -> str:
    """Return the ending that tells a file's format: `.tsv` for `train.TSV.gz`."""
    return _without_compression(path).suffix.lower()


def _without_compression(path: Path) -> Path:
    if path.suffix.lower() in COMPRESSIONS:
        return path.with_suffix("")
    return path


def read_whole(stream: BufferedIOBase, name: str) -> bytes:
    """Read all of a file whose format can't be streamed, or refuse it for its size."""
    content = stream.read(MAX_WHOLE_BYTES + 1)
    if len(content) > MAX_WHOLE_BYTES:
        raise DragomanError(f"{name} has over {MAX_WHOLE_BYTES >> 20} MiB, the most for its format. Divide it.")
    return content


@contextmanager
def open_binary(path: Path) -> Iterator[BufferedIOBase]:
    """Open a plain or compressed file for reading. A failure to open or read it becomes a message for the user."""
    open_compressed = COMPRESSIONS.get(path.suffix.lower())
    try:
        with open_compressed(path) if open_compressed else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise DragomanError(f"Can't read {path}: {error.strerror}. Check the path.") from error
        raise DragomanError(f"{path} is damaged, or isn't a {path.suffix} file: {error}. Copy it again.") from error


def stream_blocks(
    stream: BufferedIOBase, name: str, warn: Warn = log.warning, encoding: str | None = None
) -> Iterator[list[str]]:
    """Yield the lines that have arrived, without waiting for more: one from a keyboard, thousands from a file."""
    decoder = IncrementalDecoder(find_encoding(encoding), "strict")
    line_number = 1  # Of the first line that is still to be yielded.
    unfinished_line = ""
    is_at_end = False
    while not is_at_end:
        data = stream.read1(BLOCK_BYTES)
        is_at_end = not data
        text = _decode_block(decoder, data, name, line_number)
        *lines, unfinished_line = (unfinished_line + text).split("\n")
        if is_at_end and unfinished_line.removeprefix(BYTE_ORDER_MARK):
            if line_number == 1 and "\r" in unfinished_line.rstrip():
                warn(TranslationWarning(WarningKind.NO_LINE_FEED, name))
            lines.append(unfinished_line)
        if lines:
            _check_length(lines[0], name, line_number)  # Later lines lie within one block, so they are short.
            yield [line.removeprefix(BYTE_ORDER_MARK).removesuffix("\r") for line in lines]
            line_number += len(lines)
        _check_length(unfinished_line, name, line_number)


def _decode_block(decoder: IncrementalDecoder, data: bytes, name: str, line_number: int) -> str:
    """Decode the next bytes of a stream, which are empty at its end."""
    # The decoder holds the first bytes back until it has enough for a byte-order mark, but a whole line mustn't wait.
    is_short_first_line = not decoder.encoding and len(data) < _MAX_MARK_BYTES and data.endswith(b"\n")
    with explain_decoding_errors(name, line_number):
        text: str = decoder.decode(data, final=not data or is_short_first_line)
    check_no_nul(text, name, line_number)
    return text


def _check_length(line: str, name: str, line_number: int) -> None:
    may_be_too_long = _MAX_BYTES_PER_CHARACTER * len(line) > MAX_LINE_BYTES
    if may_be_too_long and len(line.encode(errors="replace")) > MAX_LINE_BYTES:
        raise DragomanError(
            f"{name}, line {line_number} is longer than {MAX_LINE_BYTES:,} bytes. "
            "Put a sentence or a paragraph on a line."
        )
