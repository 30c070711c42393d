"""Attention (section 3.2). In a mask, True marks a key that a query may see. A mask of numbers is added."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.config import ModelConfig
from dragoman.model.cache import KeysValues, LayerCache
from dragoman.model.layout import Layout
from dragoman.plugins import register


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """Equation 1: Attention(Q, K, V) = softmax(Q Kᵀ / √d_k) V.

    `[..., queries, d_k]`, `[..., keys, d_k]` and `[..., keys, d_v]` give `[..., queries, d_v]`. The layers call
    PyTorch's fused kernel for this equation, and the tests hold that kernel to this function.
    """
    return attention_weights(q, k, mask) @ v


def attention_weights(q: Tensor, k: Tensor, mask: Tensor | None = None) -> Tensor:
    """Return softmax(Q Kᵀ / √d_k): the share `[..., queries, keys]` that each query takes from each key's value."""
    d_k = q.shape[-1]
    scores = q @ k.mT / math.sqrt(d_k)
    return masked(scores, mask).softmax(dim=-1)


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Return the scores with -∞ for each key that a query may not see, and with any bias that the mask holds."""
    if mask is None:
        return scores
    if mask.dtype == torch.bool:
        return scores.masked_fill(~mask, -math.inf)
    return scores + mask


class MultiHeadAttention(nn.Module):
    """MultiHead(Q, K, V) = Concat(head_1, ..., head_h) W^O (section 3.2.2).

    The subclasses say where Q, K and V come from. Projections that share an input are stored as one matrix.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.key_width = config.heads * config.d_k
        self.value_width = config.heads * config.d_v
        self.output = nn.Linear(self.value_width, config.d_model, config.biases)

    def split_heads(self, x: Tensor) -> Tensor:
        """Reshape `[batch, length, heads * d]` to `[batch, heads, length, d]`."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
        """Apply equation 1 in each head, and return `[batch, heads, queries, d_v]`."""
        return F.scaled_dot_product_attention(q, k, v, mask)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
        """Concatenate the heads, and multiply by W^O."""
        heads = self.attention(q, k, v, mask)
        concatenated = heads.transpose(1, 2).flatten(2)
        return self.output(concatenated)


@register("standard")
class SelfAttention(MultiHeadAttention):
    """A sequence looks at itself: all of it in the encoder, and only backwards in the decoder (section 3.2.3)."""

    setting = "self_attention"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.widths = [self.key_width, self.key_width, self.value_width]
        self.query_key_value = nn.Linear(config.d_model, sum(self.widths), config.biases)

    def project(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each token's query, key and value, as `[batch, heads, length, d]`."""
        q, k, v = self.query_key_value(x).split(self.widths, dim=-1)
        return self.split_heads(q), self.split_heads(k), self.split_heads(v)

    def forward(self, x: Tensor, layout: Layout, cache: LayerCache | None = None) -> Tensor:
        q, k, v = self.project(x)
        q, k = layout.rotate(q, k)
        if cache is not None:
            k, v = cache.extend(k, v)
        return self.attend(q, k, v, layout.mask)


@register("standard")
class CrossAttention(MultiHeadAttention):
    """The decoder's queries attend to the encoder's keys and values (section 3.2.3)."""

    setting = "cross_attention"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.query = nn.Linear(config.d_model, self.key_width, config.biases)
        self.key_value = nn.Linear(config.d_model, self.key_width + self.value_width, config.biases)

    def keys_values(self, memory: Tensor) -> KeysValues:
        """Project the encoder's output. The same projection is used for every target position."""
        k, v = self.key_value(memory).split([self.key_width, self.value_width], dim=-1)
        return self.split_heads(k), self.split_heads(v)

    def forward(self, x: Tensor, source: KeysValues, mask: Tensor) -> Tensor:
        k, v = source
        # In a beam search several rows of x translate one source. They are just more queries for its keys.
        q = self.query(x).view(len(mask), -1, self.key_width)
        return self.attend(self.split_heads(q), k, v, mask).view_as(x)
