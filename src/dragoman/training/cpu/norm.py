"""RMS norm on a CPU, where PyTorch composes it and its gradient from some twenty operations."""

from typing import Any

import torch
from torch import Tensor


def rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    """Compute `F.rms_norm` over the last dimension."""
    normalized: Tensor = _RmsNorm.apply(x, weight, epsilon)  # type: ignore[no-untyped-call]
    return normalized


class _RmsNorm(torch.autograd.Function):
    """Let s = 1 / rms(x) and n = s x. If g is the gradient of n, then the gradient of x is s (g - n mean(n g))."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, epsilon: float) -> Any:
        norms = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        scales = norms.square_().div_(len(weight)).add_(epsilon).rsqrt_()
        normalized = x * scales
        ctx.save_for_backward(normalized, scales, weight)
        return normalized * weight

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> Any:
        normalized, scales, weight = ctx.saved_tensors
        products = d_output * normalized
        d_weight = products.flatten(0, -2).sum(dim=0)
        row_sums = (products @ weight)[..., None]  # sum(n g)
        d_normalized = torch.mul(d_output, weight, out=products)
        d_x = d_normalized.addcmul_(normalized, row_sums, value=-1 / len(weight))
        return d_x.mul_(scales), d_weight, None
