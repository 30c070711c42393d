"""This module starts a real server, and has an HTTP client that is cheap enough to share its cores."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import IO

import psutil

ADDRESS = re.compile(r"127\.0\.0\.1:(?P<port>\d+)")
CONTENT_LENGTH = re.compile(rb"content-length: (?P<bytes>\d+)")
REQUEST_HEAD = (
    "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
)


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process


@contextmanager
def serving(model: str, *flags: str, target: str = "de") -> Iterator[Server]:
    """Run `dragoman serve` on a free port."""
    command = [sys.executable, "-m", "dragoman", "serve", model, f"--to={target}", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(_wait_for_port(process.stderr), psutil.Process(process.pid))
        finally:
            process.terminate()
            print(process.stderr.read(), end="", file=sys.stderr)


def _wait_for_port(log: IO[str]) -> int:
    lines = []
    for line in log:
        address = ADDRESS.search(line)
        if address:
            return int(address["port"])
        lines.append(line)
    sys.exit(f"The server didn't start:\n{''.join(lines)}")


@dataclass(frozen=True)
class Client:
    """A client sends one request after another on the same connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def translate(self, text: str) -> float:
        """Have a text translated, and return the seconds that it took."""
        began = time.perf_counter()
        body = json.dumps({"q": text, "source": "en", "target": "de"}).encode()
        self.writer.write(REQUEST_HEAD.format(length=len(body)).encode() + body)
        head = await self.reader.readuntil(b"\r\n\r\n")
        content = await self.reader.readexactly(int(CONTENT_LENGTH.search(head)["bytes"]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"The server refused a text: {content.decode()}")
        return time.perf_counter() - began


@asynccontextmanager
async def connect(server: Server) -> AsyncIterator[Client]:
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    try:
        yield Client(reader, writer)
    finally:
        writer.close()


async def translate_all(server: Server, lines: list[str], clients: int) -> None:
    """Share the lines among clients. A client sends its next line once its previous line is translated."""
    unsent = iter(lines)

    async def run_client() -> None:
        async with connect(server) as client:
            for line in unsent:
                await client.translate(line)

    await asyncio.gather(*(run_client() for _ in range(clients)))
