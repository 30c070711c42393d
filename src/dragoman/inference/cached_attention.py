"""Attention from each row of a step to the keys that its sentence has in a cache.

The network is given keys and values as if each row had its own, and may do anything with them. If it hands them
to PyTorch's attention, a kernel here reads the cache in place. Rows see different numbers of keys. One kernel pads them
all to one shape. With many rows, a CPU would spend most of that kernel's time in setting up each head's tiny products,
so the other kernel computes just the scores that aren't masked.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from dragoman.config import ModelConfig
from dragoman.inference.padding import ensure_room
from dragoman.inference.rows import Rows
from dragoman.model.cache import KeysValues
from dragoman.runtime.devices import VECTOR_LENGTH, short_softmax

MIN_SPARSE_WIDTH = 2048  # The slots times a key's width. Below it, finding the unmasked scores doesn't pay.

# PyTorch warns, the first time that a sparse tensor is made, that the format is in beta. This uses up that warning.
with warnings.catch_warnings(action="ignore"):
    torch.zeros(1, 1, device="cpu").to_sparse_csr()


class KeyValueCache:
    """The keys and values `[slots, heads, room, d]` of each of a decoder's layers."""

    def __init__(self, config: ModelConfig, like: Tensor) -> None:
        """The cache has the dtype and the device of `like`."""
        no_keys = like.new_zeros(0, config.heads, 0, config.d_k)
        no_values = like.new_zeros(0, config.heads, 0, config.d_v)
        self.layers = [(no_keys, no_values)] * config.decoder_layers

    def reserve(self, slots: int, length: int) -> None:
        """Make room for `length` keys and values in each of the first `slots` slots."""
        length = max(length, VECTOR_LENGTH)  # Attention reads at least this many, as a shorter softmax is slow.
        for index, (keys, values) in enumerate(self.layers):
            self.layers[index] = (ensure_room(keys, slots, length), ensure_room(values, slots, length))

    def fill(self, slots: Tensor, layers: Sequence[KeysValues]) -> None:
        """Write the first keys and values of these slots."""
        for (keys, values), (new_keys, new_values) in zip(self.layers, layers, strict=True):
            length = new_keys.shape[2]
            keys[:, :, :length].index_copy_(0, slots, new_keys)
            values[:, :, :length].index_copy_(0, slots, new_values)


class CachedAttention(ABC):
    """One step's attention to one cache, for all layers."""

    def __init__(self, rows: Rows, is_visible: NDArray[np.bool_], heads: int) -> None:
        """`is_visible` is `[rows, length]`, and marks the keys of its slot that each row may attend to."""
        self.rows = rows
        self.length = is_visible.shape[1]
        self.mask = torch.from_numpy(is_visible[:, None, None]).to(rows.tokens.device)
        self._heads = heads
        # The layers usually all pass the same mask, which is then arranged only once.
        self._last_mask: Tensor | None = None
        self._arranged_mask = self.mask

    def by_row(self, stored: KeysValues) -> KeysValues:
        """Return one layer's keys and values as `[rows, heads, length, d]`, without copying them."""
        keys, values = stored
        if self.rows.slot_count > 1:
            return _LazyRows.wrap(keys, self), _LazyRows.wrap(values, self)
        # The rows of a single sentence can share a view.
        shape = (len(self.mask), -1, -1, -1)
        return keys[:1, :, : self.length].expand(shape), values[:1, :, : self.length].expand(shape)

    def __call__(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Attend from `[rows, heads, 1, d_k]` to one layer's part of the cache."""
        if mask is not self._last_mask:
            self._last_mask = mask
            if mask.dtype == torch.bool:
                mask = q.new_zeros(()).where(mask, -math.inf)
            self._arranged_mask = self._arrange_mask(mask.expand(len(q), self._heads, 1, self.length))
        return self._attend(q, keys, values, self._arranged_mask)

    @abstractmethod
    def _arrange_mask(self, mask: Tensor) -> Tensor:
        """Return an additive mask, `[rows, heads, 1, length]`, in the shape that `_attend` takes."""

    @abstractmethod
    def _attend(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Return `[rows, heads, 1, d_v]`. The keys and values are the cache's own, `[slots, heads, room, d]`."""


def make_attention(rows: Rows, is_visible: NDArray[np.bool_], cache: KeyValueCache) -> CachedAttention:
    """Set up the kernel that is the quicker for this step."""
    keys, _ = cache.layers[0]
    _, heads, _, d_k = keys.shape
    if keys.is_cpu and rows.slot_count * heads * d_k >= MIN_SPARSE_WIDTH:
        return _SparseAttention(rows, is_visible, keys)
    return _PaddedAttention(rows, is_visible, heads)


def _matrix_indices(rows: Rows, heads: int) -> NDArray[np.int64]:
    """Return `[rows, heads]`: which of the cache's `slots * heads` matrices each head of each row reads."""
    indices: NDArray[np.int64] = heads * rows.slots[:, None] + np.arange(heads)
    return indices


class _PaddedAttention(CachedAttention):
    """Dense attention in which a sentence's rows are the queries of its slot, padded to the widest beam.

    At these sizes, two matrix products take half the time of PyTorch's fused kernel.
    """

    def __init__(self, rows: Rows, is_visible: NDArray[np.bool_], heads: int) -> None:
        super().__init__(rows, is_visible, heads)
        matrix_count = rows.slot_count * heads
        self._padded_shape = (matrix_count, rows.width, -1)
        # Each head of each row has a position among the padded queries. An empty position repeats the first query.
        position_of_query = (_matrix_indices(rows, heads) * rows.width + rows.places[:, None]).ravel()
        query_at_position = np.zeros(matrix_count * rows.width, np.int64)
        query_at_position[position_of_query] = np.arange(len(position_of_query))
        self._position_of_query = torch.from_numpy(position_of_query).to(rows.tokens.device)
        self._query_at_position = torch.from_numpy(query_at_position).to(rows.tokens.device)

    def _arrange_mask(self, mask: Tensor) -> Tensor:
        if self.length < VECTOR_LENGTH:
            mask = F.pad(mask, (0, VECTOR_LENGTH - self.length), value=-math.inf)
        return self._pad(mask)

    def _attend(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        row_count, heads, _, d_k = q.shape
        matrix_count, _, length = mask.shape
        queries = self._pad(q)
        scores = torch.baddbmm(mask, queries, _first_matrices(keys, matrix_count, length).mT, alpha=d_k**-0.5)
        weights = scores.softmax(dim=-1)
        padded_output = torch.bmm(weights, _first_matrices(values, matrix_count, length))
        output = padded_output.flatten(0, 1).index_select(0, self._position_of_query)
        return output.view(row_count, heads, 1, -1)

    def _pad(self, x: Tensor) -> Tensor:
        """Turn `[rows, heads, 1, size]` into `[slots * heads, width, size]`."""
        return x.flatten(0, 2).index_select(0, self._query_at_position).view(self._padded_shape)


def _first_matrices(stored: Tensor, count: int, length: int) -> Tensor:
    """Return `stored.flatten(0, 1)[:count, :length]` in one operation."""
    return stored.as_strided((count, length, stored.shape[3]), stored.stride()[1:])


class _SparseAttention(CachedAttention):
    """Attention whose scores are a sparse matrix in CSR format, with an entry only where a query may see a key.

    Each head of each row is a query and has a row of the matrix. Each key in the whole cache has a column.
    """

    def __init__(self, rows: Rows, is_visible: NDArray[np.bool_], keys: Tensor) -> None:
        slots, heads, room, _ = keys.shape
        super().__init__(rows, is_visible, heads)
        # Softmax runs on a dense `[queries, length]`. These are the entries' indices in that, flattened.
        dense_indices = np.flatnonzero(is_visible.repeat(heads, axis=0))
        entry_counts = is_visible.sum(axis=1).repeat(heads)
        query_count = len(entry_counts)

        # An entry is as far from its query's first column as it is from the start of its dense row.
        first_columns = _matrix_indices(rows, heads).ravel() * room
        dense_row_starts = self.length * np.arange(query_count)
        columns = dense_indices + (first_columns - dense_row_starts).repeat(entry_counts)

        self._dense_indices = torch.from_numpy(dense_indices)
        self._columns = torch.from_numpy(columns)
        self._offsets = torch.from_numpy(np.concatenate([[0], entry_counts.cumsum()]))
        self._pattern = torch.sparse_csr_tensor(
            crow_indices=self._offsets,
            col_indices=self._columns,
            values=keys.new_zeros(len(columns)),
            size=(query_count, slots * heads * room),
            check_invariants=False,
        )

    def _arrange_mask(self, mask: Tensor) -> Tensor:
        return mask.reshape(-1, self.length)

    def _attend(self, q: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        queries = q.reshape(len(mask), -1)
        keys = keys.flatten(0, 2)
        d_k = keys.shape[1]
        scores = torch.sparse.sampled_addmm(self._pattern, queries, keys.T, alpha=d_k**-0.5).values()
        dense_scores = mask.flatten().index_add(0, self._dense_indices, scores).view_as(mask)
        weights = short_softmax(dense_scores).flatten().index_select(0, self._dense_indices)
        # An embedding bag is a weighted sum of chosen rows, which is the product of the sparse weights and the values.
        values = values.flatten(0, 2)
        output = F.embedding_bag(
            self._columns, values, self._offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return output.view(len(q), self._heads, 1, -1)


class _LazyRows(Tensor):
    """A tensor that stands for each row's copy of its slot's keys or values.

    PyTorch's attention is diverted to a kernel that needs no copy. Any other function causes the copy to be made.
    """

    stored: Tensor
    attention: CachedAttention
    copied: Tensor | None = None

    @classmethod
    def wrap(cls, stored: Tensor, attention: CachedAttention) -> Tensor:
        lazy = stored.as_subclass(cls)
        lazy.stored = stored
        lazy.attention = attention
        return lazy

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        is_plain_attention = func is F.scaled_dot_product_attention and len(args) == 4 and not kwargs
        if is_plain_attention:
            q, k, v, mask = args
            if _is_still_lazy(k) and _is_still_lazy(v) and mask is not None:
                return k.attention(q, k.stored, v.stored, mask)
        real_args = _materialize(args)
        real_kwargs = {name: _materialize(value) for name, value in (kwargs or {}).items()}
        return func(*real_args, **real_kwargs)


def _is_still_lazy(tensor: Tensor) -> bool:
    return isinstance(tensor, _LazyRows) and tensor.copied is None


def _materialize(argument: Any) -> Any:
    """Return a function's argument with real tensors in place of any lazy tensors."""
    argument_type = type(argument)
    if argument_type in (list, tuple):
        return argument_type(map(_materialize, argument))
    if not isinstance(argument, _LazyRows):
        return argument
    if argument.copied is None:
        attention = argument.attention
        argument.copied = argument.stored[attention.rows.slot_index, :, : attention.length]
    return argument.copied
