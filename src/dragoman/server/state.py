"""The app state, which admits a request and runs its work in a thread."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Annotated, NamedTuple, TypeVar

from fastapi import Depends
from starlette.requests import Request

from dragoman.memory.corrections import Corrections
from dragoman.server.detection import Detector
from dragoman.server.limits import Admission, Limits, RefusalError
from dragoman.server.memory_budget import MemoryBudget
from dragoman.server.metrics import ServerMetrics
from dragoman.server.parameters import Parameters, read_parameters
from dragoman.server.registry import ModelRegistry
from dragoman.server.results import ResultStore
from dragoman.server.scheduler import Client, Scheduler
from dragoman.server.service import Service
from dragoman.translation.documents import ReportProgress

Result = TypeVar("Result")


class FileProgress(NamedTuple):
    """How many of a file's different texts have been translated."""

    translated: int = 0
    total: int = 0


class AppState:
    """The state that the routes share. Only the event loop uses it."""

    def __init__(
        self,
        registry: ModelRegistry,
        detector: Detector,
        scheduler: Scheduler,
        metrics: ServerMetrics,
        limits: Limits,
        api_key: str | None,
        corrections: Corrections | None,
    ) -> None:
        self.registry = registry
        self._detector = detector
        self.scheduler = scheduler
        self.metrics = metrics
        self.limits = limits
        self.api_key = api_key
        self.corrections = corrections

        self.admission = Admission(limits.requests, "requests")
        # Long requests have a lower limit too, so that they can't fill the queue and lock short requests out.
        self.long_admission = Admission(limits.long_requests, "long texts and files")
        self._memory_budget = MemoryBudget(limits.memory_mib)
        self._threads = ThreadPoolExecutor(limits.requests, thread_name_prefix="dragoman-request")
        self.results = ResultStore(limits)
        self.progress: dict[str, FileProgress] = {}  # By the names that clients gave to their uploads.
        self.is_closing = False

        metrics.in_flight.set_function(lambda: self.admission.in_flight)
        metrics.reserved.set_function(lambda: self._memory_budget.reserved)

    @property
    def shows_pairs(self) -> bool:
        """Tell whether replies may quote the memory's pairs, which are for those who have the key."""
        return bool(self.api_key)

    def check_open(self) -> None:
        if self.is_closing:
            raise RefusalError(503, "The server is shutting down.")

    @contextmanager
    def track_progress(self, name: str) -> Iterator[ReportProgress]:
        """Yield a function by which a request's thread reports its progress, which is kept until the block ends."""

        def report(translated: int, total: int) -> None:
            if name:
                self.progress[name] = FileProgress(translated, total)

        try:
            yield report
        finally:
            self.progress.pop(name, None)

    async def read(self, request: Request, max_mib: int) -> Parameters:
        """Read a request's parameters, and check its API key.

        The request isn't admitted until it has all arrived, or clients that stall could use up the limit on requests.
        """
        self.check_open()
        self.admission.check_room()  # A busy server refuses before it reads, which costs little.
        parameters = await read_parameters(request, max_mib, self.limits)
        self._check_key(parameters.values.pop("api_key", None))
        return parameters

    async def run_in_thread(
        self, request: Request, work: Callable[[Service], Result], contents: list[bytes], is_long: bool = False
    ) -> Result:
        """Admit a request, reserve the memory to translate `contents`, and return the result of `work`.

        If the client leaves, its sentences leave the queue, which fails `work`. A document that is being parsed is
        parsed to its end first.
        """
        self.check_open()
        with ExitStack() as stack:
            stack.enter_context(self.admission.admit())
            if is_long:
                stack.enter_context(self.long_admission.admit())
            reservation = stack.enter_context(self._memory_budget.reserve(contents, is_long))

            client = Client()
            watcher = asyncio.create_task(self._cancel_on_disconnect(request, client))
            stack.callback(watcher.cancel)
            service = Service(self.registry, self._detector, self.scheduler, client, reservation)
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, service)

    def _check_key(self, sent_key: object) -> None:
        if not self.api_key:
            return
        if not sent_key:
            raise RefusalError(403, "This server needs an API key, as api_key.")
        is_right = isinstance(sent_key, str) and secrets.compare_digest(sent_key.encode(), self.api_key.encode())
        if not is_right:
            raise RefusalError(403, "The API key is wrong.")

    async def _cancel_on_disconnect(self, request: Request, client: Client) -> None:
        while True:
            message = await request.receive()
            if message["type"] == "http.disconnect":
                self.scheduler.cancel(client)
                return


async def _get_state(request: Request) -> AppState:
    state: AppState = request.app.state.dragoman
    return state


State = Annotated[AppState, Depends(_get_state)]
