"""The server's limits, and its admission control. docs/serving.md describes each limit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from pydantic import ValidationError

from dragoman.config import Count, Record, Seconds, describe_validation_error
from dragoman.errors import DragomanError, did_you_mean

LONG_CHARACTERS = 5000  # A request counts as long if it has more characters than this, or if it has a file.
MIB = 1 << 20


class RefusalError(DragomanError):
    """A request is refused with this HTTP status. Any other `DragomanError` is answered with 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ClientLeftError(RefusalError):
    """The client has disconnected. Nobody reads the reply, and its status is the one that nginx logs for this."""

    def __init__(self) -> None:
        super().__init__(499, "The client has left.")


class Limits(Record):
    """The limits that `--limit NAME=VALUE` can change."""

    body_mib: Count = 1
    file_mib: Count = 5
    rows_mib: Count = 32
    characters: Count = 100_000
    texts: Count = 1000
    requests: Count = 128
    long_requests: Count = 8
    memory_mib: Count = 2048
    connections: Count = 1000
    buffers_mib: Count = 128
    corrections_mib: Count = 64
    results_mib: Count = 256
    result_seconds: Seconds = 900
    head_seconds: Seconds = 10
    upload_seconds: Seconds = 60
    reply_seconds: Seconds = 60

    @classmethod
    def with_changes(cls, changes: Mapping[str, object]) -> Self:
        """Return the default limits with these changes, whose values may be strings from the command line."""
        unknown_names = changes.keys() - cls.model_fields.keys()
        if unknown_names:
            name = min(unknown_names)
            raise DragomanError(f"There is no limit {name}. {did_you_mean(name, cls.model_fields)}")
        try:
            return cls.model_validate(changes, strict=False)
        except ValidationError as error:
            raise DragomanError(f"Impossible limit: {describe_validation_error(error)}.") from error

    def check_texts(self, texts: list[str]) -> None:
        """Refuse a request that has too many texts, or too many characters in all."""
        if len(texts) > self.texts:
            raise DragomanError(f"q has {len(texts):,} texts, and the limit is {self.texts:,}. Divide them.")
        length = sum(map(len, texts))
        if length > self.characters:
            raise DragomanError(
                f"The text has {length:,} characters, and the limit is {self.characters:,}. Divide it, or send a file."
            )


class Admission:
    """A count of the requests in flight, which refuses new requests beyond a limit. Only the event loop uses it."""

    def __init__(self, limit: int, noun: str) -> None:
        self._limit = limit
        self._noun = noun  # What a refusal calls these requests.
        self.in_flight = 0

    def check_room(self) -> None:
        if self.in_flight >= self._limit:
            raise RefusalError(429, f"The server is busy with {self._limit:,} {self._noun}. Try again in a moment.")

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Count a request for the length of the block, or refuse it."""
        self.check_room()
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1
