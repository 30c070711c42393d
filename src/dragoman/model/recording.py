"""Read the attention weights off a model as it runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from dragoman.model.attention import attention_weights
from dragoman.model.encoder_decoder import EncoderDecoder


class Weights(NamedTuple):
    """The weights of each kind of attention are `[batch, layers, heads, queries, keys]`."""

    encoder_self: Tensor
    decoder_self: Tensor
    cross: Tensor


def record_attention(network: EncoderDecoder, source: Tensor, target: Tensor) -> Weights:
    """Return a Transformer's attention weights for these pairs. The decoder's query t predicts target token t."""
    with torch.inference_mode(), Recorder() as recorder:
        network.states(source, target)
    encoder_calls = recorder.weights[: network.config.encoder_layers]
    decoder_calls = recorder.weights[network.config.encoder_layers :]
    weights = Weights(
        encoder_self=torch.stack(encoder_calls, dim=1),
        # Each decoder layer attends to the target, and then to the source.
        decoder_self=torch.stack(decoder_calls[0::2], dim=1),
        cross=torch.stack(decoder_calls[1::2], dim=1),
    )
    if network.config.start == "language":
        return _undo_language_opening(weights)
    return weights


def _undo_language_opening(weights: Weights) -> Weights:
    """Give a many-to-many model's weights the same shapes as any other model's attention weights.

    Its decoder's first two tokens count as one start. The source's first id, which its encoder never reads, gets zeros.
    """
    decoder_self = weights.decoder_self[..., 1:, :]
    start_weights = decoder_self[..., :2].sum(dim=-1, keepdim=True)
    return Weights(
        encoder_self=F.pad(weights.encoder_self, (1, 0, 1, 0)),
        decoder_self=torch.cat([start_weights, decoder_self[..., 2:]], dim=-1),
        cross=F.pad(weights.cross[..., 1:, :], (1, 0)),
    )


class Recorder(TorchFunctionMode):
    """Run equation 1 in place of the fused kernel, which never shows its weights, and keep them."""

    def __init__(self) -> None:
        super().__init__()
        self.weights: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is not F.scaled_dot_product_attention:
            return func(*args, **(kwargs or {}))
        q, k, v, mask = args
        weights = attention_weights(q, k, mask)
        self.weights.append(weights)
        return weights @ v
