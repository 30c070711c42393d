"""The app state, which admits a request and runs its work in a thread."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from starlette.requests import Request

from dragoman.memory.corrections import Corrections
from dragoman.server.detection import Detector
from dragoman.server.limits import Admission, Limits, RefusalError
from dragoman.server.memory import MemoryBudget
from dragoman.server.parameters import Parameters, read_parameters
from dragoman.server.registry import ModelRegistry
from dragoman.server.results import ResultStore
from dragoman.server.scheduler import Client, Scheduler
from dragoman.server.service import Service

Result = TypeVar("Result")


class AppState:
    """The state that the routes share. Only the event loop uses it."""

    def __init__(
        self,
        registry: ModelRegistry,
        detector: Detector,
        scheduler: Scheduler,
        limits: Limits,
        key: str | None,
        corrections: Corrections | None = None,
    ):
        self.registry, self.limits, self.api_key, self.results = registry, limits, key, ResultStore(limits)
        self._detector, self.scheduler, self.corrections = detector, scheduler, corrections
        self.admission = Admission(limits.requests, "requests")
        # Long requests have a lower limit too, so that they can't fill the queue and lock the short ones out.
        self.long_admission = Admission(limits.long_requests, "long texts and files")
        self.memory = MemoryBudget(limits.memory_mib)
        self._threads = ThreadPoolExecutor(limits.requests, thread_name_prefix="dragoman-request")
        self.is_closing = False
        self.progress: dict[str, tuple[int, int]] = {}  # Of the files in hand, by the names that their clients gave.

    def check_open(self) -> None:
        if self.is_closing:
            raise RefusalError(503, "The server is shutting down.")

    @contextmanager
    def following(self, name: str) -> Iterator[Callable[[int, int], None]]:
        """Yield a function by which a request's thread reports its progress, which is kept until the block ends."""
        try:
            yield lambda done, total: self.progress.update({name: (done, total)} if name else {})
        finally:
            self.progress.pop(name, None)

    async def read(self, request: Request, max_mib: int) -> Parameters:
        """Read a request. It isn't in hand until it has all arrived, or clients that stall could take every place."""
        self.check_open()
        self.admission.check_room()  # So that a refusal costs little.
        parameters = await read_parameters(request, max_mib, self.limits)
        given, key = parameters.values.pop("api_key", None), self.api_key
        if key and not (isinstance(given, str) and secrets.compare_digest(given.encode(), key.encode())):
            raise RefusalError(403, "The API key is wrong." if given else "This server needs an API key, as api_key.")
        return parameters

    async def run_in_thread(
        self, request: Request, work: Callable[[Service], Result], contents: list[bytes], is_long: bool = False
    ) -> Result:
        """Admit a request to translate `contents`, and return what `work` gives.

        If the client leaves, its sentences leave the queue, which fails `work`.
        """
        self.check_open()
        client = Client()

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            self.scheduler.cancel(client)

        with (
            self.admission.admit(),
            self.long_admission.admit() if is_long else nullcontext(),
            self.memory.reserve(contents, is_long) as reservation,
        ):
            watching = asyncio.create_task(watch())
            try:
                service = Service(self.registry, self._detector, self.scheduler, client, reservation)
                return await asyncio.get_running_loop().run_in_executor(self._threads, work, service)
            finally:
                watching.cancel()
