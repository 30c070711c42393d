"""Attention from each row of a step to the keys that its sentence has in a cache.

Rows see different numbers of keys. An accelerator pads them all to one shape for its fused kernel. A CPU would spend
most of that kernel's time in setting up each head's tiny products, so it computes just the scores that aren't masked.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from dragoman.config import ModelConfig
from dragoman.inference.rows import Rows, with_room
from dragoman.model.cache import KeysValues

MIN_SPARSE_WIDTH = 2048  # The slots times a key's width. Below it, finding the unmasked scores doesn't pay.

with warnings.catch_warnings(action="ignore"):  # PyTorch says once that the format is in beta.
    torch.zeros(1, 1, device="cpu").to_sparse_csr()


class KeyValueCache:
    """For each of a decoder's layers, a cache has keys and values `[slots, heads, room, d]`."""

    def __init__(self, config: ModelConfig, like: Tensor) -> None:
        keys, values = (like.new_zeros(0, config.heads, 0, d) for d in (config.d_k, config.d_v))
        self.layers = [(keys, values)] * config.decoder_layers

    def reserve(self, slots: int, length: int) -> None:
        for index, (keys, values) in enumerate(self.layers):
            self.layers[index] = with_room(keys, keys, slots, length), with_room(values, values, slots, length)

    def fill(self, slots: Tensor, layers: Sequence[KeysValues]) -> None:
        """Write the first keys and values of these slots."""
        for stored, new in zip(chain(*self.layers), chain(*layers), strict=True):
            stored[:, :, : new.shape[2]].index_copy_(0, slots, new)


CachedAttention = Callable[[Tensor, Tensor, Tensor], Tensor]
"""It turns queries `[rows, heads * d_k]`, and one layer's cached keys and values, into `[rows, heads * d_v]`."""


def cached_attention(rows: Rows, kinds: NDArray[np.int16], biases: Tensor, cache: KeyValueCache) -> CachedAttention:
    """Prepare one step's attention to a cache, for all layers.

    `kinds`, `[rows, length]`, picks each key's row of `biases`, `[kinds, heads]`. The first is -∞, and masks the key.
    """
    keys, _ = cache.layers[0]
    if keys.is_cpu and rows.shape[0] * keys.shape[1] * keys.shape[3] >= MIN_SPARSE_WIDTH:
        return _SparseAttention(rows, kinds, biases, keys.shape)
    return _PaddedAttention(rows, kinds, biases)


class _PaddedAttention:
    def __init__(self, rows: Rows, kinds: NDArray[np.int16], biases: Tensor) -> None:
        index = rows.spread(torch.from_numpy(kinds).to(biases.device, torch.long))
        self._rows, self._mask = rows, F.embedding(index, biases).permute(0, 3, 1, 2).contiguous()

    def __call__(self, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        slots, heads, _, length = self._mask.shape
        q = self._rows.spread(q).unflatten(-1, (heads, -1)).transpose(1, 2)
        found = F.scaled_dot_product_attention(q, keys[:slots, :, :length], values[:slots, :, :length], self._mask)
        return self._rows.gathered(found.transpose(1, 2)).flatten(1)


class _SparseAttention:
    """The scores are a sparse matrix, with a row for each head of each row, and a column for each key in the cache."""

    def __init__(self, rows: Rows, kinds: NDArray[np.int16], biases: Tensor, shape: torch.Size) -> None:
        (slots, heads, room, _), length, is_seen = shape, kinds.shape[1], kinds > 0
        places, sizes = np.flatnonzero(is_seen.repeat(heads, axis=0)), is_seen.sum(axis=1).repeat(heads)
        first_columns = (heads * rows.slots[:, None] + np.arange(heads)).ravel() * room
        columns = places + (first_columns - length * np.arange(len(sizes))).repeat(sizes)
        offsets = np.concatenate([[0], sizes.cumsum()])
        self._places, self._columns, self._offsets = map(torch.from_numpy, (places, columns, offsets))
        self._mask = F.embedding(torch.from_numpy(kinds).long(), biases).mT.reshape(-1, length)
        entries = self._offsets, self._columns, biases.new_zeros(len(columns))
        self._pattern = torch.sparse_csr_tensor(*entries, (len(sizes), slots * heads * room), check_invariants=False)

    def __call__(self, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        queries, keys, values = q.reshape(len(self._mask), -1), keys.flatten(0, 2), values.flatten(0, 2)
        scores = torch.sparse.sampled_addmm(self._pattern, queries, keys.T, alpha=keys.shape[1] ** -0.5).values()
        padded = self._mask.flatten().index_add(0, self._places, scores).view_as(self._mask)
        weights = padded.softmax(dim=1).flatten().index_select(0, self._places)
        found = F.embedding_bag(
            self._columns, values, self._offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return found.view(len(q), -1)
