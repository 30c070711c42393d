"""Feed the sentences of many requests to the workers' engines, and take turns between the long ones."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

from dragoman.inference.requests import Hypothesis, IdPair, Request, SearchConfig
from dragoman.server.limits import RefusalError
from dragoman.server.workers import BackendKey, BatchKey, Worker
from dragoman.text.alignment import AlignmentMatrix

# The most source tokens times the beam that a worker has in hand: once for short calls, and once for long ones.
CPU_BATCH_TOKENS, ACCELERATOR_BATCH_TOKENS = 2048, 16_384
# A worker that has run dry waits for its clients to come back: for this share of its last turn, or these seconds.
LINGER_SHARE, MAX_LINGER_SECONDS = 0.5, 0.1


class Client:
    """A client stands for one request, whose calls can be cancelled together."""

    has_left = False


@dataclass(eq=False)
class _Call:
    client: Client
    key: BatchKey
    items: Sequence[Any]
    sizes: Sequence[int]
    is_long: bool
    waiting: list[int]  # The items that no worker has taken yet, the largest last.
    results: dict[int, Any] = field(default_factory=dict)
    done: Future[None] = field(default_factory=Future)


_Items = dict[int, tuple[_Call, int]]  # By ticket: each item's call, and its index in that call.


class Scheduler:
    """Each worker takes one short turn after another. It gets new items before each, and gives finished ones after."""

    def __init__(self, workers: Sequence[Worker], batch_tokens: int, on_batch: Callable[[BatchKey, int], None]) -> None:
        self._workers, self._batch_tokens, self._on_batch = workers, batch_tokens, on_batch
        self._queue: deque[_Call] = deque()
        self._in_hand: dict[Worker, _Items] = {worker: {} for worker in workers}
        self._peak_calls = 0  # The recent peak is used, as at any moment some clients are between two requests.
        self._tickets, self._after_long, self._closed = count(), False, False
        self._changed = threading.Condition()
        for worker in workers:
            threading.Thread(target=self._dispatch, args=[worker], name="dragoman-dispatch", daemon=True).start()

    def run(self, client: Client, key: BatchKey, items: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        """Queue the items, and wait for the result of each."""
        if not items:
            return []
        order = sorted(range(len(items)), key=sizes.__getitem__)
        call = _Call(client, key, items, sizes, sum(sizes) > self._batch_tokens, order)
        with self._changed:
            if client.has_left or self._closed:
                raise client_left()
            self._queue.append(call)
            self._changed.notify_all()
        call.done.result()
        return [call.results[index] for index in range(len(items))]

    def cancel(self, client: Client) -> None:
        """Drop a client's calls. Their sentences leave the engines at the next turn."""
        with self._changed:
            client.has_left = True
            for call in [call for call in {*self._queue, *self._calls_in_hand()} if call.client is client]:
                self._fail(call, client_left())

    @property
    def is_working(self) -> bool:
        return not all(worker.has_failed for worker in self._workers)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for call in list(self._queue):
                self._fail(call, client_left())
            self._changed.notify_all()

    def _dispatch(self, worker: Worker) -> None:
        in_hand = self._in_hand[worker]
        while True:
            with self._changed:
                self._changed.wait_for(lambda: in_hand or self._queue or self._closed)
                if self._closed and not in_hand:
                    return
                dropped = {ticket for ticket, (call, _) in in_hand.items() if call.done.done()}
                for ticket in dropped:
                    del in_hand[ticket]
                in_hand.update(new := self._take(in_hand))
                is_alone = not self._queue and sum(map(bool, self._in_hand.values())) < 2
            began, threads = time.perf_counter(), worker.threads * (len(self._workers) if is_alone else 1)
            try:
                added = {ticket: (call.key, call.items[index]) for ticket, (call, index) in new.items()}
                results = worker.take_turn(added, dropped, threads)
            except Exception as error:  # It is raised again in each request's thread.
                with self._changed:
                    while in_hand:
                        self._fail(in_hand.popitem()[1][0], error)
                continue
            for key, number in Counter(key for key, _ in added.values()).items():
                self._on_batch(key, number)
            self._finish(in_hand, results, time.perf_counter() - began)

    def _take(self, in_hand: _Items) -> _Items:
        """Take short calls whole, up to one worker's share of all calls, and then some items of the next long one."""
        if not self._queue:
            return {}
        self._peak_calls = max(len(self._queue) + len(self._calls_in_hand()), self._peak_calls - 1)
        own = {call for call, _ in in_hand.values() if not call.is_long}
        share, taken = math.ceil(self._peak_calls / len(self._workers)) - len(own), list[tuple[_Call, int]]()
        room = self._room(in_hand, is_long=False)
        for call in [call for call in self._queue if not call.is_long][: max(0, share)]:
            if (room := room - sum(call.sizes)) < 0:
                break
            self._queue.remove(call)
            taken += ((call, index) for index in call.waiting)
        long = next((call for call in self._queue if call.is_long), None)
        # After a long call's turn, short ones get the next to themselves.
        self._after_long = bool(long and not (taken and self._after_long))
        if long and self._after_long:
            room, before = self._room(in_hand, is_long=True), len(taken)
            while long.waiting and (long.sizes[long.waiting[-1]] <= room or room == self._batch_tokens):
                room -= long.sizes[long.waiting[-1]]
                taken.append((long, long.waiting.pop()))
            if len(taken) > before:
                self._queue.remove(long)
                self._queue += [long] if long.waiting else []
        return dict(zip(islice(self._tickets, len(taken)), taken, strict=True))

    def _room(self, in_hand: _Items, is_long: bool) -> int:
        return self._batch_tokens - sum(call.sizes[i] for call, i in in_hand.values() if call.is_long == is_long)

    def _calls_in_hand(self) -> set[_Call]:
        return {call for in_hand in self._in_hand.values() for call, _ in in_hand.values()}

    def _finish(self, in_hand: _Items, results: dict[int, Any], seconds: float) -> None:
        with self._changed:
            answered = 0
            for ticket, result in results.items():
                call, index = in_hand.pop(ticket)
                call.results[index] = result
                if len(call.results) == len(call.items) and not call.done.done():
                    call.done.set_result(None)
                    answered += 1
            # Else, under --fast, the first client to come back would get a batch to itself while the others waited.
            if answered > 1 and not in_hand:
                patience = min(LINGER_SHARE * seconds, MAX_LINGER_SECONDS)
                self._changed.wait_for(lambda: len(self._queue) >= answered, patience)

    def _fail(self, call: _Call, error: Exception) -> None:
        if call in self._queue:
            self._queue.remove(call)
        if not call.done.done():
            call.done.set_exception(error)


def client_left() -> RefusalError:
    """Return the error for a client that has left. Nobody reads it, and its status is the one that nginx logs."""
    return RefusalError(499, "The client has left.")


@dataclass(frozen=True)
class RemoteBackend:
    """A backend that sends one client's calls through the scheduler to the workers."""

    scheduler: Scheduler
    key: BackendKey
    client: Client

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        sizes = [config.beam * len(request.source) for request in requests]
        return self.scheduler.run(self.client, BatchKey(self.key, "translate", (config,)), requests, sizes)

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[float]:
        return self.scheduler.run(self.client, BatchKey(self.key, "log_probabilities"), pairs, _sizes(pairs))

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        return self.scheduler.run(self.client, BatchKey(self.key, "align", (prefix, rough)), pairs, _sizes(pairs))


def _sizes(pairs: Sequence[IdPair]) -> list[int]:
    return [max(map(len, pair)) for pair in pairs]
