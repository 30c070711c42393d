"""Start a server, and stop it without losing what it has accepted."""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

import uvicorn
from starlette.types import ASGIApp

from dragoman.errors import DragomanError
from dragoman.memory.corrections import Corrections
from dragoman.runtime.machine import core_count
from dragoman.server.app import make_app
from dragoman.server.connections import ACCEPTS_PER_TURN, Connections, TimedProtocol, raise_open_file_limit
from dragoman.server.detection import Detector
from dragoman.server.limits import MIB, Limits
from dragoman.server.metrics import ServerMetrics
from dragoman.server.middleware import RequestMiddleware, is_loopback
from dragoman.server.origins import ANY_ORIGIN, parse_origin
from dragoman.server.registry import ModelRegistry
from dragoman.server.scheduler import Scheduler
from dragoman.server.state import AppState
from dragoman.server.workers import Hardware, Worker

log = logging.getLogger(__name__)

KEY_VARIABLE = "DRAGOMAN_API_KEY"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
MAX_DEFAULT_WORKERS = 4  # Each holds a copy of every model.
GRACE_SECONDS = 5  # At shutdown, clients have this long to download their files, and as long again to read replies.
POLL_SECONDS = 0.05
BACKLOG = 4096


def serve(
    registry: ModelRegistry,
    *,
    host: str,
    port: int,
    origins: Sequence[str],
    limits: Limits,
    worker_count: int | None,
    device: str,
    fast: bool,
    corrections_file: Path | None = None,
    float32: bool = False,
) -> None:
    """Serve until SIGINT or SIGTERM, and then give the caller its handlers back."""
    api_key = os.environ.get(KEY_VARIABLE, "").strip() or None
    origins = [parse_origin(origin) for origin in origins]
    with ExitStack() as stack:
        stack.enter_context(_take_over_signals())
        # The socket is opened before the models are loaded, so that a port in use is reported at once.
        listener = stack.enter_context(_listen(host, port))
        address, *_ = listener.getsockname()
        corrections = None
        if corrections_file:
            _check_corrections_are_guarded(address, origins, api_key)
            corrections = Corrections(corrections_file, registry.memories())

        log.info(f"Loading {registry}.")
        hardware = Hardware(device=device, is_cpu=fast or _is_cpu(device), fast=fast, float32=float32)
        pool = stack.enter_context(_start_workers(registry, hardware, worker_count))
        detector = Detector(registry.languages)  # It loads while the workers do.
        for worker in pool:
            worker.wait_until_loaded()

        metrics = ServerMetrics()
        scheduler = stack.enter_context(closing(Scheduler(pool, hardware.batch_tokens, metrics.count_batch)))
        state = AppState(registry, detector, scheduler, metrics, limits, api_key, corrections)
        if not api_key and not is_loopback(address):
            log.warning(f"Anyone who can reach this machine can use the models. To require a key, set {KEY_VARIABLE}.")
        app = RequestMiddleware(make_app(state, origins), metrics, _allowed_hosts(address, origins, api_key))
        _run_uvicorn(app, state, listener)


@contextmanager
def _take_over_signals() -> Iterator[None]:
    """Make SIGTERM exit in order, so that workers which are still loading are stopped. Restore the handlers after."""
    old_handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        yield
    finally:
        for number, handler in old_handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        raise DragomanError(f"Can't listen on {host} at port {port}: {error}. Change --host or --port.") from error
    # Without this, each reply's body would follow its head by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_corrections_are_guarded(address: str, origins: Sequence[str], api_key: str | None) -> None:
    """Refuse to take corrections without a key, unless only this machine's own pages and programs can send them."""
    if api_key:
        return
    if origins:
        cause = "--origin"
    elif not is_loopback(address):
        cause = "this --host"
    else:
        return
    raise DragomanError(
        f"With {cause}, anyone could change the translations through --corrections. Require a key: set {KEY_VARIABLE}."
    )


def _allowed_hosts(address: str, origins: Sequence[str], api_key: str | None) -> set[str] | None:
    """Return the names besides localhost that a request may be addressed to, or None if any name will do."""
    trusts_this_machine = is_loopback(address) and not api_key and ANY_ORIGIN not in origins
    if not trusts_this_machine:
        return None
    return {urlsplit(origin).hostname or "" for origin in origins}


def _is_cpu(device: str) -> bool:
    if device.lower() == "cpu":  # The server's own process then needn't import PyTorch.
        return True
    from dragoman.runtime.devices import choose_device

    return choose_device(device).type == "cpu"


@contextmanager
def _start_workers(registry: ModelRegistry, hardware: Hardware, count: int | None) -> Iterator[list[Worker]]:
    """Start the workers, which load their models in the background, and stop them after the block."""
    if not count:
        count = min(core_count(), MAX_DEFAULT_WORKERS) if hardware.is_cpu else 1
    threads = max(1, core_count() // count)
    with ExitStack() as stack:
        workers = []
        for _ in range(count):
            worker = Worker(registry.backends, hardware, threads)
            stack.callback(worker.close)
            workers.append(worker)
        yield workers


def _run_uvicorn(app: ASGIApp, state: AppState, listener: socket.socket) -> None:
    """Answer requests until a signal comes. Raise KeyboardInterrupt if a second signal drops accepted requests."""
    limits = state.limits
    with raise_open_file_limit(limits.connections) as max_connections:
        connections = Connections(max_connections, max_buffered_bytes=limits.buffers_mib * MIB)
        config = uvicorn.Config(
            app,
            http=cast(type[TimedProtocol], partial(TimedProtocol, connections, limits)),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=ACCEPTS_PER_TURN,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server = _Server(config, state, _url_of(listener))
        # Once it has stopped, uvicorn raises the signal again for the handler that it found. That must be harmless.
        for number in STOP_SIGNALS:
            signal.signal(number, server.handle_exit)
        server.run([listener])
    if server.has_dropped_work:
        raise KeyboardInterrupt


def _url_of(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    if listener.family == socket.AF_INET6:
        return f"http://[{address}]:{port}"
    return f"http://{address}:{port}"


class _Server(uvicorn.Server):
    """uvicorn's server, which here finishes the accepted requests before it stops listening."""

    def __init__(self, config: uvicorn.Config, state: AppState, url: str) -> None:
        super().__init__(config)
        self._state = state
        self._url = url
        self.has_dropped_work = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio takes `backlog` both as the accepts in a turn and as the queue's length. This lengthens the queue.
        for listener in sockets or ():
            listener.listen(BACKLOG)
        log.info(f"Serving at {self._url} with the API described at /docs. Ctrl-C stops.")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.is_closing = True
        await self._wait_for_requests()
        await self._wait_for_downloads()
        await super().shutdown(sockets)

    async def _wait_for_requests(self) -> None:
        admission = self._state.admission
        if admission.in_flight:
            log.info(f"Finishing the requests that were accepted: {admission.in_flight:,}. Ctrl-C stops at once.")
        while admission.in_flight and not self.force_exit:
            await asyncio.sleep(POLL_SECONDS)
        self.has_dropped_work = admission.in_flight > 0

    async def _wait_for_downloads(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while self._state.results.unfetched and not self.force_exit and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
