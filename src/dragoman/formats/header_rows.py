"""Find the row that heads a table, and the columns that it gives to the two sides."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.headings import Side, language_named, side_named
from dragoman.formats.pairs import Sides
from dragoman.formats.table_rows import ColumnPair, TableRow
from dragoman.text.languages import base_language, find_side_indexes, language_code
from dragoman.text.lines import tidy_source

HEADER_ROWS = 20  # A header is looked for among this many of the first rows.

_LABELLED_LANGUAGE = re.compile(r"^(?:source|target) \((?P<language>.*)\)$", re.IGNORECASE)


class Header(NamedTuple):
    position: int  # Its index among the rows that were searched.
    columns: ColumnPair


def find_header(sample: Sequence[TableRow], sides: Sides, name: str) -> Header | None:
    """Return the first row that names both sides. In `Source, Target` above `de, en`, the second row is the header."""
    rows = sample[:HEADER_ROWS]
    for position, row in enumerate(rows):
        columns = named_columns(row, sides, name)
        if not columns:
            continue
        below = position + 1
        lacks_languages = not sides.columns and not _languages_in(row.cells, sides)
        if lacks_languages and below < len(rows) and _languages_in(rows[below].cells, sides):
            columns_below = named_columns(rows[below], sides, name)
            if columns_below:
                return Header(below, columns_below)
        return Header(position, columns)
    return None


def named_columns(row: TableRow, sides: Sides, name: str) -> ColumnPair | None:
    """Return the sides' columns if this row names both: as --columns does, by language, or as source and target."""
    if any(isinstance(column, str) for column in sides.columns):
        sources, targets = (_columns_matching(column, row) for column in sides.columns)
        if sources and targets:
            return _single_pair(sources, targets, row, sides, name)
    if _is_title(row):
        return None

    codes = [language_named(cell, sides.languages) for cell in row.cells]
    sources, targets = find_side_indexes(codes, sides.source, sides.target)
    other_languages = _languages_in(row.cells, sides) - set(map(base_language, sides.languages))
    if not other_languages:
        sources = sources or _columns_named_for("source", row, codes)
        targets = targets or _columns_named_for("target", row, codes)
    if sources and targets and sources != targets:
        return _single_pair(sources, targets, row, sides, name)
    return None


def names_languages(row: TableRow, sides: Sides) -> bool:
    """Tell whether a row is a header that names languages, even if they aren't the languages asked for."""
    if len(_languages_in(row.cells, sides)) > 1:
        return True
    for cell in row.cells:
        heading = _LABELLED_LANGUAGE.sub(r"\g<language>", cell)
        if language_code(heading) in sides.languages and _languages_in([heading], sides):
            return True
    return False


def blank_language_columns(sample: Sequence[TableRow], sides: Sides) -> list[TableRow]:
    """Blank each column that repeats one language, as `source_lang` does, so that no data row looks like a header."""
    language_columns = set()
    for column in range(max(len(row.cells) for row in sample)):
        commonest, count = Counter(row.cell(column) for row in sample).most_common(1)[0]
        if count > max(1, len(sample) / 2) and _is_language(commonest, sides):
            language_columns.add(column)

    rows = []
    for row in sample:
        cells = ["" if column in language_columns else cell for column, cell in enumerate(row.cells)]
        rows.append(TableRow(row.number, cells))
    return rows


def _is_language(cell: str, sides: Sides) -> bool:
    """Tell whether a cell names a language. Three letters can name only a side's: `car` is a word, not Carib."""
    languages = _languages_in([cell], sides)
    if len(cell.strip()) == 3:
        languages &= set(map(base_language, sides.languages))
    return bool(languages)


def _columns_matching(choice: str | int, row: TableRow) -> list[int]:
    """Return the columns that one half of --columns could mean."""
    if isinstance(choice, int):
        return [choice]
    heading = tidy_source(choice).casefold()
    return [column for column, cell in enumerate(row.cells) if tidy_source(cell).casefold() == heading]


def _is_title(row: TableRow) -> bool:
    """Tell whether a row has labels and their values, as in `Source: | English | Target: | German`."""
    return any(cell.rstrip().endswith(":") and side_named(cell) for cell in row.cells[:-2])


def _columns_named_for(side: Side, row: TableRow, codes: list[str]) -> list[int]:
    """Return the columns whose heading names the side and no language. `codes` has each heading's language."""
    return [column for column, cell in enumerate(row.cells) if not codes[column] and side_named(cell) == side]


def _languages_in(cells: list[str], sides: Sides) -> set[str]:
    """Return the languages that some cells name. `No` and `Hi` are taken for words, and `id` for a key."""
    languages = set()
    for cell in map(str.strip, cells):
        is_short_word = len(cell) <= 3 and cell.istitle()
        if is_short_word or cell.lower() == "id":
            continue
        code = language_named(cell, sides.languages)
        if code:
            languages.add(base_language(code))
    return languages


def _single_pair(sources: list[int], targets: list[int], row: TableRow, sides: Sides, name: str) -> ColumnPair:
    """Return each side's only candidate column, or refuse a header that has several candidates for a side."""
    for language, candidates in ((sides.source, sources), (sides.target, targets)):
        if len(candidates) > 1:
            headings = " and ".join(repr(row.cells[column]) for column in candidates[:2])
            raise DragomanError(f"In {name}, {headings} could each be the {language} side. {sides.remedy}")
    return ColumnPair(sources[0], targets[0])
