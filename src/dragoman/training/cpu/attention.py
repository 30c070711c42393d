"""Attention for sentences on a CPU, as batched products with their gradient written out.

PyTorch's fused kernel is made for long sequences. On a sentence it takes about three times as long as this does.
"""

import math
from typing import Any

import torch
from torch import Tensor

from dragoman.runtime.devices import short_softmax

MAX_KEYS = 256  # With more keys, the scores take too much memory.


def short_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """Compute equation 1 for tensors `[batch, heads, length, d]`, in float32 or wider. Each query must see some key."""
    if mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, -math.inf)
    heads: Tensor = _Attention.apply(q, k, v, mask)  # type: ignore[no-untyped-call]
    return heads


class _Attention(torch.autograd.Function):
    """With weights p and their gradient g, the scores' gradient is p (g - p·g). A name `d_x` is the gradient of x."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Any:
        batch, heads, queries, head_width = q.shape
        q = _as_matrices(q)
        k = _as_matrices(k)
        v = _as_matrices(v)
        scores = torch.bmm(q, k.mT).view(batch, heads, queries, -1)
        torch.add(mask, scores, alpha=head_width**-0.5, out=scores)  # This scales and masks in one operation.
        weights = short_softmax(scores.flatten(0, 1))
        ctx.save_for_backward(q, k, v, weights)
        ctx.mask_shape = mask.shape
        return torch.bmm(weights, v).view(batch, heads, queries, -1).detach()

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> Any:
        q, k, v, weights = ctx.saved_tensors
        batch, heads, _, _ = d_output.shape
        d_output = _as_matrices(d_output)
        d_scores = torch.bmm(d_output, v.mT).mul_(weights)
        d_scores.addcmul_(weights, d_scores.sum(dim=-1, keepdim=True), value=-1)

        # With beta=0, `baddbmm` ignores its first argument, and is a product that is scaled at no cost.
        scale = q.shape[-1] ** -0.5
        d_q = torch.baddbmm(q, d_scores, k, beta=0, alpha=scale)
        d_k = torch.baddbmm(k, d_scores.mT, q, beta=0, alpha=scale)
        d_v = torch.bmm(weights.mT, d_output)

        d_mask = None
        _, _, _, mask_is_learned = ctx.needs_input_grad
        if mask_is_learned:
            d_mask = _as_heads(d_scores, batch, heads).sum_to_size(ctx.mask_shape)
        return _as_heads(d_q, batch, heads), _as_heads(d_k, batch, heads), _as_heads(d_v, batch, heads), d_mask


def _as_matrices(x: Tensor) -> Tensor:
    """Return `[batch * heads, length, d]` in one copy. In bfloat16, each of the many shapes would need a kernel."""
    dtype = torch.promote_types(x.dtype, torch.float32)
    return x.to(dtype, memory_format=torch.contiguous_format).flatten(0, 1)


def _as_heads(matrices: Tensor, batch: int, heads: int) -> Tensor:
    """View `[batch * heads, rows, columns]` as `[batch, heads, rows, columns]`."""
    _, rows, columns = matrices.shape
    return matrices.view(batch, heads, rows, columns)
