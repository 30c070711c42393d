"""Count a model's parameters, and the floating-point operations of its matrix products."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from dragoman.config import ModelConfig
from dragoman.model.positions import RELATIVE_BUCKETS

TRAINING_PASSES = 3
"""The backward pass has two products, one for each factor's gradient, for each product of the forward pass."""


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
        if func is F.linear:
            x, weight, *_ = args
            self.flops += _linear_flops(x, weight)
        elif func is F.scaled_dot_product_attention:
            q, k, v, *_ = args
            self.flops += _attention_flops(q, k, v)
        elif func is torch.lstm:
            x, _, weights, *_ = args
            self.flops += sum(_linear_flops(x, weight) for weight in weights if weight.dim() == 2)
        return self.run(func, *args, **(kwargs or {}))

    def run(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the function. A subclass can put in a kernel of its own here."""
        return func(*args, **kwargs)


def _linear_flops(x: Tensor, weight: Tensor) -> int:
    out_features, in_features = weight.shape
    return product_flops(x.shape[:-1].numel(), in_features, out_features)


def _attention_flops(q: Tensor, k: Tensor, v: Tensor) -> int:
    query_count = q.shape[:-1].numel()
    keys_per_query = k.shape[-2]
    return product_flops(query_count, keys_per_query, q.shape[-1] + v.shape[-1])


def states_flops(config: ModelConfig, source_length: int, target_length: int) -> int:
    """Return what `FlopCounter` would count for one pair in a Transformer, without the output projection."""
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
    """Count a model's parameters without building it."""
    norm = _norm_parameters(config)
    attention = _attention_parameters(config) + norm
    feed_forward = _feed_forward_parameters(config) + norm
    count = _embedding_parameters(config, vocabulary_size, source_vocabulary_size)
    count += config.encoder_layers * (attention + feed_forward)
    count += config.decoder_layers * (2 * attention + feed_forward)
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
