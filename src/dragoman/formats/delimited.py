"""Read TSV and CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.formats.columns import HEADER_ROWS, SAMPLE_ROWS, Table, TableRow, find_columns, named_columns
from dragoman.formats.pairs import Sides, Warn
from dragoman.formats.tab_separated import QUOTED, is_from_spreadsheet, tab_rows
from dragoman.text.lines import bare_name, file_blocks, format_suffix

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}


def tables(path: Path, sides: Sides) -> Iterator[Table]:
    def read(warn: Warn) -> Iterator[str]:
        return chain.from_iterable(file_blocks(path, warn, sides.encoding))

    lines = read(sides.warn)
    sample = list(islice(lines, SAMPLE_ROWS))
    if len(sample) == 1:  # Excel for the Mac has ended rows with CR.
        sample = sample[0].split("\r")
    if sample and (declared := re.fullmatch(r"sep=([\t,;|])\s*", sample[0])):
        separator, sample[0] = declared[1], ""
    else:
        separator = _separator(sample, sides, path)
    if separator == "\t" and format_suffix(path) != ".csv":
        is_quoted = not sides.literal and is_from_spreadsheet(read(lambda _: None), sample)
        rows = tab_rows(chain(sample, lines), sample, is_quoted, joins_lines=not sides.literal)
    else:
        rows = _csv_rows(chain(sample, lines), separator, str(path))
    table = find_columns(rows, sides, str(path), bare_name(path), separator)
    yield replace(table, layout=f"text with {SEPARATORS[separator]}: {table.layout}")


def _separator(sample: list[str], sides: Sides, path: Path) -> str:
    """Choose tabs if most lines have them, else the separator that shows a header, else the most regular one."""
    lines = [QUOTED.sub(lambda match: match[0] if "\t" in match[0] else "x", line) for line in sample if line.strip()]
    shares = {separator: sum(separator in line for line in lines) / max(1, len(lines)) for separator in SEPARATORS}
    if shares["\t"] > 0.5:
        return "\t"
    for separator in SEPARATORS:
        for line in sample[:HEADER_ROWS]:
            with suppress(DragomanError):  # Its doubt is reported with the true row.
                if not named_columns(TableRow(0, line.replace('"', "").split(separator)), sides, str(path)):
                    continue
            return separator
    if format_suffix(path) != ".csv" and (shares["\t"] or not lines):
        return "\t"
    # A comma is last: where both are on most lines, it is the one that belongs to the text.
    separator = next((each for each in ";|" if shares[each] > 0.8), max("\t;|,", key=shares.__getitem__))
    if format_suffix(path) in (".tsv", ".tab") and separator == ",":
        raise DragomanError(f"{path} has no tabs. Put one between the sides, or if it is CSV, name it so.")
    return separator if shares[separator] else ","


def _csv_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[TableRow]:
    ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader, number = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield TableRow(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise DragomanError(
            f"{name}, line {number}: a quoted cell isn't closed properly, or a cell is too long ({error}). Close it, "
            'and write each quote mark inside it as "".'
        ) from error
