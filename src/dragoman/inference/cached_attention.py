"""Attention from each row of a step to the keys that its sentence has in a cache.

The network is given keys and values as if each row had its own, and may do anything with them. If it hands them
to PyTorch's attention, a kernel here reads the cache in place. Rows see different numbers of keys. One kernel pads them
all to one shape. With many rows, a CPU would spend most of that kernel's time in setting up each head's tiny products,
so the other computes just the scores that aren't masked.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from dragoman.config import ModelConfig
from dragoman.inference.rows import Rows, with_room
from dragoman.model.cache import KeysValues
from dragoman.runtime.devices import VECTOR_LENGTH, short_softmax

MIN_SPARSE_WIDTH = 2048  # The slots times a key's width. Below it, finding the unmasked scores doesn't pay.

with warnings.catch_warnings(action="ignore"):  # PyTorch says once that the format is in beta.
    torch.zeros(1, 1, device="cpu").to_sparse_csr()


class KeyValueCache:
    """For each of a decoder's layers, a cache has keys and values `[slots, heads, room, d]`."""

    def __init__(self, config: ModelConfig, like: Tensor) -> None:
        keys, values = (like.new_zeros(0, config.heads, 0, d) for d in (config.d_k, config.d_v))
        self.layers = [(keys, values)] * config.decoder_layers

    def reserve(self, slots: int, length: int) -> None:
        length = max(length, VECTOR_LENGTH)  # Attention reads at least so many, as a shorter softmax is slow.
        for index, (keys, values) in enumerate(self.layers):
            self.layers[index] = with_room(keys, keys, slots, length), with_room(values, values, slots, length)

    def fill(self, slots: Tensor, layers: Sequence[KeysValues]) -> None:
        """Write the first keys and values of these slots."""
        for stored, new in zip(chain(*self.layers), chain(*layers), strict=True):
            stored[:, :, : new.shape[2]].index_copy_(0, slots, new)


class CachedAttention(ABC):
    """One step's attention to one cache, for all layers. `is_seen` is `[rows, length]`."""

    def __init__(self, rows: Rows, is_seen: NDArray[np.bool_], heads: int) -> None:
        self.rows = rows
        self.length = is_seen.shape[1]
        self.mask = torch.from_numpy(is_seen[:, None, None]).to(rows.tokens.device)
        self._heads = heads
        self._last_mask: Tensor | None = None
        self._arranged_mask = self.mask

    def by_row(self, stored: KeysValues) -> KeysValues:
        """Return one layer's keys and values as `[rows, heads, length, d]`."""
        if self.rows.shape[0] == 1:  # The rows of one sentence need no copies, and so no stand-ins.
            keys, values = (tensor[:1, :, : self.length].expand(len(self.mask), -1, -1, -1) for tensor in stored)
            return keys, values
        return _ByRow.of(stored[0], self), _ByRow.of(stored[1], self)

    def __call__(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Attend from `[rows, heads, 1, d_k]` to one layer's part of the cache."""
        if mask is not self._last_mask:
            self._last_mask = mask
            if mask.dtype == torch.bool:
                mask = q.new_zeros(()).where(mask, -math.inf)
            self._arranged_mask = self._arranged(mask.expand(len(q), self._heads, 1, self.length))
        return self._attend(q, keys, values, self._arranged_mask)

    @abstractmethod
    def _arranged(self, mask: Tensor) -> Tensor:
        """Return a mask of numbers, `[rows, heads, 1, length]`, in the shape that `_attend` takes."""

    @abstractmethod
    def _attend(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor: ...


def cached_attention(rows: Rows, is_seen: NDArray[np.bool_], cache: KeyValueCache) -> CachedAttention:
    keys, _ = cache.layers[0]
    _, heads, _, d_k = keys.shape
    if keys.is_cpu and rows.shape[0] * heads * d_k >= MIN_SPARSE_WIDTH:
        return _SparseAttention(rows, is_seen, keys)
    return _PaddedAttention(rows, is_seen, heads)


class _PaddedAttention(CachedAttention):
    """A sentence's rows are the queries of its slot. At these sizes, two products take half the fused kernel's time."""

    def __init__(self, rows: Rows, is_seen: NDArray[np.bool_], heads: int) -> None:
        super().__init__(rows, is_seen, heads)
        slots, width = rows.shape
        self._shape = slots * heads, width, -1
        # Each head of each row has a place among the padded queries. An empty place repeats the first query.
        places = ((heads * rows.slots[:, None] + np.arange(heads)) * width + rows.places[:, None]).ravel()
        queries = np.zeros(slots * heads * width, np.int64)
        queries[places] = np.arange(len(places))
        self._place_of_query = torch.from_numpy(places).to(rows.tokens.device)
        self._query_of_place = torch.from_numpy(queries).to(rows.tokens.device)

    def _arranged(self, mask: Tensor) -> Tensor:
        if self.length < VECTOR_LENGTH:
            mask = F.pad(mask, (0, VECTOR_LENGTH - self.length), value=-math.inf)
        return self._padded(mask)

    def _attend(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        rows, heads, _, d_k = q.shape
        matrices, _, length = mask.shape
        scores = torch.baddbmm(mask, self._padded(q), _first(keys, matrices, length).mT, alpha=d_k**-0.5)
        padded = torch.bmm(scores.softmax(dim=-1), _first(values, matrices, length))
        return padded.flatten(0, 1).index_select(0, self._place_of_query).view(rows, heads, 1, -1)

    def _padded(self, x: Tensor) -> Tensor:
        """Turn `[rows, heads, 1, size]` into `[slots * heads, width, size]`."""
        return x.flatten(0, 2).index_select(0, self._query_of_place).view(self._shape)


def _first(stored: Tensor, matrices: int, length: int) -> Tensor:
    """Return `stored.flatten(0, 1)[:matrices, :length]` in one operation."""
    return stored.as_strided((matrices, length, stored.shape[3]), stored.stride()[1:])


class _SparseAttention(CachedAttention):
    """The scores are a sparse matrix, with a row for each head of each row, and a column for each key in the cache."""

    def __init__(self, rows: Rows, is_seen: NDArray[np.bool_], keys: Tensor) -> None:
        slots, heads, room, _ = keys.shape
        super().__init__(rows, is_seen, heads)
        places = np.flatnonzero(is_seen.repeat(heads, axis=0))
        sizes = is_seen.sum(axis=1).repeat(heads)
        first_columns = (heads * rows.slots[:, None] + np.arange(heads)).ravel() * room
        columns = places + (first_columns - self.length * np.arange(len(sizes))).repeat(sizes)
        self._places = torch.from_numpy(places)
        self._columns = torch.from_numpy(columns)
        self._offsets = torch.from_numpy(np.concatenate([[0], sizes.cumsum()]))
        entries = self._offsets, self._columns, keys.new_zeros(len(columns))
        self._pattern = torch.sparse_csr_tensor(*entries, (len(sizes), slots * heads * room), check_invariants=False)

    def _arranged(self, mask: Tensor) -> Tensor:
        return mask.reshape(-1, self.length)

    def _attend(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        queries = q.reshape(len(mask), -1)
        keys = keys.flatten(0, 2)
        scores = torch.sparse.sampled_addmm(self._pattern, queries, keys.T, alpha=keys.shape[1] ** -0.5).values()
        padded = mask.flatten().index_add(0, self._places, scores).view_as(mask)
        weights = short_softmax(padded).flatten().index_select(0, self._places)
        values = values.flatten(0, 2)
        heads = F.embedding_bag(
            self._columns, values, self._offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return heads.view(len(q), self._heads, 1, -1)


class _ByRow(Tensor):
    """A tensor that stands for each row's copy of its slot's keys or values. The copy is made when it is first read."""

    stored: Tensor
    attention: CachedAttention
    copied: Tensor | None = None

    @classmethod
    def of(cls, stored: Tensor, attention: CachedAttention) -> Tensor:
        stand_in = stored.as_subclass(cls)
        stand_in.stored = stored
        stand_in.attention = attention
        return stand_in

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is F.scaled_dot_product_attention and len(args) == 4 and not kwargs:
            q, k, v, mask = args
            if _is_unread(k) and _is_unread(v) and mask is not None:
                return k.attention(q, k.stored, v.stored, mask)
        return func(*_read(args), **{name: _read(value) for name, value in (kwargs or {}).items()})


def _is_unread(tensor: Tensor) -> bool:
    return isinstance(tensor, _ByRow) and tensor.copied is None


def _read(argument: Any) -> Any:
    """Return a function's argument with real tensors in place of any stand-ins."""
    if type(argument) in (list, tuple):
        return type(argument)(map(_read, argument))
    if not isinstance(argument, _ByRow):
        return argument
    if argument.copied is None:
        attention = argument.attention
        argument.copied = argument.stored[attention.rows.slot_index, :, : attention.length]
    return argument.copied
