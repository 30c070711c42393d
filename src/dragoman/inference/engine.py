"""Continuous batching: a finished sentence leaves the batch, and a waiting one takes its slot."""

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

# While others wait, newcomers are let in only if they are this share of those under way, to give the encoder a batch.
MIN_NEW_SHARE = 0.25


class Capacity(NamedTuple):
    rows: int = 512  # The sentences times the beam.
    tokens: int = 8192  # The sentences times the longest source.
    target_tokens: float = math.inf  # The rows times the highest length limit.

    def holds(self, sentences: int, beam: int, source_length: int, limit: int) -> bool:
        rows = sentences * beam
        return rows <= self.rows and sentences * source_length <= self.tokens and rows * limit <= self.target_tokens


class Job(NamedTuple):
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
        self._waiting: deque[Job] = deque()
        self._running: dict[int, Job] = {}  # By slot, in order.

    def __bool__(self) -> bool:
        return bool(self._waiting or self._running)

    def add_request(self, key: Hashable, request: Request) -> None:
        self._waiting.append(Job(key, Beam(request, self._config)))

    def abort(self, keys: Set[Hashable]) -> None:
        self._waiting = deque(job for job in self._waiting if job.key not in keys)
        for slot in [slot for slot, job in self._running.items() if job.key in keys]:
            self._release(slot)

    def run(self, requests: Iterable[Request]) -> list[list[Hypothesis]]:
        """Return the hypotheses of each of these requests, which must be the engine's only ones."""
        results: dict[Hashable, list[Hypothesis]] = {}
        for index, request in enumerate(requests):
            self.add_request(index, request)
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
            key, beam = self._release(slot)
            if sequel := beam.sequel():
                self._waiting.appendleft(Job(key, sequel))
            elif beam.found:
                results[key] = beam.found
            else:
                raise DragomanError("The model's scores aren't finite. Train it again at a lower learning rate.")
        return results

    @abstractmethod
    def _start(self, slots: list[int], beams: list[Beam]) -> None:
        """Encode the sources of these beams, which have just taken these slots."""

    @abstractmethod
    def _advance(self) -> list[int]:
        """Add tokens to the open hypotheses. Return the slots whose beams have ended, with `finished` filled in."""

    def _release(self, slot: int) -> Job:
        if self._guidance is not None:
            self._guidance.remove(slot)
        return self._running.pop(slot)

    def _admit(self) -> None:
        admitted = self._admissible()
        if not admitted or len(admitted) < min(len(self._waiting), MIN_NEW_SHARE * len(self._running)):
            return
        beams = [self._waiting.popleft().beam for _ in admitted]
        self._running = dict(sorted((self._running | admitted).items()))
        self._start(list(admitted), beams)
        if self._guidance is not None:
            self._guidance.add(list(admitted), [beam.request for beam in beams])

    def _admissible(self) -> dict[int, Job]:
        """Give the lowest free slots to as many waiting requests as there is room for. One always fits alone."""
        admitted: dict[int, Job] = {}
        if not self._waiting:
            return admitted
        longest, limit = self._largest_request()
        used_slots = max(self._running, default=-1) + 1
        free_slots = (slot for slot in count() if slot not in self._running)
        for job, slot in zip(self._waiting, free_slots, strict=False):
            longest = max(longest, len(job.beam.request.source))
            limit = max(limit, job.beam.request.limit)
            used_slots = max(used_slots, slot + 1)
            if used_slots > 1 and not self._capacity.holds(used_slots, self._config.beam, longest, limit):
                break
            admitted[slot] = job
        return admitted

    def _largest_request(self) -> tuple[int, int]:
        """Return the longest source and the highest length limit among the running requests."""
        requests = [job.beam.request for job in self._running.values()]
        longest = max((len(request.source) for request in requests), default=0)
        return longest, max((request.limit for request in requests), default=0)

    def _likeliest(self, log_probs: Tensor, states: Tensor, rows: Hypotheses) -> tuple[Tensor, Tensor]:
        """Return each row's highest log-probabilities and their tokens, after guidance and the processors."""
        if self._guidance:
            self._guidance(log_probs, states, rows)
        for processor in self._processors:
            processor(log_probs, rows)
        return top_k(log_probs, min(self._config.beam, log_probs.shape[1]))


def next_log_probs(logits: Sequence[Tensor]) -> Tensor:
    """Turn each network's logits, which are overwritten, into the log of their mean probabilities."""
    return log_mean(list(map(_log_softmax, logits)))


def log_mean(log_probs: list[Tensor]) -> Tensor:
    return log_probs[0] if len(log_probs) == 1 else torch.stack(log_probs).logsumexp(dim=0) - math.log(len(log_probs))


def _log_softmax(logits: Tensor) -> Tensor:
    dtype = torch.promote_types(logits.dtype, torch.float32)
    if logits.is_cpu and logits.dtype == dtype:
        return torch.log_softmax(logits, dim=-1, out=logits)
    return logits.log_softmax(dim=-1, dtype=dtype)
