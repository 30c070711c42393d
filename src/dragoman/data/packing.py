"""Pack pairs side by side into rows of a fixed width, so that a GPU's batches have one shape and little padding."""

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.data.length_order import LengthOrder
from dragoman.data.token_store import Batch, Integers, TokenStore
from dragoman.text.vocabulary import END, PAD

MIN_WIDTH = 64
WIDTH_MULTIPLE = 8
MAX_WIDE_SHARE = 0.03  # The share of all tokens that may be in pairs too long for the usual rows.
MAX_UNUSED_SHARE = 0.02  # The share of a pass's tokens that whole rows may leave unused.
LANE_PAIRS = 256  # How many pairs share one set of rows in `_first_fit`.

_SOURCE = 0  # The columns of an array of `[pairs, side]`.
_TARGET = 1


class BatchShape(NamedTuple):
    rows: int
    source_width: int
    target_width: int

    @property
    def widths(self) -> tuple[int, int]:
        return self.source_width, self.target_width


class Packing(NamedTuple):
    """The shapes of a run's batches, which its checkpoints record. A pair goes into the first shape that it fits."""

    shapes: tuple[BatchShape, ...]
    # A source's first id, its language tag, moves to the decoder's input, as in `ManyToManyTransformer`.
    moves_tag: bool = False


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
        """Return a batch of nothing but padding."""
        source = np.zeros((shape.rows, shape.source_width), np.int32)
        target = np.zeros((shape.rows, shape.target_width), np.int32)
        return cls(
            source=source,
            target=target,
            source_segments=source,
            source_positions=source,
            decoder_input=target,
            target_segments=target,
            target_positions=target,
        )

    @property
    def shape(self) -> BatchShape:
        return BatchShape(len(self), self.source.shape[1], self.target.shape[1])

    def arrays(self) -> list[Integers]:
        """Return the encoder's three arrays, the decoder's three, and the target."""
        encoder = [self.source, self.source_segments, self.source_positions]
        decoder = [self.decoder_input, self.target_segments, self.target_positions]
        return [*encoder, *decoder, self.target]

    def halves(self) -> list[Batch]:
        first_half = {}
        second_half = {}
        for field in fields(self):
            first_half[field.name], second_half[field.name] = np.array_split(getattr(self, field.name), 2)
        return [PackedBatch(**first_half), PackedBatch(**second_half)]


def choose_packing(lengths: Integers, pass_tokens: int, moves_tag: bool = False) -> Packing:
    """Return a shape of narrow rows that holds nearly all these pairs' tokens, and a wide shape if any pair needs it.

    Attention's cost grows with the width. The sides' widths are in the ratio of their tokens, so they fill up together.
    """
    lengths = _needed_room(lengths, moves_tag)
    side_tokens = lengths.sum(axis=0, dtype=np.int64)
    widest = _shape_for(lengths.max(axis=0), pass_tokens)
    width = min(MIN_WIDTH, pass_tokens)
    while width <= pass_tokens:
        side_widths = np.ceil(_fit_width_to_pass(width, pass_tokens) * side_tokens / side_tokens.max())
        narrow = _shape_for(side_widths, pass_tokens)
        is_too_long = (lengths > narrow.widths).any(axis=1)
        if not is_too_long.any():
            return Packing((narrow,), moves_tag)
        if width >= max(widest.widths):
            break
        if lengths[is_too_long].sum(dtype=np.int64) <= MAX_WIDE_SHARE * side_tokens.sum():
            return Packing((narrow, widest), moves_tag)
        width *= 2
    return Packing((widest,), moves_tag)


def _fit_width_to_pass(width: int, pass_tokens: int) -> int:
    """Return this width, or one up to a quarter narrower if its rows would leave much of a small pass unused."""
    if pass_tokens % width <= MAX_UNUSED_SHARE * pass_tokens:
        return width
    candidates = range(width, 3 * width // 4, -WIDTH_MULTIPLE)
    return min(candidates, key=lambda candidate: pass_tokens % candidate)


def _shape_for(least_widths: NDArray[np.number], pass_tokens: int) -> BatchShape:
    """Return a shape with at least these two widths, and as many rows as a pass can hold."""
    source_width = _round_up(int(least_widths[_SOURCE]), pass_tokens)
    target_width = _round_up(int(least_widths[_TARGET]), pass_tokens)
    rows = max(1, pass_tokens // max(source_width, target_width))
    return BatchShape(rows, source_width, target_width)


def _round_up(width: int, pass_tokens: int) -> int:
    """Widen a row to the next multiple of `WIDTH_MULTIPLE`, as far as a pass has room."""
    multiple = math.ceil(width / WIDTH_MULTIPLE) * WIDTH_MULTIPLE
    return max(width, min(multiple, pass_tokens))


def _needed_room(lengths: Integers, moves_tag: bool) -> Integers:
    """Return how many slots each side of each pair takes in a row. A moved tag takes one more slot in the target."""
    extra = np.zeros(2, lengths.dtype)
    if moves_tag:
        extra[_TARGET] = 1
    return lengths + extra


class Joining(NamedTuple):
    """How pairs are joined in twos, so that a model also learns from inputs of two sentences."""

    share: float  # The chance that two neighbours in a row become one pair.
    prefix_tokens: int  # A joined source has its direction's prefix only once.
    longest: int  # The most tokens that a side of a joined pair may have.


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
        self._batches = [(group, index) for group in self._groups for index in range(group.batch_count)]
        self._epoch = -1
        self._batch_order = np.arange(0)

    def __len__(self) -> int:
        return len(self._batches)

    def batch(self, number: int) -> PackedBatch:
        """Return a batch by its number, which counts through all epochs."""
        epoch, index = divmod(number, len(self))
        if epoch != self._epoch:
            self._start_epoch(epoch)
        group, index_in_group = self._batches[self._batch_order[index]]
        pairs, rows = group.pairs_and_rows(index_in_group)
        generator = np.random.default_rng([*self._seed, epoch, index + 1])
        shuffled_within_rows = np.lexsort((generator.random(len(pairs)), rows))
        pairs = pairs[shuffled_within_rows]
        continues = self._draw_joins(pairs, rows, generator)
        return self._pack(pairs, rows, continues, group.shape)

    def _start_epoch(self, epoch: int) -> None:
        generator = np.random.default_rng([*self._seed, epoch])
        for group in self._groups:
            group.shuffle(generator)
        self._epoch = epoch
        self._batch_order = generator.permutation(len(self))

    def _draw_joins(self, pairs: Integers, rows: Integers, generator: np.random.Generator) -> NDArray[np.bool_]:
        """Return which pairs are joined to the pair before them. Only every second pair of a row can."""
        lengths = self._store.lengths[pairs]
        index_in_row = _ranges(np.bincount(rows))
        is_second = index_in_row % 2 == 1
        joined_lengths = lengths + np.roll(lengths, 1, axis=0)
        is_short = joined_lengths.max(axis=1) <= self._joining.longest
        is_drawn = generator.random(len(pairs)) < self._joining.share
        continues: NDArray[np.bool_] = is_second & is_short & is_drawn
        return continues

    def _pack(self, pairs: Integers, rows: Integers, continues: NDArray[np.bool_], shape: BatchShape) -> PackedBatch:
        source, target = self._read_segments(pairs, continues)
        segment_rows = rows[~continues]
        source_layout = _SideLayout(source.lengths, segment_rows, shape.rows, shape.source_width)
        target_layout = _SideLayout(target.lengths, segment_rows, shape.rows, shape.target_width)

        is_start = target_layout.positions == 0
        start_token = END if self._moves_tag else PAD
        decoder_input = np.where(is_start, start_token, np.roll(target.ids, 1))
        if self._moves_tag:
            target.ids[is_start] = PAD  # The tag is read, and never predicted.
        return PackedBatch(
            source=source_layout.in_rows(source.ids),
            target=target_layout.in_rows(target.ids),
            source_segments=source_layout.in_rows(source_layout.segments),
            source_positions=source_layout.in_rows(source_layout.positions),
            decoder_input=target_layout.in_rows(decoder_input),
            target_segments=target_layout.in_rows(target_layout.segments),
            target_positions=target_layout.in_rows(target_layout.positions),
        )

    def _read_segments(self, pairs: Integers, continues: NDArray[np.bool_]) -> tuple["_Segments", "_Segments"]:
        """Return the sources and the targets of a batch, with its pairs joined and its tags moved."""
        starts = self._store.starts(pairs)
        lengths = self._store.lengths[pairs].astype(np.int64)
        first_pairs = np.flatnonzero(~continues)  # The pairs that begin a segment.
        tags = self._store.ids[starts[first_pairs, _SOURCE]]

        # A source that continues another loses its prefix, and a segment's first source loses a tag that moves.
        moved_tokens = 1 if self._moves_tag else 0
        skipped_tokens = np.where(continues, self._joining.prefix_tokens, moved_tokens)
        starts[:, _SOURCE] += skipped_tokens
        lengths[:, _SOURCE] -= skipped_tokens
        is_continued = np.roll(continues, -1)
        lengths[is_continued] -= 1  # Both sides lose their END.

        source_ids = self._store.ids[_indices_of_runs(starts[:, _SOURCE], lengths[:, _SOURCE])]
        target_ids = self._store.ids[_indices_of_runs(starts[:, _TARGET], lengths[:, _TARGET])]
        source_lengths, target_lengths = np.add.reduceat(lengths, first_pairs).T
        if self._moves_tag:
            target_starts = target_lengths.cumsum() - target_lengths
            target_ids = np.insert(target_ids, target_starts, tags)
            target_lengths = target_lengths + 1
        return _Segments(source_ids, source_lengths), _Segments(target_ids, target_lengths)


class _Segments(NamedTuple):
    """One side of a batch, before it is laid out in rows."""

    ids: Integers  # The tokens of one segment after another.
    lengths: Integers  # One for each segment.


class _SideLayout:
    """Where the tokens of one side of a batch go, given each segment's length and row."""

    def __init__(self, lengths: Integers, rows: Integers, row_count: int, width: int) -> None:
        self.segments = np.repeat(np.arange(1, len(lengths) + 1), lengths)
        self.positions = _ranges(lengths)
        row_lengths = np.bincount(np.repeat(rows, lengths), minlength=row_count)
        self._is_token = np.arange(width) < row_lengths[:, None]

    def in_rows(self, values: Integers) -> Integers:
        """Lay out one value for each token as `[rows, width]`, with 0 for the padding."""
        array = np.zeros(self._is_token.shape, np.int32)
        array[self._is_token] = values
        return array


class _Rows:
    """The rows of one shape. They are shared evenly among as few batches as can hold them.

    A row holds positions in the length order, and not particular pairs, so it stays full when pairs of equal lengths
    are shuffled.
    """

    def __init__(self, lengths: Integers, pairs: Integers, shape: BatchShape, moves_tag: bool) -> None:
        self.shape = shape
        self._order = LengthOrder(lengths, pairs)
        longest_first = _needed_room(lengths[self._order.pairs[::-1]], moves_tag)
        row_of_position = _first_fit(longest_first, shape)[::-1]
        # The positions in the length order, listed row by row.
        self._order_positions = row_of_position.argsort(kind="stable").astype(np.uint32)
        row_sizes = np.bincount(row_of_position)
        self._row_bounds = np.concatenate([[0], row_sizes[row_sizes > 0].cumsum()])  # Indices into `_order_positions`.
        self._row_order = np.arange(len(self._row_bounds) - 1)
        self.batch_count = math.ceil(len(self._row_order) / shape.rows)

    def shuffle(self, generator: np.random.Generator) -> None:
        self._order.shuffle(generator)
        self._row_order = generator.permutation(len(self._row_order))

    def pairs_and_rows(self, batch: int) -> tuple[Integers, Integers]:
        """Return a batch's pairs, row by row, and the row of each."""
        rows = self._row_order[batch :: self.batch_count]
        row_starts = self._row_bounds[rows]
        row_sizes = self._row_bounds[rows + 1] - row_starts
        positions = self._order_positions[_indices_of_runs(row_starts, row_sizes)]
        return self._order.pairs[positions], np.repeat(np.arange(len(rows)), row_sizes)


def _first_fit(lengths: Integers, shape: BatchShape) -> Integers:
    """Put each pair in turn into the first row that has room on both sides, and return the rows' numbers.

    The pairs are dealt into lanes with rows of their own, so that one operation on arrays places a pair in every lane.
    """
    lane_count = math.ceil(len(lengths) / LANE_PAIRS)
    source_room = np.full((lane_count, LANE_PAIRS), shape.source_width, np.int16)  # [lane, row]
    target_room = np.full((lane_count, LANE_PAIRS), shape.target_width, np.int16)
    row_of_pair = np.empty(len(lengths), np.int32)
    rows_in_use = 0
    for start in range(0, len(lengths), lane_count):
        source_lengths, target_lengths = lengths[start : start + lane_count].astype(np.int16).T
        lanes = np.arange(len(source_lengths))  # The last round may not have a pair for every lane.
        source_fits = source_room[: len(lanes), : rows_in_use + 1] >= source_lengths[:, None]
        target_fits = target_room[: len(lanes), : rows_in_use + 1] >= target_lengths[:, None]
        rows = (source_fits & target_fits).argmax(axis=1)
        source_room[lanes, rows] -= source_lengths
        target_room[lanes, rows] -= target_lengths
        row_of_pair[start : start + lane_count] = lanes * LANE_PAIRS + rows
        rows_in_use = max(rows_in_use, int(rows.max()) + 1)
    return row_of_pair


def _indices_of_runs(starts: Integers, lengths: Integers) -> Integers:
    """Return the indices of one run after another: starts [10, 50] and lengths [2, 3] give [10, 11, 50, 51, 52]."""
    indices: Integers = np.repeat(starts, lengths) + _ranges(lengths)
    return indices


def _ranges(lengths: Integers) -> Integers:
    """Count from 0 up to each length in turn: [2, 3] gives [0, 1, 0, 1, 2]."""
    starts = lengths.cumsum() - lengths
    numbers: Integers = np.arange(lengths.sum()) - np.repeat(starts, lengths)
    return numbers
