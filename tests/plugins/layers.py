"""Plugins as users write them: sound ones, ones that suit no fast path, and faulty ones. It is also a --plugin file."""

import torch
import torch.nn.functional as F
from torch import nn

import dragoman
from dragoman.model.attention import attention_weights, masked


@dragoman.register("alibi")
class ALiBi(dragoman.Positions):
    def __init__(self, config):
        super().__init__(config)
        self.register_buffer("slopes", 2 ** (-8 * torch.arange(1, config.heads + 1) / config.heads))

    def score_bias(self, layout):
        return -self.slopes[:, None, None] * layout.offsets[:, None].abs()


@dragoman.register("grouped")
class Grouped(dragoman.SelfAttention):
    """Two heads share each key and value."""

    def __init__(self, config):
        super().__init__(config)
        self.widths = [self.key_width, self.key_width // 2, self.value_width // 2]
        self.query_key_value = nn.Linear(config.d_model, sum(self.widths), config.biases)

    def project(self, x):
        q, k, v = self.query_key_value(x).split(self.widths, dim=-1)
        return self.split_heads(q), self.share(k), self.share(v)

    def share(self, x):
        return x.unflatten(-1, (self.heads // 2, -1)).transpose(1, 2).repeat_interleave(2, dim=1)


@dragoman.register("narrow")
class Narrow(Grouped):
    """It caches each key and value once, and shares them out afterwards."""

    def share(self, x):
        return x.unflatten(-1, (self.heads // 2, -1)).transpose(1, 2)

    def attention(self, q, k, v, mask):
        return F.scaled_dot_product_attention(q, k, v, attn_mask=mask, enable_gqa=True)


@dragoman.register("routed")
class Routed(dragoman.FeedForward):
    """A token goes to one expert. One that gets no token is skipped or called with none. Two share a matrix."""

    def __init__(self, config):
        super().__init__(config)
        self.experts = nn.ModuleList(dragoman.FeedForward(config) for _ in range(4))
        self.experts[1].expand.weight = self.expand.weight

    def forward(self, x):
        choices = x[..., :4].argmax(dim=-1)
        y = super().forward(x).clone()
        for index, expert in enumerate(self.experts):
            if index % 2 or (choices == index).any():
                y[choices == index] += expert(x[choices == index])
        return y


@dragoman.register("squared")
class SquaredReLU(dragoman.FeedForward):
    def activation(self, x):
        return F.relu(x) ** 2


@dragoman.register("window")
class Window(dragoman.SelfAttention):
    def forward(self, x, layout, cache=None):
        bias = torch.where(layout.offsets[:, None].abs() <= 2, 0.0, -torch.inf)
        return super().forward(x, layout.with_bias(bias.to(x.dtype)), cache)


class ByHand:
    """Equation 1, written out."""

    def attention(self, q, k, v, mask):
        scores = torch.einsum("bhqd,bhkd->bhqk", q, k) / q.shape[-1] ** 0.5
        return masked(scores, mask).softmax(dim=-1) @ v


@dragoman.register("by-hand")
class SelfByHand(ByHand, dragoman.SelfAttention): ...


@dragoman.register("by-hand")
class CrossByHand(ByHand, dragoman.CrossAttention): ...


@dragoman.register("odd")
class Odd(dragoman.FeedForward):
    """It has a scalar, a random constant, weights of its own choice, and a matrix that it reads directly."""

    def __init__(self, config):
        super().__init__(config)
        self.expand = nn.Linear(config.d_model, config.d_ff, bias=False)
        self.gain = nn.Parameter(torch.tensor(1.0))
        self.register_buffer("mixing", nn.init.orthogonal_(torch.empty(config.d_ff, config.d_ff)))

    def initialize(self):
        self.contract.weight.zero_()

    def forward(self, x):
        hidden = F.relu(x @ self.expand.weight.T)
        return self.gain * self.contract(hidden @ self.mixing.to(x.dtype))


@dragoman.register("counting")
class Counting(dragoman.SelfAttention):
    """It counts positions itself, and so takes each cached step for the first."""

    def attention(self, q, k, v, mask):
        distances = (torch.arange(q.shape[2])[:, None] - torch.arange(k.shape[2])).abs()
        return masked(q @ k.mT - distances, mask).softmax(dim=-1) @ v


@dragoman.register("shifting")
class Shifting(dragoman.FeedForward):
    """It reads the token before, which a packed row may give to another sentence, and a cached step lacks."""

    def forward(self, x):
        return super().forward(x + F.pad(x, (0, 0, 1, -1)))


@dragoman.register("float32")
class Float32(dragoman.SelfAttention):
    def attention(self, q, k, v, mask):
        return attention_weights(q, k, mask).float() @ v


@dragoman.register("peeking")
class Peeking(dragoman.SelfAttention):
    def attention(self, q, k, v, mask):
        return attention_weights(q, k) @ v
