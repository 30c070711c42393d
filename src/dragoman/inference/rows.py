"""The hypotheses of one step of the search, as the rows of tensors.

Each sentence in an engine has a slot. A hypothesis is known by that slot and by its index in the sentence's beam, which
`Rows.places` holds.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dragoman.inference.beam_search import Beam
from dragoman.inference.padding import pad_ids
from dragoman.text.vocabulary import PAD


class Hypotheses(Protocol):
    """What logits processors and guidance may know of a step's hypotheses, in either engine. Each is a row."""

    slot_count: int
    width: int  # The most rows that one slot has.
    min_length: int  # No row has fewer tokens.
    slot_index: Tensor  # Each row's slot.
    positions: Tensor  # Each row's number of tokens.
    tokens: Tensor  # Each row's newest token.

    @property
    def ids(self) -> Tensor:
        """Return all the tokens of each row, padded on the right."""

    @property
    def draws(self) -> Tensor:
        """Return the random number with which each row samples its next token."""

    def spread(self, x: Tensor) -> Tensor:
        """Turn `[rows, ...]` into `[slots, width, ...]`."""

    def gather(self, x: Tensor) -> Tensor:
        """Undo `spread`."""


class Rows:
    """The host engine's `Hypotheses`. Only open hypotheses are rows, and a sentence's rows are neighbours.

    Beams differ in width, so the layers work on just the rows. Only attention spreads them to `[slots, width]`.
    `slots`, `places`, `parents` and `lengths` are NumPy arrays with an entry for each row, for work on the host.
    """

    def __init__(self, beams: Mapping[int, Beam], device: torch.device) -> None:
        """The keys of `beams` are slots, in ascending order."""
        self._beams = beams.values()
        records = [
            (slot, beam_index, hypothesis.parent, beam.length, hypothesis.ids[-1] if hypothesis.ids else PAD)
            for slot, beam in beams.items()
            for beam_index, hypothesis in enumerate(beam.open)
        ]
        # All the fields go into one table, so that a single copy takes them to the device.
        table = np.fromiter(chain.from_iterable(records), np.int64).reshape(len(records), -1).T.copy()
        self.slots, self.places, self.parents, self.lengths, _ = table
        self.slot_index, _, _, self.positions, self.tokens = torch.from_numpy(table).to(device)

        self.slot_count = int(self.slots[-1]) + 1
        self.width = int(self.places.max()) + 1
        self.min_length = int(self.lengths.min())
        self._spread_index: Tensor | None = None  # None if the rows fill `[slots, width]`.
        if len(records) < self.slot_count * self.width:
            self._spread_index = torch.from_numpy(self.slots * self.width + self.places).to(device)

    @property
    def ids(self) -> Tensor:
        ids = [hypothesis.ids for beam in self._beams for hypothesis in beam.open]
        return pad_ids(ids, self.tokens.device)

    @property
    def draws(self) -> Tensor:
        draws = [beam.request.draw(beam.length) for beam in self._beams for _ in beam.open]
        return torch.tensor(draws, dtype=torch.float32, device=self.tokens.device)

    def spread(self, x: Tensor) -> Tensor:
        """Turn `[rows, ...]` into `[slots, width, ...]`, with zeros where there is no hypothesis."""
        row_shape = x.shape[1:]
        if self._spread_index is not None:
            zeros = x.new_zeros(self.slot_count * self.width, *row_shape)
            x = zeros.index_copy_(0, self._spread_index, x)
        return x.view(self.slot_count, self.width, *row_shape)

    def gather(self, x: Tensor) -> Tensor:
        """Undo `spread`."""
        x = x.flatten(0, 1)
        if self._spread_index is None:
            return x
        return x.index_select(0, self._spread_index)
