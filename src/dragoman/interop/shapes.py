"""The configurations of transformers' classes as our `ModelConfig`, and back. What doesn't fit is refused by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from dragoman.config import ModelConfig, explain
from dragoman.errors import DragomanError

# A configuration may leave out what equals its class's default.
_MARIAN_DEFAULTS = {
    "d_model": 1024,
    "activation_function": "gelu",
    "dropout": 0.1,
    "encoder_layers": 12,
    "decoder_layers": 12,
    "encoder_ffn_dim": 4096,
    "decoder_ffn_dim": 4096,
    "encoder_attention_heads": 16,
    "decoder_attention_heads": 16,
}
_T5_DEFAULTS = {"d_model": 512, "d_kv": 64, "d_ff": 2048, "num_layers": 6, "num_heads": 8, "dropout_rate": 0.1}
_T5_FIXED = {
    "relative_attention_num_buckets": 32,
    "relative_attention_max_distance": 128,
    "layer_norm_epsilon": 1e-6,
    "tie_word_embeddings": True,
    "scale_decoder_outputs": True,
}
_T5_SETTINGS = {"positions": "relative", "norm": "pre", "norm_kind": "rms", "biases": False, "start": "learned"}
_ACTIVATIONS = {"relu": "relu", "swish": "swish", "silu": "swish", "gelu": "gelu"}


def marian_shape(config: Mapping[str, Any], name: str) -> ModelConfig:
    config = _MARIAN_DEFAULTS | dict(config)
    alike = {f"decoder_{key}": config[f"encoder_{key}"] for key in ("ffn_dim", "attention_heads")}
    _require(config, alike | {"normalize_before": False, "normalize_embedding": False}, name)
    return _shape(
        name,
        d_model=config["d_model"],
        d_ff=config["encoder_ffn_dim"],
        heads=config["encoder_attention_heads"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        dropout=config["dropout"],
        activation=_activation(config, "activation_function", name),
    )


def t5_shape(config: Mapping[str, Any], name: str) -> ModelConfig:
    config = _T5_DEFAULTS | {"feed_forward_proj": "relu"} | dict(config)
    activation = _activation(config, "feed_forward_proj", name)
    _require(config, _T5_FIXED, name)
    return _shape(
        name,
        d_model=config["d_model"],
        d_ff=config["d_ff"],
        heads=config["num_heads"],
        d_k=config["d_kv"],
        d_v=config["d_kv"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        dropout=config["dropout_rate"],
        activation=activation,
        **_T5_SETTINGS,
    )


def transformers_config(shape: ModelConfig) -> dict[str, Any]:
    """Post-norm layers fit the Marian class, pre-norm ones Pegasus, and relative positions only T5."""
    if shape.positions == "relative":
        _check_exportable(shape, _T5_SETTINGS | {"d_v": shape.d_k, "output_bias": False})
        return _T5_FIXED | {
            "model_type": "t5",
            "architectures": ["T5ForConditionalGeneration"],
            "d_model": shape.d_model,
            "d_ff": shape.d_ff,
            "d_kv": shape.d_k,
            "num_heads": shape.heads,
            "num_layers": shape.encoder_layers,
            "num_decoder_layers": shape.decoder_layers,
            "dropout_rate": shape.dropout,
            "feed_forward_proj": shape.activation,
        }
    width, left_over = divmod(shape.d_model, shape.heads)
    if left_over:
        raise DragomanError("transformers needs model.heads to divide model.d_model. Try --format ctranslate2.")
    _check_exportable(shape, {"positions": "sinusoidal", "norm_kind": "layer", "d_k": width, "d_v": width})
    sizes = {"ffn_dim": shape.d_ff, "attention_heads": shape.heads}
    return {f"{stack}_{key}": size for stack in ("encoder", "decoder") for key, size in sizes.items()} | {
        "model_type": "marian" if shape.norm == "post" else "pegasus",
        "architectures": ["MarianMTModel" if shape.norm == "post" else "PegasusForConditionalGeneration"],
        "d_model": shape.d_model,
        "encoder_layers": shape.encoder_layers,
        "decoder_layers": shape.decoder_layers,
        "dropout": shape.dropout,
        "activation_function": shape.activation,
        "scale_embedding": True,
    }


def _check_exportable(shape: ModelConfig, needed: Mapping[str, Any]) -> None:
    for key, value in needed.items():
        if (ours := getattr(shape, key)) != value:
            raise DragomanError(
                f"No class of transformers has this model's shape: model.{key} is {ours}, and would have to be "
                f"{value}. Try --format ctranslate2."
            )


def _require(config: Mapping[str, Any], needed: Mapping[str, Any], name: str) -> None:
    for key, value in needed.items():
        if config.get(key, value) != value:
            raise DragomanError(f"{name} has {key} = {config[key]}, and Dragoman can only run {value}.")


def _activation(config: Mapping[str, Any], key: str, name: str) -> str:
    if str(config[key]) not in _ACTIVATIONS:
        raise DragomanError(f"{name} has {key} = {config[key]}, and Dragoman can only run {', '.join(_ACTIVATIONS)}.")
    return _ACTIVATIONS[config[key]]


def _shape(name: str, **settings: Any) -> ModelConfig:
    try:
        return ModelConfig(**settings)
    except ValidationError as error:
        raise DragomanError(f"{name} has an impossible config.json: {explain(error)}.") from error
