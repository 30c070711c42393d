"""Feed the sentences of many requests to the workers' engines, and take turns between long calls.

A call is one use of a backend's method, and its items are the sentences or pairs that it is given. A short call fits in
one batch, and goes to a worker whole. A long call is dealt out a batch at a time, so that it doesn't hold up other
calls. A turn is one exchange with a worker: it gets new items, decodes briefly, and returns the results that are
finished.
"""

import itertools
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dragoman.server.limits import ClientLeftError
from dragoman.server.workers import BatchKey, Job, Worker

# A worker that has run out of work waits for its clients to send more: for this share of its last turn, up to a limit.
LINGER_SHARE = 0.5
MAX_LINGER_SECONDS = 0.1


class Client:
    """A client stands for one request, whose calls can be cancelled together."""

    has_left = False


@dataclass(eq=False)
class _PendingCall:
    """A call that a request's thread is waiting for."""

    client: Client
    key: BatchKey
    items: Sequence[Any]
    sizes: Sequence[int]  # Each item's cost, in tokens.
    is_long: bool
    waiting: list[int]  # The indexes of the items that no worker has taken yet, in ascending order of size.
    results: dict[int, Any] = field(default_factory=dict)  # By the items' indexes.
    completion: Future[None] = field(default_factory=Future)


class _Item(NamedTuple):
    """One item of a call."""

    call: _PendingCall
    position: int  # Its index among the call's items.

    @property
    def size(self) -> int:
        return self.call.sizes[self.position]

    def as_job(self) -> Job:
        return Job(self.call.key, self.call.items[self.position])


_Items = dict[int, _Item]  # By ticket: a number that stands for the item between the scheduler and a worker.


class _Turn(NamedTuple):
    """What a worker is told at the start of a turn."""

    added: _Items
    dropped: set[int]  # The tickets of items whose calls have failed or been cancelled.
    threads: int


class Scheduler:
    """The queue of calls, with a thread for each worker that feeds it from the queue.

    A worker takes one short turn after another. It gets new items before each turn, and returns the finished items
    after it. It has at most `batch_tokens` of short calls' items at a time, and as many again of long calls' items.
    """

    def __init__(self, workers: Sequence[Worker], batch_tokens: int, on_batch: Callable[[BatchKey, int], None]) -> None:
        self._workers = workers
        self._batch_tokens = batch_tokens
        self._on_batch = on_batch

        self._changed = threading.Condition()  # Its lock guards the fields below.
        self._queue: deque[_PendingCall] = deque()
        self._running: dict[Worker, _Items] = {worker: {} for worker in workers}
        self._tickets = itertools.count()
        self._peak_calls = 0
        self._last_turn_was_long = False
        self._is_closed = False

        for worker in workers:
            threading.Thread(target=self._dispatch, args=[worker], name="dragoman-dispatch", daemon=True).start()

    def run(self, client: Client, key: BatchKey, items: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        """Queue the items, and wait for the result of each."""
        if not items:
            return []
        by_size = sorted(range(len(items)), key=sizes.__getitem__)
        call = _PendingCall(client, key, items, sizes, is_long=sum(sizes) > self._batch_tokens, waiting=by_size)
        with self._changed:
            if client.has_left or self._is_closed:
                raise ClientLeftError
            self._queue.append(call)
            self._changed.notify_all()
        call.completion.result()
        return [call.results[index] for index in range(len(items))]

    def cancel(self, client: Client) -> None:
        """Drop a client's calls. Their sentences leave the engines at the next turn."""
        with self._changed:
            client.has_left = True
            for call in self._running_calls().union(self._queue):
                if call.client is client:
                    self._fail(call, ClientLeftError())

    @property
    def is_working(self) -> bool:
        return not all(worker.has_failed for worker in self._workers)

    def close(self) -> None:
        """Fail the queued calls, and let each thread end once its worker has nothing left."""
        with self._changed:
            self._is_closed = True
            for call in list(self._queue):
                self._fail(call, ClientLeftError())
            self._changed.notify_all()

    def _dispatch(self, worker: Worker) -> None:
        """Give a worker its turns until the scheduler is closed. This runs in the worker's own thread."""
        running = self._running[worker]
        while True:
            with self._changed:
                self._changed.wait_for(lambda: running or self._queue or self._is_closed)
                if self._is_closed and not running:
                    return
                turn = self._plan_turn(worker)
            self._run_turn(worker, turn)

    def _run_turn(self, worker: Worker, turn: _Turn) -> None:
        """Have a worker take a turn, during which the lock is free, and pass on its results or its error."""
        running = self._running[worker]
        start_time = time.perf_counter()
        jobs = {ticket: item.as_job() for ticket, item in turn.added.items()}
        try:
            results = worker.take_turn(jobs, turn.dropped, turn.threads)
        except Exception as error:  # It is raised again in each request's thread.
            with self._changed:
                for item in running.values():
                    self._fail(item.call, error)
                running.clear()
            return

        for key, item_count in Counter(job.key for job in jobs.values()).items():
            self._on_batch(key, item_count)
        seconds = time.perf_counter() - start_time
        with self._changed:
            completed_calls = self._deliver(running, results)
            if completed_calls > 1 and not running:
                self._linger(completed_calls, seconds)

    # The methods below are called with the lock held.

    def _plan_turn(self, worker: Worker) -> _Turn:
        """Drop a worker's items that nobody waits for any more, and give it new ones from the queue."""
        running = self._running[worker]
        dropped = {ticket for ticket, item in running.items() if item.call.completion.done()}
        for ticket in dropped:
            del running[ticket]
        added = {next(self._tickets): item for item in self._take_items(running)}
        running.update(added)

        threads = worker.threads
        busy_workers = sum(1 for items in self._running.values() if items)
        if busy_workers <= 1 and not self._queue:  # No other worker needs its cores.
            threads *= len(self._workers)
        return _Turn(added, dropped, threads)

    def _take_items(self, running: _Items) -> list[_Item]:
        """Take some short calls from the queue, and then some items of the next long call."""
        if not self._queue:
            return []
        items = self._take_short_calls(running)
        long_call = next((call for call in self._queue if call.is_long), None)
        # After a turn with a long call, the short calls get the next turn to themselves.
        if long_call is None or (items and self._last_turn_was_long):
            self._last_turn_was_long = False
            return items
        self._last_turn_was_long = True
        return items + self._take_from_long_call(long_call, running)

    def _take_short_calls(self, running: _Items) -> list[_Item]:
        """Take whole short calls, for as long as they fit, up to one worker's share of all the calls."""
        # The share is of the recent peak, because at any moment some clients are between two requests.
        self._peak_calls = max(len(self._queue) + len(self._running_calls()), self._peak_calls - 1)
        share = math.ceil(self._peak_calls / len(self._workers))
        running_short_calls = {item.call for item in running.values() if not item.call.is_long}
        max_new_calls = max(0, share - len(running_short_calls))

        short_calls = [call for call in self._queue if not call.is_long]
        room = self._room(running, is_long=False)
        items: list[_Item] = []
        for call in short_calls[:max_new_calls]:
            room -= sum(call.sizes)
            if room < 0:
                break
            self._queue.remove(call)
            items.extend(_Item(call, index) for index in call.waiting)
        return items

    def _take_from_long_call(self, call: _PendingCall, running: _Items) -> list[_Item]:
        """Take a long call's largest items, for as long as they fit, and send it to the back of the queue."""
        room = self._room(running, is_long=True)
        items = []
        while call.waiting:
            largest = _Item(call, call.waiting[-1])
            is_batch_empty = room == self._batch_tokens  # Then it takes an item of any size.
            if largest.size > room and not is_batch_empty:
                break
            call.waiting.pop()
            items.append(largest)
            room -= largest.size

        if items:
            self._queue.remove(call)
            if call.waiting:
                self._queue.append(call)
        return items

    def _room(self, running: _Items, is_long: bool) -> int:
        """Return how many more tokens of long calls, or of short calls, a worker can take."""
        return self._batch_tokens - sum(item.size for item in running.values() if item.call.is_long == is_long)

    def _running_calls(self) -> set[_PendingCall]:
        return {item.call for running in self._running.values() for item in running.values()}

    def _deliver(self, running: _Items, results: dict[int, Any]) -> int:
        """Give each result to its call, and return the number of calls that this completes."""
        completed_calls = 0
        for ticket, result in results.items():
            call, index = running.pop(ticket)
            call.results[index] = result
            if len(call.results) == len(call.items) and not call.completion.done():
                call.completion.set_result(None)
                completed_calls += 1
        return completed_calls

    def _linger(self, expected_calls: int, turn_seconds: float) -> None:
        """Wait a moment for the clients that were just answered to call again.

        Under --fast, the first client to come back would otherwise get a batch to itself while the other clients
        waited.
        """
        timeout = min(LINGER_SHARE * turn_seconds, MAX_LINGER_SECONDS)
        self._changed.wait_for(lambda: len(self._queue) >= expected_calls, timeout)

    def _fail(self, call: _PendingCall, error: Exception) -> None:
        if call in self._queue:
            self._queue.remove(call)
        if not call.completion.done():
            call.completion.set_exception(error)
