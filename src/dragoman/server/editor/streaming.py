"""A reply that a request's thread sends a line at a time."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from dragoman.errors import DragomanError
from dragoman.server.limits import RefusalError
from dragoman.server.schemas import Problem, Reply

SendLine = Callable[[Reply], None]

_HEADERS = [(b"content-type", b"application/x-ndjson"), (b"x-accel-buffering", b"no")]  # nginx would hold lines back.


class _LateProblem(Problem):
    """An error that comes after the reply's own status has gone out."""

    status: int


class LineResponse(Response):
    """A reply of JSON lines. `run` is given a function by which a thread sends one, and waits for the client to read.

    The reply begins with its first line, so an error before that is answered as any other.
    """

    def __init__(self, run: Callable[[SendLine], Awaitable[None]]) -> None:
        super().__init__()
        self._run = run
        self._has_begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()

        def send_from_thread(line: Reply) -> None:
            asyncio.run_coroutine_threadsafe(self._send_line(_encode(line), send), loop).result()

        try:
            await self._run(send_from_thread)
        except DragomanError as error:
            if not self._has_begun:
                raise
            status = error.status if isinstance(error, RefusalError) else 400
            await self._send_line(_encode(_LateProblem(error=str(error), status=status)), send)
        await send({"type": "http.response.body", "body": b""})

    async def _send_line(self, line: bytes, send: Send) -> None:
        if not self._has_begun:
            self._has_begun = True
            await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
        await send({"type": "http.response.body", "body": line, "more_body": True})


def _encode(line: Reply) -> bytes:
    return line.model_dump_json(by_alias=True).encode() + b"\n"
