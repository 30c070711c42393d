"""A Transformer's decoder for sentences at different steps, which copies nothing when hypotheses branch or die.

A sentence's hypotheses form a tree of tokens. Each token's key and value are written once, in the place of a branch
that has died, and a mask shows each hypothesis only its own ancestors. `PlainDecoder` is its plain twin.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman.inference.cached_attention import CachedAttention, KeyValueCache, cached_attention
from dragoman.inference.rows import Rows
from dragoman.model.attention import CrossAttention, SelfAttention
from dragoman.model.cache import KeysValues
from dragoman.model.layers import DecoderLayer
from dragoman.model.many_to_many import ManyToManyTransformer
from dragoman.model.positions import RELATIVE_MAX_DISTANCE
from dragoman.model.transformer import Transformer

FARTHEST = RELATIVE_MAX_DISTANCE + 1  # Beyond it, all ancestors are alike.


class TransformerDecoder:
    def __init__(self, network: Transformer) -> None:
        self._network, table = network, network.embedding.weight
        self._targets, self._sources = KeyValueCache(network.config, table), KeyValueCache(network.config, table)
        self._source_lengths: dict[int, int] = {}  # By slot.
        # Such a tree has the end token as its root, in the first place, and then the tag of the slot's language.
        self._opens_with_end, self._languages = isinstance(network, ManyToManyTransformer), dict[int, int]()
        # For each hypothesis and each place of its slot, the token there is: 1 its newest, 2 the one before, 0 not its.
        self._ages = np.zeros((0, 1, 0), np.int16)
        self._no_biases = self._biases = table.new_zeros(FARTHEST + 1, network.config.heads)  # By age, for each head.
        if network.decoder_bias:
            ages = torch.arange(FARTHEST + 1, device=table.device)
            self._biases = network.decoder_bias.table(network.decoder_bias.buckets(1 - ages))
        self._no_biases[0] = self._biases[0] = -math.inf

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        cache, index = self._network.start(source), source.new_tensor(slots)
        self._source_lengths.update(zip(slots, cache.source_mask.flatten(1).sum(dim=1).tolist(), strict=True))
        used = max(self._source_lengths) + 1
        self._sources.reserve(used, max(self._source_lengths.values()))
        self._sources.fill(index, [layer.source for layer in cache.layers])
        if self._opens_with_end:
            self._languages.update(zip(slots, source[:, 0].tolist(), strict=True))
            self._network.decode(source[:, :1], cache)
            self._targets.reserve(used, max(1, self._ages.shape[2]))
            self._targets.fill(index, [cast(KeysValues, layer.target) for layer in cache.layers])

    def step(self, rows: Rows) -> Tensor:
        network, (places, ages) = self._network, self._grow_trees(rows)
        self._targets.reserve(rows.shape[0], ages.shape[1])
        to_target = partial(_self_attention, cached_attention(rows, ages, self._biases, self._targets), rows, places)
        to_source = cached_attention(rows, self._source_mask(rows), self._no_biases, self._sources)
        tokens, positions = rows.tokens, rows.positions
        if self._opens_with_end:
            languages = tokens.new_tensor([self._languages[slot] for slot in rows.slots.tolist()])
            tokens, positions = tokens.where(positions > 0, languages), positions + 1
        x = network.embed(tokens, positions)
        layers = cast(Sequence[DecoderLayer], network.decoder)
        for layer, target, source in zip(layers, self._targets.layers, self._sources.layers, strict=True):
            x = layer.around_self_attention(x, partial(to_target, layer.self_attention, target))
            x = layer.around_cross_attention(x, partial(_cross_attention, to_source, layer.cross_attention, source))
            x = layer.around_feed_forward(x, layer.feed_forward)
        states: Tensor = network.decoder_norm(x)
        return states

    def logits(self, states: Tensor) -> Tensor:
        return self._network.logits(states)

    def _source_mask(self, rows: Rows) -> NDArray[np.int16]:
        """Return `[rows, longest source]`, with 1 at each row's own tokens. Sentences that have left are forgotten."""
        slots = rows.slots.tolist()
        lengths = [self._source_lengths[slot] for slot in slots]
        self._source_lengths = dict(zip(slots, lengths, strict=True))
        return np.greater.outer(lengths, np.arange(max(lengths))).astype(np.int16)

    def _grow_trees(self, rows: Rows) -> tuple[Tensor, NDArray[np.int16]]:
        """Return the place of each row's newest token, and the ages `[rows, places]`."""
        old, begun = self._ages, rows.lengths > 0
        ages = np.zeros((*rows.shape, old.shape[2] + rows.shape[1] + 1), np.int16)
        ages[rows.slots[~begun], 0, 0] = 2 * self._opens_with_end
        inherited = old[rows.slots[begun], rows.parents[begun]]
        ages[rows.slots[begun], rows.places[begun], : old.shape[2]] = np.minimum(inherited + (inherited > 0), FARTHEST)
        places = ages.any(axis=1).argsort(axis=1, kind="stable")[rows.slots, rows.places]  # The first that are free.
        ages[rows.slots, rows.places, places] = 1
        self._ages = ages[:, :, : np.flatnonzero(ages.any(axis=(0, 1)))[-1] + 1]
        return torch.from_numpy(places).to(self._biases.device), self._ages[rows.slots, rows.places]


def _self_attention(
    attend: CachedAttention, rows: Rows, places: Tensor, layer: SelfAttention, cache: KeysValues, x: Tensor
) -> Tensor:
    q, *new = layer.query_key_value(x).split(layer.widths, dim=-1)
    for stored, each in zip(cache, new, strict=True):
        stored[rows.slot_index, :, places] = each.view(len(x), layer.heads, -1)
    output: Tensor = layer.output(attend(q, *cache))
    return output


def _cross_attention(attend: CachedAttention, layer: CrossAttention, cache: KeysValues, x: Tensor) -> Tensor:
    output: Tensor = layer.output(attend(layer.query(x), *cache))
    return output
