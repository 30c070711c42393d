"""A Transformer's cache for sentences at different steps, which copies nothing when hypotheses branch or die.

A sentence's hypotheses form a tree of tokens. Each token's key and value are written once, in the place of a branch
that has died, and a mask shows each hypothesis only its own ancestors. `PlainDecoder` is the plain twin.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman.inference.cached_attention import CachedAttention, KeyValueCache, cached_attention
from dragoman.inference.decoders import opened_cache
from dragoman.inference.rows import Rows
from dragoman.model.cache import KeysValues, LaidOutCache, LayerCache
from dragoman.model.layout import Layout
from dragoman.model.transformer import Transformer


class TreeDecoder:
    """This decoder steps the open hypotheses of all its sentences together, each as a row of one token."""

    def __init__(self, network: Transformer) -> None:
        self._network = network
        self._targets = KeyValueCache(network.config, network.embedding.weight)
        self._sources = KeyValueCache(network.config, network.embedding.weight)
        self._source_lengths: dict[int, int] = {}  # By slot.
        self._first_tokens: dict[int, int] = {}
        self._read_ahead = network.opening_length - 1  # The tokens that `add` has the decoder read.
        # For each hypothesis and each place of its slot, the token there is: 1 its newest, 2 the one before, 0 not its.
        self._ages = np.zeros((0, 1, 0), np.int16)

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        cache, first_tokens = opened_cache(self._network, source)
        lengths = cache.source_mask.flatten(1).sum(dim=1)
        self._source_lengths.update(zip(slots, lengths.tolist(), strict=True))
        self._first_tokens.update(zip(slots, first_tokens.tolist(), strict=True))
        used_slots = max(self._source_lengths) + 1
        index = source.new_tensor(slots)
        self._sources.reserve(used_slots, max(self._source_lengths.values()))
        self._sources.fill(index, [layer.source for layer in cache.layers])
        if self._read_ahead:
            self._targets.reserve(used_slots, max(self._read_ahead, self._ages.shape[2]))
            self._targets.fill(index, [cast(KeysValues, layer.target) for layer in cache.layers])

    def step(self, rows: Rows) -> Tensor:
        device = rows.tokens.device
        places, ages = self._grow_trees(rows)
        self._targets.reserve(rows.shape[0], ages.shape[1])
        to_target = cached_attention(rows, ages > 0, self._targets)
        to_source = cached_attention(rows, self._source_mask(rows), self._sources)

        newest_places = torch.from_numpy(places).to(device)
        layers = [
            _TreeLayer(to_source.by_row(source), target, to_target, newest_places)
            for source, target in zip(self._sources.layers, self._targets.layers, strict=True)
        ]
        positions = rows.lengths[:, None] + self._read_ahead
        key_positions = torch.from_numpy(positions + 1 - ages).to(device)
        layout = Layout(torch.from_numpy(positions).to(device), key_positions, to_target.mask)
        cache = LaidOutCache(layers, to_source.mask, layout)
        return self._network.decode(self._newest_tokens(rows)[:, None], cache).squeeze(1)

    def logits(self, states: Tensor) -> Tensor:
        return self._network.logits(states)

    def _newest_tokens(self, rows: Rows) -> Tensor:
        tokens: Tensor = rows.tokens
        if rows.shortest:
            return tokens
        first_tokens = tokens.new_tensor([self._first_tokens[slot] for slot in rows.slots.tolist()])
        return tokens.where(rows.positions > 0, first_tokens)

    def _source_mask(self, rows: Rows) -> NDArray[np.bool_]:
        """Return `[rows, longest source]`, true at each row's own tokens. Sentences that have left are forgotten."""
        slots = rows.slots.tolist()
        lengths = [self._source_lengths[slot] for slot in slots]
        self._source_lengths = dict(zip(slots, lengths, strict=True))
        return np.greater.outer(lengths, np.arange(max(lengths)))

    def _grow_trees(self, rows: Rows) -> tuple[NDArray[np.intp], NDArray[np.int16]]:
        """Return the place of each row's newest token, and the ages `[rows, places]`."""
        old_places = self._ages.shape[2]
        has_begun = rows.lengths > 0
        ages = np.zeros((*rows.shape, old_places + rows.shape[1] + self._read_ahead), np.int16)
        ages[rows.slots[~has_begun], 0, : self._read_ahead] = np.arange(self._read_ahead + 1, 1, -1)
        inherited = self._ages[rows.slots[has_begun], rows.parents[has_begun]]
        ages[rows.slots[has_begun], rows.places[has_begun], :old_places] = inherited + (inherited > 0)
        free_first = ages.any(axis=1).argsort(axis=1, kind="stable")
        places = free_first[rows.slots, rows.places]
        ages[rows.slots, rows.places, places] = 1
        last_used = np.flatnonzero(ages.any(axis=(0, 1)))[-1]
        self._ages = ages[:, :, : last_used + 1]
        return places, self._ages[rows.slots, rows.places]


class _TreeLayer(LayerCache):
    def __init__(self, source: KeysValues, stored: KeysValues, attention: CachedAttention, places: Tensor) -> None:
        super().__init__(source)
        self._stored = stored
        self._attention = attention
        self._places = places

    def extend(self, k: Tensor, v: Tensor) -> KeysValues:
        for stored, newest in zip(self._stored, (k, v), strict=True):
            stored[self._attention.rows.slot_index, :, self._places] = newest.squeeze(2)
        return self._attention.by_row(self._stored)
