"""The layers of Figure 1 (sections 3.1 and 3.3). Each maps `[batch, length, d_model]` to the same shape."""

from collections.abc import Callable
from functools import partial

import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.attention import CrossAttention, SelfAttention
from dragoman.model.cache import LayerCache
from dragoman.model.layout import Layout
from dragoman.plugins import layer_class, register

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "swish": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
}
EPSILON = {"layer": 1e-5, "rms": 1e-6}


def layer_norm(config: ModelConfig) -> nn.Module:
    """Return the paper's layer normalisation, or T5's, which neither centres nor shifts."""
    epsilon = EPSILON[config.norm_kind]
    if config.norm_kind == "rms":
        return nn.RMSNorm(config.d_model, epsilon)
    return nn.LayerNorm(config.d_model, epsilon)


@register("standard")
class FeedForward(nn.Module):
    """Equation 2: FFN(x) = max(0, x W_1 + b_1) W_2 + b_2."""

    setting = "feed_forward"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.expand = nn.Linear(config.d_model, config.d_ff, config.biases)
        if not hasattr(self, "activation"):  # A subclass may have it as a method.
            self.activation = ACTIVATIONS[config.activation]
        self.contract = nn.Linear(config.d_ff, config.d_model, config.biases)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(self.activation(self.expand(x)))


class GatedFeedForward(FeedForward):
    """FFN(x) = (activation(x W_0) ⊙ x W_1) W_2, as in T5 v1.1 (Shazeer, 2020). W_0 and W_1 are stored as one."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.expand = nn.Linear(config.d_model, 2 * config.d_ff, config.biases)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.expand(x).chunk(2, dim=-1)
        return self.contract(self.activation(gate) * value)


def feed_forward(config: ModelConfig) -> FeedForward:
    if config.gated and config.feed_forward == "standard":
        return GatedFeedForward(config)
    network: FeedForward = layer_class(config, "feed_forward")(config)
    return network


class AddAndNorm(nn.Module):
    """LayerNorm(x + Dropout(Sublayer(x))), as in sections 3.1 and 5.4.

    Pre-norm, which came after the paper, normalises the sub-layer's input instead, and bears higher learning rates.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.pre_norm = config.norm == "pre"
        self.norm = layer_norm(config)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(sublayer(self.norm(x)))
        return self.norm(x + self.dropout(sublayer(x)))


class EncoderLayer(nn.Module):
    """Self-attention, and then a feed-forward network (section 3.1)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention: SelfAttention = layer_class(config, "self_attention")(config)
        self.around_self_attention = AddAndNorm(config)
        self.feed_forward = feed_forward(config)
        self.around_feed_forward = AddAndNorm(config)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        x = self.around_self_attention(x, lambda x: self.self_attention(x, layout))
        return self.around_feed_forward(x, self.feed_forward)


class DecoderLayer(nn.Module):
    """An encoder layer with a third sub-layer in the middle, which attends to the encoder's output (section 3.1)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention: SelfAttention = layer_class(config, "self_attention")(config)
        self.around_self_attention = AddAndNorm(config)
        self.cross_attention: CrossAttention = layer_class(config, "cross_attention")(config)
        self.around_cross_attention = AddAndNorm(config)
        self.feed_forward = feed_forward(config)
        self.around_feed_forward = AddAndNorm(config)

    def forward(self, x: Tensor, layout: Layout, source_mask: Tensor, cache: LayerCache) -> Tensor:
        x = self.around_self_attention(x, lambda x: self.self_attention(x, layout, cache))
        x = self.around_cross_attention(x, lambda x: self.cross_attention(x, cache.source, source_mask))
        return self.around_feed_forward(x, self.feed_forward)
