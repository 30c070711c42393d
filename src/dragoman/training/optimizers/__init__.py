"""Each optimiser is a file here with a function `build(group, dtype)`, listed by its name in `config.OPTIMIZERS`.

An optimiser updates one group of parameters, so that workers can share the work, and keeps its state in
`shared_zeros_like`. Its update is captured on a GPU, with the rate as a tensor. It takes gradients as arguments, and
avoids `torch.optim`'s classes, whose first use imports a compiler for several seconds.
"""

from collections import defaultdict
from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from dragoman.config import TrainingConfig
from dragoman.storage.tensors import Tensors


class ParameterGroup(NamedTuple):
    parameters: Tensors
    weight_decay: float
    is_linear: bool  # They are linear layers' matrices, all of one shape. Otherwise: embeddings, norms and biases.
    rate_factor: float = 1.0
    new_rows: int = 0  # Of each embedding table: the last, for pieces that were added to a trained model.


class Optimizer(Protocol):
    names: list[str]  # Its parameters, in the order in which `update` takes their gradients.
    state: Tensors  # What a checkpoint has to hold, named by parameter. Restore it in place.
    flops: int  # Of one update.

    def update(self, gradients: list[Tensor], rate: float | Tensor, finite: Tensor) -> None:
        """Update the parameters, unless `finite` is false. The device decides that, so the host needn't wait."""


def build_optimizers(
    network: nn.Module, config: TrainingConfig, dtype: torch.dtype, shards: int, new_rows: Mapping[str, int] = {}
) -> list[list[Optimizer]]:
    """Return optimisers for all of a network's parameters, in `shards` lists of about equal work."""
    build = import_module(f"{__name__}.{config.optimizer}").build
    tables = {f"{name}.weight" for name, module in network.named_modules() if isinstance(module, nn.Embedding)}
    by_size = sorted(network.state_dict().items(), key=lambda item: (item[1].numel(), item[1].shape), reverse=True)
    result = []
    for shard in range(shards):
        by_shape: dict[torch.Size, Tensors] = defaultdict(dict)
        by_rule: dict[tuple[float, float, int], Tensors] = defaultdict(dict)
        for name, parameter in by_size[shard::shards]:
            if parameter.dim() == 2 and name not in tables:
                by_shape[parameter.shape][name] = parameter
            else:
                by_rule[_rule(name, config, new_rows)][name] = parameter
        groups = [ParameterGroup(matrices, config.weight_decay, is_linear=True) for matrices in by_shape.values()]
        groups += [
            ParameterGroup(others, decay, False, factor, new) for (decay, factor, new), others in by_rule.items()
        ]
        result.append([build(group, dtype) for group in groups])
    return result


def _rule(name: str, config: TrainingConfig, new_rows: Mapping[str, int]) -> tuple[float, float, int]:
    """Return the weight decay, the rate's factor and the new rows of a parameter that is no linear layer's matrix."""
    if name.endswith("embedding.weight"):
        return config.embedding_decay, 1.0, new_rows.get(name, 0)
    return 0.0, 1.0 if name == "positions.weight" else config.norm_and_bias_rate, 0
