"""The sizes of a search's tensors. They are rounded up, so that a few captured steps fit all sentences."""

import math
from typing import NamedTuple

from torch import Tensor

MAX_CAPTURED_SLOTS = 256  # With more slots, the GPU takes longer to run a step than the host takes to launch it.
MIN_CAPTURED_LENGTH = 16
STEP_MULTIPLE = 8  # The sizes of a step that is too large to capture are multiples of this.
STORAGE_MULTIPLE = 32  # The lengths of the stored tensors are multiples of this.


class Extent(NamedTuple):
    """A number of slots, and the most tokens that each slot has in its target and in its source."""

    slots: int
    target: int  # The tokens of a hypothesis, END included.
    source: int

    def rounded_for_a_step(self) -> "Extent":
        """Round up to powers of two if the step will be captured, and otherwise only a little."""
        if self.slots > MAX_CAPTURED_SLOTS:
            return Extent(
                slots=_round_up(self.slots, STEP_MULTIPLE),
                target=_round_up(self.target, STEP_MULTIPLE),
                source=_round_up(self.source, STEP_MULTIPLE),
            )
        return Extent(
            slots=_next_power_of_two(self.slots),
            target=_next_power_of_two(max(self.target, MIN_CAPTURED_LENGTH)),
            source=_next_power_of_two(max(self.source, MIN_CAPTURED_LENGTH)),
        )

    def rounded_for_storage(self) -> "Extent":
        """Round up so that the tensors seldom have to be replaced."""
        return Extent(
            slots=min(_next_power_of_two(self.slots), _round_up(self.slots, MAX_CAPTURED_SLOTS)),
            target=_round_up(self.target, STORAGE_MULTIPLE),
            source=_round_up(self.source, STORAGE_MULTIPLE),
        )

    def intersection(self, other: "Extent") -> "Extent":
        """Return the largest extent that lies within both."""
        return Extent(
            slots=min(self.slots, other.slots),
            target=min(self.target, other.target),
            source=min(self.source, other.source),
        )

    def union(self, other: "Extent") -> "Extent":
        """Return the smallest extent that covers both."""
        return Extent(
            slots=max(self.slots, other.slots),
            target=max(self.target, other.target),
            source=max(self.source, other.source),
        )


def copy_overlap(old: Tensor, new: Tensor) -> None:
    """Copy into `new` the part of `old` that lies within the sizes of both."""
    sizes = zip(old.shape, new.shape, strict=True)
    overlap = tuple(slice(min(old_size, new_size)) for old_size, new_size in sizes)
    new[overlap] = old[overlap]


def _next_power_of_two(size: int) -> int:
    """Return the smallest power of two that is at least `size`."""
    return 1 << (size - 1).bit_length()


def _round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple
