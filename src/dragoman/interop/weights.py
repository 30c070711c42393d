"""Our weights under the names and conventions of transformers, in both directions.

The embeddings are left to the callers, since their rows depend on the vocabularies.
"""

import re
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from dragoman.config import ModelConfig
from dragoman.storage.tensors import Tensors

Names = Iterator[tuple[str, list[str]]]
"""Each of our modules, with those of theirs that it stacks."""


def from_transformers(theirs: Mapping[str, Tensor], shape: ModelConfig) -> Tensors:
    """Raises KeyError with the name of a tensor that is missing, and ValueError for layers that would go unused."""
    unused = theirs.keys() - {part for _, parts in _tensors(shape) for part in parts}
    # The first T5 files have a relative bias for cross-attention too, which nothing reads.
    if layers := [name for name in unused if re.search(r"\.(layers|block)\.", name) and "relative" not in name]:
        raise ValueError(f"config.json has no place for {min(layers)}")
    ours = {name: torch.cat([theirs[part] for part in parts]).float() for name, parts in _tensors(shape)}
    if shape.positions == "relative":
        _scale_queries(ours, shape, shape.d_k**0.5)
    return {name: _reordered(name, tensor, channel_order(shape).argsort()) for name, tensor in ours.items()}


def to_transformers(weights: Mapping[str, Tensor], shape: ModelConfig) -> Tensors:
    ours = dict(weights)
    for name, _ in _tensors(shape):
        if name not in ours:  # Marian and Pegasus always have biases.
            ours[name] = torch.zeros(len(ours[name.removesuffix("bias") + "weight"]))
        ours[name] = _reordered(name, ours[name], channel_order(shape))
    if shape.positions == "relative":
        _scale_queries(ours, shape, shape.d_k**-0.5)
    return {
        part: tensor.clone()
        for name, parts in _tensors(shape)
        for part, tensor in zip(parts, ours[name].chunk(len(parts)), strict=True)
    }


def channel_order(shape: ModelConfig) -> Tensor:
    """Which of our d_model channels each of theirs is. Marian and Pegasus have all the sines, and then the cosines."""
    channels = torch.arange(shape.d_model)
    return channels if shape.positions == "relative" else torch.cat([channels[0::2], channels[1::2]])


def _reordered(name: str, tensor: Tensor, order: Tensor) -> Tensor:
    """A new tensor, with its d_model channels in this order."""
    *_, module, kind = name.split(".")
    if module in ("output", "contract") or module.endswith("norm"):  # They write to the residual stream.
        return tensor[order]
    return tensor[:, order] if kind == "weight" and module != "table" else tensor.clone()


def _scale_queries(weights: Tensors, shape: ModelConfig, factor: float) -> None:
    """T5 doesn't divide its scores by √d_k: its queries have learned to be that much smaller."""
    for name, _ in _tensors(shape):
        if ".query" in name:
            weights[name][: shape.heads * shape.d_k] *= factor


def _tensors(shape: ModelConfig) -> Names:
    t5 = shape.positions == "relative"
    for ours, theirs in _t5_modules(shape) if t5 else _marian_modules(shape):
        for kind in ("weight",) if t5 else ("weight", "bias"):
            yield f"{ours}.{kind}", [f"{part}.{kind}" for part in theirs]


def _layers(shape: ModelConfig) -> Iterator[tuple[str, int]]:
    yield from (("encoder", index) for index in range(shape.encoder_layers))
    yield from (("decoder", index) for index in range(shape.decoder_layers))


def _marian_modules(shape: ModelConfig) -> Names:
    for stack, index in _layers(shape):
        ours, theirs = f"{stack}.{index}", f"model.{stack}.layers.{index}"
        yield f"{ours}.self_attention.query_key_value", [f"{theirs}.self_attn.{part}_proj" for part in "qkv"]
        yield f"{ours}.self_attention.output", [f"{theirs}.self_attn.out_proj"]
        yield f"{ours}.around_self_attention.norm", [f"{theirs}.self_attn_layer_norm"]
        if stack == "decoder":
            yield f"{ours}.cross_attention.query", [f"{theirs}.encoder_attn.q_proj"]
            yield f"{ours}.cross_attention.key_value", [f"{theirs}.encoder_attn.{part}_proj" for part in "kv"]
            yield f"{ours}.cross_attention.output", [f"{theirs}.encoder_attn.out_proj"]
            yield f"{ours}.around_cross_attention.norm", [f"{theirs}.encoder_attn_layer_norm"]
        yield f"{ours}.feed_forward.expand", [f"{theirs}.fc1"]
        yield f"{ours}.feed_forward.contract", [f"{theirs}.fc2"]
        yield f"{ours}.around_feed_forward.norm", [f"{theirs}.final_layer_norm"]
        if index == 0 and shape.norm == "pre":
            yield f"{stack}_norm", [f"model.{stack}.layer_norm"]


def _t5_modules(shape: ModelConfig) -> Names:
    for stack, index in _layers(shape):
        ours, theirs = f"{stack}.{index}", f"{stack}.block.{index}.layer"
        yield f"{ours}.self_attention.query_key_value", [f"{theirs}.0.SelfAttention.{part}" for part in "qkv"]
        yield f"{ours}.self_attention.output", [f"{theirs}.0.SelfAttention.o"]
        yield f"{ours}.around_self_attention.norm", [f"{theirs}.0.layer_norm"]
        if stack == "decoder":
            yield f"{ours}.cross_attention.query", [f"{theirs}.1.EncDecAttention.q"]
            yield f"{ours}.cross_attention.key_value", [f"{theirs}.1.EncDecAttention.{part}" for part in "kv"]
            yield f"{ours}.cross_attention.output", [f"{theirs}.1.EncDecAttention.o"]
            yield f"{ours}.around_cross_attention.norm", [f"{theirs}.1.layer_norm"]
        last = f"{theirs}.{2 if stack == 'decoder' else 1}"
        yield f"{ours}.feed_forward.expand", [f"{last}.DenseReluDense.wi"]
        yield f"{ours}.feed_forward.contract", [f"{last}.DenseReluDense.wo"]
        yield f"{ours}.around_feed_forward.norm", [f"{last}.layer_norm"]
        if index == 0:
            yield f"{stack}_norm", [f"{stack}.final_layer_norm"]
            yield f"{stack}_bias.table", [f"{theirs}.0.SelfAttention.relative_attention_bias"]
