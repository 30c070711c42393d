"""Divide a job among forks of this process. Each takes its texts through all their stages.

On a CPU each fork runs the model too. On a GPU this process alone does, for all the forks at once, so that the card
searches while they prepare and finish their texts.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from dragoman.inference.batching import in_order
from dragoman.inference.multiplexer import Call, Method, Multiplexer
from dragoman.inference.requests import Backend, Hypothesis, IdPair, Request, Result, SearchConfig, ShareWork
from dragoman.runtime.forks import Fork
from dragoman.runtime.threads import thread_count, using_threads
from dragoman.text.alignment import AlignmentMatrix

CHUNK_TEXTS = 1024  # That a fork prepares for a GPU at a time.


def side_by_side(work: ShareWork[Result], backend: Backend, sizes: Sequence[int], processes: int) -> list[Result]:
    """Deal the items out by size to so many processes, of which this is one."""
    order = _largest_first(sizes)
    shares = [order[first::processes] for first in range(processes)]
    threads = max(1, thread_count() // processes)

    def do(share: Sequence[int], _: Connection | None = None) -> list[Result]:
        with using_threads(threads):
            return work(backend, share)

    with ExitStack() as stack:
        forks = [stack.enter_context(Fork(partial(do, share))) for share in shares[1:]]
        results = [do(shares[0]), *(fork.receive() for fork in forks)]
    return in_order(shares, results)


def around_one_device(work: ShareWork[Result], backend: Backend, sizes: Sequence[int], processes: int) -> list[Result]:
    """Deal out chunks of like sizes to so many forks, and answer their calls to the backend."""
    order = _largest_first(sizes)
    chunks = [order[start : start + CHUNK_TEXTS] for start in range(0, len(order), CHUNK_TEXTS)]
    shares = [chunks[first::processes] for first in range(min(processes, len(chunks)))]

    def do(share: Sequence[Sequence[int]], connection: Connection) -> None:
        for chunk in share:
            connection.send(work(_ParentBackend(connection), chunk))

    with ExitStack() as stack:
        callers = [_Caller(stack.enter_context(Fork(partial(do, share)))) for share in shares]
        _answer(callers, backend)
    return in_order(chain(*shares), [results for caller in callers for results in caller.results])


class _Question(NamedTuple):
    method: Method
    arguments: tuple[SearchConfig | int, ...]
    items: Sequence[Any]


class _ParentBackend:
    """A fork's backend, which asks the process that has the device."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        return self._ask(_Question("translate", (config,), requests))

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[float]:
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
        self.results: list[list[Any]] = []  # Of each chunk.
        self.has_ended = False
        self._asked = 0
        self._answers: dict[int, Any] = {}

    def listen(self, multiplexer: Multiplexer, backend: Backend) -> None:
        message = self.fork.receive()
        if isinstance(message, _Question):
            self._asked = len(message.items)
            call = Call(backend, message.method, message.arguments)
            for index, item in enumerate(message.items):
                multiplexer.add((self, index), call, item)
        elif message is None:
            self.has_ended = True
        else:
            self.results.append(message)

    def answer(self, index: int, result: object) -> None:
        self._answers[index] = result
        if len(self._answers) == self._asked:
            self.fork.send([self._answers.pop(number) for number in range(self._asked)])


def _answer(callers: Sequence[_Caller], backend: Backend) -> None:
    multiplexer = Multiplexer()
    while working := [caller for caller in callers if not caller.has_ended]:
        ready = wait([caller.fork.connection for caller in working], timeout=0 if multiplexer else None)
        for caller in working:
            if caller.fork.connection in ready:
                caller.listen(multiplexer, backend)
        for (caller, index), result in multiplexer.step().items():
            caller.answer(index, result)


def _largest_first(sizes: Sequence[int]) -> list[int]:
    return sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
