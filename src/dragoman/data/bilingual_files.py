"""Read corpus files that hold both languages.

A format is one module of `formats`, listed in READERS. Its `read(path, sides)` returns a `Reading`, with a pair or
a reason for each unit of the file, and gives its doubts to `sides.warn`. A format of rows and columns instead has
`tables(path, sides)`, which yields each `Table`, and it can then hold a glossary too.
"""

from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from types import ModuleType

from dragoman.data.parts import Part, Split, stamp_of
from dragoman.formats.pairs import Entry, Pair, Reading, Record, Sides, Warn
from dragoman.protect.markers import without_tags
from dragoman.review import reading as review
from dragoman.text.lines import format_suffix, opened, tidy

# The module for each file ending. It is imported on first use, and with it its library.
READERS = {
    **dict.fromkeys((".tsv", ".tab", ".txt", ".csv"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json_lines"),
    ".tmx": "tmx",
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff"), "xliff"),
    ".po": "po",
}
GLANCE_BYTES, GLANCE_LINES = 1 << 16, 20


def bilingual_file(path: Path, sides: Sides, role: Split = "train", optional: bool = False) -> Part:
    stamp = partial(stamp_of, [path], (sides, optional))
    usual, literal = (partial(_read, path, each) for each in (sides, replace(sides, literal=True)))
    return Part(str(path), role, usual, optional, stamp, logs_layout=True, paths=(path,), open_literally=literal)


def reader_for(path: Path) -> ModuleType:
    """Import the module that reads a file. One with an unknown ending is taken for delimited text."""
    return import_module(f"dragoman.formats.{READERS.get(format_suffix(path), 'delimited')}")


def is_bilingual(path: Path, surely: bool = False) -> bool:
    """Tell a bilingual file by its ending. A `.txt` needs a tab in one of its first lines, or in most if `surely`."""
    suffix = format_suffix(path)
    if suffix != ".txt":
        return suffix in READERS and not (surely and suffix == ".json")
    with opened(path) as stream:
        lines = list(islice(filter(None, map(bytes.strip, stream.read(GLANCE_BYTES).split(b"\n"))), GLANCE_LINES))
    return sum(b"\t" in line for line in lines) > (len(lines) / 2 if surely else 0)


def _read(path: Path, sides: Sides, warn: Warn) -> Reading:
    reader, sides = reader_for(path), replace(sides, warn=warn)
    if hasattr(reader, "tables"):
        first = next(tables := reader.tables(path, sides))
        units = chain.from_iterable(map(review.table_units, chain([first], tables)))
        reading = Reading(first.layout, units, first.names_languages)
    else:
        reading = reader.read(path, sides)
    return reading if sides.verbatim else reading._replace(units=map(_for_training, reading.units))


def _for_training(unit: Record) -> Record:
    if isinstance(unit, Entry):  # A row of a review file.
        return "unreviewed" if unit.draft else Pair(*(tidy(without_tags(side)) for side in unit[:2]))
    return Pair(*map(tidy, unit)) if isinstance(unit, Pair) else unit
