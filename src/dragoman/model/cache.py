"""The decoder caches keys and values between steps. The caller owns the cache, so a model can have many callers."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from dragoman.model.layout import Layout, causal_layout

KeysValues = tuple[Tensor, Tensor]
"""`[batch, heads, length, d_k]` and `[batch, heads, length, d_v]`."""


@dataclass
class LayerCache:
    """One decoder layer's keys and values: the source's for cross-attention, and the target's for self-attention."""

    source: KeysValues
    target: KeysValues | None = None

    def extend(self, k: Tensor, v: Tensor) -> KeysValues:
        """Add the newest target positions, and return the keys and values of all positions so far."""
        if self.target is not None:
            earlier_k, earlier_v = self.target
            k = torch.cat([earlier_k, k], dim=2)
            v = torch.cat([earlier_v, v], dim=2)
        self.target = (k, v)
        return self.target


@dataclass
class Cache:
    """The keys and values of a batch of sources, and of the `length` target positions decoded so far.

    Each source may have several target rows, which are next to each other. All sources have the same number of rows.
    """

    layers: list[LayerCache]
    source_mask: Tensor
    length: int = 0

    def advance(self, new: int) -> Layout:
        """Add `new` tokens to each row, and return where they stand."""
        self.length += new
        return causal_layout(self.length, new, self.source_mask.device)

    def select_rows(self, rows: Tensor) -> None:
        """Go on with these target rows, in this order. A row may be repeated."""
        for layer in self.layers:
            if layer.target is not None:
                layer.target = _select(layer.target, rows)

    def select_sources(self, sources: Tensor) -> None:
        """Go on with these sources, in this order."""
        self.source_mask = self.source_mask[sources]
        for layer in self.layers:
            layer.source = _select(layer.source, sources)


@dataclass
class LaidOutCache:
    """A cache for one pass, whose caller has laid out the tokens: packed rows, or a step of a batched search."""

    layers: Sequence[LayerCache]
    source_mask: Tensor
    layout: Layout

    def advance(self, new: int) -> Layout:
        return self.layout


DecoderCache = Cache | LaidOutCache


def _select(keys_values: KeysValues, rows: Tensor) -> KeysValues:
    k, v = keys_values
    return k.index_select(0, rows), v.index_select(0, rows)
