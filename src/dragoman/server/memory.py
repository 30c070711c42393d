"""Keep the requests in hand within one bound on memory.

Each reserves the most that its text could take, before any of it is parsed. The costs below are those of the worst
inputs that benchmarks/serving/memory.py knows for any format, and that script fails if one takes more.
"""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Unpack
from zipfile import BadZipFile, ZipFile

from dragoman.documents.word.document import unpacked_sizes
from dragoman.inference.loading import LoadedModel
from dragoman.memory.memory import Memory
from dragoman.options import TranslationOptions
from dragoman.server.limits import MIB, RefusalError
from dragoman.translation.result import Translation
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import Translator

# A document is held whole, with a few objects for each line, tag or field. Those begin with one of these marks.
MARKS = b"\n\r<{[*_`|\\%"
BYTES_PER_BYTE, BYTES_PER_MARK = 200, 1500
BYTES_PER_XML_BYTE = 200  # Of a Word document, unpacked.
# Its sentences and their beams take far more, so they are translated a block at a time.
BLOCK_CHARACTERS, BYTES_PER_CHARACTER = 50_000, 2000
SHORT_SHARE = 1 / 16  # Of the bound, which long requests leave for short ones.


def document_cost(content: bytes) -> int:
    """Return the most bytes that a document and its translation can take, without the block that is under way."""
    if content.startswith(b"PK"):
        with suppress(BadZipFile, ValueError, RuntimeError, OSError), ZipFile(BytesIO(content)) as archive:
            total, xml = unpacked_sizes(archive)
            return BYTES_PER_XML_BYTE * xml + 3 * total + 10 * len(content)
    marks = sum(map(content.count, MARKS)) - content.count(b"\r\n")
    return BYTES_PER_BYTE * len(content) + BYTES_PER_MARK * marks


class MemoryBudget:
    """The memory that the requests in hand share. Any thread may use it."""

    def __init__(self, mib: int) -> None:
        self._limit, self._lock, self.reserved = mib * MIB, threading.Lock(), 0

    @contextmanager
    def reserve(self, contents: list[bytes], is_long: bool) -> Iterator["Reservation"]:
        """Reserve memory for these texts or documents, or refuse them."""
        reservation = Reservation(self, sum(map(document_cost, contents)), is_long)
        reservation.cover(min(sum(map(len, contents)), BLOCK_CHARACTERS))
        try:
            yield reservation
        finally:
            with self._lock:
                self.reserved -= reservation.size

    def grow(self, reservation: "Reservation", size: int) -> None:
        limit = self._limit * (1 - SHORT_SHARE * reservation.is_long)
        if size > limit:
            raise RefusalError(
                413,
                f"With its lines, tags and paragraphs it could take {math.ceil(size / MIB):,} MiB of memory, and the "
                f"limit is {int(limit / MIB):,} MiB. Divide it.",
            )
        with self._lock:
            if self.reserved + size - reservation.size > limit:
                raise RefusalError(429, "The server's memory is taken by other texts and files. Try again in a moment.")
            self.reserved += size - reservation.size
            reservation.size = size


@dataclass
class Reservation:
    budget: MemoryBudget
    documents: int  # The bytes of it that are for the documents themselves.
    is_long: bool
    size: int = 0

    def cover(self, characters: int) -> None:
        """Make sure of room for a block of this length. One paragraph may be longer than any usual block."""
        if (size := self.documents + BYTES_PER_CHARACTER * characters) > self.size:
            self.budget.grow(self, size)


class BoundedTranslator(Translator):
    """A translator that takes its texts a block at a time, within a reservation."""

    def __init__(self, model: LoadedModel, memory: Memory, reservation: Reservation) -> None:
        super().__init__(model, memory)
        self._reservation = reservation

    def n_best(
        self, texts: Iterable[str | SourceText], n: int = 1, **options: Unpack[TranslationOptions]
    ) -> list[list[Translation]]:
        blocks, found = list(_blocks(texts)), []
        self._reservation.cover(max((sum(len(each.text) for each in block) for block in blocks), default=0))
        for block in blocks:
            found += super().n_best(block, n, **options)
        return found


def _blocks(texts: Iterable[str | SourceText]) -> Iterator[list[SourceText]]:
    block: list[SourceText] = []
    size = 0
    for each in map(SourceText.of, texts):
        if block and size + len(each.text) > BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
        block.append(each)
        size += len(each.text)
    yield block
