"""Take one step of training on padded batches. Each worker makes some of the passes, and then updates a shard.

Workers are threads or forks, with the same result. Nothing is read from the device until the step's last line.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import get_total_norm

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.runtime.devices import bound_mps_cache, shared_zeros_like
from dragoman.runtime.processes import WorkerDiedError
from dragoman.runtime.threads import ThreadPool
from dragoman.storage.tensors import Tensors
from dragoman.training.cpu.fork_pool import ForkPool
from dragoman.training.distributed.gradients import GradientExchange, buckets_of
from dragoman.training.distributed.process_group import ProcessGroup, ProcessGroupError
from dragoman.training.optimizers import build_optimizers
from dragoman.training.passes import PaddedPasses, Sums
from dragoman.training.sampled_softmax import PieceSampler
from dragoman.training.step import StepResult, compute_dtype, state_of

log = logging.getLogger(__name__)


class _Share(NamedTuple):
    worker: int
    batches: list[tuple[str, Batch]]  # Each with its seed.
    step_tokens: int


class _Report(NamedTuple):
    flops: int
    warnings: list[str]


class _Update(NamedTuple):
    shard: int
    parts: int  # The first workers, whose gradients are to be summed.
    rate: float


class PaddedStep:
    """Update any network. `new_rows` counts the last rows of each embedding table that a trained model has gained."""

    def __init__(
        self,
        network: EncoderDecoder,
        config: TrainingConfig,
        pool: ThreadPool | ForkPool,
        largest_batch: int,
        group: ProcessGroup | None = None,
        compiled: bool = False,
        pieces: PieceSampler | None = None,
        new_rows: Mapping[str, int] = {},
    ) -> None:
        self._network = network
        self._config = config
        self._pool = pool
        self._device = network.embedding.weight.device
        self._is_compiled = compiled
        self.group = group or ProcessGroup(self._device)
        self.workers = pool.count
        self.dtype = compute_dtype(network, config)
        self._parameters = dict(network.named_parameters())
        if isinstance(pool, ForkPool):
            for parameter in self._parameters.values():
                parameter.data = shared_zeros_like(parameter).copy_(parameter.detach())
        self._passes = PaddedPasses(network, config, largest_batch, compiled, pieces)
        self._shards = build_optimizers(network, config, self.dtype, pool.count, new_rows)
        self._optimizers = [optimizer for shard in self._shards for optimizer in shard]
        self._buckets = buckets_of(network)

        # What the workers tell each other within a step.
        self._losses = shared_zeros_like(network.embedding.weight.new_empty(pool.count))  # By worker.
        self._norms = shared_zeros_like(self._losses)  # By shard.
        self._is_cancelled = shared_zeros_like(torch.tensor(False, device="cpu"))
        self._gradients: list[Tensors] = [{} for _ in range(pool.count)]
        self._outboxes: list[Tensors] = []  # Where each fork leaves its gradients for the other shards.
        self._cancelled: Callable[[], bool] = lambda: False
        self._exchange: GradientExchange | None = None
        if isinstance(pool, ForkPool):
            self._outboxes = list(map(self._new_outbox, range(pool.count)))
            self._gradients = list(self._outboxes)
            network.train()  # The forks keep the mode that they start in.
            pool.start(self._accumulate, self._sum_and_measure, self._update)

    def state(self) -> Tensors:
        return state_of(self._network, self._optimizers)

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        bound_mps_cache(self._device)
        group = self.group
        (tokens,) = group.sum_counts(sum(batch.target_tokens for batch in batches))
        seeds = (f"{self._config.seed} {number} {index}" for index in count(group.rank, group.size))
        seeded = list(zip(seeds, batches, strict=False))
        parts = max(1, min(self.workers, len(batches)))
        exchange = GradientExchange(group, self._buckets)
        overlaps = group.size > 1 and parts == 1 and not self._is_compiled  # A graph gives all gradients at once.
        self._exchange = exchange if overlaps else None
        self._cancelled = cancelled
        self._is_cancelled.fill_(False)

        shares = [_Share(worker, seeded[worker::parts], tokens) for worker in range(parts)]
        with _if_a_worker_dies(ProcessGroupError):  # The last step's state is still whole, and can be saved.
            reports = self._pool.map(self._accumulate, shares)
        for warning in (warning for report in reports for warning in report.warnings):
            log.warning(warning)
        self._losses[0] = self._losses[:parts].sum()
        if group.size > 1:
            self._sum_over_ranks(exchange, parts)
            parts = 1
        stops, flops = group.sum_counts(cancelled(), sum(report.flops for report in reports))
        if stops:
            return None

        with _if_a_worker_dies(DragomanError):
            self._update_shards(parts, rate)
        self._gradients = list(self._outboxes) or [{} for _ in self._gradients]
        self._exchange = None
        flops += sum(optimizer.flops for optimizer in self._optimizers)
        loss = self._losses[0]
        return StepResult(loss.where(loss.isfinite(), math.nan).item(), tokens, flops)

    def _accumulate(self, share: _Share) -> _Report:
        sums = Sums(self._losses.new_zeros(()))
        for index, (seed, batch) in enumerate(share.batches, start=1):
            if self._cancelled():  # A fork can't ask, and learns it from the worker that can.
                self._is_cancelled.fill_(True)
            if self._is_cancelled:
                break
            exchange = self._exchange if index == len(share.batches) else None
            self._passes.add(sums, batch, share.step_tokens, seed, exchange)
        gradients = sums.gradients or list(map(torch.zeros_like, self._parameters.values()))
        self._losses[share.worker] = sums.loss.where(get_total_norm(gradients).isfinite(), math.nan)
        named = dict(zip(self._parameters, gradients, strict=True))
        if self._outboxes:
            named |= {name: shared.copy_(named[name]) for name, shared in self._outboxes[share.worker].items()}
        self._gradients[share.worker] = named
        return _Report(sums.flops, sums.warnings)

    def _sum_over_ranks(self, exchange: GradientExchange, parts: int) -> None:
        """Leave the sums over all workers of all ranks in the place of the first worker's."""
        if self._is_compiled:  # Another rank may be compiling, for longer than NCCL would wait.
            self.group.sum_counts(0)
        own_sums = [self._summed(name, parts) for name in self._parameters]
        gradients, self._losses[0] = exchange.summed(own_sums, self._losses[0].clone())
        self._gradients[0] = dict(zip(self._parameters, gradients, strict=True))

    def _update_shards(self, parts: int, rate: float) -> None:
        if self._device.type == "mps" and not self._losses[0].isfinite():  # There, the fused Adam can't skip a step.
            return
        if self._config.clip_norm:  # It is of the whole step's gradient, so all shards must be summed first.
            self._pool.map(self._sum_and_measure, [_Update(shard, parts, rate) for shard in range(self.workers)])
            parts = 1
        self._pool.map(self._update, [_Update(shard, parts, rate) for shard in range(self.workers)])

    def _sum_and_measure(self, update: _Update) -> None:
        gradients = [self._summed(name, update.parts) for name in self._names_in(update.shard)]
        self._norms[update.shard] = get_total_norm(gradients)

    def _update(self, update: _Update) -> None:
        is_finite = self._losses[0].isfinite()
        for optimizer in self._shards[update.shard]:
            gradients = [self._summed(name, update.parts) for name in optimizer.names]
            if self._config.clip_norm:
                scale = (self._config.clip_norm / self._norms.norm()).clamp(max=1)
                gradients = [gradient * scale for gradient in gradients]
            optimizer.update(gradients, update.rate, is_finite)
        if self._outboxes:
            self._gradients[update.shard] = self._outboxes[update.shard]

    def _summed(self, name: str, parts: int) -> Tensor:
        """Add the other workers' gradients of a parameter to the first's, in its place."""
        return reduce(Tensor.add_, (gradients[name] for gradients in self._gradients[:parts]))

    def _names_in(self, shard: int) -> list[str]:
        return [name for optimizer in self._shards[shard] for name in optimizer.names]

    def _new_outbox(self, worker: int) -> Tensors:
        own_names = set(self._names_in(worker))
        return {name: shared_zeros_like(weight) for name, weight in self._parameters.items() if name not in own_names}


@contextmanager
def _if_a_worker_dies(kind: type[DragomanError]) -> Iterator[None]:
    try:
        yield
    except WorkerDiedError as error:
        raise kind(
            "Another process of this run has stopped. Repeat the command to resume. If memory ran out, use fewer "
            "cores, as by OMP_NUM_THREADS=2."
        ) from error
