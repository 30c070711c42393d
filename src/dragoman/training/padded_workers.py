"""The workers of a padded step, and the memory through which they pass each other their results.

A step has two rounds. In the first, each worker sums the gradients of its share of the batches. In the second, worker
i adds up all those sums for shard i of the parameters, and updates that shard.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import get_total_norm

from dragoman.config import TrainingConfig
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.runtime.devices import shared_zeros_like
from dragoman.runtime.threads import ThreadPool
from dragoman.storage.tensors import Tensors
from dragoman.training.cpu.fork_pool import ForkPool
from dragoman.training.distributed.gradients import GradientExchange
from dragoman.training.optimizers import build_optimizers
from dragoman.training.passes import PaddedPasses, Sums
from dragoman.training.step import SeededBatch, never_cancelled


class PassReport(NamedTuple):
    flops: int
    warnings: list[str]


class _PassJob(NamedTuple):
    worker: int
    batches: list[SeededBatch]
    step_tokens: int
    cancelled: Callable[[], bool]
    exchange: GradientExchange | None  # It is given the gradients during the last backward pass.


class _UpdateJob(NamedTuple):
    shard: int
    contributors: int  # This many workers, from the first on, hold gradients that are to be summed.
    rate: float


class Workers:
    """Workers that are threads, and so see each other's gradients as they are."""

    def __init__(
        self,
        pool: ThreadPool | ForkPool,
        network: EncoderDecoder,
        config: TrainingConfig,
        passes: PaddedPasses,
        new_rows: Mapping[str, int],
    ) -> None:
        self._pool = pool
        self._passes = passes
        self._clip_norm = config.clip_norm
        self._parameters = dict(network.named_parameters())
        self._shards = build_optimizers(network, config, passes.dtype, pool.count, new_rows)
        self.optimizers = [optimizer for shard in self._shards for optimizer in shard]

        self._gradients_by_worker: list[Tensors] = [{} for _ in range(pool.count)]
        self._loss_by_worker = shared_zeros_like(network.embedding.weight.new_empty(pool.count))
        self._norm_by_shard = shared_zeros_like(self._loss_by_worker)
        self._is_cancelled = shared_zeros_like(torch.tensor(False, device="cpu"))

    @property
    def loss(self) -> Tensor:
        """The step's loss, once the passes have run. It is NaN if a gradient isn't finite."""
        return self._loss_by_worker[0]

    def run_passes(
        self,
        shares: Sequence[list[SeededBatch]],
        step_tokens: int,
        cancelled: Callable[[], bool],
        exchange: GradientExchange | None,
    ) -> PassReport:
        """Have worker i sum the gradients of share i. An `exchange` may be given only with a single share."""
        self._is_cancelled.fill_(False)
        jobs = [
            _PassJob(worker, batches, step_tokens, self._cancel_check(worker, cancelled), exchange)
            for worker, batches in enumerate(shares)
        ]
        reports = self._pool.map(self._run_share, jobs)
        self._loss_by_worker[0] = self._loss_by_worker[: len(shares)].sum()
        warnings = [warning for report in reports for warning in report.warnings]
        return PassReport(sum(report.flops for report in reports), warnings)

    def sum_gradients(self, contributors: int) -> list[Tensor]:
        """Return each parameter's gradient, summed over the first `contributors` workers."""
        return [self._sum_gradient(name, contributors) for name in self._parameters]

    def replace_sums(self, gradients: Sequence[Tensor], loss: Tensor) -> None:
        """Make these the first worker's gradients and the step's loss."""
        self._gradients_by_worker[0] = dict(zip(self._parameters, gradients, strict=True))
        self._loss_by_worker[0] = loss

    def update(self, contributors: int, rate: float) -> None:
        """Update all shards by the gradients of the first `contributors` workers, unless the loss isn't finite."""
        # Elsewhere the optimisers skip such a step on the device, but on MPS the fused Adam can't.
        must_skip = self.loss.is_mps and not self.loss.isfinite()
        if not must_skip:
            self._update_shards(contributors, rate)
        for worker in range(self._pool.count):
            self._free_gradients(worker)

    def _update_shards(self, contributors: int, rate: float) -> None:
        shards = range(self._pool.count)
        if self._clip_norm:  # Clipping needs the norm of the whole gradient, so all shards must be summed first.
            self._pool.map(self._measure_shard, [_UpdateJob(shard, contributors, rate) for shard in shards])
            contributors = 1
        self._pool.map(self._update_shard, [_UpdateJob(shard, contributors, rate) for shard in shards])

    # The next three methods are the jobs, which run in the workers.

    def _run_share(self, job: _PassJob) -> PassReport:
        sums = Sums(loss=self._loss_by_worker.new_zeros(()))
        for number, (batch, seed) in enumerate(job.batches, start=1):
            if job.cancelled():
                self._is_cancelled.fill_(True)
            if self._is_cancelled:
                break
            is_last = number == len(job.batches)
            exchange = job.exchange if is_last else None
            self._passes.add(sums, batch, job.step_tokens, seed, exchange)

        gradients = sums.gradients
        if not gradients:
            gradients = [torch.zeros_like(parameter) for parameter in self._parameters.values()]
        self._loss_by_worker[job.worker] = sums.loss.where(get_total_norm(gradients).isfinite(), math.nan)
        self._publish_gradients(job.worker, dict(zip(self._parameters, gradients, strict=True)))
        return PassReport(sums.flops, sums.warnings)

    def _measure_shard(self, job: _UpdateJob) -> None:
        """Sum a shard's gradients into the first worker's, and record their norm."""
        gradients = [self._sum_gradient(name, job.contributors) for name in self._names_in(job.shard)]
        self._norm_by_shard[job.shard] = get_total_norm(gradients)

    def _update_shard(self, job: _UpdateJob) -> None:
        is_finite = self.loss.isfinite()
        for optimizer in self._shards[job.shard]:
            gradients = [self._sum_gradient(name, job.contributors) for name in optimizer.names]
            if self._clip_norm:
                scale = (self._clip_norm / self._norm_by_shard.norm()).clamp(max=1)
                gradients = [gradient * scale for gradient in gradients]
            optimizer.update(gradients, job.rate, is_finite)

    def _sum_gradient(self, name: str, contributors: int) -> Tensor:
        """Add the other workers' gradients of a parameter to the first worker's, in place, and return that."""
        total = self._gradients_by_worker[0][name]
        for gradients in self._gradients_by_worker[1:contributors]:
            total.add_(gradients[name])
        return total

    def _names_in(self, shard: int) -> list[str]:
        return [name for optimizer in self._shards[shard] for name in optimizer.names]

    # `ForkedWorkers` overrides the next three methods.

    def _cancel_check(self, worker: int, cancelled: Callable[[], bool]) -> Callable[[], bool]:
        """Return what a worker calls to learn whether the step is cancelled."""
        return cancelled

    def _publish_gradients(self, worker: int, gradients: Tensors) -> None:
        """Put a worker's gradients where the other workers can read them."""
        self._gradients_by_worker[worker] = gradients

    def _free_gradients(self, worker: int) -> None:
        self._gradients_by_worker[worker] = {}


class ForkedWorkers(Workers):
    """Workers that are forks, except the first. They see each other's results only in shared memory.

    Each worker keeps the gradients of the shard that it updates, and copies the other gradients to its shared outbox.
    """

    def __init__(
        self,
        pool: ForkPool,
        network: EncoderDecoder,
        config: TrainingConfig,
        passes: PaddedPasses,
        new_rows: Mapping[str, int],
    ) -> None:
        # The weights must move to shared memory before the optimisers take hold of them.
        for parameter in network.parameters():
            parameter.data = shared_zeros_like(parameter).copy_(parameter.detach())
        super().__init__(pool, network, config, passes, new_rows)
        self._outboxes = [self._new_outbox(worker) for worker in range(pool.count)]
        self._gradients_by_worker = list(self._outboxes)
        network.train()  # The forks keep the mode that they start in.
        pool.start(self._run_share, self._measure_shard, self._update_shard)

    def _new_outbox(self, worker: int) -> Tensors:
        kept_names = set(self._names_in(worker))
        return {name: shared_zeros_like(weight) for name, weight in self._parameters.items() if name not in kept_names}

    def _update_shard(self, job: _UpdateJob) -> None:
        super()._update_shard(job)
        self._free_gradients(job.shard)  # The parent can't free a fork's memory for it.

    def _cancel_check(self, worker: int, cancelled: Callable[[], bool]) -> Callable[[], bool]:
        """Only the first worker is in the caller's process and can ask.

        The other workers go by the flag that it sets.
        """
        if worker == 0:
            return cancelled
        return never_cancelled

    def _publish_gradients(self, worker: int, gradients: Tensors) -> None:
        outbox = self._outboxes[worker]
        for name, shared_gradient in outbox.items():
            shared_gradient.copy_(gradients[name])
        self._gradients_by_worker[worker] = gradients | outbox

    def _free_gradients(self, worker: int) -> None:
        self._gradients_by_worker[worker] = self._outboxes[worker]
