"""Lay weights out once in the order in which oneDNN's kernels read them. Otherwise every product does that anew.

For `--fast`, the weights are also rounded to int8.
"""

import copy
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.model.copies import has_hooks
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.layers import AddAndNorm, FeedForward, GatedFeedForward
from dragoman.runtime.devices import PREFER_ONEDNN, has_operator

AVAILABLE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
TYPICAL_ROWS = 128  # The weights are laid out for inputs of this many rows.
MIN_WEIGHTS = 1 << 17  # With fewer weights, the call to oneDNN costs more than the packing saves.
MIN_TERMS = 1 << 21  # Where oneDNN is the quicker library, a product with this many terms is always worth the call.
MAX_PRODUCT = 1 << 22  # A product with more elements is computed in blocks, as its many sizes would fragment the heap.

MAX_UNPADDED_ROWS = 4
ROW_MULTIPLE = 8

INT8_MAX = 127
INT7_MAX = 63
INPUT_ZERO_POINT = 128  # oneDNN takes the input as unsigned bytes, in which this stands for zero.
MIN_MAGNITUDE = 1e-12  # This keeps a row of zeros from being divided by zero.
_VNNI_CAPABILITIES = ("avx512_vnni", "avx_vnni", "amx_int8")  # Each of these sums int8 products in 32 bits.


class PackedLinear(nn.Module):
    """A linear layer for inference, whose weights are in oneDNN's layout."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._out_features = len(weight)
        self._bias = None if bias is None else bias.detach()
        self._pack(weight.detach())

    def forward(self, x: Tensor) -> Tensor:
        matrix = x.flatten(0, -2)
        rows = len(matrix)
        if rows <= TYPICAL_ROWS or rows * self._out_features <= MAX_PRODUCT:
            product = self._multiply_padded(matrix)
        else:
            product = self._multiply_in_blocks(matrix)
        return product.view(*x.shape[:-1], -1)

    def _multiply_in_blocks(self, matrix: Tensor) -> Tensor:
        product = matrix.new_empty(len(matrix), self._out_features)
        for block, product_block in zip(matrix.split(TYPICAL_ROWS), product.split(TYPICAL_ROWS), strict=True):
            product_block.copy_(self._multiply_padded(block))
        return product

    def _multiply_padded(self, matrix: Tensor) -> Tensor:
        rows = len(matrix)
        padding = _round_up_rows(rows) - rows
        if not padding:
            return self._multiply(matrix)
        return self._multiply(F.pad(matrix, (0, 0, 0, padding)))[:-padding]

    def _pack(self, weight: Tensor) -> None:
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)

    def _multiply(self, matrix: Tensor) -> Tensor:
        # The last three arguments say that no activation is fused with the product.
        product: Tensor = torch.ops.mkldnn._linear_pointwise(matrix, self._packed, self._bias, "none", [], "")
        return product


class SmallLinear(PackedLinear):
    """A small layer, which uses its packed weights only for many rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self._weight = weight.detach()

    def forward(self, x: Tensor) -> Tensor:
        if x.numel() * self._out_features < MIN_TERMS:
            return F.linear(x, self._weight, self._bias)
        return super().forward(x)


class Int8Linear(PackedLinear):
    """A layer that multiplies in int8.

    Each row of the weights and of the input has a scale of its own, so no sentence can change the rounding of another
    sentence.
    """

    def _pack(self, weight: Tensor) -> None:
        # Without VNNI, two products are summed in 16 bits, which would overflow if the weights used all 8 bits.
        capabilities = torch.cpu.get_capabilities()
        has_vnni = any(capabilities.get(name) for name in _VNNI_CAPABILITIES)
        max_level = INT8_MAX if has_vnni else INT7_MAX
        self._weight_scales = weight.abs().amax(dim=1).clamp(min=MIN_MAGNITUDE) / max_level
        levels = (weight / self._weight_scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, [TYPICAL_ROWS, weight.shape[1]])
        self._weight_zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._input_offset = torch.tensor(INPUT_ZERO_POINT + 0.5)  # The half makes a cast round, and not truncate.

    def _multiply(self, matrix: Tensor) -> Tensor:
        input_scales = matrix.abs().amax(dim=1, keepdim=True).div_(INT8_MAX).clamp_(min=MIN_MAGNITUDE)
        levels = torch.addcdiv(self._input_offset, matrix, input_scales).to(torch.uint8)
        # oneDNN takes one scale for the whole input, so the rows' scales and the bias are applied afterwards.
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,  # The input's scale.
            INPUT_ZERO_POINT,
            self._packed,
            self._weight_scales,
            self._weight_zero_points,
            None,  # The bias.
            1.0,  # The output's scale.
            0,  # The output's zero point.
            torch.float32,
            "none",  # No activation is fused, so the next two arguments are empty.
            [],
            "",
        )
        if self._bias is None:
            return product.mul_(input_scales)
        return torch.addcmul(self._bias, product, input_scales, out=product)


def _round_up_rows(rows: int) -> int:
    """Round a number of rows up, so that few different shapes occur.

    oneDNN keeps a kernel for each shape, and hundreds of kernels take more memory than the weights.
    """
    if rows <= MAX_UNPADDED_ROWS:
        return rows
    multiple = ROW_MULTIPLE
    if rows > TYPICAL_ROWS:
        multiple = 1 << (rows.bit_length() - 3)  # This leaves four sizes from one power of two to the next.
    return math.ceil(rows / multiple) * multiple


def _gelu(x: Tensor) -> Tensor:
    """Compute GELU by PyTorch's own kernel.

    The input is transposed because a contiguous tensor would go to oneDNN, which keeps a kernel for each shape.
    """
    return F.gelu(x.transpose(0, -1)).transpose(0, -1)


def _identity(x: Tensor) -> Tensor:
    return x


def pack_weights(network: EncoderDecoder, int8: bool = False) -> EncoderDecoder:
    """Return a copy for inference with the present weights packed, or `network` itself where that can't be done."""
    if not _can_pack(network):
        return network
    layer_class = PackedLinear
    if int8 and has_operator("onednn_int8"):
        layer_class = Int8Linear
    twin = _copy_with_packed_layers(network, layer_class)
    for module in list(twin.modules()):
        if type(module) in (FeedForward, GatedFeedForward) and module.activation is F.gelu:
            module.activation = _gelu  # type: ignore[assignment]
        if isinstance(module, AddAndNorm) and not module.training:  # Even idle, dropout takes 4% of a small step.
            del module.dropout
            module.dropout = _identity  # type: ignore[assignment]
    output_layer = layer_class(network.output_weight, network.output_bias)
    twin.logits = output_layer.forward  # type: ignore[method-assign, assignment]
    return twin


def _can_pack(network: EncoderDecoder) -> bool:
    weight = network.output_weight
    is_float32_on_cpu = weight.is_cpu and weight.dtype == torch.float32
    if not AVAILABLE or not is_float32_on_cpu or has_hooks(network):
        return False
    return has_operator("onednn_packing") and has_operator("onednn_linear")


def _modules_of_plugins(network: EncoderDecoder) -> set[nn.Module]:
    """Return the modules inside plugins, whose code may read a layer's `weight`, which a packed layer lacks."""
    plugins = network.config.plugins
    modules: set[nn.Module] = set()
    for name, module in network.named_modules():
        if name.rpartition(".")[2] in plugins:
            modules.update(module.modules())
    return modules


def _copy_with_packed_layers(network: EncoderDecoder, layer_class: type[PackedLinear]) -> EncoderDecoder:
    """Return a copy whose linear layers are packed where that pays. It shares all other parameters with `network`."""
    # Where `deepcopy` finds an object's id in its memo, it uses the value there in place of a copy.
    memo: dict[int, object] = {id(parameter): parameter for parameter in network.parameters()}
    plugin_modules = _modules_of_plugins(network)
    for module in network.modules():
        if type(module) is not nn.Linear or module in plugin_modules:
            continue
        if module.weight.numel() >= MIN_WEIGHTS:
            memo[id(module)] = layer_class(module.weight, module.bias)
        elif PREFER_ONEDNN:
            memo[id(module)] = SmallLinear(module.weight, module.bias)
    return copy.deepcopy(network, memo)
