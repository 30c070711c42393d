"""Continuous batching: a finished sentence leaves the batch, and a waiting one takes its slot.

Every step scores the whole vocabulary. A translation's score must come from the full softmax, so a shortlist for each
sentence would need a second pass, which costs about as much as the shortlist saves.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.errors import DragomanError
from dragoman.inference.beam_search import Beam
from dragoman.inference.guidance import Guidance
from dragoman.inference.logits_processors import LogitsProcessor, top_k
from dragoman.inference.requests import Hypothesis, Request, SearchConfig
from dragoman.inference.rows import Hypotheses

# If not all waiting requests fit, the requests that do fit are admitted only once they number this share of the running
# requests. That gives the encoder a batch, and not one sentence at a time.
MIN_ADMITTED_SHARE = 0.25


class Capacity(NamedTuple):
    """The limits on what an engine runs at once."""

    rows: int = 512  # The sentences times the beam size.
    tokens: int = 8192  # The sentences times the length of the longest source.
    target_tokens: float = math.inf  # The rows times the highest length limit.

    def holds(self, *, sentences: int, beam: int, source_length: int, target_length: int) -> bool:
        rows = sentences * beam
        return (
            rows <= self.rows
            and sentences * source_length <= self.tokens
            and rows * target_length <= self.target_tokens
        )


class KeyedSearch(NamedTuple):
    """A request's search, with the key under which its result is returned."""

    key: Hashable
    beam: Beam


class Engine(ABC):
    """An engine searches with one network, or with the mean of an ensemble's probabilities, for one thread.

    This class has the queue and the slots. A subclass keeps the beams: on the host, or on the device.
    """

    def __init__(
        self, config: SearchConfig, processors: Sequence[LogitsProcessor], capacity: Capacity, guidance: Guidance | None
    ) -> None:
        self._config = config
        self._processors = processors
        self._capacity = capacity
        self._guidance = guidance
        self._waiting: deque[KeyedSearch] = deque()
        self._running: dict[int, KeyedSearch] = {}  # The keys are slots, in ascending order.

    def __bool__(self) -> bool:
        """Return whether the engine has work left."""
        return bool(self._waiting or self._running)

    def add_request(self, key: Hashable, request: Request) -> None:
        """Queue a request. A later `step` returns its result under `key`."""
        self._waiting.append(KeyedSearch(key, Beam(request, self._config)))

    def abort(self, keys: Set[Hashable]) -> None:
        """Drop these requests, whether they are waiting or running."""
        self._waiting = deque(job for job in self._waiting if job.key not in keys)
        for slot in self._slots_of(keys):
            self._release(slot)

    def run(self, requests: Iterable[Request]) -> list[list[Hypothesis]]:
        """Return the hypotheses of each of these requests, on an engine that has no other requests."""
        for index, request in enumerate(requests):
            self.add_request(index, request)
        results: dict[Hashable, list[Hypothesis]] = {}
        while self:
            results |= self.step()
        return [results[index] for index in range(len(results))]

    @torch.inference_mode()
    def step(self) -> dict[Hashable, list[Hypothesis]]:
        """Take the search a little further. Return the n best, best first, of each request that has finished."""
        self._admit()
        if not self._running:
            return {}
        results = {}
        for slot in self._advance():
            job = self._release(slot)
            second_search = job.beam.second_search()
            if second_search:
                self._waiting.appendleft(KeyedSearch(job.key, second_search))
            elif job.beam.results:
                results[job.key] = job.beam.results
            else:
                raise DragomanError("The model's scores aren't finite. Train it again at a lower learning rate.")
        return results

    @abstractmethod
    def _start(self, slots: list[int], beams: list[Beam]) -> None:
        """Encode the sources of these beams, which have just taken these slots."""

    @abstractmethod
    def _advance(self) -> list[int]:
        """Add tokens to the open hypotheses. Return the slots whose beams have ended, with `finished` filled in."""

    def _release(self, slot: int) -> KeyedSearch:
        """Free a slot, and return the job that had it."""
        if self._guidance is not None:
            self._guidance.remove(slot)
        return self._running.pop(slot)

    def _admit(self) -> None:
        """Start the waiting requests that there is room for, if they are enough for a batch."""
        admitted = self._choose_admissions()
        if not admitted:
            return
        if len(admitted) < min(len(self._waiting), MIN_ADMITTED_SHARE * len(self._running)):
            return
        slots = list(admitted)
        beams = [self._waiting.popleft().beam for _ in slots]
        self._running.update(admitted)
        self._sort_running()
        self._start(slots, beams)
        if self._guidance is not None:
            self._guidance.add(slots, [beam.request for beam in beams])

    def _choose_admissions(self) -> dict[int, KeyedSearch]:
        """Pair the lowest free slots with as many waiting requests as there is room for.

        An idle engine always admits one request, however long it is.
        """
        if not self._waiting:
            return {}
        source_length = self._longest_source()
        target_length = self._highest_limit()
        slot_count = self._slot_count()
        free_slots = (slot for slot in count() if slot not in self._running)

        admitted = {}
        for job, slot in zip(self._waiting, free_slots, strict=False):
            request = job.beam.request
            source_length = max(source_length, len(request.source))
            target_length = max(target_length, request.limit)
            slot_count = max(slot_count, slot + 1)
            fits = self._capacity.holds(
                sentences=slot_count, beam=self._config.beam, source_length=source_length, target_length=target_length
            )
            if slot_count > 1 and not fits:
                break
            admitted[slot] = job
        return admitted

    def _sort_running(self) -> None:
        self._running = dict(sorted(self._running.items()))

    def _slots_of(self, keys: Set[Hashable]) -> list[int]:
        return [slot for slot, job in self._running.items() if job.key in keys]

    def _slot_count(self) -> int:
        """Return the number of slots up to the last one in use, counting the free slots below it."""
        return max(self._running, default=-1) + 1

    def _longest_source(self) -> int:
        return max((len(job.beam.request.source) for job in self._running.values()), default=0)

    def _highest_limit(self) -> int:
        return max((job.beam.request.limit for job in self._running.values()), default=0)

    def _likeliest_tokens(self, log_probs: Tensor, states: Tensor, rows: Hypotheses) -> tuple[Tensor, Tensor]:
        """Apply guidance and the processors in place. Return each row's highest log-probabilities and their tokens."""
        if self._guidance:  # Guidance is true only while some running request has examples.
            self._guidance(log_probs, states, rows)
        for processor in self._processors:
            processor(log_probs, rows)
        vocabulary_size = log_probs.shape[1]
        return top_k(log_probs, min(self._config.beam, vocabulary_size))


def ensemble_log_probs(logits: Sequence[Tensor]) -> Tensor:
    """Turn each network's logits, which are overwritten, into the log of their mean probabilities."""
    return log_mean([_log_softmax(network_logits) for network_logits in logits])


def log_mean(log_probs: list[Tensor]) -> Tensor:
    """Return the log of the mean of probabilities that are given as logs."""
    if len(log_probs) == 1:
        return log_probs[0]
    return torch.stack(log_probs).logsumexp(dim=0) - math.log(len(log_probs))


def _log_softmax(logits: Tensor) -> Tensor:
    """Compute the log-softmax in at least float32, and on a CPU in place if the logits have that precision."""
    dtype = torch.promote_types(logits.dtype, torch.float32)
    if logits.is_cpu and logits.dtype == dtype:
        return torch.log_softmax(logits, dim=-1, out=logits)
    return logits.log_softmax(dim=-1, dtype=dtype)
