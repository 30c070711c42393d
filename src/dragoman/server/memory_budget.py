"""Keep the requests in flight within one bound on memory.

Each request reserves the most memory that its text could take, before the text is parsed. The costs below are those of
the worst inputs that tests/slow/dense_uploads.py knows for any format, and a test fails if any of those inputs takes
more.

Besides this budget, the server holds only its models and memories, and the buffers and results that `Limits` bounds.
"""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Unpack
from zipfile import BadZipFile, ZipFile

from dragoman.documents.office.archive import unpacked_sizes
from dragoman.inference.loading import LoadedModel
from dragoman.memory.memory import Memory
from dragoman.options import TranslationOptions
from dragoman.results import Translation
from dragoman.server.limits import MIB, RefusalError
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import Translator

# A document is held whole, with a few objects for each line, tag or field. Each line, tag or field begins with one of
# these characters, called marks here.
MARKS = b"\n\r<{[*_`|\\%"
BYTES_PER_BYTE = 200
BYTES_PER_MARK = 2000

# A Word or PowerPoint file is a zip archive, and most of its cost comes from its XML.
ZIP_SIGNATURE = b"PK"
BYTES_PER_XML_BYTE = 200
BYTES_PER_UNPACKED_BYTE = 3
BYTES_PER_PACKED_BYTE = 10

# A document's sentences and their beams take far more than the document, so they are translated a block at a time.
BLOCK_CHARACTERS = 50_000
BYTES_PER_CHARACTER = 2000

BYTES_PER_ROW_BYTE = 40  # The editor's rows come as JSON, and become a memory or a review file.

SHORT_REQUESTS_SHARE = 1 / 16  # Long requests leave this share of the budget to short requests.


def document_cost(content: bytes) -> int:
    """Return the most bytes that a document and its translation can take, without the block that is under way."""
    if content.startswith(ZIP_SIGNATURE):
        with suppress(BadZipFile, ValueError, RuntimeError, OSError):  # Then it is no archive, and counts as text.
            return _archive_cost(content)
    mark_count = sum(content.count(mark) for mark in MARKS)
    mark_count -= content.count(b"\r\n")  # These two marks begin a single line.
    if b"[" in content or b"{" in content:  # Within brackets, JSON and YAML have no other mark between their values.
        mark_count += content.count(b",")
    return BYTES_PER_BYTE * len(content) + BYTES_PER_MARK * mark_count


def _archive_cost(content: bytes) -> int:
    with ZipFile(BytesIO(content)) as archive:
        total_size, xml_size = unpacked_sizes(archive)
    return BYTES_PER_XML_BYTE * xml_size + BYTES_PER_UNPACKED_BYTE * total_size + BYTES_PER_PACKED_BYTE * len(content)


class MemoryBudget:
    """The memory that the requests in flight share. Any thread may use it."""

    def __init__(self, mib: int) -> None:
        self._limit = mib * MIB
        self._lock = threading.Lock()
        self.reserved = 0  # In bytes.

    @contextmanager
    def reserve(self, contents: list[bytes], is_long: bool) -> Iterator["Reservation"]:
        """Reserve memory for these texts or documents until the block ends, or refuse them."""
        reservation = Reservation(self, document_bytes=sum(map(document_cost, contents)), is_long=is_long)
        total_length = sum(map(len, contents))
        reservation.cover_block(min(total_length, BLOCK_CHARACTERS))
        try:
            yield reservation
        finally:
            with self._lock:
                self.reserved -= reservation.size

    def grow(self, reservation: "Reservation", size: int) -> None:
        """Enlarge a reservation to this many bytes. Refuse with 413 if it could never fit, or 429 if it can't now."""
        limit: float = self._limit
        if reservation.is_long:
            limit *= 1 - SHORT_REQUESTS_SHARE
        if size > limit:
            raise RefusalError(
                413,
                f"With its lines, tags and paragraphs it could take {math.ceil(size / MIB):,} MiB of memory, and the "
                f"limit is {int(limit / MIB):,} MiB. Divide it.",
            )
        with self._lock:
            growth = size - reservation.size
            if self.reserved + growth > limit:
                raise RefusalError(429, "The server's memory is taken by other texts and files. Try again in a moment.")
            self.reserved += growth
            reservation.size = size


@dataclass
class Reservation:
    """One request's part of the budget: enough for its documents, and for the largest block of their sentences."""

    budget: MemoryBudget
    document_bytes: int
    is_long: bool
    size: int = 0  # In bytes.

    def cover_block(self, characters: int) -> None:
        """Make sure of room for a block of this length. One paragraph may be longer than any usual block."""
        needed = self.document_bytes + BYTES_PER_CHARACTER * characters
        if needed > self.size:
            self.budget.grow(self, needed)

    def add_rows(self, json_bytes: int) -> None:
        """Add room for the editor's rows, which have this size as JSON."""
        added = BYTES_PER_ROW_BYTE * json_bytes
        self.budget.grow(self, self.size + added)
        self.document_bytes += added


class BoundedTranslator(Translator):
    """A translator that takes its texts a block at a time, within a reservation."""

    def __init__(self, model: LoadedModel, memory: Memory, reservation: Reservation) -> None:
        super().__init__(model, memory)
        self._reservation = reservation

    def n_best(
        self, texts: Iterable[str | SourceText], n: int = 1, **options: Unpack[TranslationOptions]
    ) -> list[list[Translation]]:
        blocks = list(_split_into_blocks(texts))
        self._reservation.cover_block(max(map(_block_length, blocks)))
        n_best_lists = []
        for block in blocks:
            n_best_lists += super().n_best(block, n, **options)
        return n_best_lists


def _split_into_blocks(texts: Iterable[str | SourceText]) -> Iterator[list[SourceText]]:
    """Yield one block or more, each of at most `BLOCK_CHARACTERS` unless it is a single text."""
    block: list[SourceText] = []
    length = 0
    for source in map(SourceText.of, texts):
        if block and length + len(source.text) > BLOCK_CHARACTERS:
            yield block
            block = []
            length = 0
        block.append(source)
        length += len(source.text)
    yield block


def _block_length(block: list[SourceText]) -> int:
    return sum(len(source.text) for source in block)
