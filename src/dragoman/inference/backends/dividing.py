"""Divide a job among forks of this process. Each fork takes its texts through all their stages.

On a CPU each fork runs the model too. On a GPU only this process runs the model, for all the forks at once, so that the
GPU searches while the forks prepare and finish their texts.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from dragoman.inference.batching import deal_out, restore_order
from dragoman.inference.multiplexer import Call, Method, Multiplexer
from dragoman.inference.requests import Backend, Hypothesis, IdPair, Request, Result, SearchConfig, ShareWork
from dragoman.runtime.forks import Fork
from dragoman.runtime.threads import thread_count, using_threads
from dragoman.text.alignment import AlignmentMatrix

CHUNK_TEXTS = 1024  # How many texts a fork prepares for a GPU at a time.


def run_side_by_side(work: ShareWork[Result], backend: Backend, sizes: Sequence[int], processes: int) -> list[Result]:
    """Deal the items out by size to `processes` processes, including this process.

    Each process runs the backend itself.
    """
    shares = deal_out(_largest_first(sizes), processes)
    local_share, *forked_shares = shares
    threads = max(1, thread_count() // processes)

    def run_share(share: Sequence[int], _connection: Connection | None = None) -> list[Result]:
        with using_threads(threads):
            return work(backend, share)

    with ExitStack() as stack:
        forks = [stack.enter_context(Fork(partial(run_share, share))) for share in forked_shares]
        results = [run_share(local_share)]
        results.extend(fork.receive() for fork in forks)
    return restore_order(shares, results)


def run_around_one_device(
    work: ShareWork[Result], backend: Backend, sizes: Sequence[int], processes: int
) -> list[Result]:
    """Deal out chunks of items of similar size to `processes` forks, and answer their calls to the backend."""
    order = _largest_first(sizes)
    chunks = [order[start : start + CHUNK_TEXTS] for start in range(0, len(order), CHUNK_TEXTS)]
    shares = deal_out(chunks, min(processes, len(chunks)))

    def run_share(share: Sequence[Sequence[int]], connection: Connection) -> None:
        for chunk in share:
            connection.send(work(_ParentBackend(connection), chunk))

    with ExitStack() as stack:
        forks = [stack.enter_context(Fork(partial(run_share, share))) for share in shares]
        callers = [_Caller(fork) for fork in forks]
        _serve(callers, backend)
    chunk_results = chain.from_iterable(caller.chunk_results for caller in callers)
    return restore_order(chain.from_iterable(shares), chunk_results)


class _Question(NamedTuple):
    """A fork's call to a method of the backend."""

    method: Method
    arguments: tuple[SearchConfig | int, ...]
    items: Sequence[Any]


class _ParentBackend:
    """A fork's backend, which asks the process that has the device."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        return self._ask(_Question("translate", (config,), requests))

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        return self._ask(_Question("log_probabilities", (), pairs))

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        return self._ask(_Question("align", (prefix, rough), pairs))

    def _ask(self, question: _Question) -> list[Any]:
        if not question.items:
            return []
        self._connection.send(question)
        return list(self._connection.recv())


class _Caller:
    """A fork as its parent sees it. It sends a question, the results of a chunk, or None at its end."""

    def __init__(self, fork: Fork) -> None:
        self.fork = fork
        self.chunk_results: list[list[Any]] = []
        self.has_ended = False
        self._item_count = 0  # The number of items in the question that the fork is waiting on.
        self._answers: dict[int, Any] = {}  # The results so far for that question, by the item's index.

    def receive(self, multiplexer: Multiplexer, backend: Backend) -> None:
        """Take the fork's next message. A question's items go to the multiplexer."""
        message = self.fork.receive()
        if isinstance(message, _Question):
            self._item_count = len(message.items)
            call = Call(backend, message.method, message.arguments)
            for index, item in enumerate(message.items):
                ticket = (self, index)
                multiplexer.add(ticket, call, item)
        elif message is None:
            self.has_ended = True
        else:
            self.chunk_results.append(message)

    def add_answer(self, index: int, result: object) -> None:
        """Keep one item's result, and reply to the fork once every item of its question has a result."""
        self._answers[index] = result
        if len(self._answers) == self._item_count:
            self.fork.send([self._answers[position] for position in range(self._item_count)])
            self._answers.clear()


def _serve(callers: Sequence[_Caller], backend: Backend) -> None:
    """Answer the forks' questions until all the forks have ended."""
    multiplexer = Multiplexer()
    working = list(callers)
    while working:
        timeout = 0 if multiplexer else None  # Block only while the backend has nothing to do.
        ready = wait([caller.fork.connection for caller in working], timeout=timeout)
        for caller in working:
            if caller.fork.connection in ready:
                caller.receive(multiplexer, backend)
        for (caller, index), result in multiplexer.step().items():
            caller.add_answer(index, result)
        working = [caller for caller in working if not caller.has_ended]


def _largest_first(sizes: Sequence[int]) -> list[int]:
    """Return the items' indices, in descending order of size."""
    return sorted(range(len(sizes)), key=lambda index: sizes[index], reverse=True)
