"""Turn bytes into text: by a byte-order mark, or else by the encoding that is named, or else as UTF-8."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import webencodings

from dragoman.errors import DragomanError

REMEDY = "Save it as UTF-8, or if it is the command's input, name its encoding, as in --encoding windows-1252."


class Decoded(NamedTuple):
    text: str  # Without a byte-order mark.
    encoding: str  # Python's name for it.
    has_mark: bool

    def encoded(self, text: str, errors: str = "strict") -> bytes:
        """Return another text as this one was stored."""
        return ("\ufeff" * self.has_mark + text).encode(self.encoding, errors)


def encoding_named(name: str | None) -> webencodings.Encoding:
    try:
        "".encode(name := name or "utf-8")  # Python has codecs that aren't for text, which this refuses.
        return webencodings.Encoding(name, codecs.lookup(name))
    except (LookupError, ValueError) as error:
        raise DragomanError(
            f"There is no encoding {name!r}. Name one such as UTF-8, windows-1252 or EUC-KR."
        ) from error


def decode(content: bytes, name: str, encoding: str | None = None) -> Decoded:
    with refusing_bad_bytes(name):
        text, used = webencodings.decode(content, encoding_named(encoding), "strict")
    check_no_nul(text, name)
    has_mark = content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return Decoded(text, used.codec_info.name, has_mark)


@contextmanager
def refusing_bad_bytes(name: str, first_line: int = 1) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line, byte = first_line + error.object.count(b"\n", 0, error.start), error.object[error.start]
        encoding = "in its encoding" if error.encoding == "charmap" else error.encoding.upper()
        raise DragomanError(f"{name}, line {line}: byte 0x{byte:02X} isn't {encoding}. {REMEDY}") from error
    except UnicodeError as error:
        raise DragomanError(f"{name} isn't in its encoding: {error}. {REMEDY}") from error


def check_no_nul(text: str, name: str, first_line: int = 1) -> None:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise DragomanError(
            f"{name}, line {line} has a NUL byte, as binary files do, and UTF-16 with no byte-order mark. {REMEDY}"
        )
