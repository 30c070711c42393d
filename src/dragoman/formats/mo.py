"""Read MO, gettext's compiled catalogues.

The standard library's `gettext` reads the format too, but can only look a message up, and can't list them.
"""

import struct
from collections.abc import Iterator

from dragoman.formats.pairs import Pair
from dragoman.formats.po_syntax import declared_encoding

_BYTE_ORDER_BY_MAGIC = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}
_MAGIC_BYTES = 4
_MAJOR_REVISIONS = (0, 1)
_CONTEXT_END = "\x04"
_PLURAL_SEPARATOR = "\0"


def read_messages(content: bytes) -> list[Pair]:
    """Return each msgid with its translation, without its context or its later plural forms.

    A damaged file raises ValueError.
    """
    byte_order = _BYTE_ORDER_BY_MAGIC.get(content[:_MAGIC_BYTES])
    if byte_order is None:
        raise ValueError("it isn't an MO file")
    try:
        revision, count, originals_at, translations_at = struct.unpack_from(f"{byte_order}4I", content, _MAGIC_BYTES)
        if revision >> 16 not in _MAJOR_REVISIONS:
            raise ValueError("its revision of the MO format is unknown")
        originals = list(_read_strings(content, byte_order, originals_at, count))
        translations = list(_read_strings(content, byte_order, translations_at, count))
    except struct.error as error:
        raise ValueError("it is cut short") from error

    encoding = declared_encoding(content)
    messages = []
    for original, translation in zip(originals, translations, strict=True):
        msgid = _first_form(original.decode(encoding)).rpartition(_CONTEXT_END)[2]
        msgstr = _first_form(translation.decode(encoding))
        if msgid:  # The header has none.
            messages.append(Pair(msgid, msgstr))
    return messages


def _read_strings(content: bytes, byte_order: str, table_at: int, count: int) -> Iterator[bytes]:
    """Yield the strings of a table, each row of which has a string's length and its offset."""
    row = struct.Struct(f"{byte_order}2I")
    for index in range(count):
        length, offset = row.unpack_from(content, table_at + index * row.size)
        yield content[offset : offset + length]


def _first_form(text: str) -> str:
    return text.partition(_PLURAL_SEPARATOR)[0]
