"""Workers for a training step that are forks of this process, so that each has an interpreter of its own."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import torch

from dragoman.runtime.forks import Fork, can_fork
from dragoman.runtime.machine import release_freed_memory
from dragoman.runtime.threads import ThreadPool, using_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

IDLE_SECONDS = 0.1  # A fork that has had no work for this long gives its freed memory back.


def can_train_in_forks() -> bool:
    """Tell whether a fork can run autograd. On a machine with a GPU, it can't once this process has run autograd."""
    if not can_fork():
        return False
    if not torch.accelerator.is_available():
        return True
    with Fork(_try_autograd) as fork:
        try:
            fork.receive()
        except RuntimeError:
            return False
    return True


def _try_autograd(_: Connection) -> None:
    torch.ones((), device="cpu", requires_grad=True).exp().backward()


class ForkPool:
    """A pool of `count` workers, of which the first is a thread of this process. Item i always goes to worker i.

    The forks see this process as it was at `start`, and after that only what is in shared memory.
    """

    def __init__(self, count: int, threads_each: int) -> None:
        self.count = count
        self._threads_each = threads_each
        self._functions: Sequence[Callable[[Any], Any]] = ()
        self._forks: list[Fork] = []
        self._stack = ExitStack()
        with using_threads(threads_each):
            self._own_worker = self._stack.enter_context(ThreadPool(torch.device("cpu"), max_threads=1))

    def start(self, *functions: Callable[[Any], Any]) -> None:
        """Fork the workers, which can then run any of these functions."""
        self._functions = functions
        release_freed_memory()  # The forks would keep it for good.
        serve = partial(_serve, functions, self._threads_each)
        self._forks = [self._stack.enter_context(Fork(serve)) for _ in range(self.count - 1)]

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Run one of the functions given to `start` on each item. There must be no more items than workers."""
        first_item, *other_items = items
        forks = self._forks[: len(other_items)]
        for fork, item in zip(forks, other_items, strict=True):
            fork.send((self._functions.index(function), item))
        results = self._own_worker.map(function, [first_item])
        results.extend(fork.receive() for fork in forks)
        return results

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self._functions = ()  # They would keep the step, and its optimisers' state, alive.


def _serve(functions: Sequence[Callable[[Any], Any]], threads: int, connection: Connection) -> None:
    """Be a forked worker: run the function that each message names on its item, and send back the result."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    while True:
        if not connection.poll(IDLE_SECONDS):  # The parent is validating or saving, and needs the memory.
            release_freed_memory()
        function_index, item = connection.recv()
        connection.send(functions[function_index](item))
