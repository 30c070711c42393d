"""Find a table's header and the two columns of its sentences. Spreadsheets, TSV, CSV and JSON Lines all come here."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.headings import language_named, languages_in_name, share_in_script, side_named
from dragoman.formats.pairs import OtherLanguagesError, Pair, Record, Sides
from dragoman.text.identification import label_of, other_language
from dragoman.text.languages import base_language, best_matches, language_code
from dragoman.text.lines import tidy_source
from dragoman.text.words import has_letters

SAMPLE_ROWS, HEADER_ROWS = 200, 20

_KEY = re.compile(r"\S*(?:[_\d]|\w[./]\w)\S*")

ColumnPair = tuple[int, int]


class TableRow(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def width(self) -> int:
        return next((count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip()), 0)

    def __str__(self) -> str:
        return ", ".join(repr(cell[:30]) for cell in self.cells[:12])


@dataclass(frozen=True)
class Table:
    layout: str
    rows: Iterator[TableRow]  # All but the header, blank rows, and those of a title that couldn't be pairs.
    places: ColumnPair | None  # None if it has no rows.
    width: int | None = None  # Cells beyond it mean that a separator in the text has pushed others aside.
    header_row: int = 0  # Its number, if there is one.
    headings: Sequence[str] = ()
    names_languages: bool = False

    def unit(self, row: TableRow) -> Record:
        if row.number < self.header_row:
            return "above_header"
        return "extra_cells" if self.width and row.width > self.width else Pair(*map(row.cell, self.places or ()))


def find_columns(rows: Iterator[TableRow], sides: Sides, name: str, label: str, separator: str = "") -> Table:
    """Find the sides' columns. `name` is for messages, and `label`, the file's or sheet's, may tell its languages."""
    rows = (row for row in rows if row.width)
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        return Table("no rows", rows, None)
    headings = _without_code_columns(sample, sides)
    numbers = [column for column in sides.columns if isinstance(column, int)]
    if numbers and max(numbers) >= (most := max(row.width for row in sample)):
        raise DragomanError(f"{name} has no column {max(numbers) + 1}, only {most}. Correct --columns.")
    first = next((index for index, row in enumerate(sample) if row.width > 1), 0)
    if len(numbers) == 2:
        places = numbers[0], numbers[1]
        index = _header_for_numbers(places, headings, first, sides, name)
    elif found := _find_header(headings, sides, name):
        index, places = found
    elif sides.columns or _names_languages(headings[first], sides):
        row = sample[first]
        raise OtherLanguagesError(
            f"{name} has no columns for {sides.described}: row {row.number} has {row}. {sides.remedy}"
        )
    else:
        index, places = None, _text_columns(sample, separator, sides, name)

    body = sample if index is None else sample[index + 1 :]
    if not sides.columns:
        swapped = _is_swapped(places, body, sides)
        is_named = index is not None and _names_languages(headings[index], sides)
        if not (swapped or is_named or sides.literal) and _reads_backwards(places, body, sides):
            sides.warn(f"{name} seems to have {sides.target} first and {sides.source} second, and is read so.")
            places, is_named = (places[1], places[0]), True
        places = (places[1], places[0]) if swapped else places
        if swapped and index is not None:
            sides.warn(f"The header of {name} has its sides the other way round than their scripts. It is overruled.")
        if not is_named:
            _check_label(label, sides, name, in_doubt=index is None and not swapped)
    if index is None:
        example = " and ".join(repr(sample[first].cell(place)[:30]) for place in places)
        layout = f"columns {places[0] + 1} and {places[1] + 1}, with no header, as in {example}"
        width = max(_usual_width(sample, separator), max(places) + 1)
        return Table(layout, chain(sample, rows), places, width if separator else None)
    header, above = sample[index], [row for row in sample[:index] if all(row.cell(place).strip() for place in places)]
    layout = (
        f"columns {' and '.join(repr(header.cell(place)) for place in places)} of the header in row {header.number}"
    )
    width = max(len(header.cells), _usual_width(body, separator, share=0.9))
    described = header.number, header.cells, _names_languages(headings[index], sides)
    return Table(layout, chain(above, body, rows), places, width if separator else None, *described)


def _header_for_numbers(places: ColumnPair, rows: list[TableRow], first: int, sides: Sides, name: str) -> int | None:
    """Return the index of any header where --columns gave numbers, as a header is still no pair."""
    with suppress(DragomanError):  # The header may be ambiguous, which the numbers settle.
        if found := _find_header(rows, sides, name):
            if found[1] == places[::-1]:
                sides.warn(f"--columns reads {name} the other way round than its header says.")
            return found[0]
    return first if _names_languages(rows[first], sides) else None


def _usual_width(rows: list[TableRow], separator: str, share: float = 0) -> int:
    """Return the commonest number of cells in a row, if this share of the rows has it, and at least 2.

    Text has commas, but hardly tabs. So after a tab, a column that a tenth of the rows reach counts too, as notes.
    """
    widths = Counter(len(row.cells) for row in rows)
    commonest = max(widths, key=lambda width: (widths[width], -width), default=2)
    noted = [width for width, count in widths.items() if count > max(2, len(rows) / 10) and separator in ("\t", "")]
    return max(2, commonest if widths[commonest] >= share * len(rows) else 2, *noted)


def _text_columns(rows: list[TableRow], separator: str, sides: Sides, name: str) -> ColumnPair:
    """Return the first two columns that hold sentences, not numbers, keys, or a code or a credit over and over."""
    # Running text has commas and semicolons too, so these divide columns only if most rows have them.
    is_table = separator in ("\t", "") or sum(len(row.cells) > 1 for row in rows) > len(rows) / 2
    width = _usual_width(rows, separator) if is_table else 1
    columns = [[cell for row in rows if row.width > 1 and (cell := row.cell(index).strip())] for index in range(width)]
    texts = [index for index, cells in enumerate(columns) if sum(map(has_letters, cells)) > len(cells) / 2]
    prose = [index for index in texts if _is_prose(columns[index])]
    if len(chosen := prose if len(prose) > 1 else texts) < 2:
        raise OtherLanguagesError(
            f"{name} doesn't have two columns of text: row {rows[0].number} has {rows[0]}. "
            "Put a sentence and its translation in each row, with a tab, comma or semicolon between them."
        )
    if len(chosen) > 2:
        sides.warn(f"{name} has {len(chosen)} columns of text and no header. The first two are read. {sides.remedy}")
    return chosen[0], chosen[1]


def _is_prose(cells: list[str]) -> bool:
    repeats = len(cells) > 1 and (len(set(cells)) == 1 or (len(cells) > 9 and len({cell[:5] for cell in cells}) == 1))
    return not repeats and sum(bool(_KEY.fullmatch(cell)) for cell in cells) <= len(cells) / 2


def _is_swapped(places: ColumnPair, rows: list[TableRow], sides: Sides) -> bool:
    """Tell whether each column is written in the other language's script."""
    first, second = ([row.cell(place) for row in rows] for place in places)
    straight = share_in_script(first, sides.source) + share_in_script(second, sides.target)
    return share_in_script(second, sides.source) + share_in_script(first, sides.target) > straight + 0.5


def _reads_backwards(places: ColumnPair, rows: list[TableRow], sides: Sides) -> bool:
    """Tell whether each column is plainly in the other's language."""
    columns = zip(places, (sides.languages, sides.languages[::-1]), strict=True)
    return all(other_language((row.cell(at) for row in rows), own) == label_of(other) for at, (own, other) in columns)


def _check_label(label: str, sides: Sides, name: str, in_doubt: bool) -> None:
    """Refuse a name of other languages, such as `en-fr`. `de-en` only warns, as many such files have English first."""
    codes = [code and base_language(code) for code in languages_in_name(label, sides.languages)]
    source, target = own = list(map(base_language, sides.languages))
    if source in codes and target in codes:
        if in_doubt and codes.index(target) < codes.index(source):
            sides.warn(f"{name} is named for {target} first, but its first column is read as {source}. {sides.remedy}")
        return
    pairs = [pair for pair in pairwise(codes) if all(pair) and set(pair) & set(own)]
    if others := set(chain(*pairs) if len(codes) > 1 else codes) - {"", *own}:
        raise OtherLanguagesError(f"{name} is named for {min(others)}, not {sides.described}. {sides.remedy}")


def _find_header(sample: Sequence[TableRow], sides: Sides, name: str) -> tuple[int, ColumnPair] | None:
    """Return the header's index and the sides' columns. In `Source, Target` above `de, en`, the second row tells."""
    rows = sample[:HEADER_ROWS]
    for index, row in enumerate(rows):
        if places := named_columns(row, sides, name):
            if not sides.columns and not _languages(row, sides) and index + 1 < len(rows):
                below = _languages(rows[index + 1], sides) and named_columns(rows[index + 1], sides, name)
                return (index + 1, below) if below else (index, places)
            return index, places
    return None


def named_columns(row: TableRow, sides: Sides, name: str) -> ColumnPair | None:
    """Return the sides' columns if this row names both, by the names of --columns or else by its own."""
    if any(isinstance(column, str) for column in sides.columns):
        headings = [tidy_source(cell).casefold() for cell in row.cells]
        found = [
            [column]
            if isinstance(column, int)
            else [index for index, heading in enumerate(headings) if heading == tidy_source(column).casefold()]
            for column in sides.columns
        ]
        if all(found):
            return _only(found, row, sides, name)
    if any(cell.rstrip().endswith(":") and side_named(cell) is not None for cell in row.cells[:-2]):
        return None  # A title, as in: Source: | English | Target: | German
    codes = [language_named(cell, sides.languages) for cell in row.cells]
    found = list(best_matches(codes, *sides.languages))
    if not _languages(row, sides) - set(map(base_language, sides.languages)):
        for side in (0, 1):
            plain = [index for index, cell in enumerate(row.cells) if not codes[index] and side_named(cell) == side]
            found[side] = found[side] or plain
    return _only(found, row, sides, name) if all(found) and found[0] != found[1] else None


def _names_languages(row: TableRow, sides: Sides) -> bool:
    """Tell whether a row is a header of languages, even if they are other ones than ours."""
    bare = [re.sub(r"(?i)^(?:source|target) \((.*)\)$", r"\1", cell) for cell in row.cells]
    return len(_languages(row, sides)) > 1 or any(
        language_code(cell) in sides.languages and _languages(TableRow(0, [cell]), sides) for cell in bare
    )


def _without_code_columns(sample: Sequence[TableRow], sides: Sides) -> list[TableRow]:
    """Blank each column that gives the same language row after row, as `source_lang` does."""
    blanked = set()
    for index in range(max(len(row.cells) for row in sample)):
        ((cell, count),) = Counter(row.cell(index) for row in sample).most_common(1)
        if count > max(1, len(sample) / 2) and _languages(TableRow(0, [cell]), sides):
            blanked.add(index)
    return [TableRow(row.number, ["" if i in blanked else cell for i, cell in enumerate(row.cells)]) for row in sample]


def _languages(row: TableRow, sides: Sides) -> set[str]:
    """Return the languages that a row names. `No` and `Hi` are taken for words, and `id` for a key."""
    cells = (
        cell for cell in map(str.strip, row.cells) if cell.lower() != "id" and (len(cell) > 3 or not cell.istitle())
    )
    return {base_language(code) for cell in cells if (code := language_named(cell, sides.languages))}


def _only(found: list[list[int]], row: TableRow, sides: Sides, name: str) -> ColumnPair:
    for language, places in zip(sides.languages, found, strict=True):
        if len(places) > 1:
            both = " and ".join(repr(row.cells[place]) for place in places[:2])
            raise DragomanError(f"In {name}, {both} could each be the {language} side. {sides.remedy}")
    return found[0][0], found[1][0]
