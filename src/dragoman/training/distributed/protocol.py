"""Rank 0 broadcasts what to build and the token store, once, so workers need no corpus and no disk.

After that it sends only each step's number and rate, and every rank makes its own batches.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

import numpy as np

from dragoman.config import Record, TrainingConfig
from dragoman.data.packing import Packing
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Batch, TokenStore
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.many_to_many import transformer_class
from dragoman.runtime.interrupts import deferred_interrupts
from dragoman.storage.manifest import Manifest
from dragoman.storage.tensors import Tensors
from dragoman.text.vocabulary import PAD
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import open_step
from dragoman.training.step import StepResult, TrainingStep, precision_on

SYNC_STEPS = 1000  # Each rank updates its own weights, and unlike processors round differently.


class ReplicaConfig(Record):
    """Every rank builds its replica of the model, and its training step, from this."""

    manifest: Manifest
    training: TrainingConfig
    compiled: bool
    new_rows: dict[str, int] = {}

    def open_step(
        self, network: EncoderDecoder, sampler: BatchSampler, group: ProcessGroup
    ) -> AbstractContextManager[TrainingStep]:
        return open_step(network, self.training, sampler, group, self.compiled, self.new_rows)


class _Start(Record):
    replica: ReplicaConfig
    arrays: list[tuple[str, tuple[int, ...]]]  # The type and shape of the store's ids, its lengths, and the pairs.
    sampler: tuple[int, int, int, list[tuple[int, float]], float, int]
    packing: Packing | None


class _Order(Record):
    """An order is for a step, unless it starts on a model, or has the report that ends the run."""

    number: int = 0
    rate: float = 0.0
    sync_first: bool = False
    start: _Start | None = None
    report: str | None = None


@contextmanager
def leading_step(
    network: EncoderDecoder, replica: ReplicaConfig, sampler: BatchSampler, group: ProcessGroup
) -> Iterator[TrainingStep]:
    """Yield rank 0's training step, which has every other rank take the same step."""
    if group.size > 1:
        config = replica.training.model_copy(update={"precision": precision_on(group.device, replica.training)})
        replica = replica.model_copy(update={"training": config})
        arrays = sampler.store.ids, sampler.store.lengths, sampler.pairs
        described = [(array.dtype.str, array.shape) for array in arrays]
        start = _Start(replica=replica, arrays=described, sampler=sampler.arguments, packing=sampler.packing)
        group.broadcast(_Order(start=start).model_dump_json())
        for array in arrays:
            group.broadcast_array(array)
    with replica.open_step(network, sampler, group) as step:
        yield _LeadingStep(step) if group.size > 1 else step


class _LeadingStep:
    def __init__(self, own_step: TrainingStep) -> None:
        self._own_step = own_step
        self.group = own_step.group
        self.workers = own_step.workers
        self._is_first = True

    def state(self) -> Tensors:
        return self._own_step.state()

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        order = _Order(number=number, rate=rate, sync_first=self._is_first or number % SYNC_STEPS == 0)
        self.group.broadcast(order.model_dump_json())
        if order.sync_first:
            self.group.broadcast_tensors(self.state())
        self._is_first = False
        return self._own_step.step(number, batches, rate, cancelled)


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
    sampler = BatchSampler(TokenStore(ids, lengths), pairs, *start.sampler, packing=start.packing)
    sizes = manifest.vocabulary_size, PAD, manifest.source_vocabulary_size
    network = transformer_class(manifest.model)(manifest.model, *sizes)
    network.to(group.device)
    with replica.open_step(network, sampler, group) as own, deferred_interrupts() as interrupt, ExitStack() as stack:
        steps = None
        while not ((order := _Order.model_validate_json(group.receive())).report or order.start):
            steps = steps or stack.enter_context(closing(sampler.prefetched(order.number, group.rank, group.size)))
            if order.sync_first:
                group.broadcast_tensors(own.state())
            own.step(order.number, next(steps), order.rate, interrupt.is_set)
    return order
