"""The matrix product that training spends its time in."""

import torch
import torch.nn.functional as F
from torch import Tensor

# On x86, oneDNN multiplies bfloat16 in hardware, and on AMD's processors it beats PyTorch's default for float32 too.
HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")

ROW_MULTIPLE = 32
"""oneDNN compiles a kernel for each shape, at about a millisecond and a megabyte each. Rounding keeps them few."""


def times_transposed(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """`a @ b.T + bias`, outside autograd."""
    if HAS_ONEDNN and a.is_cpu and a.dtype != torch.float64:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")
        return product
    return F.linear(a, b, bias)


def rounded_rows(rows: int) -> int:
    return rows + -rows % ROW_MULTIPLE


def as_rounded_matrix(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`[..., width]` as `[rounded rows, width]` of `dtype`. The added rows are zero."""
    rows = x.shape[:-1].numel()
    matrix = x.new_empty(rounded_rows(rows), x.shape[-1], dtype=dtype)
    matrix[:rows].view(x.shape).copy_(x)
    matrix[rows:].zero_()
    return matrix
