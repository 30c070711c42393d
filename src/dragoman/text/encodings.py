"""Turn bytes into text: by a byte-order mark, or else by the encoding that is named, or else as UTF-8."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import webencodings

from dragoman.errors import DragomanError

BYTE_ORDER_MARK = "\ufeff"
REMEDY = "Save it as UTF-8, or if it is the command's input, name its encoding, as in --encoding windows-1252."


class DecodedText(NamedTuple):
    """The text of a file, and how it was stored."""

    text: str  # Without a byte-order mark.
    encoding: str  # Python's name for it.
    has_mark: bool  # The file began with a byte-order mark.

    def encode_alike(self, text: str, errors: str = "strict") -> bytes:
        """Encode another text in the way that this one was stored."""
        if self.has_mark:
            text = BYTE_ORDER_MARK + text
        return text.encode(self.encoding, errors)


def find_encoding(name: str | None) -> webencodings.Encoding:
    """Return the text encoding of this name, or UTF-8 if there is no name."""
    name = name or "utf-8"
    try:
        "".encode(name)  # Python has codecs that aren't for text, which this refuses.
        return webencodings.Encoding(name, codecs.lookup(name))
    except (LookupError, ValueError) as error:
        raise DragomanError(
            f"There is no encoding {name!r}. Name one such as UTF-8, windows-1252 or EUC-KR."
        ) from error


def decode_file(content: bytes, name: str, encoding: str | None = None) -> DecodedText:
    """Decode a whole file. `name` is what an error calls it."""
    with explain_decoding_errors(name):
        text, used_encoding = webencodings.decode(content, find_encoding(encoding), "strict")
    check_no_nul(text, name)
    has_mark = content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return DecodedText(text, used_encoding.codec_info.name, has_mark)


@contextmanager
def explain_decoding_errors(name: str, first_line: int = 1) -> Iterator[None]:
    """Turn a failure to decode into a message that names the file, the line and the remedy."""
    try:
        yield
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        byte = error.object[error.start]
        encoding = error.encoding.upper()
        if error.encoding == "charmap":  # Python's name for any single-byte encoding.
            encoding = "in its encoding"
        raise DragomanError(f"{name}, line {line}: byte 0x{byte:02X} isn't {encoding}. {REMEDY}") from error
    except UnicodeError as error:
        raise DragomanError(f"{name} isn't in its encoding: {error}. {REMEDY}") from error


def check_no_nul(text: str, name: str, first_line: int = 1) -> None:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise DragomanError(
            f"{name}, line {line} has a NUL byte, as binary files do, and UTF-16 with no byte-order mark. {REMEDY}"
        )
