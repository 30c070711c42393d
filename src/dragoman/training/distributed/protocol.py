"""Rank 0 broadcasts what to build and the token store, once, so workers need no corpus and no disk.

After that it sends only each step's number and learning rate, and every rank makes its own batches.

Rank 0's clock therefore ends a budget of time for all ranks at the same step. While it prepares a corpus or validates,
it exchanges nothing, so it notices a worker's death only afterwards.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager

import numpy as np

from dragoman.config import Record, TrainingConfig
from dragoman.data.sampler import BatchSampler, SamplerConfig
from dragoman.data.token_store import Batch, Integers, TokenStore
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.many_to_many import transformer_class
from dragoman.runtime.interrupts import deferred_interrupts
from dragoman.storage.manifest import Manifest
from dragoman.storage.tensors import Tensors
from dragoman.text.vocabulary import PAD
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import open_step
from dragoman.training.step import StepResult, TrainingStep, precision_on

# Each rank updates its own weights, and different processors round differently, so rank 0 sends its weights and
# optimiser state once in this many steps.
SYNC_STEPS = 1000


class ReplicaConfig(Record):
    """Every rank builds its replica of the model, and its training step, from this."""

    manifest: Manifest
    training: TrainingConfig
    compiled: bool
    new_rows: dict[str, int] = {}  # By embedding table, how many rows were added to a trained model.

    def open_step(
        self, network: EncoderDecoder, sampler: BatchSampler, group: ProcessGroup
    ) -> AbstractContextManager[TrainingStep]:
        return open_step(network, self.training, sampler, group, self.compiled, self.new_rows)


class _ArrayHeader(Record):
    """What a worker must know to receive an array."""

    dtype: str
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: Integers) -> "_ArrayHeader":
        return cls(dtype=array.dtype.str, shape=array.shape)

    def receive(self, group: ProcessGroup) -> Integers:
        array: Integers = np.empty(self.shape, self.dtype)
        group.broadcast_array(array)
        return array


class _Start(Record):
    """The order to start on a model. The three arrays follow it."""

    replica: ReplicaConfig
    sampler: SamplerConfig
    ids: _ArrayHeader
    lengths: _ArrayHeader
    pairs: _ArrayHeader


class _Order(Record):
    """A message from rank 0 to the workers.

    With `start`, it tells them to build a model. With `report`, it ends the run. Otherwise it tells them to take step
    `number` at the learning rate `rate`.
    """

    number: int = 0
    rate: float = 0.0
    sync_first: bool = False
    start: _Start | None = None
    report: str | None = None

    @property
    def is_step(self) -> bool:
        return not self.start and not self.report

    def send(self, group: ProcessGroup) -> None:
        group.broadcast(self.model_dump_json())

    @classmethod
    def receive(cls, group: ProcessGroup) -> "_Order":
        return cls.model_validate_json(group.receive())


@contextmanager
def leading_step(
    network: EncoderDecoder, replica: ReplicaConfig, sampler: BatchSampler, group: ProcessGroup
) -> Iterator[TrainingStep]:
    """Yield rank 0's training step, which makes each of the other ranks take the same step.

    The other ranks must be waiting in `run_worker`. They are first sent `replica`, from which each builds its own copy
    of the model, and the sampler's data. In a group of one, this is just the local step.
    """
    if group.size == 1:
        with replica.open_step(network, sampler, group) as step:
            yield step
        return
    # Rank 0 chooses the precision for all ranks. Left at "auto", ranks with different processors might choose different
    # precisions.
    precision = precision_on(group.device, replica.training)
    training = replica.training.model_copy(update={"precision": precision})
    replica = replica.model_copy(update={"training": training})
    _start_workers(replica, sampler, group)
    with replica.open_step(network, sampler, group) as step:
        yield _LeadingStep(step)


def _start_workers(replica: ReplicaConfig, sampler: BatchSampler, group: ProcessGroup) -> None:
    start = _Start(
        replica=replica,
        sampler=sampler.config,
        ids=_ArrayHeader.of(sampler.store.ids),
        lengths=_ArrayHeader.of(sampler.store.lengths),
        pairs=_ArrayHeader.of(sampler.pairs),
    )
    _Order(start=start).send(group)
    group.broadcast_array(sampler.store.ids)
    group.broadcast_array(sampler.store.lengths)
    group.broadcast_array(sampler.pairs)


class _LeadingStep:
    """A training step that orders the workers to take each step with it."""

    def __init__(self, local_step: TrainingStep) -> None:
        self._local_step = local_step
        self.group = local_step.group
        self.worker_count = local_step.worker_count
        self._is_first = True

    def state(self) -> Tensors:
        return self._local_step.state()

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        sync_first = self._is_first or number % SYNC_STEPS == 0
        _Order(number=number, rate=rate, sync_first=sync_first).send(self.group)
        if sync_first:
            self.group.broadcast_tensors(self.state())
        self._is_first = False
        return self._local_step.step(number, batches, rate, cancelled)


def dismiss_workers(group: ProcessGroup, report: str) -> None:
    """End the workers' part in a run, giving them its report to return."""
    _Order(report=report).send(group)


def run_worker(group: ProcessGroup) -> str:
    """Take rank 0's steps until it sends its report, and return that. SIGTERM here stops the run."""
    order = _Order.receive(group)
    while order.start:
        order = _follow(order.start, group)
    assert order.report
    return order.report


def _follow(start: _Start, group: ProcessGroup) -> _Order:
    """Take the steps of one model, and return the order that comes after them."""
    ids = start.ids.receive(group)
    lengths = start.lengths.receive(group)
    pairs = start.pairs.receive(group)
    sampler = start.sampler.make_sampler(TokenStore(ids, lengths), pairs)
    network = _build_network(start.replica.manifest).to(group.device)

    with start.replica.open_step(network, sampler, group) as step, deferred_interrupts() as interrupt:
        order = _Order.receive(group)
        with closing(sampler.prefetch(order.number, group.rank, group.size)) as step_batches:
            while order.is_step:
                if order.sync_first:
                    group.broadcast_tensors(step.state())
                step.step(order.number, next(step_batches), order.rate, interrupt.is_set)
                order = _Order.receive(group)
    return order


def _build_network(manifest: Manifest) -> EncoderDecoder:
    """Return a network of the manifest's architecture. Its weights come from rank 0, before the first step."""
    architecture = transformer_class(manifest.model)
    return architecture(manifest.model, manifest.vocabulary_size, PAD, manifest.source_vocabulary_size)
