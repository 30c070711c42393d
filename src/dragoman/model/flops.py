"""Count a model's parameters, and the floating-point operations of its matrix products."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from dragoman.config import ModelConfig
from dragoman.model.packing import PackedRows, packed_states
from dragoman.model.positions import RELATIVE_BUCKETS
from dragoman.model.transformer import Transformer
from dragoman.plugins import plugin_classes

TRAINING_PASSES = 3
"""The backward pass has two products, one for each factor's gradient, for each product of the forward pass."""

# The functions that multiply matrices, each with the index of the left factor among its arguments.
_LEFT_FACTORS: dict[object, int] = {
    **dict.fromkeys((torch.matmul, torch.mm, torch.bmm, Tensor.matmul, Tensor.__matmul__, Tensor.mm, Tensor.bmm), 0),
    **dict.fromkeys((torch.addmm, torch.baddbmm, Tensor.addmm, Tensor.baddbmm), 1),
}


def product_flops(rows: int, inner: int, columns: int) -> int:
    """Count a multiplication and an addition for each term of `[rows, inner] @ [inner, columns]`."""
    return 2 * rows * inner * columns


class FlopCounter(TorchFunctionMode):
    """Add up the forward products that this thread runs inside a `with` block, from their real shapes.

    Padding counts, and so does the masked half of causal attention. PyTorch's own counter sees backward passes too,
    but is too slow to leave on.
    """

    def __init__(self) -> None:
        super().__init__()
        self.flops = 0

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        result = self.run(func, *args, **kwargs)
        if func is F.linear:
            self.flops += _linear_flops(*args, **kwargs)
        elif func is F.scaled_dot_product_attention:
            self.flops += _attention_flops(*args, **kwargs)
        elif func in _LEFT_FACTORS:
            self.flops += 2 * result.numel() * args[_LEFT_FACTORS[func]].shape[-1]
        elif func is torch.einsum:
            self.flops += 2 * result.numel() * _summed_terms(*args)
        elif func is F.conv1d or func is F.conv2d:
            _, weight, *_ = args
            self.flops += 2 * result.numel() * weight[0].numel()
        elif func is torch.lstm:
            x, _, weights, *_ = args
            self.flops += sum(_linear_flops(x, weight) for weight in weights if weight.dim() == 2)
        return result

    def run(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the function. A subclass can put in a kernel of its own here."""
        return func(*args, **kwargs)


def _linear_flops(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> int:
    out_features, in_features = weight.shape
    return product_flops(input.shape[:-1].numel(), in_features, out_features)


def _attention_flops(query: Tensor, key: Tensor, value: Tensor, *_: object, **__: object) -> int:
    query_count = query.shape[:-1].numel()
    keys_per_query = key.shape[-2]
    return product_flops(query_count, keys_per_query, query.shape[-1] + value.shape[-1])


def _summed_terms(equation: str, *operands: Any) -> int:
    """Return how many products `torch.einsum` adds up for each number of its result, or 0 if it adds up none."""
    if isinstance(operands[0], Sequence):
        operands = tuple(operands[0])
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    sizes: dict[str, int] = {}
    for labels, operand in zip(inputs.split(","), operands, strict=True):
        before, _, after = labels.partition("...")
        sizes |= dict(zip(before, operand.shape, strict=False))
        sizes |= dict(zip(reversed(after), reversed(operand.shape), strict=False))
    if not arrow:
        output = "".join(label for label in sizes if inputs.count(label) == 1)
    summed_sizes = [size for label, size in sizes.items() if label not in output]
    if len(operands) < 2 or not summed_sizes:
        return 0
    return math.prod(summed_sizes)


class PairFlops:
    """This gives what `FlopCounter` counts for one pair, without the output projection, where a pass can't be watched.

    The built-in layers have a formula. A network with plugins is run once for each shape.
    """

    def __init__(self, network: Transformer) -> None:
        self._network = network
        self._counted: dict[tuple[int, int], int] = {}

    def __call__(self, source_length: int, target_length: int) -> int:
        if not self._network.config.plugins:
            return states_flops(self._network.config, source_length, target_length)
        lengths = (source_length, target_length)
        if lengths not in self._counted:
            with torch.no_grad(), FlopCounter() as counter:
                packed_states(self._network, self._any_row(source_length), self._any_row(target_length))
            self._counted[lengths] = counter.flops
        return self._counted[lengths]

    def _any_row(self, length: int) -> PackedRows:
        ones = self._network.embedding.weight.new_ones(1, length, dtype=torch.long)
        return PackedRows(tokens=ones, segments=ones, positions=ones)


def states_flops(config: ModelConfig, source_length: int, target_length: int) -> int:
    """Return what `FlopCounter` would count for one pair in the built-in layers, without the output projection."""
    encoder_layer = _multi_head_flops(config, source_length, source_length) + _feed_forward_flops(config, source_length)
    decoder_layer = (
        _multi_head_flops(config, target_length, target_length)
        + _multi_head_flops(config, target_length, source_length)
        + _feed_forward_flops(config, target_length)
    )
    return config.encoder_layers * encoder_layer + config.decoder_layers * decoder_layer


def _multi_head_flops(config: ModelConfig, queries: int, keys: int) -> int:
    """Each query is projected to Q and back from the heads, and each key to K and V. Every query meets every key."""
    width = config.heads * (config.d_k + config.d_v)
    projections = product_flops(queries + keys, config.d_model, width)
    return projections + product_flops(queries, keys, width)


def _feed_forward_flops(config: ModelConfig, length: int) -> int:
    matrices = 3 if config.gated else 2
    return matrices * product_flops(length, config.d_model, config.d_ff)


def parameter_count(config: ModelConfig, vocabulary_size: int, source_vocabulary_size: int | None = None) -> int:
    """Count a model's parameters without building it. Only its plugins are built, once each."""
    sizes = {
        "positions": 0,
        "self_attention": _attention_parameters(config),
        "cross_attention": _attention_parameters(config),
        "feed_forward": _feed_forward_parameters(config),
    }
    for setting, plugin in plugin_classes(config).items():
        with torch.random.fork_rng(devices=[]):
            sizes[setting] = sum(parameter.numel() for parameter in plugin(config).parameters())
    norm = _norm_parameters(config)
    encoder_layer = sizes["self_attention"] + sizes["feed_forward"] + 2 * norm
    decoder_layer = encoder_layer + sizes["cross_attention"] + norm
    count = _embedding_parameters(config, vocabulary_size, source_vocabulary_size) + sizes["positions"]
    count += config.encoder_layers * encoder_layer + config.decoder_layers * decoder_layer
    if config.positions == "learned":
        count += config.learned_positions * config.d_model
    if config.positions == "relative":  # The encoder and the decoder each have a table.
        count += 2 * RELATIVE_BUCKETS * config.heads
    if config.norm == "pre":  # The encoder and the decoder each end with a norm.
        count += 2 * norm
    return count


def _embedding_parameters(config: ModelConfig, vocabulary_size: int, source_vocabulary_size: int | None) -> int:
    count = vocabulary_size * config.d_model
    if source_vocabulary_size:
        count += source_vocabulary_size * config.d_model
    if not config.tied_output:
        count += vocabulary_size * config.d_model
    if config.output_bias:
        count += vocabulary_size
    return count


def _attention_parameters(config: ModelConfig) -> int:
    query_key_value = _linear_parameters(config, config.d_model, config.heads * (2 * config.d_k + config.d_v))
    output = _linear_parameters(config, config.heads * config.d_v, config.d_model)
    return query_key_value + output


def _feed_forward_parameters(config: ModelConfig) -> int:
    expand = _linear_parameters(config, config.d_model, config.d_ff)
    contract = _linear_parameters(config, config.d_ff, config.d_model)
    if config.gated:
        return 2 * expand + contract
    return expand + contract


def _linear_parameters(config: ModelConfig, inputs: int, outputs: int) -> int:
    if config.biases:
        return inputs * outputs + outputs
    return inputs * outputs


def _norm_parameters(config: ModelConfig) -> int:
    """RMS norm has a gain for each dimension, and layer norm a bias too."""
    if config.norm_kind == "rms":
        return config.d_model
    return 2 * config.d_model
