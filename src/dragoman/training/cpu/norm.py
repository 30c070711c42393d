"""Compute RMS norm and its gradient in a few operations. On a CPU, PyTorch's own takes about twenty."""

from typing import Any

import torch
from torch import Tensor


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    normed: Tensor = _RmsNorm.apply(x, weight, eps)  # type: ignore[no-untyped-call]
    return normed


class _RmsNorm(torch.autograd.Function):
    """Given a mean of zero, layer norm's fused gradient is RMS norm's, less each row's mean of ∂y w / rms."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float) -> Any:
        scale = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_().div_(len(weight)).add_(eps).rsqrt_()
        ctx.save_for_backward(x, weight, scale)
        return (x * scale).mul_(weight)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (x, weight, scale), (d_output,) = ctx.saved_tensors, d_outputs
        d_x, d_weight, _ = torch.ops.aten.native_layer_norm_backward(
            d_output, x, weight.shape, torch.zeros_like(scale), scale, weight, None, (True, True, False)
        )
        return d_x.add_((d_output @ weight)[..., None].mul_(scale), alpha=1 / len(weight)), d_weight, None
