"""Read the attention weights off a model as it runs."""

import copy
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dragoman.errors import DragomanError
from dragoman.model.attention import MultiHeadAttention, attention_weights
from dragoman.model.edits import is_stock
from dragoman.model.encoder_decoder import EncoderDecoder


class Weights(NamedTuple):
    """The weights of each kind of attention are `[batch, layers, heads, queries, keys]`."""

    encoder_self: Tensor
    decoder_self: Tensor
    cross: Tensor


def record_attention(network: EncoderDecoder, source: Tensor, target: Tensor) -> Weights:
    """Return a Transformer's attention weights for these pairs. The decoder's query t predicts target token t."""
    recorder = Recorder()
    watched = _with_watched_plugins(network, recorder, network.config.heads)
    with torch.inference_mode(), recorder:
        watched.states(source, target)
    # A live network may have gained or lost layers, so its settings can't count them.
    encoder_count = sum(hasattr(layer, "self_attention") for layer in watched.encoder)
    if not encoder_count or len(recorder.weights) != encoder_count + 2 * len(watched.decoder):
        raise DragomanError(
            "Attention can't be read unless each stack has a layer, and each layer calls each of its attentions once. "
            "To skip a layer, delete it, or give it a hook that returns its input."
        )
    encoder_calls = recorder.weights[:encoder_count]
    decoder_calls = recorder.weights[encoder_count:]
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
        self.is_paused = False

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is not F.scaled_dot_product_attention or self.is_paused:
            return func(*args, **(kwargs or {}))
        q, k, v, mask = args
        weights = attention_weights(q, k, mask)
        self.weights.append(weights)
        return weights @ v


def _with_watched_plugins(module: nn.Module, recorder: Recorder, heads: int) -> Any:
    """Return a module, or a shallow copy in which each plugin's attention gives its weights to the recorder.

    Other threads may be running the module, so it isn't changed.
    """
    children = {}
    for name, child in module._modules.items():
        if child is None:
            continue
        if name not in ("self_attention", "cross_attention"):
            children[name] = _with_watched_plugins(child, recorder, heads)
        elif not is_stock(child):
            children[name] = _WatchedAttention(child, recorder, heads, is_cross=name == "cross_attention")
    if all(child is module._modules[name] for name, child in children.items()):
        return module
    twin = _shallow_copy(module)
    twin._modules = module._modules | children
    return twin


def _shallow_copy(module: nn.Module) -> Any:
    """Return a copy whose hooks are still given the module on which they were registered."""

    def call(hook: Callable[..., Any], _twin: nn.Module, *arguments: Any) -> Any:
        return hook(module, *arguments)

    twin = copy.copy(module)
    for name in ("_forward_hooks", "_forward_pre_hooks"):
        setattr(twin, name, OrderedDict((key, partial(call, hook)) for key, hook in getattr(module, name).items()))
    return twin


class _WatchedAttention(nn.Module):
    """A plugin's attention may compute its weights in any way, so they are found from what it does to the values."""

    def __init__(self, layer: nn.Module, recorder: Recorder, heads: int, is_cross: bool) -> None:
        super().__init__()
        self._recorder = recorder
        self._heads = heads
        self._is_cross = is_cross
        self._attention: Any = getattr(layer, "attention", None)
        self._weights: Tensor | None = None
        self.layer = _shallow_copy(layer)
        if isinstance(layer, MultiHeadAttention):
            self.layer.attention = self._watched_attention
        self.keys_values = getattr(layer, "keys_values", None)

    def forward(self, x: Tensor, *context: Any) -> Tensor:
        self._recorder.is_paused = True
        output: Tensor = self.layer(x, *context)
        self._recorder.is_paused = False
        if self._weights is None:  # The plugin has no use for its `attention` method, and so shows no weights.
            rows, queries, _ = x.shape
            mask = context[1] if self._is_cross else context[0].mask
            self._weights = x.new_zeros(rows, self._heads, queries, mask.shape[-1])
        self._recorder.weights.append(self._weights)
        return output

    def _watched_attention(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
        """Attend, and find the weights as the output for one-hot values, d_v keys at a time."""
        *_, key_count, d_v = v.shape
        one_hot = F.pad(torch.eye(key_count, dtype=v.dtype, device=v.device), (0, -key_count % d_v))
        parts = [self._attention(q, k, values.expand_as(v).contiguous(), mask) for values in one_hot.split(d_v, dim=1)]
        self._weights = torch.cat(parts, dim=-1)[..., :key_count]
        return self._attention(q, k, v, mask)
