"""What the host engine asks of a network, and the plain way to give it, which suits any encoder-decoder."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from dragoman.inference.padding import pad_ids
from dragoman.inference.rows import Rows
from dragoman.model.cache import Cache
from dragoman.model.encoder_decoder import DecoderState, EncoderDecoder
from dragoman.model.transformer import Transformer

NO_SLOT = -1


class Decoder(Protocol):
    """A decoder is a network with its state for the sentences in the engine."""

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        """Encode a padded batch of sources, which replace any earlier sentences in these slots."""

    def step(self, rows: Rows) -> Tensor:
        """Read each row's newest token, and return the states `[rows, d_model]`. A slot with no row is free."""

    def logits(self, states: Tensor) -> Tensor:
        """Project the states to `[rows, vocabulary]`."""


def prefill(network: Transformer, source: Tensor) -> tuple[Cache, Tensor]:
    """Encode sources, and run the decoder on all of its opening tokens except the last.

    Return the cache, and each sentence's last opening token, which the first step of the search reads.
    """
    encoded = network.start(source)
    cache = Cache(encoded.layers, encoded.source_mask)
    opening = network.opening(source)
    if network.opening_length > 1:
        network.decode(opening[:, :-1], cache)
    return cache, opening[:, -1]


class UncachedDecoder:
    """This decoder makes the whole pass anew for each token. It is slow, but right for a layer that no cache suits."""

    def __init__(self, network: EncoderDecoder) -> None:
        self._network = network
        self._sources: dict[int, list[int]] = {}  # The keys are slots.

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        for slot, ids in zip(slots, source, strict=True):
            self._sources[slot] = ids[ids != self._network.pad_id].tolist()

    def step(self, rows: Rows) -> Tensor:
        source = pad_ids([self._sources[slot] for slot in rows.slots.tolist()], rows.tokens.device)
        target = F.pad(rows.ids, (0, 1), value=self._network.pad_id)  # The last place is for the token to predict.
        states = self._network.states(source, target)
        return states[range(len(states)), rows.positions]

    def logits(self, states: Tensor) -> Tensor:
        return self._network.logits(states)


@dataclass
class _Batch:
    """Sentences that were added together, so that their hypotheses all have one length."""

    state: DecoderState
    slots: list[int]  # Each source's slot, or NO_SLOT once another sentence has taken it.
    width: int = 1  # The number of rows that the state has for each source.


class PlainDecoder:
    """This decoder steps each batch by itself, with every beam padded to the widest, through the network's `decode`."""

    def __init__(self, network: EncoderDecoder) -> None:
        self._network = network
        self._batches: list[_Batch] = []

    def add(self, slots: Sequence[int], source: Tensor) -> None:
        for batch in self._batches:
            for index, slot in enumerate(batch.slots):
                if slot in slots:
                    batch.slots[index] = NO_SLOT
        self._batches.append(_Batch(self._network.start(source), list(slots)))

    def step(self, rows: Rows) -> Tensor:
        live_slots = set(rows.slots.tolist())
        self._batches = [batch for batch in self._batches if live_slots.intersection(batch.slots)]
        parents = np.zeros((rows.slot_count, rows.width), int)
        parents[rows.slots, rows.places] = rows.parents
        tokens = rows.spread(rows.tokens)

        outputs = []
        output_slots = []
        for batch in self._batches:
            _reorder_state(batch, live_slots, parents, tokens.device)
            output = self._network.decode(tokens[batch.slots].view(-1, 1), batch.state)
            outputs.append(output.view(len(batch.slots), batch.width, -1))
            output_slots += batch.slots

        d_model = outputs[0].shape[-1]
        states = outputs[0].new_zeros(rows.slot_count, rows.width, d_model)
        states[output_slots] = torch.cat(outputs)
        return rows.gather(states)

    def logits(self, states: Tensor) -> Tensor:
        return self._network.logits(states)


def _reorder_state(batch: _Batch, live_slots: Set[int], parents: NDArray[np.int_], device: torch.device) -> None:
    """Give each hypothesis its parent's state, and drop the sentences that have left. `parents` is `[slots, width]`."""
    live_sources = np.flatnonzero([slot in live_slots for slot in batch.slots])
    slots = [batch.slots[source] for source in live_sources]
    parent_rows = batch.width * live_sources[:, None] + parents[slots]
    batch.state.select_rows(torch.from_numpy(parent_rows).flatten().to(device))
    if len(slots) < len(batch.slots):
        batch.state.select_sources(torch.from_numpy(live_sources).to(device))
    batch.slots = slots
    batch.width = parents.shape[1]
