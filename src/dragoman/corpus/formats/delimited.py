"""TSV and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from dragoman.corpus.formats.columns import HEADER_ROWS, SAMPLE_ROWS, Row, Sides, Table, find_columns, named_columns
from dragoman.corpus.pairs import Reading
from dragoman.errors import DragomanError
from dragoman.text.lines import file_blocks, format_suffix

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read(path: Path, sides: Sides) -> Reading:
    (table,) = tables(path, sides)
    return Reading(table.layout, map(table.unit, table.rows))


def tables(path: Path, sides: Sides) -> Iterator[Table]:
    lines = chain.from_iterable(file_blocks(path))
    sample = list(islice(lines, SAMPLE_ROWS))
    if len(sample) == 1:  # Excel for the Mac has ended rows with CR.
        sample = sample[0].split("\r")
    if sample and (declared := re.fullmatch(r"sep=([\t,;|])\s*", sample[0])):
        separator, sample[0] = declared[1], ""
    else:
        separator = _separator(sample, sides, path)
    if separator == "\t" and format_suffix(path) != ".csv":
        rows = _tab_rows(chain(sample, lines), sample)
    else:
        rows = _csv_rows(chain(sample, lines), separator, str(path))
    table = find_columns(rows, sides, str(path))
    yield Table(
        f"text with {SEPARATORS[separator]}: {table.layout}", table.rows, table.places, table.width, table.has_header
    )


def _separator(sample: list[str], sides: Sides, path: Path) -> str:
    """The one under which there is a header, or else the one that gives the most rows the same number of cells."""
    lines = [_QUOTED.sub(lambda match: match[0] if "\t" in match[0] else "x", line) for line in sample if line.strip()]
    for separator in SEPARATORS:
        for line in sample[:HEADER_ROWS]:
            if separator in line and named_columns(Row(0, line.replace('"', "").split(separator)), sides, str(path)):
                return separator

    def regularity(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    if format_suffix(path) != ".csv" and regularity("\t"):
        return "\t"
    # A comma is last: where both are on every line, it is the one that belongs to the text.
    return max("\t;|,", key=regularity) if any(map(regularity, SEPARATORS)) else ","


def _tab_rows(lines: Iterable[str], sample: list[str]) -> Iterator[Row]:
    """A line is a row, whatever quote marks it has. They come off only where a spreadsheet plainly put them."""
    cells = [cell for line in sample for cell in line.split("\t") if cell.strip()]
    all_quoted = all(_QUOTED.fullmatch(cell) or cell.isdigit() for cell in cells)

    def unquoted(cell: str) -> str:
        match = _QUOTED.fullmatch(cell)
        return match[1].replace('""', '"') if match and (all_quoted or '""' in match[1]) else cell

    return (Row(number, list(map(unquoted, line.split("\t")))) for number, line in enumerate(lines, start=1))


def _csv_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader, number = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise DragomanError(
            f"{name}, line {number}: a quoted cell isn't closed properly, or a cell is too long ({error}). Close it, "
            'and write each quote mark inside it as "".'
        ) from error
