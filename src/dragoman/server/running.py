"""Start a server, and stop it without losing what it has accepted."""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

import uvicorn

from dragoman.errors import DragomanError
from dragoman.memory.corrections import Corrections
from dragoman.runtime.machine import core_count
from dragoman.server.app import make_app
from dragoman.server.connections import ACCEPTS_PER_TURN, Connections, TimedProtocol, open_files_for
from dragoman.server.detection import Detector
from dragoman.server.limits import Limits
from dragoman.server.metrics import Metrics
from dragoman.server.middleware import RequestMiddleware, is_loopback
from dragoman.server.origins import parse_origin
from dragoman.server.registry import ModelRegistry
from dragoman.server.scheduler import ACCELERATOR_BATCH_TOKENS, CPU_BATCH_TOKENS, Scheduler
from dragoman.server.state import AppState
from dragoman.server.workers import Hardware, Worker

log = logging.getLogger(__name__)

KEY_VARIABLE = "DRAGOMAN_API_KEY"
MAX_DEFAULT_WORKERS = 4  # Each holds a copy of every model.
FETCH_SECONDS = 5  # At the end, for clients to download their files, and as long again to read their replies.
BACKLOG = 4096


def serve(
    registry: ModelRegistry,
    host: str,
    port: int,
    origins: Sequence[str],
    limits: Limits,
    workers: int | None,
    device: str,
    fast: bool,
    corrections_file: Path | None = None,
    float32: bool = False,
) -> None:
    """Serve until SIGINT or SIGTERM, and then give the caller its handlers back."""
    key, metrics = os.environ.get(KEY_VARIABLE, "").strip() or None, Metrics()
    origins = list(map(parse_origin, origins))
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.getsignal(number) or signal.SIG_DFL)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # While it loads, so that the workers are stopped.
        listener = stack.enter_context(_listener(host, port))
        address, port = listener.getsockname()[:2]
        if corrections_file and not key and (origins or not is_loopback(address)):
            raise DragomanError(
                f"With {'--origin' if origins else 'this --host'}, anyone could change the translations through "
                f"--corrections. Require a key: set {KEY_VARIABLE}."
            )
        memories = {direction: served.memory for direction, served in registry.by_direction.items()}
        corrections = Corrections(corrections_file, memories) if corrections_file else None
        log.info(f"Loading {registry}.")
        on_cpu = fast or _is_cpu(device)
        count = workers or (min(core_count(), MAX_DEFAULT_WORKERS) if on_cpu else 1)
        threads = max(1, core_count() // count)
        hardware = Hardware(device, on_cpu, fast, float32)
        started = [stack.enter_context(closing(Worker(registry.backends, hardware, threads))) for _ in range(count)]
        detector = Detector(registry.languages)
        for worker in started:
            worker.wait_until_loaded()
        batch_tokens = CPU_BATCH_TOKENS if on_cpu else ACCELERATOR_BATCH_TOKENS
        scheduler = stack.enter_context(closing(Scheduler(started, batch_tokens, metrics.count_batch)))
        state = AppState(registry, detector, scheduler, limits, key, corrections)

        trusts_machine = is_loopback(address) and not key and "*" not in origins
        hosts = {urlsplit(origin).hostname or "" for origin in origins} if trusts_machine else None
        if not (key or is_loopback(address)):
            log.warning(f"Anyone who can reach this machine can use the models. To require a key, set {KEY_VARIABLE}.")
        connections = Connections(limits, stack.enter_context(open_files_for(limits.connections)))
        config = uvicorn.Config(
            RequestMiddleware(make_app(state, metrics, origins), metrics, hosts),
            http=cast(type[TimedProtocol], partial(TimedProtocol, connections)),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=ACCEPTS_PER_TURN,
            timeout_graceful_shutdown=FETCH_SECONDS,
        )
        server = _Server(config, state, f"http://{f'[{address}]' if ':' in address else address}:{port}")
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again once it has stopped.
            signal.signal(number, server.handle_exit)
        server.run([listener])
        if server.has_dropped_work:
            raise KeyboardInterrupt


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, state: AppState, address: str) -> None:
        super().__init__(config)
        self._state, self._address, self.has_dropped_work = state, address, False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():  # asyncio has one number for the queue's length and for the accepts of a turn.
            listener.listen(BACKLOG)
        log.info(f"Serving at {self._address} with the API described at /docs. Ctrl-C stops.")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Finish the accepted requests, and go on listening until their files have been downloaded."""
        state, admission = self._state, self._state.admission
        state.is_closing = True
        if admission.in_flight:
            log.info(f"Finishing the requests that were accepted: {admission.in_flight:,}. Ctrl-C stops at once.")
        while admission.in_flight and not self.force_exit:
            await asyncio.sleep(0.05)
        self.has_dropped_work = bool(admission.in_flight)
        deadline = time.monotonic() + FETCH_SECONDS
        while state.results.unfetched and not self.force_exit and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)


def _listener(host: str, port: int) -> socket.socket:
    """Open the socket. That comes before loading the models, so that a port in use is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        raise DragomanError(f"Can't listen on {host} at port {port}: {error}. Change --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each reply's body waits 40 ms for its head.
    return listener


def _is_cpu(device: str) -> bool:
    if device.lower() == "cpu":
        return True
    from dragoman.runtime.devices import choose_device

    return choose_device(device).type == "cpu"
