"""A Transformer's keys and values for each slot of the search on the device. They are never reordered.

A slot has `beam` places for each position, one for each hypothesis, and a mask shows a hypothesis only its ancestors.
To the network, a slot is a row and its hypotheses are that row's queries.
"""

from typing import cast

import torch
from torch import Tensor

from dragoman.inference.decoders import opened_cache
from dragoman.inference.device.extent import Extent
from dragoman.model.cache import KeysValues, LaidOutCache, LayerCache
from dragoman.model.layout import Layout
from dragoman.model.transformer import Transformer


class SlotDecoder:
    """A network with its state for a fixed number of slots. `step` and `inherit` can be captured."""

    def __init__(self, network: Transformer, beam: int, room: Extent) -> None:
        self.network = network
        self._beam = beam
        self._read_ahead = network.opening_length - 1  # The tokens that `add` has the decoder read.
        places = self._places(room)
        table = network.embedding.weight
        self._targets = [self._zeros(room.slots, places) for _ in network.decoder]
        self._sources = [self._zeros(room.slots, room.source) for _ in network.decoder]
        self._source_lengths = table.new_ones(room.slots, dtype=torch.long)  # Even an idle slot must see some key.
        self._first_tokens = table.new_zeros(room.slots, dtype=torch.long)
        self._is_ancestor = table.new_zeros(room.slots, beam, places, dtype=torch.bool)

    def tensors(self) -> list[Tensor]:
        """Return all the state. The first dimension of each tensor is the slot."""
        caches = [tensor for pair in self._targets + self._sources for tensor in pair]
        return [*caches, self._source_lengths, self._first_tokens, self._is_ancestor]

    def add(self, slots: Tensor, source: Tensor) -> None:
        """Encode a padded batch of sources, which take these slots."""
        cache, first_tokens = opened_cache(self.network, source)
        self._first_tokens.index_copy_(0, slots, first_tokens)
        self._source_lengths.index_copy_(0, slots, cache.source_mask.flatten(1).sum(dim=1))
        self._is_ancestor.index_fill_(0, slots, False)
        for pair, layer in zip(self._sources, cache.layers, strict=True):
            for stored, encoded in zip(pair, layer.source, strict=True):
                stored[:, :, : encoded.shape[2]].index_copy_(0, slots, encoded)
        if self._read_ahead:
            opening_places = slice(0, self._read_ahead * self._beam, self._beam)
            self._is_ancestor[:, :, opening_places].index_fill_(0, slots, True)
            for pair, layer in zip(self._targets, cache.layers, strict=True):
                for stored, read in zip(pair, cast(KeysValues, layer.target), strict=True):
                    stored[:, :, opening_places].index_copy_(0, slots, read)

    def step(self, tokens: Tensor, lengths: Tensor, extent: Extent) -> Tensor:
        """Read the newest tokens `[slots, beam]` of hypotheses of these lengths, and return `[rows, d_model]`."""
        slots = extent.slots
        places = torch.arange(self._places(extent), device=tokens.device)
        positions = lengths[:, None] + self._read_ahead
        newest_places = positions * self._beam + places[: self._beam]
        is_ancestor = self._is_ancestor[:slots, :, : len(places)]
        is_ancestor.scatter_(2, newest_places[..., None], True)
        layout = Layout(positions, places[None] // self._beam, is_ancestor[:, None])

        layers = [
            _SlotLayer(_cut(source, slots, extent.source), _cut(target, slots, len(places)), newest_places)
            for source, target in zip(self._sources, self._targets, strict=True)
        ]
        source_mask = torch.arange(extent.source, device=tokens.device) < self._source_lengths[:slots, None, None, None]
        tokens = tokens.where(lengths[:, None] > 0, self._first_tokens[:slots, None])
        return self.network.decode(tokens, LaidOutCache(layers, source_mask, layout)).flatten(0, 1)

    def inherit(self, parents: Tensor, extent: Extent) -> None:
        """Give each hypothesis the ancestors of the one that it grew from."""
        is_ancestor = self._is_ancestor[: extent.slots, :, : self._places(extent)]
        is_ancestor.copy_(is_ancestor.take_along_dim(parents[..., None], dim=1))

    def _places(self, extent: Extent) -> int:
        return (extent.target + self._read_ahead) * self._beam

    def _zeros(self, slots: int, places: int) -> KeysValues:
        config = self.network.config
        table = self.network.embedding.weight
        keys = table.new_zeros(slots, config.heads, places, config.d_k)
        values = table.new_zeros(slots, config.heads, places, config.d_v)
        return keys, values


class _SlotLayer(LayerCache):
    def __init__(self, source: KeysValues, stored: KeysValues, newest_places: Tensor) -> None:
        super().__init__(source)
        self._stored = stored
        self._newest_places = newest_places[:, None, :, None]

    def extend(self, k: Tensor, v: Tensor) -> KeysValues:
        for stored, newest in zip(self._stored, (k, v), strict=True):
            stored.scatter_(2, self._newest_places.expand_as(newest), newest)
        return self._stored


def _cut(pair: KeysValues, slots: int, places: int) -> KeysValues:
    return pair[0][:slots, :, :places], pair[1][:slots, :, :places]
