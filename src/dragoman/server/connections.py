"""Close the connections of clients that stall. uvicorn times only the pause between two requests."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from dragoman.server.limits import MIB, Limits

ACCEPTS_PER_TURN = 16  # The connections that asyncio may accept in one turn of its event loop.
TURNS_TO_CLOSE = 4  # A connection that is closed to make room for a new one keeps its socket for this many turns.
OTHER_FILES = 64  # These are for the workers' pipes, and for imports.
SPARE_FILES = TURNS_TO_CLOSE * ACCEPTS_PER_TURN + OTHER_FILES
FILES_PER_CONNECTION = 2  # Its socket, and a static file that it is being sent.


@contextmanager
def raise_open_file_limit(connections: int) -> Iterator[int]:
    """Raise the limit on open files to suit this many connections, and yield how many connections then fit."""
    if sys.platform == "win32":
        yield connections
        return
    import resource

    needed = SPARE_FILES + FILES_PER_CONNECTION * connections
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    available = needed
    if hard_limit != resource.RLIM_INFINITY:
        available = min(needed, hard_limit)
    new_limit = available
    if soft_limit != resource.RLIM_INFINITY:
        new_limit = max(soft_limit, available)

    resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, hard_limit))
    try:
        yield max(ACCEPTS_PER_TURN, (available - SPARE_FILES) // FILES_PER_CONNECTION)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))


class Connections:
    """The open connections. Past a limit, the connection whose client has been silent longest is closed."""

    def __init__(self, max_connections: int, max_buffered_bytes: int) -> None:
        self._max_connections = max_connections
        self._max_buffered_bytes = max_buffered_bytes
        self._open: set[asyncio.Transport] = set()
        # The connections that wait for their clients, the longest silent first, with the bytes that each buffers.
        self._waiting: dict[asyncio.Transport, int] = {}
        self._buffered_bytes = 0

    def mark_working(self, transport: asyncio.Transport) -> None:
        """Note that the server is working on a connection's request, so that it isn't closed to make room."""
        self.remove(transport)
        self._open.add(transport)

    def mark_waiting(self, transport: asyncio.Transport, buffered_bytes: int) -> None:
        """Note that a connection has just been active and now waits for its client, and enforce the limits."""
        self.remove(transport)
        self._open.add(transport)
        self._waiting[transport] = buffered_bytes
        self._buffered_bytes += buffered_bytes

        if len(self._open) > self._max_connections:
            longest_silent = next(iter(self._waiting))
            self.close(longest_silent)
        # One connection alone may go over the limit on buffers.
        while self._buffered_bytes > max(self._max_buffered_bytes, buffered_bytes):
            longest_silent = next(other for other, size in self._waiting.items() if size > 0)
            self.close(longest_silent)

    def close(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        transport.abort()  # `close` would wait for the client to read.

    def remove(self, transport: asyncio.Transport) -> None:
        self._open.discard(transport)
        self._buffered_bytes -= self._waiting.pop(transport, 0)


class _Wait(Enum):
    """What the server is waiting for a client to do."""

    SEND_HEAD = auto()
    SEND_BODY = auto()
    READ_REPLY = auto()


class TimedProtocol(H11Protocol):
    """uvicorn's HTTP protocol, with a deadline on each wait for the client. h11 limits the size of a request's head."""

    def __init__(self, connections: Connections, limits: Limits, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._connections = connections
        self._limits = limits
        self._wait: _Wait | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._received_bytes = 0  # The size so far of the request that is arriving.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # Then `pause_writing` is called as soon as any byte is left unsent.
        self._update()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._connections.remove(self.transport)
        self._restart_timer(None)

    def data_received(self, data: bytes) -> None:
        # What comes past the limit on a body is thrown away, so it takes no memory.
        max_body_bytes = max(self._limits.body_mib, self._limits.file_mib + self._limits.rows_mib) * MIB
        self._received_bytes = min(self._received_bytes + len(data), max_body_bytes)
        super().data_received(data)
        self._update()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._update()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._update()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update()

    def _update(self) -> None:
        """Bring the timer, and the connection's entry in `Connections`, up to date after any event."""
        unsent_bytes = self.transport.get_write_buffer_size()
        if self.transport.is_closing() and not unsent_bytes:
            return
        wait = self._current_wait(unsent_bytes)
        if wait is not self._wait:
            self._restart_timer(wait)
        if wait is None:
            self._received_bytes = 0
            self._connections.mark_working(self.transport)
        else:
            self._connections.mark_waiting(self.transport, self._received_bytes + unsent_bytes)

    def _current_wait(self, unsent_bytes: int) -> _Wait | None:
        """Return what the client must do next, or None if it is the server's turn."""
        if unsent_bytes:
            return _Wait.READ_REPLY
        if self.conn.their_state is h11.IDLE:
            return _Wait.SEND_HEAD
        if self.conn.their_state is h11.SEND_BODY:
            return _Wait.SEND_BODY
        return None

    def _restart_timer(self, wait: _Wait | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._wait = wait
        if wait is not None:
            unsent_bytes = self.transport.get_write_buffer_size()
            self._timer = self.loop.call_later(self._seconds_allowed(wait), self._on_deadline, unsent_bytes)

    def _seconds_allowed(self, wait: _Wait) -> float:
        match wait:
            case _Wait.SEND_HEAD:
                return self._limits.head_seconds
            case _Wait.SEND_BODY:
                # A late body is first answered with 408. This later deadline is for a client that sends on regardless.
                return self._limits.upload_seconds + self._limits.head_seconds
            case _Wait.READ_REPLY:
                return self._limits.reply_seconds

    def _on_deadline(self, unsent_bytes_before: int) -> None:
        is_still_reading = self.transport.get_write_buffer_size() < unsent_bytes_before
        if is_still_reading:
            self._restart_timer(_Wait.READ_REPLY)
            self._update()
        else:
            self._connections.close(self.transport)
