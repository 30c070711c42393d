"""Read JSON Lines: on each line an object with a key for each side, such an object under `translation`, or a list."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dragoman.errors import DragomanError
from dragoman.formats.columns import SAMPLE_ROWS, TableRow, find_columns, named_columns
from dragoman.formats.headings import language_named
from dragoman.formats.pairs import OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.text.lines import bare_name, file_blocks


def read(path: Path, sides: Sides) -> Reading:
    records = _records(path, sides)
    sample = list(islice(records, SAMPLE_ROWS))
    records = chain(sample, records)
    if not sample or isinstance(sample[0][1], list):
        rows = (
            TableRow(line, [_text(each, path, line) for each in _as(list, row, path, line)]) for line, row in records
        )
        table = find_columns(rows, sides, str(path), bare_name(path), separator="\t")
        return Reading(f"JSON Lines: {table.layout}", map(table.unit, table.rows), table.names_languages)

    @lru_cache(maxsize=1024)
    def keys_among(keys: tuple[str, ...]) -> list[str]:
        # A key such as source_lang is a side's name too, but holds its language.
        places = named_columns(TableRow(0, ["" if "lang" in key.lower() else key for key in keys]), sides, str(path))
        return [keys[place] for place in places] if places and max(places) < len(keys) else []

    def fields(line: int, record: Any) -> dict[str, Any]:
        inner = _as(dict, record, path, line).get("translation")
        return inner if isinstance(inner, dict) else record

    def unit(line: int, record: Any) -> Record:
        found = fields(line, record)
        keys = keys_among(tuple(found))
        return Pair(*(_text(found[key], path, line) for key in keys)) if keys else "untranslated"

    if not (keys := next(filter(None, (keys_among(tuple(fields(*each))) for each in sample)), None)):
        line, has = sample[0][0], TableRow(0, list(fields(*sample[0])))
        raise OtherLanguagesError(f"{path} has no keys for {sides.described}: line {line} has {has}. {sides.remedy}")
    layout, are_named = f"JSON Lines: keys {keys[0]!r} and {keys[1]!r}", bool(language_named(keys[1], sides.languages))
    return Reading(layout, (unit(*each) for each in records), are_named)


def _records(path: Path, sides: Sides) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(chain.from_iterable(file_blocks(path, sides.warn, sides.encoding)), start=1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
            reason = "it begins a value of several lines" if line.strip() in ("[", "{") else reason
            raise DragomanError(
                f"{path}, line {number} isn't JSON: {reason}. Put one whole object on each line."
            ) from error


def _as(kind: type, record: Any, path: Path, line: int) -> Any:
    if not isinstance(record, kind):
        raise DragomanError(f"{path}, line {line} isn't like the others. Put an object, or a list, on every line.")
    return record


def _text(value: Any, path: Path, line: int) -> str:
    if isinstance(value, list | dict):
        raise DragomanError(
            f"{path}, line {line} has a list or an object in place of a text. Put one pair on each line."
        )
    text = "" if value is None or value != value else str(value)  # pandas writes a blank as NaN.
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise DragomanError(f"{path}, line {line} has half of a surrogate pair. Correct its \\u escape.") from error
    return text
