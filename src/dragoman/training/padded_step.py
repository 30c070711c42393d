"""Take one step of training on padded batches. Each worker makes some of the passes, and then updates a shard.

Workers are threads or forks, with the same result. Nothing is read from the device until the step's last line.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from torch import Tensor

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.runtime.devices import bound_mps_cache
from dragoman.runtime.processes import WorkerDiedError
from dragoman.runtime.threads import ThreadPool
from dragoman.storage.tensors import Tensors
from dragoman.training.cpu.fork_pool import ForkPool
from dragoman.training.distributed.gradients import GradientExchange, gradient_buckets
from dragoman.training.distributed.process_group import ProcessGroup, ProcessGroupError
from dragoman.training.padded_workers import ForkedWorkers, Workers
from dragoman.training.passes import PaddedPasses
from dragoman.training.sampled_softmax import PieceSampler
from dragoman.training.step import StepResult, never_cancelled, seed_batches, state_of

log = logging.getLogger(__name__)


class PaddedStep:
    """A `TrainingStep` for any network on any device.

    With `piece_sampler`, the softmax is sampled. `new_rows` counts the rows that each embedding table of a trained
    model has gained at its end.
    """

    def __init__(
        self,
        network: EncoderDecoder,
        config: TrainingConfig,
        pool: ThreadPool | ForkPool,
        largest_batch: int,
        group: ProcessGroup | None = None,
        compiled: bool = False,
        piece_sampler: PieceSampler | None = None,
        new_rows: Mapping[str, int] = {},
    ) -> None:
        self._network = network
        self._config = config
        self._device = network.embedding.weight.device
        self._is_compiled = compiled
        self._buckets = gradient_buckets(network)
        self.group = group or ProcessGroup(self._device)
        self.worker_count = pool.count

        passes = PaddedPasses(network, config, largest_batch, compiled, piece_sampler)
        self.dtype = passes.dtype
        self._workers: Workers
        if isinstance(pool, ForkPool):
            self._workers = ForkedWorkers(pool, network, config, passes, new_rows)
        else:
            self._workers = Workers(pool, network, config, passes, new_rows)

    def state(self) -> Tensors:
        return state_of(self._network, self._workers.optimizers)

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = never_cancelled
    ) -> StepResult | None:
        bound_mps_cache(self._device)
        (step_tokens,) = self.group.sum_counts(sum(batch.target_token_count for batch in batches))
        busy_workers = max(1, min(self.worker_count, len(batches)))
        exchange = GradientExchange(self.group, self._buckets)
        early_exchange = exchange if self._can_send_during_backward(busy_workers) else None

        seeded_batches = seed_batches(batches, self._config.seed, number, self.group)
        shares = [seeded_batches[worker::busy_workers] for worker in range(busy_workers)]
        with _if_a_worker_dies(ProcessGroupError):  # The last step's state is still whole, and can be saved.
            report = self._workers.run_passes(shares, step_tokens, cancelled, early_exchange)
        for warning in report.warnings:
            log.warning(warning)

        contributors = busy_workers
        if self.group.size > 1:
            self._sum_over_ranks(exchange, contributors)
            contributors = 1
        cancelled_ranks, flops = self.group.sum_counts(cancelled(), report.flops)
        if cancelled_ranks:
            return None

        with _if_a_worker_dies(DragomanError):
            self._workers.update(contributors, rate)
        flops += sum(optimizer.flops for optimizer in self._workers.optimizers)
        return StepResult(_finite_or_nan(self._workers.loss), step_tokens, flops)

    def _can_send_during_backward(self, busy_workers: int) -> bool:
        """Tell whether gradients can go to other ranks one by one. A compiled graph gives all of them at once."""
        return self.group.size > 1 and busy_workers == 1 and not self._is_compiled

    def _sum_over_ranks(self, exchange: GradientExchange, contributors: int) -> None:
        """Leave the sums over all workers of all ranks with the first worker."""
        if self._is_compiled:  # Another rank may be compiling, for longer than NCCL would wait.
            self.group.wait_for_all()
        rank_gradients = self._workers.sum_gradients(contributors)
        gradients, loss = exchange.finish(rank_gradients, self._workers.loss.clone())
        self._workers.replace_sums(gradients, loss)


def _finite_or_nan(loss: Tensor) -> float:
    return loss.where(loss.isfinite(), math.nan).item()


@contextmanager
def _if_a_worker_dies(error_class: type[DragomanError]) -> Iterator[None]:
    try:
        yield
    except WorkerDiedError as error:
        raise error_class(
            "Another process of this run has stopped. Repeat the command to resume. If memory ran out, use fewer "
            "cores, as by OMP_NUM_THREADS=2."
        ) from error
