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
NORM_EPSILON = 1e-20  # It keeps a gradient of zero from being divided by zero.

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
        self._parameters = list(parameters.values())
        self._weight_decay = weight_decay
        self._dtype = dtype
        self._momentum = shared_zeros_like(torch.stack(self._parameters))
        self.state = {f"{name}.momentum": matrix for name, matrix in zip(self.names, self._momentum, strict=True)}

        short_side, long_side = sorted(self._parameters[0].shape)
        gram_flops = product_flops(short_side, long_side, short_side)
        iteration_flops = 2 * gram_flops + product_flops(short_side, short_side, short_side)
        self.flops = len(parameters) * len(NEWTON_SCHULZ) * iteration_flops

    def update(self, gradients: list[Tensor], rate: float | Tensor, is_finite: Tensor) -> None:
        # The host mustn't wait to read `is_finite`. So a step that is to be skipped runs too, with each change times 0.
        gradient = torch.stack(gradients).nan_to_num_(nan=0, posinf=0, neginf=0)
        gate = is_finite.to(self._momentum.dtype)
        self._momentum.lerp_(gradient, (1 - MOMENTUM) * gate)
        nesterov_gradient = gradient.lerp_(self._momentum, MOMENTUM)
        updates = orthogonalize(nesterov_gradient, self._dtype)

        _, rows, columns = gradient.shape
        decay_factor = 1 - rate * self._weight_decay * gate
        step_size = -rate * max(1, rows / columns) ** 0.5 * gate
        for parameter, update in zip(self._parameters, updates, strict=True):
            parameter.mul_(decay_factor).addcmul_(update, step_size)


def orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Push the singular values of each of `[n, rows, columns]` towards 1, by Newton-Schulz iteration in `dtype`."""
    _, rows, columns = matrices.shape
    norms = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True)
    x: Tensor = (matrices / (norms + NORM_EPSILON)).to(dtype)
    for a, b, c in NEWTON_SCHULZ:
        # Either Gram matrix gives the same result, and the smaller is cheaper.
        if rows > columns:
            gram = x.mT @ x
            x = x @ _quadratic(gram, a, b, c)
        else:
            gram = x @ x.mT
            x = _quadratic(gram, a, b, c) @ x
    return x


def _quadratic(gram: Tensor, a: float, b: float, c: float) -> Tensor:
    """Return a I + b G + c G² for each matrix G of `gram`."""
    polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
    polynomial.diagonal(dim1=1, dim2=2).add_(a)
    return polynomial
