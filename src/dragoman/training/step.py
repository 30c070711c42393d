"""What the trainer asks of a step: sum the gradients of some batches, and make one update.

`PaddedStep` does that for any network on any device, and `PackedStep` for a Transformer on a GPU.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import torch

from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.runtime.devices import has_bfloat16
from dragoman.storage.tensors import Tensors
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.optimizers import Optimizer


@dataclass(frozen=True)
class StepResult:
    loss: float  # Smoothed, for each target token. NaN if it or a gradient wasn't finite: then nothing was updated.
    target_tokens: int
    flops: int


class TrainingStep(Protocol):
    """In a process group, each rank is given its own share of the batches."""

    group: ProcessGroup
    workers: int  # The passes that this rank makes at once.

    def state(self) -> Tensors:
        """Return the live tensors that the next step depends on. Copy into them to restore it."""

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = ...
    ) -> StepResult | None:
        """Learn from the batches as if they were one. If `cancelled()` comes true, change nothing and return None."""


def state_of(network: EncoderDecoder, optimizers: Iterable[Optimizer]) -> Tensors:
    """Return the tensors of a network and its optimisers, by their names in a checkpoint."""
    state = {f"weights.{name}": tensor for name, tensor in network.state_dict().items()}
    for optimizer in optimizers:
        state |= {f"optimizer.{name}": tensor for name, tensor in optimizer.state.items()}
    return state


def precision_on(device: torch.device, config: TrainingConfig) -> Literal["float32", "bfloat16"]:
    if config.precision != "auto":
        return config.precision
    return "bfloat16" if has_bfloat16(device) else "float32"


def compute_dtype(network: EncoderDecoder, config: TrainingConfig) -> torch.dtype:
    """Return the type in which the network's products are to run."""
    weight = network.embedding.weight
    return torch.bfloat16 if precision_on(weight.device, config) == "bfloat16" else weight.dtype
