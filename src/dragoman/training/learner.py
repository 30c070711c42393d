"""One step of training: the gradients of some batches, then one update."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from dragoman.config import TrainingConfig
from dragoman.corpus.store import Batch
from dragoman.hardware import Lanes, has_bfloat16
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import TRAINING_PASSES, product_flops
from dragoman.storage.tensors import Tensors
from dragoman.training.kernels import DropoutMasks, Kernels
from dragoman.training.loss import smoothed_loss
from dragoman.training.optimizers import Optimizer, share_out
from dragoman.training.products import rounded_rows


@dataclass(frozen=True)
class StepResult:
    loss: float  # Smoothed, for each target token. NaN if it or a gradient wasn't finite: then nothing was updated.
    target_tokens: int
    flops: int


@dataclass
class _Sums:
    """What one lane's batches add up to."""

    gradients: list[Tensor] = field(default_factory=list)
    loss: float = 0.0
    flops: int = 0


class Learner:
    """A network with its optimisers. Each lane takes some of a step's batches, and then some of the parameters."""

    def __init__(self, network: EncoderDecoder, config: TrainingConfig, lanes: Lanes, largest_batch: int) -> None:
        self._network, self._config, self._lanes = network, config, lanes
        self._names, self._parameters = zip(*network.named_parameters(), strict=True)
        self._device = network.embedding.weight.device
        fast = config.precision == "bfloat16" or (config.precision == "auto" and has_bfloat16(self._device))
        self.dtype = torch.bfloat16 if fast else network.embedding.weight.dtype
        shape = network.config
        self._masks = DropoutMasks(shape.dropout, largest_batch * shape.d_model, config.seed, self._device)
        self._shares = share_out(network, config, self.dtype, lanes.count)
        self._optimizers = [optimizer for share in self._shares for optimizer in share]

    def state(self) -> Tensors:
        """The live tensors that the next step depends on. Copy into them to restore it."""
        weights = {f"weights.{name}": tensor for name, tensor in self._network.state_dict().items()}
        return weights | {
            f"optimizer.{name}": t for optimizer in self._optimizers for name, t in optimizer.state.items()
        }

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        """Learn from the batches as if they were one. If `cancelled()` comes true first, change nothing: None."""
        tokens = sum(batch.target_tokens for batch in batches)
        lanes = min(self._lanes.count, len(batches))

        def add_up(lane: int) -> _Sums:
            sums = _Sums()
            for index in range(lane, len(batches), lanes):
                if cancelled():
                    return sums
                self._add_batch(sums, batches[index], tokens, seed=f"{self._config.seed} {number} {index}")
            if not torch.stack(torch._foreach_norm(sums.gradients)).isfinite().all():
                sums.loss = math.nan
            return sums

        by_lane = self._lanes.map(add_up, range(lanes))
        if cancelled():
            return None
        loss, flops = sum(sums.loss for sums in by_lane), sum(sums.flops for sums in by_lane)
        if not math.isfinite(loss):
            return StepResult(math.nan, tokens, flops)
        parts = dict(zip(self._names, zip(*(sums.gradients for sums in by_lane), strict=True), strict=True))
        self._lanes.map(lambda share: _update(share, parts, rate), self._shares)
        return StepResult(loss, tokens, flops + sum(optimizer.flops for optimizer in self._optimizers))

    def _add_batch(self, sums: _Sums, batch: Batch, step_tokens: int, seed: str) -> None:
        real = np.flatnonzero(batch.target != self._network.pad_id)
        source, target, rows = (torch.from_numpy(ids).to(self._device) for ids in (batch.source, batch.target, real))
        with Kernels(self.dtype, self._masks, seed) as kernels:
            states = self._network.states(source, target)
        weight, bias = self._network.embedding.weight, self._network.output_bias
        states, target = states.flatten(0, 1).index_select(0, rows), target.flatten()[rows]
        loss = smoothed_loss(states, weight, target, self._config.label_smoothing, self.dtype, bias) / step_tokens

        gradients = list(torch.autograd.grad(loss, self._parameters))
        if sums.gradients:
            torch._foreach_add_(sums.gradients, gradients)
        else:
            sums.gradients = gradients
        sums.loss += loss.item()
        output_flops = product_flops(rounded_rows(len(real), self._device, self.dtype), *weight.shape)
        sums.flops += TRAINING_PASSES * (kernels.flops + output_flops)


def _update(optimizers: list[Optimizer], parts: dict[str, tuple[Tensor, ...]], rate: float) -> None:
    for optimizer in optimizers:
        optimizer.update([sum(parts[name][1:], parts[name][0]) for name in optimizer.names], rate)
