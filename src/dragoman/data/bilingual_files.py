"""Read corpus files that hold both languages.

A format is one module of `formats`, listed in READERS. Its `read(path, sides)` returns a `Reading`, with a pair or
a reason for each record of the file, and gives its doubts to `sides.warn`. A format of rows and columns instead has
`tables(path, sides)`, which yields each `Table`, and it can then hold a glossary too. XLIFF instead has
`segments(path, sides)`. Tables and XLIFF may be review files, so `review.reading` makes their records.
"""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from dragoman.data.parts import Part, Split, stamp_of
from dragoman.formats import memory_table
from dragoman.formats.pairs import Entry, Pair, Reading, Record, Sides, Warn
from dragoman.protect.markers import without_tags
from dragoman.review.reading import read_tables, read_xliff
from dragoman.text.lines import format_suffix, open_binary, tidy

# The module for each file ending. It is imported on first use, and with it its library.
READERS = {
    ".tsv": "delimited",
    ".tab": "delimited",
    ".txt": "delimited",
    ".csv": "delimited",
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".json": "json_lines",
    ".tmx": "tmx",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".sdlxliff": "xliff",
    ".po": "po",
    ".xcstrings": "xcstrings.corpus",
}

# This much of a `.txt` file is looked at for tabs.
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 20


def bilingual_file(path: Path, sides: Sides, split: Split = "train", optional: bool = False) -> Part:
    """Return a file as a part of a corpus, without opening it."""
    return Part(
        name=str(path),
        split=split,
        open=partial(_open, path, sides),
        optional=optional,
        stamp=partial(stamp_of, [path], (sides, optional)),
        logs_layout=True,
        paths=(path,),
        open_legacy=partial(_open_legacy, path, sides),
    )


def reader_for(path: Path) -> ModuleType:
    """Import the module that reads a file. A file with an unknown ending is taken for delimited text."""
    module = READERS.get(format_suffix(path), "delimited")
    return import_module(f"dragoman.formats.{module}")


def is_bilingual(path: Path, surely: bool = False) -> bool:
    """Tell a bilingual file by its ending.

    A `.txt` needs a tab in one of its first lines, or in most of those lines if `surely`.
    """
    suffix = format_suffix(path)
    if suffix == ".json":  # It may as well hold settings.
        return not surely
    if suffix != ".txt":
        return suffix in READERS

    with open_binary(path) as stream:
        start = stream.read(_SAMPLE_BYTES)
    lines = [line.strip() for line in start.split(b"\n") if line.strip()][:_SAMPLE_LINES]
    lines_with_tabs = [line for line in lines if b"\t" in line]
    if surely:
        return len(lines_with_tabs) > len(lines) / 2
    return bool(lines_with_tabs)


def _open(path: Path, sides: Sides, warn: Warn) -> Reading:
    reader = reader_for(path)
    is_delimited = READERS.get(format_suffix(path)) == "delimited"
    if is_delimited and not (sides.columns or sides.encoding) and memory_table.is_memory_table(path):
        reader = memory_table
    return _read_with(reader, path, replace(sides, warn=warn))


def _open_legacy(path: Path, sides: Sides, warn: Warn) -> Reading:
    from dragoman.formats import delimited, legacy_tables

    reader = reader_for(path)
    if reader is delimited:
        reader = legacy_tables
    return _read_with(reader, path, legacy_tables.LegacySides.copy_of(replace(sides, warn=warn)))


def _read_with(reader: ModuleType, path: Path, sides: Sides) -> Reading:
    if hasattr(reader, "tables"):
        reading = read_tables(reader.tables(path, sides), str(path))
    elif hasattr(reader, "segments"):
        reading = read_xliff(reader.segments(path, sides), str(path))
    else:
        reading = reader.read(path, sides)
    if sides.verbatim:  # A translation memory wants the text exactly as written, and not tidied for training.
        return reading
    return reading._replace(records=map(_prepare_for_training, reading.records))


def _prepare_for_training(record: Record) -> Record:
    if isinstance(record, Pair):
        return Pair(tidy(record.source), tidy(record.target))
    if isinstance(record, Entry):  # It is a row of a review file, or of a project's memory.
        is_unreviewed = bool(record.draft)  # `draft` is empty unless the row still lacks a reviewer's approval.
        if is_unreviewed:
            return "unreviewed"
        return Pair(tidy(without_tags(record.source)), tidy(without_tags(record.target)))
    return record
