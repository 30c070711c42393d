"""Read JSON Lines: on each line an object with a key for each side, such an object under `translation`, or a list."""

import json
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.columns import find_columns
from dragoman.formats.header_rows import named_columns
from dragoman.formats.headings import language_named
from dragoman.formats.pairs import OtherLanguagesError, Pair, Reading, Record, Sides, UnsurePair
from dragoman.formats.scores import is_low_score
from dragoman.formats.table_rows import SAMPLE_ROWS, TableRow
from dragoman.text.lines import bare_name, file_blocks


class _Line(NamedTuple):
    """A line of the file, parsed."""

    path: Path
    number: int
    value: Any

    def as_row(self) -> TableRow:
        self._require(list)
        return TableRow(self.number, [self.as_text(item) for item in self.value])

    def as_object(self) -> dict[str, Any]:
        """Return the object that holds the sides, which the Hugging Face Hub's data sets keep under `translation`."""
        self._require(dict)
        fields: dict[str, Any] = self.value
        translation = fields.get("translation")
        if isinstance(translation, dict):
            return translation
        return fields

    def as_text(self, item: Any) -> str:
        """Return the text of one of the line's items."""
        if isinstance(item, list | dict):
            raise self._error("has a list or an object in place of a text. Put one pair on each line.")
        if item is None or (isinstance(item, float) and math.isnan(item)):  # pandas writes a blank as NaN.
            return ""
        text = str(item)
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise self._error("has half of a surrogate pair. Correct its \\u escape.") from error
        return text

    def _require(self, kind: type) -> None:
        if not isinstance(self.value, kind):
            raise self._error("isn't like the others. Put an object, or a list, on every line.")

    def _error(self, complaint: str) -> DragomanError:
        return DragomanError(f"{self.path}, line {self.number} {complaint}")


class _Keys(NamedTuple):
    source: str
    target: str


def read(path: Path, sides: Sides) -> Reading:
    later_lines = _parse_lines(path, sides)
    sample = list(islice(later_lines, SAMPLE_ROWS))
    lines = chain(sample, later_lines)
    if not sample or isinstance(sample[0].value, list):
        return _read_lists(lines, path, sides)

    reader = _ObjectReader(path, sides)
    keys = reader.first_keys(sample)
    return Reading(
        layout=f"JSON Lines: keys {keys.source!r} and {keys.target!r}",
        records=map(reader.record, lines),
        names_languages=bool(language_named(keys.target, sides.languages)),
    )


def _read_lists(lines: Iterable[_Line], path: Path, sides: Sides) -> Reading:
    rows = (line.as_row() for line in lines)
    table = find_columns(rows, sides, name=str(path), label=bare_name(path), separator="\t")
    return Reading(f"JSON Lines: {table.layout}", map(table.record, table.rows), table.names_languages)


class _ObjectReader:
    """Finds the sides in each object by its keys, which may differ from line to line."""

    def __init__(self, path: Path, sides: Sides) -> None:
        self._path = path
        self._sides = sides
        self._keys_among = lru_cache(maxsize=1024)(self._choose_keys)

    def first_keys(self, sample: list[_Line]) -> _Keys:
        """Return the keys of the first object that has both sides, or refuse the file."""
        for line in sample:
            keys = self._keys_among(tuple(line.as_object()))
            if keys:
                return keys
        row = TableRow(sample[0].number, list(sample[0].as_object()))
        raise OtherLanguagesError(
            f"{self._path} has no keys for {self._sides.description}: line {row.number} has {row}. {self._sides.remedy}"
        )

    def record(self, line: _Line) -> Record:
        fields = line.as_object()
        keys = self._keys_among(tuple(fields))
        if not keys:
            return "untranslated"
        pair = Pair(line.as_text(fields[keys.source]), line.as_text(fields[keys.target]))
        if is_low_score(str(fields.get("score"))):
            return UnsurePair(*pair)
        return pair

    def _choose_keys(self, keys: tuple[str, ...]) -> _Keys | None:
        # A key such as source_lang names a side too, but holds its language.
        headings = ["" if "lang" in key.lower() else key for key in keys]
        columns = named_columns(TableRow(0, headings), self._sides, str(self._path))
        if not columns or max(columns) >= len(keys):
            return None
        return _Keys(keys[columns.source], keys[columns.target])


def _parse_lines(path: Path, sides: Sides) -> Iterator[_Line]:
    lines = chain.from_iterable(file_blocks(path, sides.warn, sides.encoding))
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise DragomanError(
                f"{path}, line {number} isn't JSON: {_describe_fault(line, error)}. Put one whole object on each line."
            ) from error
        yield _Line(path, number, value)


def _describe_fault(line: str, error: Exception) -> str:
    if line.strip() in ("[", "{"):
        return "it begins a value of several lines"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, json.JSONDecodeError):
        return error.msg
    return str(error)
