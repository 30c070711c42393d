"""Divide a CPU's cores among threads, leaving the caller's PyTorch thread count as it was."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Self, TypeVar

import torch

from dragoman.runtime.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_POOL_THREADS = 4  # They take turns at the interpreter, and each holds a gradient of its own.

_default_count_lock = threading.Lock()  # A thread's first use of PyTorch copies the default count, and keeps it.


def thread_count() -> int:
    """Return PyTorch's thread count, lowered to the usable cores, as PyTorch ignores a container's CPU quota."""
    with _default_count_lock:
        return min(torch.get_num_threads(), usable_cores())


def thread_pool_size(device: torch.device) -> int:
    """Return how many threads can usefully run batches on a device at once."""
    if device.type != "cpu":
        return 1
    return min(thread_count(), MAX_POOL_THREADS)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Run this thread's operations on `count` threads, and then restore its count, whatever the block did to it."""
    previous_count = _set_count_of_this_thread(count)
    try:
        yield
    finally:
        _set_count_of_this_thread(previous_count)


def _set_count_of_this_thread(count: int) -> int:
    """Set PyTorch's thread count for the calling thread alone, and return the previous count.

    `torch.set_num_threads` also sets the default for new threads, so a temporary thread reads the default beforehand
    and restores it afterwards.
    """
    with _default_count_lock:
        previous_count = torch.get_num_threads()
        if previous_count != count:
            with ThreadPoolExecutor(1) as new_thread:
                default_count = new_thread.submit(torch.get_num_threads).result()
                torch.set_num_threads(count)
                new_thread.submit(torch.set_num_threads, default_count).result()
    return previous_count


class ThreadPool:
    """A pool of at most `max_threads` threads that divide the cores among them, each running whole batches.

    A small model's operations are too short to spread over cores: the cores spend their time waiting for each other.
    A batch for each core has no such waits, and PyTorch releases the interpreter's lock while it computes.
    """

    def __init__(self, device: torch.device, max_threads: int) -> None:
        self.count = max(1, min(thread_pool_size(device), max_threads))
        threads_each = max(1, thread_count() // self.count)
        self._executor = ThreadPoolExecutor(
            self.count,
            thread_name_prefix="dragoman-pool",
            initializer=_prepare_pool_thread,
            initargs=(device, threads_each),
        )

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list(self._executor.map(function, items))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)


def _prepare_pool_thread(device: torch.device, count: int) -> None:
    _set_count_of_this_thread(count)
    torch.set_flush_denormal(True)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
