"""Run a Transformer on rows that each hold several sentences. No sentence sees another, so each gets its own states."""

from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.model.cache import LaidOutCache
from dragoman.model.layout import Layout
from dragoman.model.transformer import Transformer


class PackedRows(NamedTuple):
    """The tokens that one stack reads. Each tensor is `[rows, width]`."""

    tokens: Tensor
    segments: Tensor  # The number of each token's pair, from 1. Padding has 0.
    positions: Tensor  # Within the sentence.


class PackedLayout(Layout):
    """The layout of rows in which each sentence's tokens are neighbours, and the mask keeps sentences apart."""

    @property
    def offsets(self) -> Tensor:
        """Return the offsets between columns.

        Within a sentence they equal the offsets between positions, so the same `[1, queries, keys]` applies to all
        rows.
        """
        columns = torch.arange(self.positions.shape[1], device=self.positions.device)
        return (columns - columns[:, None])[None]


def packed_states(network: Transformer, source: PackedRows, target: PackedRows) -> Tensor:
    """Return the decoder's output `[rows, width, d_model]`. The target's tokens are already shifted right."""
    within_source = _same_pair(source, source)
    memory = network.encode(source.tokens, PackedLayout(source.positions, source.positions, within_source))

    causal_mask = _same_pair(target, target).tril()
    is_padding = (target.segments == 0)[:, None, :, None]
    source_mask = _same_pair(target, source) | is_padding  # A query that saw no key would give NaN.
    layout = PackedLayout(target.positions, target.positions, causal_mask)
    return network.decode(target.tokens, LaidOutCache(network.layer_caches(memory), source_mask, layout))


def _same_pair(queries: PackedRows, keys: PackedRows) -> Tensor:
    """Return the mask `[rows, 1, queries, keys]` that lets each query see the keys of its own pair."""
    return queries.segments[:, None, :, None] == keys.segments[:, None, None, :]
