"""The hypotheses of one step of the engine, and the tensors that keep something for each sentence in it."""

import math
import mmap
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dragoman.inference.beam_search import Beam
from dragoman.text.vocabulary import PAD

GROWTH = 1.25  # Of a tensor's room, when it runs out.
MIN_MAPPED_BYTES = 2 << 20


class Hypotheses(Protocol):
    """What logits processors and guidance may know of a step's hypotheses, in either search. Each is a row."""

    shape: tuple[int, int]  # The slots, and the most rows in one.
    shortest: int  # No row has fewer tokens.
    slot_index: Tensor
    positions: Tensor  # How many tokens each has.
    tokens: Tensor  # The newest of each.

    @property
    def ids(self) -> Tensor:
        """Return all the tokens of each, padded on the right."""

    @property
    def draws(self) -> Tensor:
        """Return the random number with which each samples its next token."""

    def spread(self, x: Tensor) -> Tensor:
        """Turn `[rows, ...]` into `[slots, width, ...]`."""

    def gathered(self, x: Tensor) -> Tensor:
        """Undo `spread`."""


class Rows:
    """Each open hypothesis is a row. A sentence keeps one slot throughout, and its rows are neighbours.

    Beams differ in width, so the layers work on just the rows. Only attention spreads them to `[slots, width]`.
    """

    def __init__(self, beams: Mapping[int, Beam], device: torch.device) -> None:
        """`beams` are by slot, in order."""
        self._beams = beams.values()
        columns = [
            (slot, place, parent, beam.length, ids[-1] if ids else PAD)
            for slot, beam in beams.items()
            for place, (_, ids, parent) in enumerate(beam.open)
        ]
        table = np.fromiter(chain.from_iterable(columns), np.int64).reshape(len(columns), -1).T.copy()
        self.slots, self.places, self.parents, self.lengths, _ = table
        self.shape = int(self.slots[-1]) + 1, int(self.places.max()) + 1
        self.shortest = int(self.lengths.min())
        self.slot_index, _, _, self.positions, self.tokens = torch.from_numpy(table).to(device)
        is_full = len(columns) == self.shape[0] * self.shape[1]
        self._index = None if is_full else torch.from_numpy(self.slots * self.shape[1] + self.places).to(device)

    @property
    def ids(self) -> Tensor:
        return padded([hypothesis.ids for beam in self._beams for hypothesis in beam.open], self.tokens.device)

    @property
    def draws(self) -> Tensor:
        draws = [beam.request.draw(beam.length) for beam in self._beams for _ in beam.open]
        return torch.tensor(draws, dtype=torch.float32, device=self.tokens.device)

    def spread(self, x: Tensor) -> Tensor:
        """Turn `[rows, ...]` into `[slots, width, ...]`, with zeros where there is no hypothesis."""
        if self._index is not None:
            x = x.new_zeros(self.shape[0] * self.shape[1], *x.shape[1:]).index_copy_(0, self._index, x)
        return x.view(*self.shape, *x.shape[1:])

    def gathered(self, x: Tensor) -> Tensor:
        """Undo `spread`."""
        return x.flatten(0, 1) if self._index is None else x.flatten(0, 1).index_select(0, self._index)


def padded(sentences: Collection[Sequence[int]], device: torch.device, width: int = 0, fill: int = PAD) -> Tensor:
    """Return sentences' ids as `[sentences, longest]`, or at least `width` wide, padded on the right."""
    lengths = np.fromiter(map(len, sentences), np.int64)
    is_token = np.arange(max(width, lengths.max())) < lengths[:, None]
    ids = np.full(is_token.shape, fill, np.int64)
    ids[is_token] = np.fromiter(chain.from_iterable(sentences), np.int64)
    return torch.from_numpy(ids).to(device)


def with_room(old: Tensor | None, like: Tensor, slots: int, length: int) -> Tensor:
    """Return a tensor `[slots, ..., length, d]` or larger, with what `old` has within that size.

    A new one is cut to fit both ways, so that many short sentences don't inherit the room of a few long ones.
    """
    if old is not None and slots <= len(old) and length <= old.shape[-2]:
        return old
    new = _zeros((int(GROWTH * slots), *like.shape[1:-2], int(GROWTH * length) + 8, like.shape[-1]), like)
    if old is not None:
        slots, length = min(slots, len(old)), min(length, old.shape[-2])
        new[:slots, ..., :length, :] = old[:slots, ..., :length, :]
    return new


def _zeros(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Give a large tensor pages of its own, which are free until they are written, and leave no hole in the heap."""
    size = math.prod(shape) * like.element_size()
    if not like.is_cpu or size < MIN_MAPPED_BYTES:
        return like.new_zeros(shape)
    return torch.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype=like.dtype).view(shape)
