"""Run a network forwards and backwards on padded batches, and sum the gradients."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import TRAINING_PASSES, product_flops
from dragoman.runtime.devices import has_operator, without_cudnn_attention
from dragoman.training.cpu.matmul import rounded_rows
from dragoman.training.distributed.gradients import GradientExchange
from dragoman.training.forward import CompilationError, CompiledForward, EagerForward
from dragoman.training.loss import smoothed_loss
from dragoman.training.pass_limit import PassLimit
from dragoman.training.sampled_softmax import PieceSampler, Sample
from dragoman.training.step import compute_dtype, runs_per_batch


@dataclass
class Sums:
    """The sums over one worker's batches."""

    loss: Tensor
    gradients: list[Tensor] = field(default_factory=list)
    flops: int = 0
    warnings: list[str] = field(default_factory=list)  # The caller logs them, as a forked worker can't.

    def add_gradients(self, gradients: list[Tensor]) -> None:
        if not self.gradients:
            self.gradients = gradients
        elif has_operator("foreach_add"):
            torch._foreach_add_(self.gradients, gradients)
        else:
            self.gradients = [total + gradient for total, gradient in zip(self.gradients, gradients, strict=True)]


class PaddedPasses:
    """This runs a network's passes, and several threads may use it at once. With `sampler`, the softmax is sampled."""

    def __init__(
        self,
        network: EncoderDecoder,
        config: TrainingConfig,
        largest_batch: int,
        compiled: bool,
        sampler: PieceSampler | None,
    ) -> None:
        self._network = network
        self._config = config
        self._sampler = sampler
        self._parameters: Sequence[Tensor] = list(network.parameters())
        self._device = network.embedding.weight.device
        self.dtype = compute_dtype(network, config)
        self._limit = PassLimit("pair")
        self._eager_forward = EagerForward(network, self.dtype, runs_per_batch(config) * largest_batch, config.seed)
        self._forward: EagerForward | CompiledForward = self._eager_forward
        if compiled:
            self._forward = CompiledForward(network, self.dtype)

    def add(
        self, sums: Sums, batch: Batch, step_tokens: int, seed: str, exchange: GradientExchange | None = None
    ) -> None:
        """Add a batch to the sums, in halves if it is too large. An `exchange` gets each gradient once it is ready."""
        if self._limit.allows(batch):
            try:
                if exchange is None:
                    self._add_in_one_pass(sums, batch, step_tokens, seed)
                else:
                    with exchange.during_backward(self._parameters, sums.gradients):
                        self._add_in_one_pass(sums, batch, step_tokens, seed)
                return
            except CompilationError as error:
                sums.warnings.append(f"{error} Training goes on without it.")
                self._forward = self._eager_forward
                self.add(sums, batch, step_tokens, seed)
                return
            except RuntimeError as error:
                sums.warnings.append(self._limit.lower(batch, error))

        # This stands outside the handler, where the error's traceback would keep the failed pass's tensors alive.
        for index, half in enumerate(batch.halves()):
            self.add(sums, half, step_tokens, f"{seed} {index}")

    def _add_in_one_pass(self, sums: Sums, batch: Batch, step_tokens: int, seed: str) -> None:
        token_indices = np.flatnonzero(batch.target != self._network.pad_id)  # Into the flattened target.
        if self._config.r_drop:
            batch, token_indices = _repeat_for_r_drop(batch, token_indices)
            step_tokens *= 2
        source = self._to_device(batch.source)
        target = self._to_device(batch.target)
        device_indices = self._to_device(token_indices)
        sample = None
        if self._sampler:
            sample = self._sampler.sample(batch.target.ravel()[token_indices], seed)

        with without_cudnn_attention(self._device), self._forward.states(source, target, seed) as (states, flops):
            loss = self._summed_loss(states, target, device_indices, sample) / step_tokens
            gradients = list(torch.autograd.grad(loss, self._parameters, materialize_grads=True))

        sums.add_gradients(gradients)
        sums.loss += loss.detach()
        sums.flops += TRAINING_PASSES * (flops + self._logits_flops(len(token_indices), sample))

    def _summed_loss(self, states: Tensor, target: Tensor, token_indices: Tensor, sample: Sample | None) -> Tensor:
        """Return the loss of the target's tokens that aren't padding."""
        states = states.flatten(0, 1).index_select(0, token_indices)
        labels = target.flatten()[token_indices]
        weight = self._network.output_weight
        bias: Tensor | None = self._network.output_bias
        stands_for = None
        if sample:
            pieces = self._to_device(sample.pieces)
            stands_for = self._to_device(sample.stands_for)
            labels = self._to_device(sample.targets)
            weight = weight.index_select(0, pieces)
            if bias is not None:
                bias = bias.index_select(0, pieces)
        smoothing = self._config.label_smoothing
        return smoothed_loss(states, weight, labels, smoothing, self.dtype, bias, stands_for, self._config.r_drop)

    def _logits_flops(self, token_count: int, sample: Sample | None) -> int:
        piece_count, width = self._network.embedding.weight.shape
        if sample:
            piece_count = len(sample.pieces)
        if self._network.config.output_bias:  # The loss makes it one more column of the weights.
            width += 1
        return product_flops(rounded_rows(token_count, self._device, self.dtype), width, piece_count)

    def _to_device(self, array: NDArray[Any]) -> Tensor:
        if self._device.type == "cuda":  # From memory that isn't pinned, a copy waits for all that the GPU has to do.
            return torch.from_numpy(array).pin_memory().to(self._device, non_blocking=True)
        return torch.from_numpy(array).to(self._device)


def _repeat_for_r_drop(batch: Batch, token_indices: NDArray[np.intp]) -> tuple[Batch, NDArray[np.intp]]:
    """Return the batch twice over, and indices that make each token's two copies neighbours, as the loss needs."""
    paired_indices = np.column_stack([token_indices, token_indices + batch.target.size]).ravel()
    return Batch(np.tile(batch.source, (2, 1)), np.tile(batch.target, (2, 1))), paired_indices
