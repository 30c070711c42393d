"""A Transformer's cache for sentences at different steps, which copies nothing when hypotheses branch or die.

A sentence's hypotheses form a tree of tokens. Each token's key and value are written once, into a cell of the
sentence's slot that no living branch uses, and a mask shows each hypothesis only its own ancestors. `PlainDecoder`
computes the same states without this cache.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman.inference.cached_attention import CachedAttention, KeyValueCache, make_attention
from dragoman.inference.decoders import prefill
from dragoman.inference.rows import Rows
from dragoman.model.cache import KeysValues, LaidOutCache, LayerCache
from dragoman.model.layout import Layout
from dragoman.model.transformer import Transformer


class TreeDecoder:
    """This decoder steps the open hypotheses of all its sentences together, each as a row of one token."""

    def __init__(self, network: Transformer) -> None:
        self._network = network
        self._targets = KeyValueCache(network.config, like=network.embedding.weight)
        self._sources = KeyValueCache(network.config, like=network.embedding.weight)
        self._source_lengths: dict[int, int] = {}  # The keys are slots.
        self._first_tokens: dict[int, int] = {}  # What each slot's first step reads.
        self._prefill_length = network.opening_length - 1
        # The trees, as `[slots, width, cells]`. For each hypothesis, the cell of its newest token has an age of 1,
        # the cell of the token before has 2, and so on. A cell that holds none of its tokens has 0.
        self._ages = np.zeros((0, 1, 0), np.int16)

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        cache, first_tokens = prefill(self._network, source)
        lengths = cache.source_mask.flatten(1).sum(dim=1)
        self._source_lengths.update(zip(slots, lengths.tolist(), strict=True))
        self._first_tokens.update(zip(slots, first_tokens.tolist(), strict=True))

        slot_count = max(self._source_lengths) + 1
        slot_index = source.new_tensor(slots)
        self._sources.reserve(slot_count, max(self._source_lengths.values()))
        self._sources.fill(slot_index, [layer.source for layer in cache.layers])
        if self._prefill_length:
            cell_count = self._ages.shape[2]
            self._targets.reserve(slot_count, max(self._prefill_length, cell_count))
            self._targets.fill(slot_index, [cast(KeysValues, layer.target) for layer in cache.layers])

    def step(self, rows: Rows) -> Tensor:
        device = rows.tokens.device
        cells, ages = self._grow_trees(rows)
        self._targets.reserve(rows.slot_count, ages.shape[1])
        self_attention = make_attention(rows, ages > 0, self._targets)
        cross_attention = make_attention(rows, self._source_mask(rows), self._sources)

        newest_cells = torch.from_numpy(cells).to(device)
        layers = [
            _TreeLayer(cross_attention.by_row(source), target, self_attention, newest_cells)
            for source, target in zip(self._sources.layers, self._targets.layers, strict=True)
        ]
        positions = rows.lengths[:, None] + self._prefill_length
        key_positions = torch.from_numpy(positions + 1 - ages).to(device)
        layout = Layout(torch.from_numpy(positions).to(device), key_positions, self_attention.mask)
        cache = LaidOutCache(layers, cross_attention.mask, layout)
        tokens = self._newest_tokens(rows)
        return self._network.decode(tokens[:, None], cache).squeeze(1)

    def logits(self, states: Tensor) -> Tensor:
        return self._network.logits(states)

    def _newest_tokens(self, rows: Rows) -> Tensor:
        """Return the token that each row reads. A hypothesis that is still empty reads its slot's first token."""
        tokens: Tensor = rows.tokens
        if rows.min_length > 0:
            return tokens
        first_tokens = tokens.new_tensor([self._first_tokens[slot] for slot in rows.slots.tolist()])
        return tokens.where(rows.positions > 0, first_tokens)

    def _source_mask(self, rows: Rows) -> NDArray[np.bool_]:
        """Return `[rows, longest source]`, true at each row's own tokens, and forget the sentences that have left."""
        slots = rows.slots.tolist()
        lengths = [self._source_lengths[slot] for slot in slots]
        self._source_lengths = dict(zip(slots, lengths, strict=True))
        return np.greater.outer(lengths, np.arange(max(lengths)))

    def _grow_trees(self, rows: Rows) -> tuple[NDArray[np.intp], NDArray[np.int16]]:
        """Give each row's newest token a free cell. Return those cells, `[rows]`, and the ages, `[rows, cells]`."""
        old_cell_count = self._ages.shape[2]
        max_cell_count = old_cell_count + rows.width + self._prefill_length
        ages = np.zeros((rows.slot_count, rows.width, max_cell_count), np.int16)

        # A new sentence has one hypothesis, whose ancestors are the prefilled tokens.
        has_begun = rows.lengths > 0
        ages[rows.slots[~has_begun], 0, : self._prefill_length] = np.arange(self._prefill_length + 1, 1, -1)

        # Any other hypothesis has its parent's tokens, each one step older.
        begun_slots = rows.slots[has_begun]
        parent_ages = self._ages[begun_slots, rows.parents[has_begun]]
        is_ancestor = parent_ages > 0
        ages[begun_slots, rows.places[has_begun], :old_cell_count] = parent_ages + is_ancestor

        # The nth hypothesis of a slot takes the slot's nth free cell.
        is_used = ages.any(axis=1)
        free_cells_first = is_used.argsort(axis=1, kind="stable")
        newest_cells = free_cells_first[rows.slots, rows.places]
        ages[rows.slots, rows.places, newest_cells] = 1

        last_used_cell = np.flatnonzero(ages.any(axis=(0, 1)))[-1]
        self._ages = ages[:, :, : last_used_cell + 1]
        return newest_cells, self._ages[rows.slots, rows.places]


class _TreeLayer(LayerCache):
    """One layer's cache for one step. It writes each row's newest key and value into that row's cell."""

    def __init__(self, source: KeysValues, stored: KeysValues, attention: CachedAttention, cells: Tensor) -> None:
        super().__init__(source)
        self._stored = stored
        self._attention = attention
        self._cells = cells

    def extend(self, k: Tensor, v: Tensor) -> KeysValues:
        keys, values = self._stored
        slot_index = self._attention.rows.slot_index
        keys[slot_index, :, self._cells] = k.squeeze(2)
        values[slot_index, :, self._cells] = v.squeeze(2)
        return self._attention.by_row(self._stored)
