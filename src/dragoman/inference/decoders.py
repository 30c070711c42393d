"""What the engine asks of a network, and the plain way to give it, which suits any encoder-decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dragoman.inference.rows import Rows
from dragoman.model.cache import Cache
from dragoman.model.encoder_decoder import DecoderState, EncoderDecoder
from dragoman.model.transformer import Transformer


class Decoder(Protocol):
    """A decoder is a network with its state for the sentences in the engine."""

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        """Encode a padded batch of sources, which take these slots from whatever had them."""

    def step(self, rows: Rows) -> Tensor:
        """Read each row's newest token, and return the states `[rows, d_model]`. A slot with no row is free."""

    def logits(self, states: Tensor) -> Tensor: ...


def opened_cache(network: Transformer, source: Tensor) -> tuple[Cache, Tensor]:
    """Encode sources, and read all of the decoder's opening but its last token. Return the cache, and those tokens."""
    encoded = network.start(source)
    cache = Cache(encoded.layers, encoded.source_mask)
    opening = network.opening(source)
    if network.opening_length > 1:
        network.decode(opening[:, :-1], cache)
    return cache, opening[:, -1]


@dataclass
class _Batch:
    """A batch is the sentences that were added together, and so have one length."""

    state: DecoderState
    slots: list[int]  # Of each of its sources, or -1 once another has taken that.
    width: int = 1  # The rows that the state has for each source.


class PlainDecoder:
    """This decoder steps each batch by itself, with every beam padded to the widest, through the network's `decode`."""

    def __init__(self, network: EncoderDecoder) -> None:
        self._network, self._batches = network, list[_Batch]()

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        for batch in self._batches:
            batch.slots = [-1 if slot in slots else slot for slot in batch.slots]
        self._batches.append(_Batch(self._network.start(source), list(slots)))

    def step(self, rows: Rows) -> Tensor:
        live, device = set(rows.slots.tolist()), rows.tokens.device
        self._batches = [batch for batch in self._batches if live.intersection(batch.slots)]
        parents, tokens, found = np.zeros(rows.shape, int), rows.spread(rows.tokens), []
        parents[rows.slots, rows.places] = rows.parents
        for batch in self._batches:
            kept = np.flatnonzero([slot in live for slot in batch.slots])
            slots = [batch.slots[index] for index in kept]
            batch.state.select_rows(torch.from_numpy(batch.width * kept[:, None] + parents[slots]).flatten().to(device))
            if len(kept) < len(batch.slots):
                batch.state.select_sources(torch.from_numpy(kept).to(device))
            batch.slots, batch.width = slots, rows.shape[1]
            found.append(self._network.decode(tokens[slots].view(-1, 1), batch.state).view(len(slots), batch.width, -1))
        states = found[0].new_zeros(*rows.shape, found[0].shape[-1])
        states[[slot for batch in self._batches for slot in batch.slots]] = torch.cat(found)
        return rows.gathered(states)

    def logits(self, states: Tensor) -> Tensor:
        return self._network.logits(states)
