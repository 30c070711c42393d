"""Run a network forwards and backwards on padded batches, and sum the gradients."""

from collections.abc import Sequence
from contextlib import nullcontext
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
from dragoman.training.step import compute_dtype


@dataclass
class Sums:
    """The sums over one worker's batches."""

    loss: Tensor
    gradients: list[Tensor] = field(default_factory=list)
    flops: int = 0
    warnings: list[str] = field(default_factory=list)  # For the caller to log, as a worker's process can't.


class PaddedPasses:
    """Threads can share these passes. With `pieces`, the softmax is sampled."""

    def __init__(
        self,
        network: EncoderDecoder,
        config: TrainingConfig,
        largest_batch: int,
        compiled: bool,
        pieces: PieceSampler | None,
    ) -> None:
        self._network = network
        self._config = config
        self._pieces = pieces
        self._parameters: Sequence[Tensor] = list(network.parameters())
        self._device = network.embedding.weight.device
        self._dtype = compute_dtype(network, config)
        copies = 2 if config.r_drop else 1
        self._eager = EagerForward(network, self._dtype, copies * largest_batch, config.seed)
        self._forward = CompiledForward(network, self._dtype) if compiled else self._eager
        self._limit = PassLimit("pair")

    def add(
        self, sums: Sums, batch: Batch, step_tokens: int, seed: str, exchange: GradientExchange | None = None
    ) -> None:
        """Add a batch to the sums, in halves if it is too large. An `exchange` gets each gradient once it is ready."""
        if self._limit.allows(batch):
            try:
                with exchange.during_backward(self._parameters, sums.gradients) if exchange else nullcontext():
                    return self._add_whole(sums, batch, step_tokens, seed)
            except CompilationError as error:
                sums.warnings.append(f"{error} Training goes on without it.")
                self._forward = self._eager
                return self.add(sums, batch, step_tokens, seed)
            except RuntimeError as error:
                sums.warnings.append(self._limit.lower(batch, error))
        # Only now, outside the handler, are a failed pass's tensors free.
        for index, half in enumerate(batch.halves()):
            self.add(sums, half, step_tokens, f"{seed} {index}")
        return None

    def _add_whole(self, sums: Sums, batch: Batch, step_tokens: int, seed: str) -> None:
        real = np.flatnonzero(batch.target != self._network.pad_id)
        if self._config.r_drop:  # Each sentence runs twice, and the loss takes a token's two states as neighbours.
            real = np.column_stack([real, real + batch.target.size]).ravel()
            batch = Batch(np.tile(batch.source, (2, 1)), np.tile(batch.target, (2, 1)))
            step_tokens *= 2
        source, target, rows = map(self._on_device, (batch.source, batch.target, real))
        sample = self._pieces.sample(batch.target.ravel()[real], seed) if self._pieces else None
        with without_cudnn_attention(self._device), self._forward.states(source, target, seed) as (states, flops):
            loss = self._loss(states.flatten(0, 1).index_select(0, rows), target.flatten()[rows], sample) / step_tokens
            gradients = list(torch.autograd.grad(loss, self._parameters))

        if sums.gradients and has_operator("foreach_add"):
            torch._foreach_add_(sums.gradients, gradients)
        else:
            sums.gradients = list(map(torch.add, sums.gradients, gradients)) or gradients
        sums.loss += loss.detach()
        pieces, width = self._network.embedding.weight.shape
        logits = rounded_rows(len(real), self._device, self._dtype), len(sample.pieces) if sample else pieces
        sums.flops += TRAINING_PASSES * (flops + product_flops(width + self._network.config.output_bias, *logits))

    def _loss(self, states: Tensor, targets: Tensor, sample: Sample | None) -> Tensor:
        config = self._config
        weight = self._network.output_weight
        bias: Tensor | None = self._network.output_bias
        stands_for = None
        if sample:
            pieces, stands_for, targets = map(self._on_device, sample)
            weight = weight.index_select(0, pieces)
            bias = None if bias is None else bias.index_select(0, pieces)
        return smoothed_loss(
            states, weight, targets, config.label_smoothing, self._dtype, bias, stands_for, config.r_drop
        )

    def _on_device(self, ids: NDArray[Any]) -> Tensor:
        if self._device.type == "cuda":  # From memory that isn't pinned, a copy waits for all that the GPU has to do.
            return torch.from_numpy(ids).pin_memory().to(self._device, non_blocking=True)
        return torch.from_numpy(ids).to(self._device)
