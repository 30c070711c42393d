"""Lay weights out once in the order in which oneDNN's kernels read them. Otherwise every product does that anew.

For `--fast`, they are also rounded to int8.
"""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.model.copies import has_hooks
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.layers import AddAndNorm, FeedForward
from dragoman.runtime.devices import PREFER_ONEDNN, has_operator

AVAILABLE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
TYPICAL_ROWS = 128
MIN_WEIGHTS = 1 << 17  # With fewer, the call to oneDNN costs more than the packing saves.
MIN_TERMS = 1 << 21  # Where oneDNN is the quicker library, a product of so many is worth the call with any weights.
MAX_PRODUCT = 1 << 22  # Larger ones are computed in blocks, as their many sizes would fragment the heap.
_WIDE_SUMS = "avx512_vnni", "avx_vnni", "amx_int8"


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._width, self._bias = len(weight), None if bias is None else bias.detach()
        self._pack(weight.detach())

    def forward(self, x: Tensor) -> Tensor:
        matrix = x.flatten(0, -2)
        if len(matrix) <= TYPICAL_ROWS or len(matrix) * self._width <= MAX_PRODUCT:
            return self._padded_product(matrix).view(*x.shape[:-1], -1)
        product = matrix.new_empty(len(matrix), self._width)
        for block, its_product in zip(matrix.split(TYPICAL_ROWS), product.split(TYPICAL_ROWS), strict=True):
            its_product.copy_(self._padded_product(block))
        return product.view(*x.shape[:-1], -1)

    def _padded_product(self, matrix: Tensor) -> Tensor:
        added = _rounded(len(matrix)) - len(matrix)
        return self._product(F.pad(matrix, (0, 0, 0, added)))[:-added] if added else self._product(matrix)

    def _pack(self, weight: Tensor) -> None:
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)

    def _product(self, matrix: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(matrix, self._packed, self._bias, "none", [], "")
        return product


class SmallLinear(PackedLinear):
    """A small layer uses its packed weights only for many rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self._weight = weight.detach()

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self._weight, self._bias) if x.numel() * self._width < MIN_TERMS else super().forward(x)


class Int8Linear(PackedLinear):
    """Each row of the weights and of the input has a scale of its own, so no sentence can change another's rounding."""

    def _pack(self, weight: Tensor) -> None:
        # Without VNNI, two products are summed in 16 bits, which would overflow.
        most = 127 if any(map(torch.cpu.get_capabilities().get, _WIDE_SUMS)) else 63
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / most
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, [TYPICAL_ROWS, weight.shape[1]])
        self._zeros, self._middle = torch.zeros(len(weight), dtype=torch.long), torch.tensor(128.5)

    def _product(self, matrix: Tensor) -> Tensor:
        scales = matrix.abs().amax(dim=1, keepdim=True).div_(127).clamp_(min=1e-12)
        rounded = torch.addcdiv(self._middle, matrix, scales).to(torch.uint8)
        weights = self._packed, self._scales, self._zeros, None
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(scales) if self._bias is None else torch.addcmul(self._bias, product, scales, out=product)


def _rounded(rows: int) -> int:
    """Round the rows up, as oneDNN keeps a kernel for each shape, and hundreds take more memory than the weights."""
    step = 1 if rows <= 4 else 8 if rows <= 128 else 1 << (rows.bit_length() - 3)
    return -(-rows // step) * step


def _gelu(x: Tensor) -> Tensor:
    """Compute GELU by PyTorch's own kernel. A contiguous tensor would go to oneDNN, and leave one for its shape."""
    return F.gelu(x.transpose(0, -1)).transpose(0, -1)


def _unchanged(x: Tensor) -> Tensor:
    return x


def packed(network: EncoderDecoder, int8: bool = False) -> EncoderDecoder:
    """Return a copy for inference with the present weights packed, or `network` itself where that can't be done."""
    table = network.output_weight
    is_suited = AVAILABLE and table.is_cpu and table.dtype == torch.float32 and not has_hooks(network)
    if not (is_suited and has_operator("onednn_packing") and has_operator("onednn_linear")):
        return network
    layer = Int8Linear if int8 and has_operator("onednn_int8") else PackedLinear
    replaced: dict[int, object] = {id(parameter): parameter for parameter in network.parameters()}
    for module in network.modules():
        if type(module) is nn.Linear and module.weight.numel() >= MIN_WEIGHTS:
            replaced[id(module)] = layer(module.weight, module.bias)
        elif type(module) is nn.Linear and PREFER_ONEDNN:
            replaced[id(module)] = SmallLinear(module.weight, module.bias)
    twin = copy.deepcopy(network, replaced)
    for module in list(twin.modules()):
        if isinstance(module, FeedForward) and module.activation is F.gelu:
            module.activation = _gelu
        if isinstance(module, AddAndNorm) and not module.training:  # Even idle, dropout takes 4% of a small step.
            del module.dropout
            module.dropout = _unchanged  # type: ignore[assignment]
    twin.logits = layer(table, network.output_bias).forward  # type: ignore[method-assign, assignment]
    return twin
