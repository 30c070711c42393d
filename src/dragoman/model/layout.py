"""A layout tells self-attention where each token stands and what it may see (sections 3.2.3 and 3.5).

Padded batches, packed rows and the steps of a search all run the same layers. They differ in layout and cache alone.

- In padded training, scoring and recording, a row is a sentence.
- In packed training, a row is several sentences that are masked from each other. See `packing.py`.
- In the search on the host, a row is one hypothesis's newest token. Its cache is in `inference/tree_cache.py`.
- In the search on the device, a row is the newest tokens of one sentence's hypotheses. Its cache is in
  `inference/device/cache.py`.

So rotary positions, say, are a change to `SelfAttention.forward` alone, which has `layout.positions`.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass
class Layout:
    """Where a dimension of one of these tensors has a size of 1, it is broadcast."""

    positions: Tensor  # [rows, queries]
    key_positions: Tensor  # [rows, keys]
    mask: Tensor  # [rows, heads, queries, keys]

    @property
    def offsets(self) -> Tensor:
        """Return how far each key stands after each query: `[rows, queries, keys]`."""
        return self.key_positions[:, None, :] - self.positions[:, :, None]

    def with_mask(self, mask: Tensor) -> Self:
        return type(self)(self.positions, self.key_positions, mask)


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
