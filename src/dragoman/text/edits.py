"""Apply several edits to a text at once."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """An edit replaces the characters from `start` to `end` by `text`."""

    start: int
    end: int
    text: str


class EditedText:
    """A text after some edits, which knows where each of its old positions has gone.

    The edits must come in order. If an edit overlaps the previous edit, it replaces only the characters after it.
    """

    def __init__(self, text: str, edits: Iterable[Edit]) -> None:
        self._ends = [0]  # Where each edit ends in the old text.
        self._shifts = [0]  # How far the text after each edit has moved.
        self._replacement_lengths: dict[int, int] = {}  # By where the replaced characters began.
        parts: list[str] = []
        position = 0
        shift = 0
        for start, end, replacement in edits:
            start = max(start, position)
            end = max(start, end)
            parts += [text[position:start], replacement]
            if end > start:
                self._replacement_lengths[start] = len(replacement)
            position = end
            shift += len(replacement) - (end - start)
            self._ends.append(position)
            self._shifts.append(shift)
        self.text = "".join(parts) + text[position:]

    def range_of(self, start: int, end: int) -> tuple[int, int]:
        """Return the new character range of an old range, without any text that was inserted at its edges."""
        last = end - 1
        last_length = self._replacement_lengths.get(last, 1)  # A placeholder's one character becomes its whole span.
        return self._new_position(start), self._new_position(last) + last_length

    def _new_position(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._ends, position) - 1]
