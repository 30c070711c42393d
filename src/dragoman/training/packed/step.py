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
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from dragoman.config import TrainingConfig
from dragoman.data.packing import BatchShape, PackedBatch
from dragoman.data.token_store import Batch
from dragoman.model.copies import cast_copy, has_hooks
from dragoman.model.flops import TRAINING_PASSES, PairFlops, product_flops
from dragoman.model.packing import PackedRows
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import has_operator, temporary_seed
from dragoman.runtime.graphs import Graphs, Work
from dragoman.storage.tensors import Tensors
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.forward import CompilationError, compiler_errors
from dragoman.training.optimizers import build_optimizers
from dragoman.training.packed.loss import packed_loss
from dragoman.training.packed.reproducible import make_embeddings_reproducible, reproducible_attention
from dragoman.training.pass_limit import PassLimit
from dragoman.training.step import StepResult, compute_dtype, never_cancelled, runs_per_batch, seed_batches, state_of

log = logging.getLogger(__name__)

COMPILER_OPTIONS = {
    "deterministic": True,  # No kernel that rounds differently is chosen by timing it.
    "triton.mix_order_reduction": False,  # Its fused backward pass for layer norm is slow.
}
MAX_CPU_TOKENS = 4096  # A run from a GPU may be resumed on a CPU, which gives no error when memory runs out.

Loss = Callable[[PackedRows, PackedRows, Tensor], Tensor]


@dataclass
class _Pass:
    """The forward and backward pass for batches of one shape. Copy a batch into `inputs`, and then call `run`."""

    inputs: Tensor  # All the arrays of a batch, end to end.
    run: Work
    is_captured: bool = False


class _Part(NamedTuple):
    """A batch, or a part of one, that fits in one pass."""

    batch: PackedBatch
    seed: str


class _StepSums:
    """A step's gradient and loss. They are views of one tensor, `flat`, so that ranks can exchange them at once."""

    def __init__(self, weights: Mapping[str, Tensor], like: Tensor) -> None:
        sizes = [weight.numel() for weight in weights.values()]
        self.flat = like.new_zeros(sum(sizes) + 1)
        self.gradient, self.loss = self.flat.split([sum(sizes), 1])
        self.gradient_by_name: Tensors = {}
        for name, numbers in zip(weights, self.gradient.split(sizes), strict=True):
            self.gradient_by_name[name] = numbers.view_as(weights[name])


class PackedStep:
    """A `TrainingStep` for a Transformer on packed batches.

    The passes for `shapes` are prepared at once. With `compiled`, the passes with the first shape's widths are
    compiled.
    With `captured` false, a GPU runs the same work without graphs.
    """

    worker_count = 1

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
        self._pair_flops = PairFlops(network)
        self._config = config
        self._device = network.embedding.weight.device
        self.group = group or ProcessGroup(self._device)
        dtype = compute_dtype(network, config)
        (self._optimizers,) = build_optimizers(network, config, dtype, shards=1, new_rows=new_rows)

        self._working_copy = cast_copy(network, dtype).train()
        make_embeddings_reproducible(self._working_copy)
        weights = dict(network.named_parameters())
        self._weights = [weight.detach() for weight in weights.values()]
        self._working_weights = [self._working_copy.get_parameter(name) for name in weights]

        # A graph always reads the same tensors, so even the numbers that change with each step are tensors.
        self._sums = _StepSums(weights, like=self._weights[0])
        self._token_share = self._sums.flat.new_zeros(())  # One over the step's target tokens.
        self._rate = self._sums.flat.new_zeros(())

        self._plain_loss: Loss = partial(packed_loss, self._working_copy, config)
        self._compiled_loss_by_widths: dict[tuple[int, int], Loss] = {}
        if compiled:
            self._compiled_loss_by_widths[shapes[0].widths] = _compile(self._plain_loss)

        self._limit = PassLimit("row")
        if self._device.type == "cpu":
            self._limit = PassLimit("row", too_large=MAX_CPU_TOKENS + 1)
        self._passes: dict[BatchShape, _Pass] = {}
        self._graphs = Graphs(self._device, enabled=captured and not has_hooks(network))
        self._run_update = self._warm_up_and_capture(shapes)
        self.group.wait_for_all()  # Another rank may still be compiling, for longer than NCCL would wait.

    def _warm_up_and_capture(self, shapes: Sequence[BatchShape]) -> Work:
        """Prepare the passes and the update, and return what runs the update.

        Everything is warmed up before anything is captured, as a graph's memory is no longer free for a warm-up.
        """
        self._sums.loss.fill_(math.nan)  # This makes the update change nothing.
        self._graphs.warm_up(self._update)
        for shape in shapes:
            self._split_to_fit(PackedBatch.empty(shape), seed="")
        self._capture_new_passes()
        return self._graphs.capture(self._update)

    def state(self) -> Tensors:
        return state_of(self._network, self._optimizers)

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = never_cancelled
    ) -> StepResult | None:
        (step_tokens,) = self.group.sum_counts(sum(batch.target_token_count for batch in batches))
        self._refresh_working_weights()
        self._sums.flat.zero_()
        self._token_share.fill_(1 / step_tokens)
        self._rate.fill_(rate)

        flops = 0
        for batch, seed in seed_batches(batches, self._config.seed, number, self.group):
            if cancelled():
                break
            flops += self._add_batch(cast(PackedBatch, batch), seed)
        cancelled_ranks, flops = self.group.sum_counts(cancelled(), flops)
        if cancelled_ranks:
            return None

        if self.group.size > 1:
            wait_for_sum = self.group.start_sum(self._sums.flat)
            wait_for_sum()
        self._run_update()
        flops += sum(optimizer.flops for optimizer in self._optimizers)
        return StepResult(self._sums.loss.item(), step_tokens, flops)

    @torch.no_grad()
    def _refresh_working_weights(self) -> None:
        """Copy the network's weights into the working copy. If their type is the same, they are shared already."""
        if self._working_weights[0].dtype == self._weights[0].dtype:
            return
        if has_operator("foreach_copy"):
            torch._foreach_copy_(list(self._working_weights), self._weights)
            return
        for working_weight, weight in zip(self._working_weights, self._weights, strict=True):
            working_weight.copy_(weight)

    def _add_batch(self, batch: PackedBatch, seed: str) -> int:
        """Add a batch's gradient and loss to the sums, and return the FLOPs."""
        parts = self._split_to_fit(batch, seed)
        self._capture_new_passes()
        for part in parts:
            self._run_pass(part)
        return sum(self._pass_flops(part.batch.shape) for part in parts)

    def _run_pass(self, part: _Part) -> None:
        shape_pass = self._passes[part.batch.shape]
        ids = torch.from_numpy(np.concatenate(part.batch.arrays(), axis=None))
        if shape_pass.inputs.is_cuda:
            ids = ids.pin_memory()
        shape_pass.inputs.copy_(ids, non_blocking=True)
        with temporary_seed(self._device, zlib.crc32(part.seed.encode())):
            shape_pass.run()

    def _split_to_fit(self, batch: PackedBatch, seed: str) -> list[_Part]:
        """Halve a batch until each part has a pass, preparing the passes of new shapes on the way."""
        if batch.shape not in self._passes and self._limit.allows(batch):
            self._prepare_pass(batch)
        if batch.shape in self._passes:
            return [_Part(batch, seed)]
        first, second = cast(list[PackedBatch], batch.halves())
        return self._split_to_fit(first, f"{seed} 0") + self._split_to_fit(second, f"{seed} 1")

    def _capture_new_passes(self) -> None:
        for shape_pass in self._passes.values():
            if not shape_pass.is_captured:
                shape_pass.run = self._graphs.capture(shape_pass.run)
                shape_pass.is_captured = True

    def _prepare_pass(self, batch: PackedBatch) -> None:
        """Warm up a pass for batches with the shape of `batch`. If memory runs out, lower the limit instead."""
        shape = batch.shape
        input_size = sum(array.size for array in batch.arrays())
        inputs = torch.zeros(input_size, dtype=torch.int32, device=self._device)
        try:
            with temporary_seed(self._device, 0), compiler_errors():
                self._graphs.warm_up(partial(self._gradients_and_loss, inputs, shape))
            self._passes[shape] = _Pass(inputs, run=partial(self._add_to_sums, inputs, shape))
        except CompilationError as error:
            log.warning(f"{error} Training goes on without it.")
            self._compiled_loss_by_widths.clear()
            self._prepare_pass(batch)
        except RuntimeError as error:
            log.warning(self._limit.lower(batch, error))

    def _add_to_sums(self, inputs: Tensor, shape: BatchShape) -> None:
        gradients, loss = self._gradients_and_loss(inputs, shape)
        self._sums.gradient += torch.cat([gradient.flatten() for gradient in gradients])
        self._sums.loss += loss

    def _gradients_and_loss(self, inputs: Tensor, shape: BatchShape) -> tuple[Sequence[Tensor], Tensor]:
        source, target, labels = _split_inputs(inputs, shape)
        summed_loss = self._compiled_loss_by_widths.get(shape.widths, self._plain_loss)
        with torch.enable_grad(), reproducible_attention(self._working_copy, max(shape.widths)):
            loss = summed_loss(source, target, labels) * self._token_share
            return torch.autograd.grad(loss, self._working_weights, materialize_grads=True), loss.detach()

    def _update(self) -> None:
        """Update the weights from the sums. If those aren't finite, only make the loss NaN."""
        sums = self._sums
        norm = torch.linalg.vector_norm(sums.gradient)
        is_finite = (norm + sums.loss.sum()).isfinite()
        if self._config.clip_norm:
            sums.gradient *= (self._config.clip_norm / norm).clamp(max=1)
        for optimizer in self._optimizers:
            gradients = [sums.gradient_by_name[name] for name in optimizer.names]
            optimizer.update(gradients, self._rate, is_finite)
        sums.loss.masked_fill_(~is_finite, math.nan)

    def _pass_flops(self, shape: BatchShape) -> int:
        vocabulary_size, d_model = self._network.output_weight.shape
        layer_flops = self._pair_flops(shape.source_width, shape.target_width)
        logits_flops = product_flops(shape.target_width, d_model, vocabulary_size)
        return TRAINING_PASSES * runs_per_batch(self._config) * shape.rows * (layer_flops + logits_flops)


def _split_inputs(inputs: Tensor, shape: BatchShape) -> tuple[PackedRows, PackedRows, Tensor]:
    """Return the encoder's rows, the decoder's rows and the labels. They lie in the order of `PackedBatch.arrays`."""
    source_size = 3 * shape.rows * shape.source_width
    tokens, segments, positions = inputs[:source_size].view(3, shape.rows, -1)
    source = PackedRows(tokens.long(), segments.long(), positions.long())
    tokens, segments, positions, labels = inputs[source_size:].view(4, shape.rows, -1)
    target = PackedRows(tokens.long(), segments.long(), positions.long())
    return source, target, labels.long()


def _compile(loss: Loss) -> Loss:
    """Compile for fixed shapes, with the `COMPILER_OPTIONS` that this release of PyTorch knows."""
    known_options = torch._inductor.list_options()
    options = {name: value for name, value in COMPILER_OPTIONS.items() if name in known_options}
    return torch.compile(loss, fullgraph=True, dynamic=False, options=dict(options))
