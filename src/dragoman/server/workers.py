"""The processes that run the models.

A step of decoding is hundreds of short operations, and after each a thread would queue for the interpreter's lock,
behind the other decoders and behind whoever is parsing a document. A process has a lock of its own.
"""

import logging
import os
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from dragoman.errors import DragomanError
from dragoman.inference.loading import load
from dragoman.inference.multiplexer import Call, Method, Multiplexer
from dragoman.inference.requests import Backend, SearchConfig
from dragoman.runtime.machine import collect_garbage_rarely, keep_freed_memory
from dragoman.runtime.processes import ProcessPool, WorkerDiedError
from dragoman.server.limits import RefusalError

log = logging.getLogger(__name__)

NICENESS = 5  # With every core decoding, the server must still get its turn to answer and to refuse.
CPU_TURN_SECONDS = 0.01  # Between two exchanges with the server. A GPU's turn is one step, which adds several tokens.
UNAVAILABLE = "The model has stopped working. Try again, or see the server's log."


class BackendKey(NamedTuple):
    model: str
    source: str
    target: str
    vocabularies: str  # Their fingerprint, as the server read them.


class BatchKey(NamedTuple):
    """A backend's method, with all its arguments but the items. Items with equal keys can share a batch."""

    backend: BackendKey
    method: Method
    arguments: tuple[SearchConfig | int, ...] = ()


Jobs = dict[int, tuple[BatchKey, Any]]  # Items by their tickets.


class Hardware(NamedTuple):
    """Where the workers run the models, and in what precision."""

    device: str
    is_cpu: bool
    fast: bool = False
    float32: bool = False


# These are filled only in a worker's process.
_backends: dict[BackendKey, Backend] = {}
_multiplexer = Multiplexer()


class Worker:
    """A pool of one process that holds every backend, and is replaced if it fails. One thread uses it at a time."""

    def __init__(self, backends: Sequence[BackendKey], hardware: Hardware, threads: int) -> None:
        self._backends = backends
        self._hardware = hardware
        self.threads = threads
        self._closed, self._in_hand = False, Jobs()
        self.has_failed = False  # It has died, and so has its replacement.
        self._start()

    def wait_until_loaded(self) -> None:
        try:
            self._loading.result()
        except WorkerDiedError as error:
            message = "A worker died while it loaded the models. If memory ran out, lower --workers."
            raise DragomanError(message) from error

    def take_turn(self, added: Jobs, dropped: set[int], threads: int) -> dict[int, Any]:
        """Return the results that are finished. If the process fails, all in hand is tried once more in a new one."""
        in_hand, self._in_hand = {t: job for t, job in self._in_hand.items() if t not in dropped} | added, {}
        try:
            return self._run(in_hand, added, dropped, threads)
        except DragomanError:
            raise
        except Exception as error:  # A fault in a device can outlast its batch, so any fault counts as a death.
            if not self._closed:
                self._pool.kill()
                log.warning(f"A worker has died. Starting another. {_describe(error)}")
                try:
                    self._start()
                    self.wait_until_loaded()
                    return self._run(in_hand, in_hand, set(), threads)
                except Exception as second_error:
                    self._pool.kill()
                    log.warning(f"The new worker failed too. {_describe(second_error)}")
        self.has_failed = True
        raise RefusalError(503, UNAVAILABLE)

    def close(self) -> None:
        self._closed = True
        self._pool.kill()

    def _start(self) -> None:
        self._pool = ProcessPool(1)
        self._loading = self._pool.submit(_load_backends, self._backends, self._hardware, self.threads)

    def _run(self, in_hand: Jobs, added: Jobs, dropped: set[int], threads: int) -> dict[int, Any]:
        seconds = CPU_TURN_SECONDS if self._hardware.is_cpu else 0
        results = self._pool.call(_take_turn, added, dropped, None if self._hardware.fast else threads, seconds)
        self.has_failed, self._in_hand = (
            False,
            {ticket: job for ticket, job in in_hand.items() if ticket not in results},
        )
        return results


def _describe(error: Exception) -> str:
    """Describe an error for the log. The message of an unforeseen one is left out, as it might quote the text."""
    notes = getattr(error, "__notes__", [])
    return str(error) if isinstance(error, DragomanError) else " ".join([f"({type(error).__name__})", *notes])


def _load_backends(keys: Sequence[BackendKey], hardware: Hardware, threads: int) -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    keep_freed_memory(shared=not hardware.fast)
    collect_garbage_rarely()
    for key in keys:
        model = load(key.model, key.source, key.target, hardware.device, hardware.fast, hardware.float32)
        if model.vocabularies.fingerprint != key.vocabularies:
            raise DragomanError(f"{key.model} holds another model than it did. Start the server again.")
        _backends[key] = model.backend


def _take_turn(added: Jobs, dropped: set[int], torch_threads: int | None, seconds: float) -> dict[int, Any]:
    if torch_threads:
        import torch

        torch.set_num_threads(torch_threads)
    finished: dict[int, Any] = {}
    deadline = time.perf_counter() + seconds
    if dropped:
        _multiplexer.abort(dropped)
    try:
        for ticket, (key, item) in added.items():
            _multiplexer.add(ticket, Call(_backends[key.backend], key.method, key.arguments), item)
        while _multiplexer:
            finished |= _multiplexer.step()
            if time.perf_counter() > deadline:
                break
    except DragomanError:
        _multiplexer.clear()
        raise
    return finished
