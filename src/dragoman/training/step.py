"""What the trainer asks of a step: sum the gradients of some batches, and make one update.

`PaddedStep` does that for any network on any device, and `PackedStep` for a Transformer on a GPU.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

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
    """If the loss or a gradient wasn't finite, then `loss` is NaN and nothing was updated."""

    loss: float  # The label-smoothed loss per target token.
    target_tokens: int
    flops: int


class SeededBatch(NamedTuple):
    """A batch, with the seed of its dropout and of its sample of the vocabulary."""

    batch: Batch
    seed: str


class TrainingStep(Protocol):
    """A step is built once for a run. In a process group, each rank has one, and gives it a share of the batches.

    The loss is divided by the target tokens of all ranks, so the number of ranks changes the speed and not the recipe.
    """

    group: ProcessGroup
    worker_count: int  # The passes that this rank makes at once.

    def state(self) -> Tensors:
        """Return the live tensors that the next step depends on. Copy into them to restore it."""

    def step(
        self, number: int, batches: Sequence[Batch], rate: float, cancelled: Callable[[], bool] = ...
    ) -> StepResult | None:
        """Learn from the batches as if they were one. If `cancelled()` becomes true, change nothing and return None."""


def never_cancelled() -> bool:
    return False


def seed_batches(batches: Sequence[Batch], run_seed: int, step_number: int, group: ProcessGroup) -> list[SeededBatch]:
    """Seed each of a rank's batches by its index in the whole step, so that the number of ranks doesn't matter."""
    seeded_batches = []
    for index, batch in enumerate(batches):
        index_in_step = group.rank + index * group.size
        seeded_batches.append(SeededBatch(batch, f"{run_seed} {step_number} {index_in_step}"))
    return seeded_batches


def runs_per_batch(config: TrainingConfig) -> int:
    """Return how often the network runs on each batch. R-Drop compares two runs, with different dropout."""
    return 2 if config.r_drop else 1


def state_of(network: EncoderDecoder, optimizers: Iterable[Optimizer]) -> Tensors:
    """Return the tensors of a network and its optimisers, by their names in a checkpoint."""
    state = {f"weights.{name}": tensor for name, tensor in network.state_dict().items()}
    for optimizer in optimizers:
        state |= {f"optimizer.{name}": tensor for name, tensor in optimizer.state.items()}
    return state


def precision_on(device: torch.device, config: TrainingConfig) -> Literal["float32", "bfloat16"]:
    """Return the precision that is set, or for "auto" the one that is quicker on this device."""
    if config.precision != "auto":
        return config.precision
    return "bfloat16" if has_bfloat16(device) else "float32"


def compute_dtype(network: EncoderDecoder, config: TrainingConfig) -> torch.dtype:
    """Return the type in which the network's products are to run."""
    weight = network.embedding.weight
    if precision_on(weight.device, config) == "bfloat16":
        return torch.bfloat16
    return weight.dtype
