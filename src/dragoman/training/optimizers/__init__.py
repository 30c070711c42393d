"""Each optimiser is a file here with a function `build(group, dtype)`, listed by its name in `config.OPTIMIZERS`.

An optimiser updates one group of parameters, so that workers can share the work, and keeps its state in
`shared_zeros_like`. Its update is captured on a GPU, with the rate as a tensor. It takes gradients as arguments, and
avoids `torch.optim`'s classes, whose first use imports a compiler for several seconds.
"""

from collections import defaultdict
from collections.abc import Mapping, Set
from importlib import import_module
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from dragoman.config import TrainingConfig
from dragoman.storage.tensors import Tensors


class ParameterGroup(NamedTuple):
    """The parameters of one optimiser: linear layers' matrices of one shape, or else embeddings, norms and biases."""

    parameters: Tensors
    weight_decay: float
    is_linear: bool
    rate_factor: float = 1.0
    new_rows: int = 0  # This many rows at the end of each embedding table are for pieces added to a trained model.


class _UpdateRule(NamedTuple):
    """How to update a parameter that isn't a linear layer's matrix."""

    weight_decay: float = 0.0
    rate_factor: float = 1.0
    new_rows: int = 0


class Optimizer(Protocol):
    names: list[str]  # Its parameters, in the order in which `update` takes their gradients.
    state: Tensors  # What a checkpoint has to hold, named by parameter. Restore it in place.
    flops: int  # The cost of one update.

    def update(self, gradients: list[Tensor], rate: float | Tensor, is_finite: Tensor) -> None:
        """Update the parameters, unless `is_finite` is false. The device decides that, so the host needn't wait."""


def build_optimizers(
    network: nn.Module, config: TrainingConfig, dtype: torch.dtype, shards: int, new_rows: Mapping[str, int] = {}
) -> list[list[Optimizer]]:
    """Return optimisers for all of a network's parameters, in `shards` lists of about equal work."""
    build = import_module(f"{__name__}.{config.optimizer}").build
    table_names = {f"{name}.weight" for name, module in network.named_modules() if isinstance(module, nn.Embedding)}
    table_names.add("positions.weight")
    parameters = {name: parameter.detach() for name, parameter in network.named_parameters()}
    largest_first = sorted(
        parameters, key=lambda name: (parameters[name].numel(), parameters[name].shape), reverse=True
    )
    optimizers_by_shard = []
    for shard in range(shards):
        shard_parameters = {name: parameters[name] for name in largest_first[shard::shards]}
        groups = _group_parameters(shard_parameters, table_names, config, new_rows)
        optimizers_by_shard.append([build(group, dtype) for group in groups])
    return optimizers_by_shard


def _group_parameters(
    parameters: Tensors, table_names: Set[str], config: TrainingConfig, new_rows: Mapping[str, int]
) -> list[ParameterGroup]:
    """Group the linear layers' matrices by their shape, and the other parameters by how they are updated."""
    matrices_by_shape: dict[torch.Size, Tensors] = defaultdict(dict)
    others_by_rule: dict[_UpdateRule, Tensors] = defaultdict(dict)
    for name, parameter in parameters.items():
        if parameter.dim() == 2 and name not in table_names:
            matrices_by_shape[parameter.shape][name] = parameter
        else:
            others_by_rule[_update_rule(name, config, new_rows)][name] = parameter

    groups = [ParameterGroup(matrices, config.weight_decay, is_linear=True) for matrices in matrices_by_shape.values()]
    for rule, others in others_by_rule.items():
        groups.append(
            ParameterGroup(
                others, rule.weight_decay, is_linear=False, rate_factor=rule.rate_factor, new_rows=rule.new_rows
            )
        )
    return groups


def _update_rule(name: str, config: TrainingConfig, new_rows: Mapping[str, int]) -> _UpdateRule:
    if name.endswith("embedding.weight"):
        return _UpdateRule(weight_decay=config.embedding_decay, new_rows=new_rows.get(name, 0))
    if name == "positions.weight":
        return _UpdateRule()
    return _UpdateRule(rate_factor=config.norm_and_bias_rate)
