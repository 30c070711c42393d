"""Rank 0 broadcasts what to build and the token store, once, so workers need no corpus and no disk.

After that it sends only each step's number and rate, and every rank makes its own batches.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

import numpy as np

from dragoman.config import Record, TrainingConfig
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Batch, TokenStore
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.many_to_many import transformer_class
from dragoman.runtime.interrupts import deferred_interrupts
from dragoman.runtime.threads import ThreadPool
from dragoman.storage.manifest import Manifest
from dragoman.text.vocabulary import PAD
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.sampled_softmax import piece_sampler
from dragoman.training.step import StepResult, TrainingStep, precision_on

SYNC_STEPS = 1000  # Each rank updates its own weights, and unlike processors round differently.


class ReplicaConfig(Record):
    """Every rank builds its replica of the model, and its training step, from this."""

    manifest: Manifest
    training: TrainingConfig
    compiled: bool
    new_rows: dict[str, int] = {}

    def thread_pool(self, group: ProcessGroup) -> ThreadPool:
        """Make a rank's pool. Compiled code gets one thread, as it draws dropout from a single generator."""
        passes = -(-(self.training.accumulation or 1) // group.size)
        return ThreadPool(group.device, most=1 if self.compiled else passes)


class _Start(Record):
    replica: ReplicaConfig
    arrays: list[tuple[str, tuple[int, ...]]]  # The type and shape of the store's ids, its lengths, and the pairs.
    sampler: tuple[int, int, int, list[tuple[int, float]], float, int]


class _Order(Record):
    """An order is for a step, unless it starts on a model, or has the report that ends the run."""

    number: int = 0
    rate: float = 0.0
    sync_first: bool = False
    start: _Start | None = None
    report: str | None = None


class DistributedStep(TrainingStep):
    """Rank 0's training step has every worker take the same step."""

    def __init__(
        self,
        network: EncoderDecoder,
        replica: ReplicaConfig,
        sampler: BatchSampler,
        pool: ThreadPool,
        group: ProcessGroup,
    ) -> None:
        config = replica.training.model_copy(update={"precision": precision_on(group.device, replica.training)})
        arrays = sampler.store.ids, sampler.store.lengths, sampler.pairs
        described = [(each.dtype.str, each.shape) for each in arrays]
        replica = replica.model_copy(update={"training": config})
        start = _Start(replica=replica, arrays=described, sampler=sampler.arguments)
        group.broadcast(_Order(start=start).model_dump_json())
        for array in arrays:
            group.broadcast_array(array)
        pieces = piece_sampler(config, sampler, replica.manifest.vocabulary_size)
        super().__init__(
            network, config, pool, sampler.largest_batch, group, replica.compiled, pieces, replica.new_rows
        )
        self._is_first = True

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        order = _Order(number=number, rate=rate, sync_first=self._is_first or number % SYNC_STEPS == 0)
        self.group.broadcast(order.model_dump_json())
        if order.sync_first:
            self.group.broadcast_tensors(self.state())
        self._is_first = False
        return super().step(number, batches, rate, cancelled)


def dismiss_workers(group: ProcessGroup, report: str) -> None:
    group.broadcast(_Order(report=report).model_dump_json())


def run_worker(group: ProcessGroup) -> str:
    """Take rank 0's steps until it sends its report, and return that. SIGTERM here stops the run."""
    order = _Order.model_validate_json(group.receive())
    while order.start:
        order = _follow(order.start, group)
    assert order.report
    return order.report


def _follow(start: _Start, group: ProcessGroup) -> _Order:
    """Take the steps of one model, and return the order that comes after them."""
    ids, lengths, pairs = arrays = [np.empty(shape, dtype) for dtype, shape in start.arrays]
    for array in arrays:
        group.broadcast_array(array)
    replica, manifest = start.replica, start.replica.manifest
    sampler = BatchSampler(TokenStore(ids, lengths), pairs, *start.sampler)
    sizes = manifest.vocabulary_size, PAD, manifest.source_vocabulary_size
    network = transformer_class(manifest.model)(manifest.model, *sizes)
    network.to(group.device)
    with replica.thread_pool(group) as pool, deferred_interrupts() as interrupt, ExitStack() as stack:
        pieces, steps = piece_sampler(replica.training, sampler, manifest.vocabulary_size), None
        own = TrainingStep(
            network, replica.training, pool, sampler.largest_batch, group, replica.compiled, pieces, replica.new_rows
        )
        while not ((order := _Order.model_validate_json(group.receive())).report or order.start):
            steps = steps or stack.enter_context(closing(sampler.prefetched(order.number, group.rank, group.size)))
            if order.sync_first:
                group.broadcast_tensors(own.state())
            own.step(order.number, next(steps), order.rate, interrupt.is_set)
    return order
