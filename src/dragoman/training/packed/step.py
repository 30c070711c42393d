"""Take one step of training on packed batches. It is a graph for each pass, and one for the update.

The passes run a working copy of the network, wholly in bfloat16 where the card has it. Their gradients are summed in
float32, and update the network's own weights. On a CPU the same code runs without graphs. `PaddedStep` is its twin.
"""

import logging
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import cast

import numpy as np
import torch
from torch import Tensor

from dragoman.config import TrainingConfig
from dragoman.data.packing import BatchShape, PackedBatch
from dragoman.data.token_store import Batch
from dragoman.model.copies import cast_copy, has_hooks
from dragoman.model.flops import TRAINING_PASSES, product_flops, states_flops
from dragoman.model.packing import PackedRows
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import has_operator, seeded
from dragoman.runtime.graphs import Graphs, Work
from dragoman.storage.tensors import Tensors
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.forward import CompilationError, compiler_errors
from dragoman.training.optimizers import build_optimizers
from dragoman.training.packed.loss import packed_loss
from dragoman.training.packed.reproducible import make_embeddings_reproducible, reproducible_attention
from dragoman.training.pass_limit import PassLimit
from dragoman.training.step import StepResult, compute_dtype, state_of

log = logging.getLogger(__name__)

COMPILER_OPTIONS = {
    "deterministic": True,  # No kernel that rounds differently is chosen by timing it.
    "triton.mix_order_reduction": False,  # Its fused backward pass for layer norm is slow.
}
MAX_CPU_TOKENS = 4096  # A run from a GPU may be resumed on a CPU, which gives no error when memory runs out.

Loss = Callable[[PackedRows, PackedRows, Tensor], Tensor]


@dataclass
class _Pass:
    inputs: Tensor  # All the arrays of a batch, end to end.
    run: Work
    is_captured: bool = False


class PackedStep:
    """Update a Transformer. The passes for `shapes` are made ready at once, and the first shape's may be compiled."""

    workers = 1

    def __init__(
        self,
        network: Transformer,
        config: TrainingConfig,
        shapes: Sequence[BatchShape],
        group: ProcessGroup | None = None,
        compiled: bool = False,
        new_rows: Mapping[str, int] = {},
        captured: bool = True,
    ) -> None:
        self._network = network
        self._config = config
        self._device = network.embedding.weight.device
        self.group = group or ProcessGroup(self._device)
        dtype = compute_dtype(network, config)
        (self._optimizers,) = build_optimizers(network, config, dtype, 1, new_rows)

        self._working = cast_copy(network, dtype).train()
        make_embeddings_reproducible(self._working)
        weights = dict(network.named_parameters())
        self._weights = [weight.detach() for weight in weights.values()]
        self._working_weights = list(map(self._working.get_parameter, weights))

        # The sums of a step are one tensor, so that ranks exchange them at once: the gradient, and then the loss.
        sizes = [weight.numel() for weight in self._weights]
        self._sums = self._weights[0].new_zeros(sum(sizes) + 1)
        self._gradient, self._loss = self._sums.split([sum(sizes), 1])
        parts = zip(weights.items(), self._gradient.split(sizes), strict=True)
        self._gradients = {name: part.view_as(weight) for (name, weight), part in parts}
        self._token_share = self._sums.new_zeros(())  # One over the step's target tokens.
        self._rate = self._sums.new_zeros(())

        self._graphs = Graphs(self._device, enabled=captured and not has_hooks(network))
        self._plain_loss: Loss = partial(packed_loss, self._working, config)
        self._compiled_losses = {shapes[0].widths: _compiled(self._plain_loss)} if compiled else {}
        self._passes: dict[BatchShape, _Pass] = {}
        self._limit = PassLimit("row", MAX_CPU_TOKENS + 1 if self._device.type == "cpu" else math.inf)

        # All is warmed up before anything is captured, as a graph's memory is no longer free for a warm-up.
        self._loss.fill_(math.nan)  # So the update changes nothing.
        self._graphs.warm_up(self._update)
        for shape in shapes:
            self._parts_that_fit(PackedBatch.empty(shape), seed="")
        self._capture_new_passes()
        self._run_update = self._graphs.capture(self._update)
        self.group.sum_counts(0)  # Another rank may still be compiling, for longer than NCCL would wait.

    def state(self) -> Tensors:
        return state_of(self._network, self._optimizers)

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = lambda: False
    ) -> StepResult | None:
        group = self.group
        (tokens,) = group.sum_counts(sum(batch.target_tokens for batch in batches))
        self._refresh_working_weights()
        self._sums.zero_()
        self._token_share.fill_(1 / tokens)
        self._rate.fill_(rate)
        flops = 0
        for index, batch in zip(count(group.rank, group.size), batches, strict=False):
            if cancelled():
                break
            flops += self._add_batch(cast(PackedBatch, batch), f"{self._config.seed} {number} {index}")
        stops, flops = group.sum_counts(cancelled(), flops)
        if stops:
            return None
        if group.size > 1:
            group.start_sum(self._sums)()
        self._run_update()
        flops += sum(optimizer.flops for optimizer in self._optimizers)
        return StepResult(self._loss.item(), tokens, flops)

    @torch.no_grad()
    def _refresh_working_weights(self) -> None:
        if self._working_weights[0].dtype == self._weights[0].dtype:
            return
        if has_operator("foreach_copy"):
            torch._foreach_copy_(list(self._working_weights), self._weights)
            return
        for working_weight, weight in zip(self._working_weights, self._weights, strict=True):
            working_weight.copy_(weight)

    def _add_batch(self, batch: PackedBatch, seed: str) -> int:
        """Add a batch's gradient and loss to the sums, and return the FLOPs."""
        parts = self._parts_that_fit(batch, seed)
        self._capture_new_passes()
        for part, part_seed in parts:
            its_pass = self._passes[part.shape]
            ids = torch.from_numpy(np.concatenate(part.arrays(), axis=None))
            its_pass.inputs.copy_(ids.pin_memory() if its_pass.inputs.is_cuda else ids, non_blocking=True)
            with seeded(self._device, zlib.crc32(part_seed.encode())):
                its_pass.run()
        return sum(self._flops(part.shape) for part, _ in parts)

    def _parts_that_fit(self, batch: PackedBatch, seed: str) -> list[tuple[PackedBatch, str]]:
        """Halve a batch until there is a pass for each part, and return the parts with their seeds."""
        if batch.shape not in self._passes and self._limit.allows(batch):
            self._prepare(batch)
        if batch.shape in self._passes:
            return [(batch, seed)]
        first, second = cast(list[PackedBatch], batch.halves())
        return self._parts_that_fit(first, f"{seed} 0") + self._parts_that_fit(second, f"{seed} 1")

    def _capture_new_passes(self) -> None:
        for its_pass in self._passes.values():
            if not its_pass.is_captured:
                its_pass.run = self._graphs.capture(its_pass.run)
                its_pass.is_captured = True

    def _prepare(self, batch: PackedBatch) -> None:
        """Warm up a pass for batches of this one's shape, unless memory runs out."""
        shape = batch.shape
        inputs = torch.zeros(sum(array.size for array in batch.arrays()), dtype=torch.int32, device=self._device)
        compute = partial(self._gradients_and_loss, inputs, shape)

        def add_to_sums() -> None:
            gradients, loss = compute()
            self._gradient += torch.cat([gradient.flatten() for gradient in gradients])
            self._loss += loss

        try:
            with seeded(self._device, 0), compiler_errors():
                self._graphs.warm_up(compute)
            self._passes[shape] = _Pass(inputs, add_to_sums)
        except CompilationError as error:
            log.warning(f"{error} Training goes on without it.")
            self._compiled_losses.clear()
            self._prepare(batch)
        except RuntimeError as error:
            log.warning(self._limit.lower(batch, error))

    def _gradients_and_loss(self, inputs: Tensor, shape: BatchShape) -> tuple[Sequence[Tensor], Tensor]:
        source, target, labels = _unpacked(inputs, shape)
        summed_loss = self._compiled_losses.get(shape.widths, self._plain_loss)
        with torch.enable_grad(), reproducible_attention(self._working, max(shape.widths)):
            loss = summed_loss(source, target, labels) * self._token_share
            return torch.autograd.grad(loss, self._working_weights), loss.detach()

    def _update(self) -> None:
        norm = torch.linalg.vector_norm(self._gradient)
        is_finite = (norm + self._loss.sum()).isfinite()
        if self._config.clip_norm:
            self._gradient *= (self._config.clip_norm / norm).clamp(max=1)
        for optimizer in self._optimizers:
            optimizer.update([self._gradients[name] for name in optimizer.names], self._rate, is_finite)
        self._loss.masked_fill_(~is_finite, math.nan)

    def _flops(self, shape: BatchShape) -> int:
        pieces, d_model = self._network.output_weight.shape
        row_flops = states_flops(self._network.config, *shape.widths) + product_flops(
            shape.target_width, d_model, pieces
        )
        copies = 2 if self._config.r_drop else 1
        return TRAINING_PASSES * copies * shape.rows * row_flops


def _unpacked(inputs: Tensor, shape: BatchShape) -> tuple[PackedRows, PackedRows, Tensor]:
    """Return the encoder's rows, the decoder's rows and the labels, of a batch whose arrays lie end to end."""
    source_size = 3 * shape.rows * shape.source_width
    source = inputs[:source_size].view(3, shape.rows, -1)
    *target, labels = inputs[source_size:].view(4, shape.rows, -1)
    return PackedRows(*map(Tensor.long, source)), PackedRows(*map(Tensor.long, target)), labels.long()


def _compiled(loss: Loss) -> Loss:
    known = torch._inductor.list_options()
    options = {name: value for name, value in COMPILER_OPTIONS.items() if name in known}
    return torch.compile(loss, fullgraph=True, dynamic=False, options=dict(options))
