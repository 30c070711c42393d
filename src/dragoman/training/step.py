"""Take one step of training: sum the gradients of some batches, and make one update.

Nothing is read from the device until the step's last line, so a GPU never waits for the host within it.
"""

import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import reduce
from itertools import count
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils import get_total_norm

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import TRAINING_PASSES, product_flops
from dragoman.runtime.devices import bound_mps_cache, has_bfloat16, has_operator
from dragoman.runtime.threads import ThreadPool
from dragoman.storage.tensors import Tensors
from dragoman.training.cpu.matmul import rounded_rows
from dragoman.training.distributed.gradients import GradientExchange, buckets_of
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.forward import CompilationError, CompiledForward, EagerForward, without_cudnn_attention
from dragoman.training.loss import smoothed_loss
from dragoman.training.optimizers import Optimizer, build_optimizers
from dragoman.training.sampled_softmax import PieceSampler, Sample

log = logging.getLogger(__name__)

_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|ALLOC_FAILED")  # Each device has its own words.


@dataclass(frozen=True)
class StepResult:
    loss: float  # Smoothed, for each target token. NaN if it or a gradient wasn't finite: then nothing was updated.
    target_tokens: int
    flops: int


@dataclass
class _Accumulator:
    """The sums over one thread's batches."""

    loss: Tensor
    gradients: list[Tensor] = field(default_factory=list)
    flops: int = 0


class TrainingStep:
    """Update a network. Each thread takes some of the batches, and then a shard of the parameters.

    In a process group, each rank is given its own share of the batches. With `pieces`, the softmax is sampled.
    `new_rows` counts the last rows of each embedding table that were added to a trained model.
    """

    def __init__(
        self,
        network: EncoderDecoder,
        config: TrainingConfig,
        pool: ThreadPool,
        largest_batch: int,
        group: ProcessGroup | None = None,
        compiled: bool = False,
        pieces: PieceSampler | None = None,
        new_rows: Mapping[str, int] = {},
    ) -> None:
        self._network, self._config, self._pool = network, config, pool
        self._names, self._parameters = zip(*network.named_parameters(), strict=True)
        self._device = network.embedding.weight.device
        self.group = group or ProcessGroup(self._device)
        self.dtype = torch.bfloat16 if precision_on(self._device, config) == "bfloat16" else self._parameters[0].dtype
        self._eager = EagerForward(network, self.dtype, largest_batch, config.seed)
        self._forward = CompiledForward(network, self.dtype) if compiled else self._eager
        self._was_compiled, self._buckets = compiled, buckets_of(network)
        self._shards = build_optimizers(network, config, self.dtype, pool.count, new_rows)
        self._optimizers = [optimizer for shard in self._shards for optimizer in shard]
        self._pieces = pieces
        self._too_large = math.inf  # The size of the smallest batch for which memory has run out.

    def state(self) -> Tensors:
        """Return the live tensors that the next step depends on. Copy into them to restore it."""
        weights = {f"weights.{name}": tensor for name, tensor in self._network.state_dict().items()}
        return weights | {f"optimizer.{name}": t for each in self._optimizers for name, t in each.state.items()}

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        """Learn from the batches as if they were one. If `cancelled()` comes true, change nothing and return None."""
        bound_mps_cache(self._device)
        group, exchange = self.group, GradientExchange(self.group, self._buckets)
        (tokens,) = group.sum_counts(sum(batch.target_tokens for batch in batches))
        own = list(zip(count(group.rank, group.size), batches, strict=False))
        threads = max(1, min(self._pool.count, len(own)))
        overlaps = group.size > 1 and threads == 1 and not self._was_compiled  # A graph gives all gradients at once.

        def accumulate(thread: int) -> _Accumulator:
            sums = _Accumulator(self._parameters[0].new_zeros(()))
            for index, batch in own[thread::threads]:
                if cancelled():
                    break
                last_pass = exchange if overlaps and batch is batches[-1] else None
                self._add_or_split(sums, batch, tokens, f"{self._config.seed} {number} {index}", last_pass)
            sums.gradients = sums.gradients or list(map(torch.zeros_like, self._parameters))
            sums.loss = sums.loss.where(get_total_norm(sums.gradients).isfinite(), math.nan)
            return sums

        by_thread = self._pool.map(accumulate, range(threads))
        loss = _total([sums.loss for sums in by_thread])
        parts = list(zip(*(sums.gradients for sums in by_thread), strict=True))
        if group.size > 1:
            if self._was_compiled:  # Another rank may be compiling, for longer than NCCL would wait.
                group.sum_counts(0)
            gradients, loss = exchange.summed(list(map(_total, parts)), loss)
            parts = [(gradient,) for gradient in gradients]
        stops, flops = group.sum_counts(cancelled(), sum(sums.flops for sums in by_thread))
        if stops:
            return None
        if max_norm := self._config.clip_norm:  # Of the whole step's gradient, so only once every part is summed.
            gradients = list(map(_total, parts))
            scale = (max_norm / get_total_norm(gradients)).clamp(max=1)
            parts = [(gradient * scale,) for gradient in gradients]
        named, finite = dict(zip(self._names, parts, strict=True)), loss.isfinite()
        can_skip = self._device.type != "mps"  # There, the fused Adam can't be told to.

        def update(shard: list[Optimizer]) -> None:
            for optimizer in shard:
                optimizer.update([_total(named[name]) for name in optimizer.names], rate, finite)

        self._pool.map(update, self._shards if can_skip or finite else [])
        flops += sum(optimizer.flops for optimizer in self._optimizers)
        return StepResult(loss.where(finite, math.nan).item(), tokens, flops)

    def _add_or_split(
        self, sums: _Accumulator, batch: Batch, step_tokens: int, seed: str, exchange: GradientExchange | None = None
    ) -> None:
        if batch.size < self._too_large or len(batch) == 1:
            try:
                with exchange.during_backward(self._parameters, sums.gradients) if exchange else nullcontext():
                    return self._add_batch(sums, batch, step_tokens, seed)
            except CompilationError as error:
                log.warning(f"{error} Training goes on without it.")
                self._forward = self._eager
                return self._add_or_split(sums, batch, step_tokens, seed)
            except RuntimeError as error:
                if not _OUT_OF_MEMORY.search(str(error)):
                    raise
                if len(batch) == 1:
                    raise DragomanError(
                        f"Memory ran out for one pair of {batch.size} tokens. Free some, or train a smaller model."
                    ) from error
            # Only now, outside the handler, are the failed pass's tensors free.
            self._too_large = min(self._too_large, math.ceil(0.8 * batch.size))
            log.warning(f"Memory ran out for {batch.size:,} tokens. Passes of about that size will be made in halves.")
        for index, half in enumerate(batch.halves()):
            self._add_or_split(sums, half, step_tokens, f"{seed} {index}")
        return None

    def _add_batch(self, sums: _Accumulator, batch: Batch, step_tokens: int, seed: str) -> None:
        real = np.flatnonzero(batch.target != self._network.pad_id)
        source, target, rows = map(self._on_device, (batch.source, batch.target, real))
        sample = self._pieces.sample(batch.target.ravel()[real], seed) if self._pieces else None
        with without_cudnn_attention(source), self._forward.states(source, target, seed) as (states, flops):
            loss = self._loss(states.flatten(0, 1).index_select(0, rows), target.flatten()[rows], sample) / step_tokens
            gradients = list(torch.autograd.grad(loss, self._parameters))

        if sums.gradients and has_operator("foreach_add"):
            torch._foreach_add_(sums.gradients, gradients)
        else:
            sums.gradients = list(map(torch.add, sums.gradients, gradients)) or gradients
        sums.loss += loss.detach()
        pieces, width = self._network.embedding.weight.shape
        logits = rounded_rows(len(real), self._device, self.dtype), len(sample.pieces) if sample else pieces
        sums.flops += TRAINING_PASSES * (flops + product_flops(width + self._network.config.output_bias, *logits))

    def _loss(self, states: Tensor, targets: Tensor, sample: Sample | None) -> Tensor:
        bias: Tensor | None = self._network.output_bias
        weight, stands_for = self._network.output_weight, None
        if sample:
            pieces, stands_for, targets = map(self._on_device, sample)
            weight, bias = weight.index_select(0, pieces), None if bias is None else bias.index_select(0, pieces)
        return smoothed_loss(states, weight, targets, self._config.label_smoothing, self.dtype, bias, stands_for)

    def _on_device(self, ids: NDArray[Any]) -> Tensor:
        if self._device.type == "cuda":  # From memory that isn't pinned, a copy waits for all that the GPU has to do.
            return torch.from_numpy(ids).pin_memory().to(self._device, non_blocking=True)
        return torch.from_numpy(ids).to(self._device)


def precision_on(device: torch.device, config: TrainingConfig) -> Literal["float32", "bfloat16"]:
    if config.precision != "auto":
        return config.precision
    return "bfloat16" if has_bfloat16(device) else "float32"


def _total(tensors: Sequence[Tensor]) -> Tensor:
    """Add the others to the first, in its place."""
    return reduce(Tensor.add_, tensors)
