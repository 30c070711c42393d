"""Pack pairs side by side into rows of a fixed width, so that a GPU's batches have one shape and little padding."""

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.data.length_order import LengthOrder
from dragoman.data.token_store import Batch, Integers, TokenStore
from dragoman.text.vocabulary import END, PAD

MIN_WIDTH, WIDTH_MULTIPLE = 64, 8
MAX_WIDE_SHARE = 0.03  # Of the tokens, that may be in pairs too long for the usual rows.
MAX_UNUSED_SHARE = 0.02  # Of a pass's tokens, that may be left over by whole rows.
LANE_PAIRS = 256


class BatchShape(NamedTuple):
    rows: int
    source_width: int
    target_width: int

    @property
    def widths(self) -> tuple[int, int]:
        return self.source_width, self.target_width


class Packing(NamedTuple):
    """A run's packing is frozen in its checkpoints. A pair goes into the first of the shapes that it fits."""

    shapes: tuple[BatchShape, ...]
    moves_tag: bool = False  # A source's first id is read by the decoder, as in `ManyToManyTransformer`.


@dataclass(frozen=True)
class PackedBatch(Batch):
    """Each array is `[rows, width]`. A segment is one pair, and has the same number on both sides. Padding has 0."""

    source_segments: Integers
    source_positions: Integers
    decoder_input: Integers  # Each target, shifted right.
    target_segments: Integers
    target_positions: Integers

    @classmethod
    def empty(cls, shape: BatchShape) -> "PackedBatch":
        source = np.zeros((shape.rows, shape.source_width), np.int32)
        target = np.zeros((shape.rows, shape.target_width), np.int32)
        return cls(source, target, source, source, target, target, target)

    @property
    def shape(self) -> BatchShape:
        return BatchShape(len(self), self.source.shape[1], self.target.shape[1])

    def arrays(self) -> list[Integers]:
        """Return the encoder's three arrays, the decoder's three, and the target."""
        encoder = [self.source, self.source_segments, self.source_positions]
        decoder = [self.decoder_input, self.target_segments, self.target_positions]
        return [*encoder, *decoder, self.target]

    def halves(self) -> list[Batch]:
        halved_arrays = [np.array_split(getattr(self, field.name), 2) for field in fields(self)]
        return [PackedBatch(*arrays) for arrays in zip(*halved_arrays, strict=True)]


def choose_packing(lengths: Integers, pass_tokens: int, moves_tag: bool = False) -> Packing:
    """Return the narrowest rows that hold nearly all of these pairs' tokens, and wide ones if any pair needs them.

    Attention's cost grows with the width. The sides' widths are in the ratio of their tokens, so they fill up together.
    """
    lengths = _needed_room(lengths, moves_tag)
    tokens = lengths.sum(axis=0, dtype=np.int64)
    widest = _shape_for(lengths.max(axis=0), pass_tokens)
    width = min(MIN_WIDTH, pass_tokens)
    while width <= pass_tokens:
        narrow = _shape_for(np.ceil(_dividing(width, pass_tokens) * tokens / tokens.max()), pass_tokens)
        is_too_long = (lengths > narrow.widths).any(axis=1)
        if not is_too_long.any():
            return Packing((narrow,), moves_tag)
        if width >= max(widest.widths):
            break
        if lengths[is_too_long].sum(dtype=np.int64) <= MAX_WIDE_SHARE * tokens.sum():
            return Packing((narrow, widest), moves_tag)
        width *= 2
    return Packing((widest,), moves_tag)


def _dividing(width: int, pass_tokens: int) -> int:
    """Return this width, or one a little narrower if its rows would leave much of a small pass unused."""
    if pass_tokens % width <= MAX_UNUSED_SHARE * pass_tokens:
        return width
    return min(range(width, 3 * width // 4, -WIDTH_MULTIPLE), key=lambda narrower: pass_tokens % narrower)


def _shape_for(least_widths: NDArray[np.number], pass_tokens: int) -> BatchShape:
    def rounded(width: int) -> int:
        return max(width, min(width + -width % WIDTH_MULTIPLE, pass_tokens))

    source_width, target_width = (rounded(int(width)) for width in least_widths)
    return BatchShape(max(1, pass_tokens // max(source_width, target_width)), source_width, target_width)


def _needed_room(lengths: Integers, moves_tag: bool) -> Integers:
    return lengths + np.array([0, moves_tag], lengths.dtype)


class Joining(NamedTuple):
    share: float  # The chance that two neighbours in a row become one pair.
    prefix_tokens: int  # A joined source has its direction's prefix only once.
    longest: int  # No joined side is longer.


class PackedCorpus:
    """One corpus's pairs, assigned to rows once. An epoch shuffles the pairs of equal lengths, and the rows."""

    def __init__(self, store: TokenStore, pairs: Integers, packing: Packing, joining: Joining, seed: list[int]) -> None:
        self._store = store
        self._moves_tag = packing.moves_tag
        self._joining = joining
        self._seed = seed
        self._groups: list[_Rows] = []
        for shape in packing.shapes:
            fits = (_needed_room(store.lengths[pairs], packing.moves_tag) <= shape.widths).all(axis=1)
            if fits.any():
                self._groups.append(_Rows(store.lengths, pairs[fits], shape, packing.moves_tag))
            pairs = pairs[~fits]
        if len(pairs):
            raise ValueError(f"{len(pairs)} pairs fit none of {packing.shapes}")
        self._batches = [(group, index) for group in self._groups for index in range(group.batches)]
        self._epoch = -1
        self._batch_order = np.arange(0)

    def __len__(self) -> int:
        return len(self._batches)

    def batch(self, number: int) -> PackedBatch:
        """Return a batch by its number, which counts through all epochs."""
        epoch, index = divmod(number, len(self))
        if epoch != self._epoch:
            generator = np.random.default_rng([*self._seed, epoch])
            for group in self._groups:
                group.shuffle(generator)
            self._epoch = epoch
            self._batch_order = generator.permutation(len(self))
        group, index_in_group = self._batches[self._batch_order[index]]
        pairs, rows = group.pairs_and_rows(index_in_group)
        generator = np.random.default_rng([*self._seed, epoch, index + 1])
        pairs = pairs[np.lexsort((generator.random(len(pairs)), rows))]
        return self._packed(pairs, rows, self._draw_joins(pairs, rows, generator), group.shape)

    def _draw_joins(self, pairs: Integers, rows: Integers, generator: np.random.Generator) -> NDArray[np.bool_]:
        """Return which pairs continue the one before them."""
        lengths = self._store.lengths[pairs]
        is_second = _ranges(np.bincount(rows)) % 2 == 1
        is_short = (lengths + np.roll(lengths, 1, axis=0)).max(axis=1) <= self._joining.longest
        is_drawn = generator.random(len(pairs)) < self._joining.share
        joins: NDArray[np.bool_] = is_second & is_short & is_drawn
        return joins

    def _packed(self, pairs: Integers, rows: Integers, continues: NDArray[np.bool_], shape: BatchShape) -> PackedBatch:
        starts = self._store.starts(pairs)
        lengths = self._store.lengths[pairs].astype(np.int64)
        firsts = np.flatnonzero(~continues)  # The pairs that begin a segment.
        tags = self._store.ids[starts[firsts, 0]]
        skipped = np.where(continues, self._joining.prefix_tokens, int(self._moves_tag))
        starts[:, 0] += skipped
        lengths[:, 0] -= skipped
        lengths[np.roll(continues, -1)] -= 1  # A pair that is continued loses its END.
        source, target = (
            self._store.ids[np.repeat(starts[:, side], lengths[:, side]) + _ranges(lengths[:, side])] for side in (0, 1)
        )
        source_lengths, target_lengths = np.add.reduceat(lengths, firsts).T
        if self._moves_tag:
            target = np.insert(target, target_lengths.cumsum() - target_lengths, tags)
            target_lengths = target_lengths + 1

        source_side = _Side(source_lengths, rows[firsts], (shape.rows, shape.source_width))
        target_side = _Side(target_lengths, rows[firsts], (shape.rows, shape.target_width))
        is_start = target_side.positions == 0
        decoder_input = np.where(is_start, END if self._moves_tag else PAD, np.roll(target, 1))
        if self._moves_tag:
            target[is_start] = PAD  # The tag is read, and never predicted.
        return PackedBatch(
            source=source_side.in_rows(source),
            target=target_side.in_rows(target),
            source_segments=source_side.in_rows(source_side.segments),
            source_positions=source_side.in_rows(source_side.positions),
            decoder_input=target_side.in_rows(decoder_input),
            target_segments=target_side.in_rows(target_side.segments),
            target_positions=target_side.in_rows(target_side.positions),
        )


class _Side:
    """Where the tokens of one side of a batch go, given each segment's length and row."""

    def __init__(self, lengths: Integers, rows: Integers, shape: tuple[int, int]) -> None:
        self.segments = np.repeat(np.arange(1, len(lengths) + 1), lengths)
        self.positions = _ranges(lengths)
        row_lengths = np.bincount(np.repeat(rows, lengths), minlength=shape[0])
        self._is_token = np.arange(shape[1]) < row_lengths[:, None]

    def in_rows(self, values: Integers) -> Integers:
        array = np.zeros(self._is_token.shape, np.int32)
        array[self._is_token] = values
        return array


class _Rows:
    """The rows of one shape. They are shared evenly among as few batches as can hold them."""

    def __init__(self, lengths: Integers, pairs: Integers, shape: BatchShape, moves_tag: bool) -> None:
        self.shape = shape
        self._order = LengthOrder(lengths, pairs)
        longest_first = _needed_room(lengths[self._order.pairs[::-1]], moves_tag)
        row_of_place = _first_fit(longest_first, shape.widths)[::-1]
        self._places = row_of_place.argsort(kind="stable").astype(np.uint32)  # In the length order, row by row.
        sizes = np.bincount(row_of_place)
        self._bounds = np.concatenate([[0], sizes[sizes > 0].cumsum()])
        self._row_order = np.arange(len(self._bounds) - 1)
        self.batches = math.ceil(len(self._row_order) / shape.rows)

    def shuffle(self, generator: np.random.Generator) -> None:
        self._order.shuffle(generator)
        self._row_order = generator.permutation(len(self._row_order))

    def pairs_and_rows(self, batch: int) -> tuple[Integers, Integers]:
        """Return a batch's pairs, row by row, and the row of each."""
        rows = self._row_order[batch :: self.batches]
        sizes = self._bounds[rows + 1] - self._bounds[rows]
        places = self._places[np.repeat(self._bounds[rows], sizes) + _ranges(sizes)]
        return self._order.pairs[places], np.repeat(np.arange(len(rows)), sizes)


def _first_fit(lengths: Integers, widths: tuple[int, int]) -> Integers:
    """Put each pair in turn into the first row that has room on both sides, and return the rows' numbers.

    The pairs are dealt into lanes with rows of their own, so that one operation on arrays places a pair in every lane.
    """
    lanes = math.ceil(len(lengths) / LANE_PAIRS)
    source_room, target_room = (np.full((lanes, LANE_PAIRS), width, np.int16) for width in widths)
    rows = np.empty(len(lengths), np.int32)
    opened = 0
    for start in range(0, len(lengths), lanes):
        source, target = lengths[start : start + lanes].astype(np.int16).T
        candidates = slice(len(source)), slice(opened + 1)
        has_room = (source_room[candidates] >= source[:, None]) & (target_room[candidates] >= target[:, None])
        lane = np.arange(len(source))
        row = has_room.argmax(axis=1)
        source_room[lane, row] -= source
        target_room[lane, row] -= target
        rows[start : start + lanes] = lane * LANE_PAIRS + row
        opened = max(opened, int(row.max()) + 1)
    return rows


def _ranges(lengths: Integers) -> Integers:
    """Return 0 up to each of the lengths, one range after another."""
    numbers: Integers = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return numbers
