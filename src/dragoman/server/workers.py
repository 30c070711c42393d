"""The processes that run the models.

A step of decoding is hundreds of short operations, and after each a thread would queue for the interpreter's lock,
behind the other decoders and behind whoever is parsing a document. A process has a lock of its own.
"""

import logging
import os
import time
from collections.abc import Callable, Hashable, Sequence, Set
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from dragoman.errors import DragomanError
from dragoman.inference.loading import load
from dragoman.inference.requests import Backend, SearchConfig
from dragoman.runtime.machine import collect_garbage_rarely, keep_freed_memory
from dragoman.runtime.processes import ProcessPool, WorkerDiedError
from dragoman.server.limits import RefusalError

if TYPE_CHECKING:
    from dragoman.inference.engine import Engine

log = logging.getLogger(__name__)

NICENESS = 5  # With every core decoding, the server must still get its turn to answer and to refuse.
TURN_SECONDS = 0.01  # For which the engines run between two exchanges with the server, or else for one step.
UNAVAILABLE = "The model has stopped working. Try again, or see the server's log."


class BackendKey(NamedTuple):
    model: str
    source: str
    target: str
    vocabularies: str  # Their fingerprint, as the server read them.


class BatchKey(NamedTuple):
    """A backend's method, with all its arguments but the items. Items with equal keys can share a batch."""

    backend: BackendKey
    method: Literal["translate", "log_probabilities", "align"]
    arguments: tuple[SearchConfig | int, ...] = ()


Jobs = dict[int, tuple[BatchKey, Any]]  # Items by their tickets.


class _WholeBatches:
    """This stands in for an engine where a backend's method can't take more items while it runs."""

    def __init__(self, method: Callable[..., list[Any]], arguments: tuple[object, ...]) -> None:
        self._method, self._arguments, self._items = method, arguments, dict[Hashable, Any]()

    def __bool__(self) -> bool:
        return bool(self._items)

    def add_request(self, key: Hashable, item: Any) -> None:
        self._items[key] = item

    def abort(self, keys: Set[Hashable]) -> None:
        self._items = {key: item for key, item in self._items.items() if key not in keys}

    def step(self) -> dict[Hashable, Any]:
        items, self._items = self._items, {}
        return dict(zip(items, self._method(list(items.values()), *self._arguments), strict=True))


# These are filled only in a worker's process.
_backends: dict[BackendKey, Backend] = {}
_engines: "dict[BatchKey, Engine | _WholeBatches]" = {}


class Worker:
    """A pool of one process that holds every backend, and is replaced if it fails. One thread uses it at a time."""

    def __init__(self, backends: Sequence[BackendKey], device: str, fast: bool, threads: int) -> None:
        self._backends, self._device, self._fast, self.threads = backends, device, fast, threads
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
        self._loading = self._pool.submit(_load_backends, self._backends, self._device, self._fast, self.threads)

    def _run(self, in_hand: Jobs, added: Jobs, dropped: set[int], threads: int) -> dict[int, Any]:
        results = self._pool.call(_take_turn, added, dropped, None if self._fast else threads)
        self.has_failed, self._in_hand = (
            False,
            {ticket: job for ticket, job in in_hand.items() if ticket not in results},
        )
        return results


def _describe(error: Exception) -> str:
    """Describe an error for the log. The message of an unforeseen one is left out, as it might quote the text."""
    notes = getattr(error, "__notes__", [])
    return str(error) if isinstance(error, DragomanError) else " ".join([f"({type(error).__name__})", *notes])


def _load_backends(keys: Sequence[BackendKey], device: str, fast: bool, threads: int) -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    keep_freed_memory(shared=not fast)
    collect_garbage_rarely()
    for key in keys:
        model = load(key.model, key.source, key.target, device, fast)
        if model.vocabularies.fingerprint != key.vocabularies:
            raise DragomanError(f"{key.model} holds another model than it did. Start the server again.")
        _backends[key] = model.backend


def _take_turn(added: Jobs, dropped: set[int], torch_threads: int | None) -> dict[Any, Any]:
    if torch_threads:
        import torch

        torch.set_num_threads(torch_threads)
    finished, deadline = dict[Hashable, Any](), time.perf_counter() + TURN_SECONDS
    for engine in _engines.values() if dropped else ():
        engine.abort(dropped)
    try:
        for ticket, (key, item) in added.items():
            if key not in _engines:
                _engines[key] = _new_engine(key)
            _engines[key].add_request(ticket, item)
        while _engines:
            for key, engine in list(_engines.items()):
                finished |= engine.step()
                if not engine:
                    del _engines[key]
            if time.perf_counter() > deadline:
                break
    except DragomanError:
        _engines.clear()
        raise
    return finished


def _new_engine(key: BatchKey) -> "Engine | _WholeBatches":
    backend = _backends[key.backend]
    if key.method == "translate" and hasattr(backend, "engine"):
        return cast("Engine", backend.engine(*key.arguments))
    return _WholeBatches(getattr(backend, key.method), key.arguments)
