"""This module starts a real server, and has HTTP clients that are cheap enough to share its cores."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    @property
    def gigabytes(self) -> float:
        """Return the memory of the server and its workers. What they share is counted once."""
        return sum(each.memory_full_info().pss for each in (self.process, *self.process.children())) / 1e9


@contextmanager
def serving(model: str, fast: bool, *flags: str) -> Iterator[Server]:
    options = "--to=de", "--device=cpu", "--port=0", *["--fast"] * fast, *flags
    command = sys.executable, "-m", "dragoman", "serve", model, *options
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = next(filter(None, (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stderr)))
            yield Server(int(found[1]), psutil.Process(process.pid))
        finally:
            process.terminate()
            print(process.stderr.read(), end="", file=sys.stderr)


class Reply(NamedTuple):
    status: int
    body: bytes
    seconds: float

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    """A client keeps one connection open."""

    def __init__(self, server: Server) -> None:
        self._port, self._streams = server.port, None

    async def send(self, path: str, body: bytes, media_type: str = "application/json", method: str = "POST") -> Reply:
        began = time.perf_counter()
        if not self._streams or self._streams[0].at_eof():
            self._streams = await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {media_type}\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        head = await reader.readuntil(b"\r\n\r\n")
        content = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        return Reply(int(head.split()[1]), content, time.perf_counter() - began)

    async def translate(self, q: object, **more: object) -> Reply:
        return await self.send("/translate", json.dumps({"q": q, "source": "en", "target": "de"} | more).encode())

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


async def closed_loop(server: Server, lines: list[str], clients: int) -> list[Reply]:
    """Return the replies to all lines. Each client sends its next line when it has the translation of its last."""
    waiting, replies = iter(lines), []

    async def work(client: Client) -> None:
        for line in waiting:
            replies.append(await client.translate(line))
            assert replies[-1].status == 200, replies[-1]
        client.close()

    await asyncio.gather(*(work(Client(server)) for _ in range(clients)))
    return replies
