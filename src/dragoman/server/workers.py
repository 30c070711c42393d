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
CPU_TURN_SECONDS = 0.01
CPU_BATCH_TOKENS = 2048
ACCELERATOR_BATCH_TOKENS = 16_384
UNAVAILABLE = "The model has stopped working. Try again, or see the server's log."


class BackendKey(NamedTuple):
    """What a worker needs in order to load a backend, and by which it finds that backend again."""

    model: str
    source: str
    target: str
    fingerprint: str  # The fingerprint of the vocabularies, as the server read them.


class BatchKey(NamedTuple):
    """A backend's method, with all its arguments except the items. Items with equal keys can share a batch."""

    backend: BackendKey
    method: Method
    arguments: tuple[SearchConfig | int, ...] = ()


class Job(NamedTuple):
    """One sentence or pair, and what is to be done with it."""

    key: BatchKey
    item: Any


Jobs = dict[int, Job]  # By ticket: the number under which the result comes back.


class Hardware(NamedTuple):
    """Where the workers run the models, and in what precision."""

    device: str
    is_cpu: bool
    fast: bool = False
    float32: bool = False

    @property
    def batch_tokens(self) -> int:
        """The size of a full batch, in source tokens times the beam."""
        return CPU_BATCH_TOKENS if self.is_cpu else ACCELERATOR_BATCH_TOKENS

    @property
    def turn_seconds(self) -> float:
        """How long a worker decodes between two exchanges with the server.

        A turn has at least one step. That is enough on a GPU, where a step adds several tokens.
        """
        return CPU_TURN_SECONDS if self.is_cpu else 0


class Worker:
    """A pool of one process that holds every backend, and is replaced if it fails. One thread uses it at a time."""

    def __init__(self, backends: Sequence[BackendKey], hardware: Hardware, threads: int) -> None:
        self._backends = backends
        self._hardware = hardware
        self.threads = threads
        self._unfinished: Jobs = {}  # These are kept so that a new process can start them again.
        self._is_closed = False
        self.has_failed = False  # True if the process has died, and so has its replacement.
        self._start()

    def wait_until_loaded(self) -> None:
        try:
            self._loading.result()
        except WorkerDiedError as error:
            message = "A worker died while it loaded the models. If memory ran out, lower --workers."
            raise DragomanError(message) from error

    def take_turn(self, added: Jobs, dropped: set[int], threads: int) -> dict[int, Any]:
        """Add and drop jobs, work for a moment, and return the results that are finished, by ticket.

        If the process fails, every unfinished job is tried once more in a new process. If this method raises, all the
        jobs are given up.
        """
        jobs = {ticket: job for ticket, job in self._unfinished.items() if ticket not in dropped}
        jobs.update(added)
        self._unfinished = {}
        try:
            results = self._call_process(added, dropped, threads)
        except DragomanError:
            raise
        except Exception as error:  # A fault in a device can outlast its batch, so any fault counts as a death.
            results = self._retry_in_new_process(jobs, threads, error)
        self.has_failed = False
        self._unfinished = {ticket: job for ticket, job in jobs.items() if ticket not in results}
        return results

    def close(self) -> None:
        self._is_closed = True
        self._pool.kill()

    def _start(self) -> None:
        self._pool = ProcessPool(1)
        self._loading = self._pool.submit(_load_backends, self._backends, self._hardware, self.threads)

    def _call_process(self, added: Jobs, dropped: set[int], threads: int) -> dict[int, Any]:
        return self._pool.call(_take_turn, added, dropped, self._hardware, threads)

    def _retry_in_new_process(self, jobs: Jobs, threads: int, first_error: Exception) -> dict[int, Any]:
        if not self._is_closed:
            self._pool.kill()
            log.warning(f"A worker has died. Starting another. {_describe(first_error)}")
            try:
                self._start()
                self.wait_until_loaded()
                return self._call_process(jobs, set(), threads)
            except Exception as second_error:
                self._pool.kill()
                log.warning(f"The new worker failed too. {_describe(second_error)}")
        self.has_failed = True
        raise RefusalError(503, UNAVAILABLE)


def _describe(error: Exception) -> str:
    """Describe an error for the log. An unexpected error's message is left out, as it might quote the text."""
    if isinstance(error, DragomanError):
        return str(error)
    notes = getattr(error, "__notes__", [])
    return " ".join([f"({type(error).__name__})", *notes])


# The rest of this file runs in a worker's process.

_backends: dict[BackendKey, Backend] = {}
_multiplexer = Multiplexer()


def _load_backends(keys: Sequence[BackendKey], hardware: Hardware, threads: int) -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    keep_freed_memory(shared=not hardware.fast)
    collect_garbage_rarely()
    for key in keys:
        model = load(
            key.model,
            source=key.source,
            target=key.target,
            device=hardware.device,
            fast=hardware.fast,
            float32=hardware.float32,
        )
        if model.vocabularies.fingerprint != key.fingerprint:
            raise DragomanError(f"{key.model} holds another model than it did. Start the server again.")
        _backends[key] = model.backend


def _take_turn(added: Jobs, dropped: set[int], hardware: Hardware, threads: int) -> dict[int, Any]:
    """Add and drop jobs, step the engines until the turn is over, and return the finished results."""
    if not hardware.fast:  # Under --fast, a worker may have no need to import PyTorch.
        import torch

        torch.set_num_threads(threads)
    deadline = time.perf_counter() + hardware.turn_seconds
    if dropped:
        _multiplexer.abort(dropped)

    results: dict[int, Any] = {}
    try:
        for ticket, (key, item) in added.items():
            _multiplexer.add(ticket, Call(_backends[key.backend], key.method, key.arguments), item)
        while _multiplexer:
            results |= _multiplexer.step()
            if time.perf_counter() > deadline:
                break
    except DragomanError:  # The process lives on, and the server gives up all its jobs.
        _multiplexer.clear()
        raise
    return results
