"""Multiply matrices by the quickest library, as training spends its time there."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.runtime.devices import PREFER_ONEDNN, has_operator

ROW_MULTIPLE = 32
"""oneDNN compiles a kernel for each shape, at about a millisecond and a megabyte each. Rounding keeps them few."""


def linear(matrix: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `F.linear` of a matrix, by the quickest route."""
    if PREFER_ONEDNN and matrix.is_cpu and matrix.dtype == torch.float32 and has_operator("onednn_linear"):
        product: Tensor = _OneDnnLinear.apply(matrix, weight, bias)  # type: ignore[no-untyped-call]
        return product
    return F.linear(matrix, weight, bias)


def rounded_rows(rows: int, device: torch.device, dtype: torch.dtype) -> int:
    by_onednn = device.type == "cpu" and (dtype == torch.bfloat16 or (PREFER_ONEDNN and has_operator("onednn_linear")))
    return rows + -rows % ROW_MULTIPLE if by_onednn else rows


def as_rounded_matrix(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `[..., width]` as `[rounded rows, width]` of `dtype`. The added rows are zero."""
    matrix = x.to(dtype).flatten(0, -2)
    added = rounded_rows(len(matrix), x.device, dtype) - len(matrix)
    return F.pad(matrix, (0, 0, 0, added)) if added else matrix


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        ctx.save_for_backward(matrix, weight)
        return _times_transposed(matrix, weight, bias)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (matrix, weight), (d_output,) = ctx.saved_tensors, d_outputs
        d_bias = d_output.sum(dim=0) if ctx.needs_input_grad[2] else None
        return _times_transposed(d_output, weight.T), _times_transposed(d_output.T, matrix.T), d_bias


def _times_transposed(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    if bias is None and not a.is_contiguous() and len(a) > len(b):
        return _times_transposed(b, a).T  # oneDNN copies a transposed first factor, so the smaller should go first.
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")
    return product
