"""Find the two columns of a table that hold the sentences. Spreadsheets, TSV, CSV and JSON Lines all come here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, Self

from dragoman.corpus.formats.headings import language_named, share_in_script, side_named
from dragoman.corpus.pairs import OtherLanguagesError, Pair, Unit
from dragoman.errors import DragomanError
from dragoman.text.languages import base_language, best_matches, language_code, same_language
from dragoman.text.lines import tidy_source
from dragoman.text.words import has_letters

Columns = str | Sequence[str | int] | None
"""The source's and the target's: names, or numbers from 1, as in `"English,German"` or `(2, 1)`."""

SAMPLE_ROWS, HEADER_ROWS = 200, 20
REMEDY = "Check --from and --to, or give --columns SOURCE,TARGET, as names or as numbers from 1."


class Sides(NamedTuple):
    """What a reader is to find."""

    source: str
    target: str
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: str, target: str, columns: Columns) -> Self:
        if columns is None:
            return cls(source, target)
        names = tuple(str(name).strip() for name in (columns.split(",") if isinstance(columns, str) else columns))
        if len(names) != 2 or names[0] == names[1] or not all(name.strip("0") for name in names):
            raise DragomanError(f"--columns is {columns!r}. Give two different names or numbers from 1, as in 2,1.")
        return cls(source, target, names)

    def order_of(self, first: str | None, second: str | None) -> int:
        """For a file that may declare its languages: 1 if they are ours, -1 if reversed, and 0 if they are others."""
        for same in (str.__eq__, same_language):
            for order in (1, -1):
                pairs = zip((first, second), self[:2][::order], strict=True)
                if all(not code or same(language_code(code), own) for code, own in pairs):
                    return order
        return 0


class Row(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def width(self) -> int:
        return next((count for count in range(len(self.cells), 0, -1) if self.cells[count - 1].strip()), 0)


@dataclass(frozen=True)
class Table:
    layout: str
    rows: Iterator[Row]  # Those below the header that aren't blank.
    places: tuple[int, int]
    width: int | None  # Cells beyond it mean that a separator in the text has pushed others out of their columns.
    has_header: bool

    def unit(self, row: Row) -> Unit:
        return "extra_cells" if self.width and row.width > self.width else Pair(*map(row.cell, self.places))


def find_columns(rows: Iterator[Row], sides: Sides, name: str, delimited: bool = True) -> Table:
    rows = (row for row in rows if row.width)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return Table("no rows", rows, (0, 1), None, has_header=False)
    numbers = [int(column) - 1 for column in sides.columns if column.isdecimal() and len(column) < 9]
    for index, row in enumerate(sample[:HEADER_ROWS]):
        if places := _numbered_header(row, numbers, sides) if len(numbers) == 2 else named_columns(row, sides, name):
            body = sample[index + 1 :]
            places = places if sides.columns else _by_script(places, body, sides)
            layout = (
                f"columns {' and '.join(repr(row.cell(place)) for place in places)} of the header in row {row.number}"
            )
            width = max(len(row.cells), _usual_width(body)) if delimited else None
            return Table(layout, chain(body, rows), places, width, has_header=True)

    width, first = _usual_width(sample), next((row for row in sample if row.width > 1), sample[0])
    if len(numbers) == 2:
        places = numbers[0], numbers[1]
        if max(places) >= (most := max(row.width for row in sample)):
            raise DragomanError(f"{name} has no column {max(places) + 1}, only {most}. Correct --columns.")
    elif sides.columns or _is_header(first, sides):
        wanted = " and ".join(sides.columns or sides[:2])
        raise OtherLanguagesError(
            f"{name} has no columns for {wanted}: row {first.number} has {listed(first)}. {REMEDY}"
        )
    else:
        places = _by_script(_text_columns(sample, width, name), sample, sides)
    example = " and ".join(repr(first.cell(place)[:30]) for place in places)
    layout = f"columns {places[0] + 1} and {places[1] + 1}, with no header, as in {example}"
    limit = max(width, *(place + 1 for place in places)) if delimited else None
    return Table(layout, chain(sample, rows), places, limit, has_header=False)


def named_columns(row: Row, sides: Sides, name: str) -> tuple[int, int] | None:
    """The places of the two sides, if this row is a header that names both."""
    if sides.columns:
        headings = [tidy_source(cell).casefold() for cell in row.cells]
        found = [
            [index for index, heading in enumerate(headings) if heading == tidy_source(column).casefold()]
            or ([int(column) - 1] if column.isdecimal() and len(column) < 9 else [])
            for column in sides.columns
        ]
    else:
        codes = [language_named(cell, sides[:2]) for cell in row.cells]
        found = list(best_matches(codes, sides.source, sides.target))
        for side in (0, 1):
            plain = [index for index, cell in enumerate(row.cells) if not codes[index] and side_named(cell) == side]
            found[side] = found[side] or plain
    if not all(found) or found[0] == found[1]:
        return None
    for language, places in zip(sides[:2], found, strict=True):
        if len(places) > 1:
            both = " and ".join(repr(row.cells[place]) for place in places[:2])
            raise DragomanError(f"In {name}, {both} could each be the {language} side. Choose with --columns.")
    return found[0][0], found[1][0]


def listed(row: Row) -> str:
    return ", ".join(repr(cell[:30]) for cell in row.cells[:12])


def _numbered_header(row: Row, numbers: list[int], sides: Sides) -> tuple[int, int] | None:
    names = [language_named(cell, sides[:2]) or side_named(cell) for cell in map(row.cell, numbers)]
    return (numbers[0], numbers[1]) if _is_header(row, sides) or (None not in names and names[0] != names[1]) else None


def _is_header(row: Row, sides: Sides) -> bool:
    """Whether a row names languages. "No" and "Hi" are likelier words than Norwegian and Hindi, and "id" a key."""
    named = {cell: language_named(cell, sides[:2]) for cell in map(str.strip, row.cells) if cell.lower() != "id"}
    named = {cell: code for cell, code in named.items() if code and (len(cell) > 3 or not cell.istitle())}
    return len(set(map(base_language, named.values()))) > 1 or any(language_code(cell) in sides[:2] for cell in named)


def _usual_width(rows: list[Row]) -> int:
    """A column counts if a tenth of the rows reach it, and more than one, as a column of notes would."""
    widths = Counter(len(row.cells) for row in rows)
    commonest = max(widths, key=lambda width: (widths[width], -width), default=2)
    return max(2, commonest, *(width for width, count in widths.items() if count > max(2, len(rows) / 10)))


def _text_columns(rows: list[Row], width: int, name: str) -> tuple[int, int]:
    """The first two that hold sentences, not numbers or a language's code over and over."""
    columns = [[cell for row in rows if row.width > 1 and (cell := row.cell(index).strip())] for index in range(width)]
    texts = [index for index, cells in enumerate(columns) if sum(map(has_letters, cells)) > len(cells) / 2]
    varied = [index for index in texts if len(columns[index]) < 3 or len(set(columns[index])) > 1]
    if len(chosen := varied if len(varied) > 1 else texts) < 2:
        raise OtherLanguagesError(
            f"{name} doesn't have two columns of text: row {rows[0].number} has {listed(rows[0])}. "
            "Put a sentence and its translation in each row, with a tab, comma or semicolon between them."
        )
    return chosen[0], chosen[1]


def _by_script(places: tuple[int, int], rows: list[Row], sides: Sides) -> tuple[int, int]:
    """Swapped, if each column is written in the other language's script."""
    first, second = ([row.cell(place) for row in rows] for place in places)
    straight = share_in_script(first, sides.source) + share_in_script(second, sides.target)
    crossed = share_in_script(second, sides.source) + share_in_script(first, sides.target)
    return (places[1], places[0]) if crossed > straight + 0.5 else places
