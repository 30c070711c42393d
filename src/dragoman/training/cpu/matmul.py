"""Multiply matrices by the quickest library, as training spends its time there."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.runtime.devices import PREFER_ONEDNN, has_operator

ROW_MULTIPLE = 32
"""oneDNN compiles a kernel for each shape, at about a millisecond and a megabyte each.

Rounding the rows keeps the shapes few.
"""


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    """Compute `F.linear` in `dtype`, with its rows rounded up. Casts and padding are one copy, in each direction."""
    product: Tensor = _Linear.apply(x, weight, bias, dtype)  # type: ignore[no-untyped-call]
    return product


def multiply_transposed(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `a @ b.T + bias` for two matrices, with no gradient."""
    if not (a.dtype == torch.float32 and a.is_cpu and _float32_uses_onednn()):
        return F.linear(a, b, bias)
    if bias is None and not a.is_contiguous() and len(a) > len(b):
        return multiply_transposed(b, a).T  # oneDNN copies a transposed first factor, so the smaller should go first.
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")
    return product


def _float32_uses_onednn() -> bool:
    return PREFER_ONEDNN and has_operator("onednn_linear")


def rounded_rows(rows: int, device: torch.device, dtype: torch.dtype) -> int:
    """Round a product's rows up to a multiple of `ROW_MULTIPLE`, if oneDNN will compute it."""
    uses_onednn = device.type == "cpu" and (dtype == torch.bfloat16 or _float32_uses_onednn())
    if not uses_onednn:
        return rows
    return rows + -rows % ROW_MULTIPLE


def as_rounded_matrix(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `[..., width]` as `[rounded rows, width]` of `dtype`, with no gradient. The added rows are zero."""
    width = x.shape[-1]
    rows = x.numel() // width
    rounded = rounded_rows(rows, x.device, dtype)
    if rounded == rows:
        return x.to(dtype).reshape(rows, width)
    matrix = x.new_empty((rounded, width), dtype=dtype)
    matrix[:rows].view(x.shape).copy_(x)
    matrix[rows:].zero_()
    return matrix


def _without_added_rows(matrix: Tensor, leading_shape: torch.Size) -> Tensor:
    """Undo `as_rounded_matrix`, and return a view `[*leading_shape, width]`."""
    return matrix[: leading_shape.numel()].view(*leading_shape, -1)


class _Linear(torch.autograd.Function):
    """The gradients stay in the product's type, as autograd casts each back to the type of its input."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Any:
        matrix = as_rounded_matrix(x, dtype)
        weight = weight.to(dtype)
        ctx.save_for_backward(matrix, weight)
        if bias is not None:
            bias = bias.to(dtype)
        product = multiply_transposed(matrix, weight, bias)
        return _without_added_rows(product, x.shape[:-1]).detach()  # As a view, it couldn't be changed in place.

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> Any:
        matrix, weight = ctx.saved_tensors
        d_product = as_rounded_matrix(d_output, matrix.dtype)
        d_x = _without_added_rows(multiply_transposed(d_product, weight.T), d_output.shape[:-1])
        d_weight = multiply_transposed(d_product.T, matrix.T)
        d_bias = None
        _, _, bias_is_learned, _ = ctx.needs_input_grad
        if bias_is_learned:
            d_bias = d_product.sum(dim=0)
        return d_x, d_weight, d_bias, None
