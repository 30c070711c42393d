"""A Transformer's keys and values for each slot of the search on the device. They are never reordered.

A slot has `beam` cells for each position, one for each hypothesis, and a mask shows a hypothesis only its ancestors.
To the network, a slot is a row and its hypotheses are that row's queries.
"""

from typing import cast

import torch
from torch import Tensor

from dragoman.inference.decoders import prefill
from dragoman.inference.device.extent import Extent
from dragoman.model.cache import KeysValues, LaidOutCache, LayerCache
from dragoman.model.layout import Layout
from dragoman.model.transformer import Transformer


class SlotDecoder:
    """A network with its state for a fixed number of slots. `step` and `inherit` can be captured."""

    def __init__(self, network: Transformer, beam: int, room: Extent) -> None:
        self.network = network
        self._beam = beam
        self._prefill_length = network.opening_length - 1
        cell_count = self._cell_count(room)
        self._targets = [self._new_layer(room.slots, cell_count) for _ in network.decoder]
        self._sources = [self._new_layer(room.slots, room.source) for _ in network.decoder]
        weight = network.embedding.weight
        self._source_lengths = weight.new_ones(room.slots, dtype=torch.long)  # Even an idle slot must see some key.
        self._first_tokens = weight.new_zeros(room.slots, dtype=torch.long)  # What each slot's first step reads.
        self._is_ancestor = weight.new_zeros(room.slots, beam, cell_count, dtype=torch.bool)

    def tensors(self) -> list[Tensor]:
        """Return all the state. The first dimension of each tensor is the slot."""
        caches = [tensor for layer in self._targets + self._sources for tensor in layer]
        return [*caches, self._source_lengths, self._first_tokens, self._is_ancestor]

    def add(self, slots: Tensor, source: Tensor) -> None:
        """Encode a padded batch of sources, which take these slots."""
        cache, first_tokens = prefill(self.network, source)
        self._first_tokens.index_copy_(0, slots, first_tokens)
        self._source_lengths.index_copy_(0, slots, cache.source_mask.flatten(1).sum(dim=1))
        self._is_ancestor.index_fill_(0, slots, False)
        for stored, layer in zip(self._sources, cache.layers, strict=True):
            source_keys, _ = layer.source
            _write(stored, slots, slice(source_keys.shape[2]), layer.source)
        if self._prefill_length:
            # A prefilled token takes the first cell of its position, and is an ancestor of every hypothesis.
            prefilled_cells = slice(0, self._prefill_length * self._beam, self._beam)
            self._is_ancestor[:, :, prefilled_cells].index_fill_(0, slots, True)
            for stored, layer in zip(self._targets, cache.layers, strict=True):
                _write(stored, slots, prefilled_cells, cast(KeysValues, layer.target))

    def step(self, tokens: Tensor, lengths: Tensor, extent: Extent) -> Tensor:
        """Read the newest tokens `[slots, beam]` of hypotheses of these lengths, and return `[rows, d_model]`."""
        slots = extent.slots
        cell_count = self._cell_count(extent)
        cells = torch.arange(cell_count, device=tokens.device)
        positions = lengths[:, None] + self._prefill_length
        newest_cells = positions * self._beam + cells[: self._beam]
        is_ancestor = self._is_ancestor[:slots, :, :cell_count]
        is_ancestor.scatter_(2, newest_cells[..., None], True)
        key_positions = cells[None] // self._beam
        layout = Layout(positions, key_positions, is_ancestor[:, None])

        layers = [
            _SlotLayer(_crop(source, slots, extent.source), _crop(target, slots, cell_count), newest_cells)
            for source, target in zip(self._sources, self._targets, strict=True)
        ]
        source_positions = torch.arange(extent.source, device=tokens.device)
        source_mask = source_positions < self._source_lengths[:slots, None, None, None]
        has_begun = lengths[:, None] > 0
        tokens = tokens.where(has_begun, self._first_tokens[:slots, None])
        states = self.network.decode(tokens, LaidOutCache(layers, source_mask, layout))
        return states.flatten(0, 1)

    def inherit(self, parents: Tensor, extent: Extent) -> None:
        """Give each hypothesis the ancestors of the hypothesis that it extends. `parents` is `[slots, beam]`."""
        is_ancestor = self._is_ancestor[: extent.slots, :, : self._cell_count(extent)]
        is_ancestor.copy_(is_ancestor.take_along_dim(parents[..., None], dim=1))

    def _cell_count(self, extent: Extent) -> int:
        return (extent.target + self._prefill_length) * self._beam

    def _new_layer(self, slots: int, length: int) -> KeysValues:
        config = self.network.config
        weight = self.network.embedding.weight
        keys = weight.new_zeros(slots, config.heads, length, config.d_k)
        values = weight.new_zeros(slots, config.heads, length, config.d_v)
        return keys, values


class _SlotLayer(LayerCache):
    """One layer's cache for one step. It writes each hypothesis's newest key and value into that hypothesis's cell."""

    def __init__(self, source: KeysValues, stored: KeysValues, newest_cells: Tensor) -> None:
        super().__init__(source)
        self._stored = stored
        self._newest_cells = newest_cells[:, None, :, None]

    def extend(self, k: Tensor, v: Tensor) -> KeysValues:
        keys, values = self._stored
        keys.scatter_(2, self._newest_cells.expand_as(k), k)
        values.scatter_(2, self._newest_cells.expand_as(v), v)
        return self._stored


def _write(stored: KeysValues, slots: Tensor, cells: slice, new: KeysValues) -> None:
    """Write keys and values into these cells of these slots."""
    for stored_tensor, new_tensor in zip(stored, new, strict=True):
        stored_tensor[:, :, cells].index_copy_(0, slots, new_tensor)


def _crop(stored: KeysValues, slots: int, length: int) -> KeysValues:
    """Return a view of the first slots, and of their first keys and values."""
    keys, values = stored
    return keys[:slots, :, :length], values[:slots, :, :length]
