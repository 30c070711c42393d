"""Real server processes for the tests."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import psutil
import requests

from tests.toys import COMMAND, FORMAT_1, toy_pairs, until

EN_DE = {"source": "en", "target": "de"}
# It is a long request, and its sentences fill several batches.
LONG_TEXT = "\n".join(pair.source for pair in toy_pairs())


def relabelled(folder, *directions):
    """Copy the toy model, claiming to translate other languages."""
    manifest = json.loads((shutil.copytree(FORMAT_1, folder) / "config.json").read_text())
    manifest["directions"] = [{"source": source, "target": target} for source, target in directions]
    (folder / "config.json").write_text(json.dumps(manifest))
    return folder


class Server:
    def __init__(self, process, log):
        self.process, self._log = process, log
        until(lambda: "Serving at" in self.log or process.poll() is not None)
        assert process.poll() is None, self.log
        self.url, port = re.search(r"(http://127\.0\.0\.1:(\d+))", self.log).groups()
        self.port = int(port)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "--process-name" in " ".join(child.cmdline())]

    def request(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path.removeprefix(self.url), timeout=60, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def translate(self, q, **more):
        return self.post("/translate", json={"q": q} | EN_DE | more)

    def upload(self, name, content, **more):
        return self.post("/translate_file", files={"file": (name, content)}, data=EN_DE | more)

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)", self.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0

    def begin(self, q, missing=0):
        """Send a request, less its last bytes, and give its socket."""
        body = json.dumps({"q": q} | EN_DE).encode()
        head = (
            f"POST /translate HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(head.encode() + body[: len(body) - missing])
        return connection

    def wait_for_requests(self, count):
        until(lambda: self.metric("dragoman_requests_in_hand") == count)

    @contextmanager
    def paused(self):
        """Suspend the workers, so that no batch ends within the block however quick the machine."""
        workers = self.workers
        for worker in workers:
            worker.suspend()
        try:
            yield
        finally:
            for worker in workers:
                worker.resume()


def answer(connection):
    with connection, connection.makefile("rb") as stream:
        head, _, body = stream.read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


@contextmanager
def serving(folder, *arguments, key="", cache=None, port=0):
    environment = os.environ | {"DRAGOMAN_CACHE": str(cache or folder / "cache"), "DRAGOMAN_API_KEY": key}
    command = [*COMMAND, "serve", *map(str, arguments), f"--port={port}", "--device=cpu"]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True)
    try:
        yield Server(process, folder / "server.log")
    finally:
        process.kill()
        process.wait()
