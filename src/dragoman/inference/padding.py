"""Tensors for sentences of different lengths: padded ids, and buffers that grow as sentences come and go."""

import math
import mmap
from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from dragoman.text.vocabulary import PAD

GROWTH = 1.25  # A new buffer is this much larger than it has to be, in both slots and length.
SPARE_LENGTH = 8  # It also has this many more positions, or a short buffer would grow at every step.
MIN_MAPPED_BYTES = 2 << 20


def pad_ids(sentences: Collection[Sequence[int]], device: torch.device, min_width: int = 0, fill: int = PAD) -> Tensor:
    """Return sentences' ids as `[sentences, longest]`, or at least `min_width` wide, padded on the right."""
    lengths = np.fromiter(map(len, sentences), np.int64)
    width = max(min_width, lengths.max())
    is_token = np.arange(width) < lengths[:, None]
    ids = np.full(is_token.shape, fill, np.int64)
    ids[is_token] = np.fromiter(chain.from_iterable(sentences), np.int64)
    return torch.from_numpy(ids).to(device)


def pad_pairs(pairs: Sequence[tuple[Sequence[int], Sequence[int]]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the padded sources and the padded targets of these pairs."""
    sources, targets = zip(*pairs, strict=True)
    return pad_ids(sources, device), pad_ids(targets, device)


def ensure_room(buffer: Tensor, slots: int, length: int) -> Tensor:
    """Return a buffer of `[slots, ..., length, d]` or larger, with what `buffer` holds within that size.

    A new buffer may be smaller than the old one in the dimension that had room, so that many short sentences don't
    inherit the room of a few long sentences.
    """
    if slots <= len(buffer) and length <= buffer.shape[-2]:
        return buffer
    old_slots, *middle, old_length, d = buffer.shape
    new_slots = int(GROWTH * slots)
    new_length = int(GROWTH * length) + SPARE_LENGTH
    new_buffer = _zeros((new_slots, *middle, new_length, d), like=buffer)
    if old_slots:
        kept_slots = min(slots, old_slots)
        kept_length = min(length, old_length)
        new_buffer[:kept_slots, ..., :kept_length, :] = buffer[:kept_slots, ..., :kept_length, :]
    return new_buffer


def _zeros(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Give a large tensor pages of its own, which are free until they are written, and leave no hole in the heap."""
    byte_count = math.prod(shape) * like.element_size()
    if not like.is_cpu or byte_count < MIN_MAPPED_BYTES:
        return like.new_zeros(shape)
    pages = mmap.mmap(-1, byte_count, access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=like.dtype).view(shape)
