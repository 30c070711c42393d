"""The sizes of a search's tensors. They are rounded up, so that a few captured steps serve all sentences."""

from typing import NamedTuple

from torch import Tensor

MAX_CAPTURED_SLOTS = 256  # With more, a step takes the GPU longer than launching it takes the host.
MIN_CAPTURED_LENGTH = 16
LENGTH_MULTIPLE, ROOM_MULTIPLE = 8, 32


class Extent(NamedTuple):
    slots: int
    target: int  # Tokens of a hypothesis, END included.
    source: int

    def rounded_for_a_step(self) -> "Extent":
        if self.slots > MAX_CAPTURED_SLOTS:
            return self._with_multiples(_round_up(self.slots, LENGTH_MULTIPLE), LENGTH_MULTIPLE)
        target = _power_of_two(max(self.target, MIN_CAPTURED_LENGTH))
        source = _power_of_two(max(self.source, MIN_CAPTURED_LENGTH))
        return Extent(_power_of_two(self.slots), target, source)

    def rounded_for_storage(self) -> "Extent":
        slots = min(_power_of_two(self.slots), _round_up(self.slots, MAX_CAPTURED_SLOTS))
        return self._with_multiples(slots, ROOM_MULTIPLE)

    def within(self, other: "Extent") -> "Extent":
        return Extent(*map(min, self, other))

    def covering(self, other: "Extent") -> "Extent":
        return Extent(*map(max, self, other))

    def _with_multiples(self, slots: int, multiple: int) -> "Extent":
        return Extent(slots, _round_up(self.target, multiple), _round_up(self.source, multiple))


def copy_overlap(old: Tensor, new: Tensor) -> None:
    """Copy into `new` the part of `old` that lies within the sizes of both."""
    overlap = tuple(map(slice, map(min, old.shape, new.shape)))
    new[overlap] = old[overlap]


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple
