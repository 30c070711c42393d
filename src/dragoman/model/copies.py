"""Copy a network for a faster path, and tell when that would hide the work from a user's hooks.

A network that has forward hooks when its backend is made runs as it is, with no packed weights, float16 copy, graph or
fork.
"""

import copy
from typing import TypeVar

import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


def has_hooks(network: nn.Module) -> bool:
    """Tell whether any module has a forward hook, which no copy, other process or replayed graph would call."""
    return any(module._forward_hooks or module._forward_pre_hooks for module in network.modules())


def cast_copy(network: Network, dtype: torch.dtype) -> Network:
    """Return a copy with weights in `dtype`. Weights that have that type already are shared."""
    # `deepcopy` takes an object whose id is in its memo to be copied already, and uses that copy.
    memo = {id(weight): nn.Parameter(weight.detach().to(dtype)) for weight in network.parameters()}
    return copy.deepcopy(network, memo)
