"""Read tables as release 890f2ff did, so that a run that it began can be resumed on the very same pairs.

That release made each line of a TSV file a row, didn't recognise Excel's way of quoting, and didn't identify the
language of a column. Nothing else needs this module.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from dragoman.formats.columns import Table
from dragoman.formats.delimited import DelimitedFile, csv_rows, open_delimited
from dragoman.formats.pairs import Sides
from dragoman.formats.tab_separated import are_all_cells_quoted, unquote
from dragoman.formats.table_rows import TableRow


class LegacySides(Sides):
    """Sides that never seem swapped by their languages, so that a table's columns aren't swapped on that ground."""

    @classmethod
    def copy_of(cls, sides: Sides) -> Self:
        return cls(**vars(sides))

    def seem_swapped(self, sources: Iterable[str], targets: Iterable[str]) -> bool:
        return False


def tables(path: Path, sides: Sides) -> Iterator[Table]:
    """Yield the one table of a TSV or CSV file, in the place of `delimited.tables`."""
    file = open_delimited(path, sides)
    rows = _line_rows(file) if file.is_tsv else csv_rows(file)
    yield file.make_table(rows, sides)


def _line_rows(file: DelimitedFile) -> Iterator[TableRow]:
    quotes_are_markup = are_all_cells_quoted(file.sample)
    for number, line in enumerate(file.lines, start=1):
        yield TableRow(number, [unquote(cell, quotes_are_markup) for cell in line.split("\t")])
