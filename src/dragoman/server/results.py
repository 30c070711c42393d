"""Keep translated files in memory until they expire. Only the event loop uses this."""

import asyncio
import re
import secrets
from urllib.parse import quote

from starlette.responses import Response

from dragoman.documents.registry import FORMAT_OF_ENDING
from dragoman.errors import DragomanError
from dragoman.server.limits import MIB, Limits, RefusalError

ENDINGS = {".txt": "text"} | FORMAT_OF_ENDING
MAX_STEM = 100
MIN_BYTES = 4096  # What the smallest result counts as, so that their number is bounded too.


def split_upload_name(name: str) -> tuple[str, str]:
    """Return a stem to name the download, and an ending to choose the format. Neither is ever used as a path."""
    stem, dot, ending = re.split(r"[/\\]", name)[-1].strip().rpartition(".")
    if (ending := dot + ending.lower()) not in ENDINGS:
        raise DragomanError(f"The file's name must end in one of {', '.join(ENDINGS)}, which gives its format.")
    return "".join(filter(str.isprintable, stem)).strip(". ")[:MAX_STEM] or "translation", ending


class ResultStore:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._bytes = limits, 0
        self._results: dict[str, Response] = {}
        self.unfetched: set[str] = set()

    def check_room(self) -> None:
        """Refuse an upload if the store is full, as a result that has been promised is never evicted."""
        if self._bytes >= self._limits.results_mib * MIB:
            raise RefusalError(429, "The server holds as many translated files as it can. Try again in a few minutes.")

    def add(self, content: bytes, stem: str, language: str, ending: str) -> str:
        """Store a translated file, and return the last part of its URL."""
        token, shown = secrets.token_urlsafe(24) + ending, f"{stem}.{language}{ending}"
        plain = re.sub(r"[^A-Za-z0-9_. -]", "_", shown)
        headers = {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(shown, '')}"}
        self._results[token] = Response(content, headers=headers, media_type="application/octet-stream")
        self.unfetched.add(token)
        self._bytes += max(MIN_BYTES, len(content))
        asyncio.get_running_loop().call_later(self._limits.result_seconds, self._expire, token)
        return token

    def fetch(self, token: str) -> Response:
        if token not in self._results:
            raise RefusalError(
                404, "There is no such file. A translation is kept only for a while: send the document again."
            )
        self.unfetched.discard(token)
        return self._results[token]

    def _expire(self, token: str) -> None:
        self._bytes -= max(MIN_BYTES, len(self._results.pop(token).body))
        self.unfetched.discard(token)
