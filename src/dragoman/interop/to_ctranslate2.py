"""Write a model as CTranslate2's `TransformerSpec`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec
from ctranslate2.specs.common_spec import Activation

from dragoman.config import ModelConfig
from dragoman.errors import DragomanError
from dragoman.model.layers import EPSILON
from dragoman.model.positions import RELATIVE_MAX_DISTANCE, positional_encoding
from dragoman.runtime.files import write_atomically
from dragoman.storage.folder import StoredModel
from dragoman.text.vocabulary import END, PAD, UNKNOWN

Arrays = dict[str, Any]
"""Our weights, as NumPy arrays."""

INT8_MAX = 127
MIN_MAGNITUDE = 1e-30  # A row that is smaller than this counts as zeros, and isn't scaled.


def export_ctranslate2(model: StoredModel, folder: Path, positions: int, int8: bool) -> None:
    """Write a model of any family for sentences of at most `positions` tokens."""
    architecture = model.manifest.model
    if architecture.d_k != architecture.d_v:
        raise DragomanError(
            "CTranslate2 needs keys and values of one size, "
            f"and this model has d_k {architecture.d_k} and d_v {architecture.d_v}."
        )
    # These are copies, since CTranslate2 scales the arrays in place when it quantises.
    weights = {name: tensor.cpu().numpy().copy() for name, tensor in model.network.state_dict().items()}
    spec = TransformerSpec(
        _make_encoder(weights, architecture, positions), _make_decoder(weights, architecture, positions)
    )
    _configure(spec, model)
    spec.validate()
    if int8:
        _quantize(spec)
    else:
        spec.optimize()
    spec.save(str(folder))
    write_atomically(folder / "source.spm", model.vocabularies.source.serialized)
    write_atomically(folder / "target.spm", model.vocabularies.target.serialized)


def _configure(spec: Any, model: StoredModel) -> None:
    """Give a spec its vocabularies, its special tokens and its norms' epsilon."""
    architecture = model.manifest.model
    source, target = model.vocabularies
    spec.register_source_vocabulary(source.pieces)
    spec.register_target_vocabulary(target.pieces)
    start_id = END if architecture.start == "language" else PAD
    spec.config.bos_token = target.pieces[start_id]
    spec.config.decoder_start_token = target.pieces[start_id]
    spec.config.eos_token = target.pieces[END]
    spec.config.unk_token = target.pieces[UNKNOWN]
    spec.config.layer_norm_epsilon = EPSILON[architecture.norm_kind]
    spec.config.add_source_eos = True


def _quantize(spec: Any) -> None:
    """Quantise to int8, scaling each row so that no pair of adjacent weights adds up to over 128 in magnitude.

    A processor without VNNI adds the products of such a pair in 16 bits, so larger weights would overflow silently.
    """
    exact_weights = {
        name: variable.numpy().copy() for name, variable in spec.variables().items() if name.endswith("weight")
    }
    spec.optimize("int8")  # This makes the int8 arrays and their scales, whose values are then replaced.
    variables = spec.variables()
    for name, matrix in exact_weights.items():
        scale_variable = variables.get(f"{name}_scale")
        if not scale_variable:
            continue
        pair_starts = range(0, matrix.shape[1], 2)
        largest_pairs = np.add.reduceat(np.abs(matrix), pair_starts, axis=1).max(axis=1)
        scales = scale_variable.numpy()
        scales[:] = INT8_MAX / np.where(largest_pairs > MIN_MAGNITUDE, largest_pairs, INT8_MAX)
        variables[name].numpy()[:] = np.rint(matrix * scales[:, None])


def _make_encoder(weights: Arrays, architecture: ModelConfig, positions: int) -> Any:
    encoder = TransformerEncoderSpec(architecture.encoder_layers, **_stack_options(architecture))
    _fill_stack(encoder, "encoder", weights, architecture, positions)
    encoder.embeddings[0].weight = weights.get("source_embedding.weight", weights["embedding.weight"])
    return encoder


def _make_decoder(weights: Arrays, architecture: ModelConfig, positions: int) -> Any:
    decoder = TransformerDecoderSpec(
        architecture.decoder_layers, alignment_heads=architecture.heads, **_stack_options(architecture)
    )
    _fill_stack(decoder, "decoder", weights, architecture, positions)
    decoder.embeddings.weight = weights["embedding.weight"]
    decoder.start_from_zero_embedding = architecture.start == "zero"
    decoder.projection.weight = weights.get("output_embedding.weight", weights["embedding.weight"])
    if architecture.output_bias:
        decoder.projection.bias = weights["output_bias"]
    return decoder


def _stack_options(architecture: ModelConfig) -> dict[str, Any]:
    """Return the options that the encoder's spec and the decoder's share."""
    activation = "GELUTanh" if architecture.activation == "gelu_tanh" else architecture.activation.upper()
    rotary_options = {}
    if architecture.positions == "rotary":
        rotary_options = {"rotary_dim": architecture.d_k, "rotary_interleave": False}
    return {
        **rotary_options,
        "num_heads": architecture.heads,
        "head_dim": architecture.d_k,
        "pre_norm": architecture.norm == "pre",
        "rms_norm": architecture.norm_kind == "rms",
        "activation": Activation[activation],
        "ffn_glu": architecture.gated,
        "relative_attention_bias": architecture.positions == "relative",
    }


def _fill_stack(spec: Any, stack: str, weights: Arrays, architecture: ModelConfig, positions: int) -> None:
    """Fill in the positions, the layers and the last norm of the `stack`, which is "encoder" or "decoder"."""
    if architecture.positions not in ("relative", "rotary"):
        spec.position_encodings.encodings = _position_table(weights, architecture, positions)
    if architecture.norm == "pre":
        _fill_norm(spec.layer_norm, weights, f"{stack}_norm")
    for index, layer in enumerate(spec.layer):
        name = f"{stack}.{index}"
        _fill_self_attention(layer.self_attention, weights, name)
        if stack == "decoder":
            _fill_cross_attention(layer.attention, weights, name)
        _fill_feed_forward(layer.ffn, weights, name, architecture)
        if architecture.positions == "relative":
            layer.self_attention.relative_attention_bias = weights[f"{stack}_bias.table.weight"]
            layer.self_attention.relative_attention_max_distance = np.int32(RELATIVE_MAX_DISTANCE)


def _position_table(weights: Arrays, architecture: ModelConfig, positions: int) -> Any:
    """Return what is added to the embeddings at each position.

    Sinusoids are written out as a table too, because CTranslate2's own sinusoids differ from ours.
    """
    if architecture.positions == "learned":
        return weights["positions.weight"]
    sinusoids = positional_encoding(architecture)(torch.arange(positions + 1))
    if sinusoids is None:
        return np.zeros((positions, architecture.d_model), np.float32)
    return sinusoids.numpy()


def _fill_self_attention(spec: Any, weights: Arrays, layer: str) -> None:
    query_key_value, output = spec.linear
    _fill_norm(spec.layer_norm, weights, f"{layer}.around_self_attention.norm")
    _fill_linear(query_key_value, weights, f"{layer}.self_attention.query_key_value")
    _fill_linear(output, weights, f"{layer}.self_attention.output")


def _fill_cross_attention(spec: Any, weights: Arrays, layer: str) -> None:
    query, key_value, output = spec.linear
    _fill_norm(spec.layer_norm, weights, f"{layer}.around_cross_attention.norm")
    _fill_linear(query, weights, f"{layer}.cross_attention.query")
    _fill_linear(key_value, weights, f"{layer}.cross_attention.key_value")
    _fill_linear(output, weights, f"{layer}.cross_attention.output")


def _fill_feed_forward(spec: Any, weights: Arrays, layer: str, architecture: ModelConfig) -> None:
    _fill_norm(spec.layer_norm, weights, f"{layer}.around_feed_forward.norm")
    _fill_linear(spec.linear_0, weights, f"{layer}.feed_forward.expand")
    _fill_linear(spec.linear_1, weights, f"{layer}.feed_forward.contract")
    if architecture.gated:  # We store the gate and the value as one matrix, and CTranslate2 as two.
        gate = spec.linear_0
        value = spec.linear_0_noact
        gate.weight, value.weight = np.split(gate.weight, 2)
        if architecture.biases:
            gate.bias, value.bias = np.split(gate.bias, 2)


def _fill_linear(spec: Any, weights: Arrays, name: str) -> None:
    spec.weight = weights[f"{name}.weight"]
    if f"{name}.bias" in weights:
        spec.bias = weights[f"{name}.bias"]


def _fill_norm(spec: Any, weights: Arrays, name: str) -> None:
    spec.gamma = weights[f"{name}.weight"]
    if f"{name}.bias" in weights:
        spec.beta = weights[f"{name}.bias"]
