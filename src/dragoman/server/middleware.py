"""The middleware that every request passes through."""

import asyncio
import ipaddress
import logging
import time
import traceback
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.server.metrics import ServerMetrics
from dragoman.server.origins import may_send_work

log = logging.getLogger(__name__)

DRAIN_SECONDS = 1
RETRY_STATUSES = (429, 503)
COMMON_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
WRONG_HOST = "This server answers only as localhost. Start it with --origin to give it another name."
WRONG_ORIGIN = "A page of another origin may not use this server. To allow one, start the server with --origin."


def error_response(status: int, message: str) -> JSONResponse:
    headers = {}
    if status in RETRY_STATUSES:
        headers["Retry-After"] = "1"
    return JSONResponse({"error": message}, status, headers)


def is_loopback(host: str) -> bool:
    """Tell whether an address or a host's name can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class OriginMiddleware:
    """Middleware that refuses a POST from a page of another origin, before it is routed or read.

    No other method gives the server work.
    """

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        self._app = app
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["method"] == "POST" and not may_send_work(Headers(scope=scope), self._origins):
            app = error_response(403, WRONG_ORIGIN)
        await app(scope, receive, send)


class RequestMiddleware:
    """Middleware that checks the host's name, counts the request, and keeps its text out of the log if it fails.

    A web site can point its own name at 127.0.0.1, and so read from a server that trusts this machine. Unless `hosts`
    is None, a request must therefore be addressed to loopback, or to one of them.
    """

    def __init__(self, app: ASGIApp, metrics: ServerMetrics, hosts: Collection[str] | None) -> None:
        self._app = app
        self._metrics = metrics
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time = time.perf_counter()
        headers = Headers(scope=scope)
        exchange = _Exchange(headers, receive, send)
        app = self._app
        if not self._is_allowed_host(headers.get("host", "localhost")):
            app = error_response(400, WRONG_HOST)

        try:
            await app(scope, exchange.receive, exchange.send)
        except asyncio.CancelledError:  # The server has been told to stop at once.
            if not exchange.status:
                response = error_response(503, "The server was stopped.")
                await response(scope, receive, send)
        except Exception as error:  # The app has answered 500. The error's own message might quote the text.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error(f"A request failed with {type(error).__name__}:\n{frames}")

        route = getattr(scope.get("route"), "path", "other")
        self._metrics.count_request(route, exchange.status, time.perf_counter() - start_time)

    def _is_allowed_host(self, host: str) -> bool:
        if self._hosts is None:
            return True
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in self._hosts


class _Exchange:
    """One request's `receive` and `send`, wrapped to note the reply's status and to add the common headers."""

    def __init__(self, headers: Headers, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._has_unread_body = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        self._expects_continue = "expect" in headers  # Such a client sends no body until the server asks for it.
        self.status = 0  # It stays 0 until the reply begins.

    async def receive(self) -> Message:
        self._expects_continue = False
        message = await self._receive()
        self._has_unread_body = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            MutableHeaders(scope=message).update(COMMON_HEADERS)
            await self._drain_body()
        await self._send(message)

    async def _drain_body(self) -> None:
        """Discard the rest of the request's body, if it comes soon.

        Many clients read nothing until they have sent everything, and would see a reset in place of a refusal.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._has_unread_body and not self._expects_continue:
                    await self.receive()
