"""Work through more text than fits in memory: a block at a time, on every core."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import TypeVar

from dragoman.errors import DragomanError
from dragoman.runtime.machine import usable_cores
from dragoman.runtime.processes import ProcessPool, Result, WorkerDiedError

log = logging.getLogger(__name__)

Item = TypeVar("Item")

BLOCK_PAIRS = 10_000
SERIAL_BLOCKS = 4  # A corpus of no more blocks than this isn't worth starting processes for.
MAX_PROCESSES = 16  # One process reads and writes for all the workers, and can't keep more than this many busy.
BLOCKS_AHEAD = 2  # How many blocks may be waiting for each process.
LOG_SECONDS = 10


def in_blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield the items in lists of `BLOCK_PAIRS`. The last list may be shorter."""
    remaining = iter(items)
    while True:
        block = list(islice(remaining, BLOCK_PAIRS))
        if not block:
            return
        yield block


class BlockPool(ProcessPool):
    """A process pool for a corpus's blocks, of which the first `SERIAL_BLOCKS` are done in the calling process."""

    def __init__(self) -> None:
        super().__init__(min(usable_cores(), MAX_PROCESSES))
        self._block_count = 0

    def map(self, work: Callable[[Item], Result], blocks: Iterable[Item]) -> Iterator[Result]:
        """Yield the result of each block in order, reading only a few blocks ahead."""
        pending: deque[Future[Result]] = deque()
        try:
            for block in blocks:
                self._block_count += 1
                if self._block_count <= SERIAL_BLOCKS or self.size == 1:
                    yield work(block)
                    continue
                pending.append(self.submit(work, block))
                if len(pending) > BLOCKS_AHEAD * self.size:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except WorkerDiedError as error:
            message = "A process died while it prepared the corpus. Free some memory, and try again."
            raise DragomanError(message) from error


class ProgressLog:
    """A counter of pairs that logs now and then how far a long task has got."""

    def __init__(self, task: str, total: int | None = None) -> None:
        self._task = task
        self._total = total
        self._pair_count = 0
        self._logged_at = time.monotonic()

    def add(self, pairs: int) -> None:
        self._pair_count += pairs
        if time.monotonic() - self._logged_at < LOG_SECONDS:
            return
        self._logged_at = time.monotonic()
        progress = f"{self._pair_count:,}"
        if self._total:
            progress += f" of {self._total:,}"
        log.info(f"{self._task}: {progress} pairs.")
