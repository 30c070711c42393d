"""A layout tells self-attention where each token stands and what it may see (sections 3.2.3 and 3.5).

Padded batches, packed rows and the steps of a search all run the same layers. They differ in layout and cache alone.

- In padded training, scoring and recording, a row is a sentence.
- In packed training, a row is several sentences that are masked from each other. See `packing.py`.
- In the search on the host, a row is one hypothesis's newest token. Its cache is in `inference/tree_cache.py`.
- In the search on the device, a row is the newest tokens of one sentence's hypotheses. Its cache is in
  `inference/device/cache.py`.

Positions reach self-attention only through the layout, so a new kind of positions works in all four.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

Rotation = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""It takes queries, keys and their positions, and returns new queries and keys."""

LOWEST_BIAS = -1e4  # It gives a key no weight, and fits in float16. With -∞, a query might be left with no key.


@dataclass
class Layout:
    """Where a dimension of one of these tensors has a size of 1, it is broadcast."""

    positions: Tensor  # [rows, queries]
    key_positions: Tensor  # [rows, keys]
    mask: Tensor  # [rows, heads, queries, keys]
    rotation: Rotation | None = None

    @property
    def offsets(self) -> Tensor:
        """Return how far each key stands after each query: `[rows, queries, keys]`."""
        return self.key_positions[:, None, :] - self.positions[:, :, None]

    def with_mask(self, mask: Tensor) -> Self:
        return type(self)(self.positions, self.key_positions, mask, self.rotation)

    def with_bias(self, bias: Tensor) -> Self:
        """Return a layout whose mask adds `[rows, heads, queries, keys]` to the scores of the keys that it shows."""
        if bias.dim() != self.mask.dim():
            raise ValueError(f"a bias must be [rows, heads, queries, keys], and this is {list(bias.shape)}")
        bias = bias.clamp(min=LOWEST_BIAS)
        if self.mask.is_floating_point():
            return self.with_mask((self.mask + bias).masked_fill(self.mask.isneginf(), -math.inf))
        return self.with_mask(bias.contiguous().where(self.mask, -math.inf))

    def with_rotation(self, rotation: Rotation) -> Self:
        return type(self)(self.positions, self.key_positions, self.mask, rotation)

    def rotate(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        """Mark the new tokens' queries and keys with their positions. The paper's positions leave them as they are."""
        if self.rotation is None:
            return q, k
        rotated_q, rotated_k = self.rotation(q, k, self.positions[:, None])
        return rotated_q.to(q.dtype), rotated_k.to(k.dtype)


def source_layout(is_token: Tensor) -> Layout:
    """Let every token of a padded batch `[rows, length]` see its whole sentence."""
    positions = torch.arange(is_token.shape[1], device=is_token.device)[None]
    return Layout(positions, positions, is_token[:, None, None, :])


def causal_layout(length: int, new: int, device: torch.device) -> Layout:
    """Let each of the last `new` of `length` tokens see itself and the earlier tokens."""
    key_positions = torch.arange(length, device=device)[None]
    positions = key_positions[:, -new:]
    mask = key_positions[:, None, :] <= positions[:, :, None]
    return Layout(positions, key_positions, mask[:, None])
