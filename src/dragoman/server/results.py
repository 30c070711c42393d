"""Keep translated files in memory until they expire. Only the event loop uses this."""

import asyncio
import re
import secrets
from typing import NamedTuple
from urllib.parse import quote

from starlette.responses import Response

from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS, remedy_for_ending
from dragoman.errors import DragomanError
from dragoman.server.limits import MIB, Limits, RefusalError

ENDINGS = {".txt": "text"} | FORMAT_OF_ENDING
MAX_STEM_CHARACTERS = 100
TOKEN_BYTES = 24
MIN_RESULT_BYTES = 4096  # A smaller result counts as this large, so that the number of results is bounded too.


class UploadName(NamedTuple):
    """The parts of an upload's name. Neither is ever used as a path."""

    stem: str  # It names the download.
    ending: str  # It is one of `ENDINGS`, and gives the format.


def split_upload_name(name: str) -> UploadName:
    base_name = re.split(r"[/\\]", name)[-1].strip()
    stem, dot, suffix = base_name.rpartition(".")
    ending = dot + suffix.lower()
    if ending not in ENDINGS:
        raise DragomanError(_explain_unknown_ending(ending))
    printable_stem = "".join(filter(str.isprintable, stem))
    short_stem = printable_stem.strip(". ")[:MAX_STEM_CHARACTERS]
    return UploadName(short_stem or "translation", ending)


def _explain_unknown_ending(ending: str) -> str:
    """Give the command's advice for a file's ending, with a new name for the file in place of a --format."""
    remedy = remedy_for_ending(ending)
    if not remedy:
        return f"The file's name must end in one of {', '.join(ENDINGS)}, which gives its format."
    remedy = re.sub(r"give --format (\w+)", lambda match: f"end its name in {FORMATS[match[1]].endings[0]}", remedy)
    return f"A {ending} file can't be translated. {remedy}."


class ResultStore:
    """The translated files, each under a random token that is the last part of its URL."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._responses: dict[str, Response] = {}
        self._stored_bytes = 0
        self.unfetched: set[str] = set()  # The tokens of the files that nobody has downloaded yet.

    def check_room(self) -> None:
        """Refuse an upload if the store is full, as a result that has been promised is never evicted."""
        if self._stored_bytes >= self._limits.results_mib * MIB:
            raise RefusalError(429, "The server holds as many translated files as it can. Try again in a few minutes.")

    def add(self, content: bytes, upload_name: UploadName, language: str) -> str:
        """Store the translation of an upload into a language, and return its token."""
        token = secrets.token_urlsafe(TOKEN_BYTES) + upload_name.ending
        headers = {"Content-Disposition": _attachment_header(f"{upload_name.stem}.{language}{upload_name.ending}")}
        response = Response(content, headers=headers, media_type="application/octet-stream")
        self._responses[token] = response
        self._stored_bytes += _counted_size(response)
        self.unfetched.add(token)
        asyncio.get_running_loop().call_later(self._limits.result_seconds, self._expire, token)
        return token

    def fetch(self, token: str) -> Response:
        if token not in self._responses:
            raise RefusalError(
                404, "There is no such file. A translation is kept only for a while: send the document again."
            )
        self.unfetched.discard(token)
        return self._responses[token]

    def _expire(self, token: str) -> None:
        response = self._responses.pop(token)
        self._stored_bytes -= _counted_size(response)
        self.unfetched.discard(token)


def _counted_size(response: Response) -> int:
    return max(MIN_RESULT_BYTES, len(response.body))


def _attachment_header(file_name: str) -> str:
    """Return a `Content-Disposition` that has the name in UTF-8, and in plain ASCII for clients that need that."""
    ascii_name = re.sub(r"[^A-Za-z0-9_. -]", "_", file_name)
    encoded_name = quote(file_name, safe="")
    return f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{encoded_name}"
