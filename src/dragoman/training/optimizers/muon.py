"""Muon (Jordan et al., 2024) came after the paper, and learns more from each step than Adam."""

import torch
from torch import Tensor

from dragoman.model.flops import product_flops
from dragoman.runtime.devices import shared_zeros_like
from dragoman.storage.tensors import Tensors
from dragoman.training.optimizers import Optimizer, ParameterGroup
from dragoman.training.optimizers.adam import Adam

MOMENTUM = 0.93
ADAM_RATE_FACTOR = 0.3  # For the embeddings, norms and biases, which Muon leaves to Adam.

NEWTON_SCHULZ = [
    (4.0669, -2.8612, 0.5184),
    (3.9096, -2.8234, 0.5250),
    (3.2856, -2.4153, 0.4853),
    (2.2779, -1.6198, 0.3985),
]
"""Each step maps a singular value s to as + bs³ + cs⁵. With each polynomial fitted to the range that the one before
leaves (Amsel et al., 2025), four steps do the work of the usual five."""


def build(group: ParameterGroup, dtype: torch.dtype) -> Optimizer:
    if group.is_linear:
        return Muon(group.parameters, group.weight_decay, dtype)
    return Adam(group.parameters, group.weight_decay, ADAM_RATE_FACTOR * group.rate_factor)


class Muon:
    """Muon is Nesterov momentum with each update made nearly orthogonal. Matrices of one shape are one batch."""

    def __init__(self, parameters: Tensors, weight_decay: float, dtype: torch.dtype) -> None:
        self.names = list(parameters)
        self._parameters, self._weight_decay, self._dtype = list(parameters.values()), weight_decay, dtype
        self._momentum = shared_zeros_like(torch.stack(self._parameters))
        self.state = {f"{name}.momentum": row for name, row in zip(parameters, self._momentum, strict=True)}
        short, long = sorted(self._momentum.shape[1:])
        each = 2 * product_flops(short, long, short) + product_flops(short, short, short)
        self.flops = len(parameters) * len(NEWTON_SCHULZ) * each

    def update(self, gradients: list[Tensor], rate: float | Tensor, finite: Tensor) -> None:
        gradient, taken = torch.stack(gradients).nan_to_num_(0, 0, 0), finite.to(self._momentum.dtype)
        self._momentum.lerp_(gradient, (1 - MOMENTUM) * taken)
        updates = orthogonalize(gradient.lerp_(self._momentum, MOMENTUM), self._dtype)
        rows, columns = gradient.shape[1:]
        kept, step = 1 - rate * self._weight_decay * taken, -rate * max(1, rows / columns) ** 0.5 * taken
        for parameter, update in zip(self._parameters, updates, strict=True):
            parameter.mul_(kept).addcmul_(update, step)


def orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Push the singular values of each of `[n, rows, columns]` towards 1, by Newton-Schulz iteration in `dtype`."""
    tall = matrices.shape[1] > matrices.shape[2]
    x: Tensor = (matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-20)).to(dtype)
    for a, b, c in NEWTON_SCHULZ:
        gram = x.mT @ x if tall else x @ x.mT
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        x = x @ factor if tall else factor @ x
    return x
