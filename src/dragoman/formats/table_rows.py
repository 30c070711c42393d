"""The rows of a table, whichever format they come from."""

from typing import NamedTuple

SAMPLE_ROWS = 200  # A table's layout is worked out from this many of its first rows.

_CELLS_IN_MESSAGE = 12
_CHARACTERS_IN_MESSAGE = 30


class TableRow(NamedTuple):
    number: int  # From 1, as an editor or a spreadsheet shows it.
    cells: list[str]

    def cell(self, column: int) -> str:
        """Return a cell's text, which is empty if the row ends before it."""
        if column < len(self.cells):
            return self.cells[column]
        return ""

    @property
    def width(self) -> int:
        """Count the cells up to the last one that isn't blank."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    def __str__(self) -> str:
        return ", ".join(map(quote_cell, self.cells[:_CELLS_IN_MESSAGE]))


class ColumnPair(NamedTuple):
    """The indices of the columns that hold the two sides."""

    source: int
    target: int

    def swap(self) -> "ColumnPair":
        return ColumnPair(source=self.target, target=self.source)


def quote_cell(cell: str) -> str:
    """Quote the start of a cell, for a message."""
    return repr(cell[:_CHARACTERS_IN_MESSAGE])
