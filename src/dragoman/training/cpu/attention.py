"""Compute attention and its gradient in a few large operations, which suits a CPU and short sentences.

PyTorch's fused kernel gives a mask no gradient, which relative positions need, and is slow on small matrices. Its
softmax takes ten times as long on rows of under 16 numbers.
"""

import math
from typing import Any

import torch
from torch import Tensor

LOG2_E = math.log2(math.e)  # Powers of 2 are several times quicker than those of e, above all for masked scores.


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """Compute equation 1 for `[batch, heads, length, d]`, in at least float32. Every query must see some key."""
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, -math.inf)
    heads: Tensor = _Attention.apply(q, k, v, mask)  # type: ignore[no-untyped-call]
    return heads


class _Attention(torch.autograd.Function):
    """With weights P = softmax(S), each row of the scores has the gradient ∂S = P (∂P - Σ P ∂P)."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Any:
        ctx.dtype, ctx.scale = q.dtype, q.shape[-1] ** -0.5
        q, k, v = _widened(q).mul(ctx.scale * LOG2_E), _widened(k), _widened(v)
        weights = q @ k.mT
        if mask is not None:
            weights.add_(mask, alpha=LOG2_E)
        weights.sub_(weights.amax(dim=-1, keepdim=True)).exp2_()
        weights /= weights.sum(dim=-1, keepdim=True)
        ctx.save_for_backward(q, k, v, weights)
        return _by_position(weights @ v, ctx.dtype)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (q, k, v, weights), d_output = ctx.saved_tensors, _widened(d_outputs[0])
        d_scores = (d_output @ v.mT).mul_(weights)
        d_scores.addcmul_(weights, d_scores.sum(dim=-1, keepdim=True), value=-1)
        gradients = (d_scores @ k).mul_(ctx.scale), (d_scores.mT @ q).div_(LOG2_E), weights.mT @ d_output
        return *(_by_position(each, ctx.dtype) for each in gradients), d_scores if ctx.needs_input_grad[3] else None


def _widened(x: Tensor) -> Tensor:
    """Return a contiguous tensor of at least float32, since oneDNN would compile bfloat16 anew for each length."""
    return x.to(torch.promote_types(x.dtype, torch.float32), memory_format=torch.contiguous_format).contiguous()


def _by_position(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Cast `[batch, heads, length, d]`, and lay it out so that joining the heads needs no further copy."""
    return x.transpose(1, 2).to(dtype, memory_format=torch.contiguous_format).transpose(1, 2)
