"""Find the two columns that hold a table's sentences, for spreadsheets, TSV, CSV and JSON Lines alike."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from dragoman.errors import DragomanError
from dragoman.formats.header_rows import blank_language_columns, find_header, names_languages
from dragoman.formats.headings import languages_in_name, share_in_script
from dragoman.formats.pairs import OtherLanguagesError, Pair, Reason, Sides, UnsurePair
from dragoman.formats.scores import find_score_column, is_low_score
from dragoman.formats.table_rows import SAMPLE_ROWS, ColumnPair, TableRow, quote_cell
from dragoman.text.languages import base_language
from dragoman.text.words import has_letters

_IDENTIFIER = re.compile(r"\S*(?:[_\d]|\w[./]\w)\S*")  # Such as menu_open, row7 or example.org/a.
# How much higher the two columns' summed `share_in_script` must be if swapped, for them to be swapped.
_SCRIPT_MARGIN = 0.5
_REGULAR_SHARE = 0.9  # Rows may be wider than their header only if this share of them has the same width.

# A column holds credits, such as `CC-BY #12`, if it has enough cells and they all begin alike.
_MIN_CREDITS = 10
_CREDIT_PREFIX_LENGTH = 5


@dataclass(frozen=True)
class Table:
    """A table whose columns have been found, and whose rows can be read once."""

    layout: str  # How it is understood, for people.
    rows: Iterator[TableRow]  # All rows except the header, blank rows, and title rows that couldn't be pairs.
    columns: ColumnPair | None  # None if it has no rows.
    width: int | None = None  # In cells. A wider row means that a separator within a text has pushed later cells aside.
    header_row: int = 0  # The header's number, or 0 if there is none.
    headings: Sequence[str] = ()
    names_languages: bool = False
    score_column: int | None = None

    def record(self, row: TableRow) -> Pair | Reason:
        """Return a row's pair, or the reason why it gives none."""
        if row.number < self.header_row:
            return "above_header"
        if self.width and row.width > self.width:
            return "extra_cells"
        assert self.columns
        pair = Pair(row.cell(self.columns.source), row.cell(self.columns.target))
        if self.score_column is not None and is_low_score(row.cell(self.score_column)):
            return UnsurePair(*pair)
        return pair


def find_columns(rows: Iterator[TableRow], sides: Sides, *, name: str, label: str, separator: str = "") -> Table:
    """Find the sides' columns from the first rows.

    `name` is for messages. `label` is the file's or the sheet's own name, which may tell its languages. `separator`
    is empty for a spreadsheet, whose cells can't run into each other.
    """
    rows = (row for row in rows if row.width)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return Table("no rows", rows, columns=None)
    return _ColumnFinder(sample, sides, name=name, label=label, separator=separator).make_table(rows)


class _ColumnFinder:
    """Works out a table's layout from a sample of its rows. A header's position is its index in the sample."""

    def __init__(self, sample: list[TableRow], sides: Sides, *, name: str, label: str, separator: str) -> None:
        self._sample = sample
        self._sides = sides
        self._name = name
        self._label = label
        self._separator = separator
        self._possible_headers = blank_language_columns(sample, sides)
        # Any title above the table has one cell a row.
        self._first_full_row = next((position for position, row in enumerate(sample) if row.width > 1), 0)

    def make_table(self, later_rows: Iterator[TableRow]) -> Table:
        header_position, columns = self._locate()
        if not self._sides.columns:
            columns = self._orient(columns, header_position)
        if header_position is None:
            return self._table_without_header(columns, later_rows)
        return self._table_with_header(columns, header_position, later_rows)

    def _locate(self) -> tuple[int | None, ColumnPair]:
        """Return the position of any header, and the columns: by --columns, by the header, or by what they hold."""
        sides = self._sides
        indices = [column for column in sides.columns if isinstance(column, int)]
        widest = max(row.width for row in self._sample)
        if indices and max(indices) >= widest:
            raise DragomanError(f"{self._name} has no column {max(indices) + 1}, only {widest}. Correct --columns.")
        if len(indices) == 2:
            columns = ColumnPair(indices[0], indices[1])
            return self._find_header_above(columns), columns

        header = find_header(self._possible_headers, sides, self._name)
        if header:
            return header.position, header.columns
        if sides.columns or self._names_languages(self._first_full_row):
            row = self._sample[self._first_full_row]
            raise OtherLanguagesError(
                f"{self._name} has no columns for {sides.description}: row {row.number} has {row}. {sides.remedy}"
            )
        return None, self._choose_text_columns()

    def _find_header_above(self, columns: ColumnPair) -> int | None:
        """Return the position of any header when --columns gave numbers, so that the header isn't read as a pair."""
        with suppress(DragomanError):  # The header may be ambiguous, which the numbers settle.
            header = find_header(self._possible_headers, self._sides, self._name)
            if header:
                if header.columns == columns.swap():
                    self._sides.warn(f"--columns reads {self._name} the other way round than its header says.")
                return header.position
        if self._names_languages(self._first_full_row):
            return self._first_full_row
        return None

    def _names_languages(self, position: int) -> bool:
        return names_languages(self._possible_headers[position], self._sides)

    def _choose_text_columns(self) -> ColumnPair:
        """Return the first two columns that hold text, in a table that has no header."""
        columns = _find_text_columns(self._sample, self._separator)
        if len(columns) < 2:
            row = self._sample[0]
            raise OtherLanguagesError(
                f"{self._name} doesn't have two columns of text: row {row.number} has {row}. "
                "Put a sentence and its translation in each row, with a tab, comma or semicolon between them."
            )
        if len(columns) > 2:
            self._sides.warn(
                f"{self._name} has {len(columns)} columns of text and no header. The first two are read. "
                f"{self._sides.remedy}"
            )
        return ColumnPair(columns[0], columns[1])

    def _orient(self, columns: ColumnPair, header_position: int | None) -> ColumnPair:
        """Swap the columns if their scripts are reversed, or if their languages are and no header names them."""
        sides = self._sides
        has_header = header_position is not None
        has_named_languages = header_position is not None and self._names_languages(header_position)
        body = self._rows_below(header_position)
        sources = [row.cell(columns.source) for row in body]
        targets = [row.cell(columns.target) for row in body]

        if _are_scripts_swapped(sources, targets, sides):
            if has_header:
                sides.warn(
                    f"The header of {self._name} has its sides the other way round than their scripts. It is overruled."
                )
            if not has_named_languages:
                self._check_label(is_order_in_doubt=False)
            return columns.swap()
        if has_named_languages:
            return columns
        if sides.seem_swapped(sources, targets):
            sides.warn(f"{self._name} seems to have {sides.target} first and {sides.source} second, and is read so.")
            return columns.swap()
        self._check_label(is_order_in_doubt=not has_header)
        return columns

    def _check_label(self, is_order_in_doubt: bool) -> None:
        """Refuse a label that names other languages, such as `en-fr` when English and German are asked for.

        A reversed label, `de-en`, only causes a warning, as many files with such a name have English first.
        """
        sides = self._sides
        source = base_language(sides.source)
        target = base_language(sides.target)
        codes = [base_language(code) if code else "" for code in languages_in_name(self._label, sides.languages)]
        if source in codes and target in codes:
            if is_order_in_doubt and codes.index(target) < codes.index(source):
                sides.warn(
                    f"{self._name} is named for {target} first, but its first column is read as {source}. "
                    f"{sides.remedy}"
                )
            return
        others = _other_languages_in(codes, ours={source, target})
        if others:
            raise OtherLanguagesError(
                f"{self._name} is named for {min(others)}, not {sides.description}. {sides.remedy}"
            )

    def _rows_below(self, header_position: int | None) -> list[TableRow]:
        if header_position is None:
            return self._sample
        return self._sample[header_position + 1 :]

    def _table_without_header(self, columns: ColumnPair, later_rows: Iterator[TableRow]) -> Table:
        first_row = self._sample[self._first_full_row]
        example = " and ".join(quote_cell(first_row.cell(column)) for column in columns)
        width = None
        if self._separator:
            width = max(_usual_width(self._sample, self._separator), max(columns) + 1)
        return Table(
            layout=f"columns {columns.source + 1} and {columns.target + 1}, with no header, as in {example}",
            rows=chain(self._sample, later_rows),
            columns=columns,
            width=width,
        )

    def _table_with_header(self, columns: ColumnPair, position: int, later_rows: Iterator[TableRow]) -> Table:
        header = self._sample[position]
        headings = " and ".join(repr(header.cell(column)) for column in columns)
        # A row above the header that could be a pair is kept, so that it is counted as left out.
        above = [row for row in self._sample[:position] if all(row.cell(column).strip() for column in columns)]
        body = self._rows_below(position)
        width = None
        if self._separator:
            width = max(len(header.cells), _usual_width(body, self._separator, min_share=_REGULAR_SHARE))
        return Table(
            layout=f"columns {headings} of the header in row {header.number}",
            rows=chain(above, body, later_rows),
            columns=columns,
            width=width,
            header_row=header.number,
            headings=header.cells,
            names_languages=self._names_languages(position),
            score_column=find_score_column(header.cells),
        )


def _can_occur_in_text(separator: str) -> bool:
    """Tell whether running text may have a separator in it. It has commas and semicolons, but hardly tabs."""
    return separator not in ("\t", "")


def _usual_width(rows: list[TableRow], separator: str, min_share: float = 0) -> int:
    """Return the commonest number of cells in a row, if `min_share` of the rows have it. The result is at least 2.

    If the separator can't occur in text, a width that over a tenth of the rows have counts too, as the extra cells are
    then likely a column of notes.
    """
    row_counts = Counter(len(row.cells) for row in rows)
    widths = [2]
    commonest = max(row_counts, key=lambda width: (row_counts[width], -width), default=2)
    if row_counts[commonest] >= min_share * len(rows):
        widths.append(commonest)
    if not _can_occur_in_text(separator):
        widths += [width for width, count in row_counts.items() if count > max(2, len(rows) / 10)]
    return max(widths)


def _find_text_columns(rows: list[TableRow], separator: str) -> list[int]:
    """Return the columns that hold prose. With fewer than two of those, return all columns that mostly have letters."""
    most_rows_are_divided = sum(len(row.cells) > 1 for row in rows) > len(rows) / 2
    if _can_occur_in_text(separator) and not most_rows_are_divided:
        return []

    full_rows = [row for row in rows if row.width > 1]
    with_letters = []
    with_prose = []
    for column in range(_usual_width(rows, separator)):
        cells = [row.cell(column).strip() for row in full_rows]
        cells = [cell for cell in cells if cell]
        if sum(map(has_letters, cells)) > len(cells) / 2:
            with_letters.append(column)
            if _is_prose(cells):
                with_prose.append(column)
    if len(with_prose) > 1:
        return with_prose
    return with_letters


def _is_prose(cells: list[str]) -> bool:
    """Tell whether a column holds sentences, and not identifiers, or a code or a credit over and over."""
    is_constant = len(cells) > 1 and len(set(cells)) == 1
    are_credits = len(cells) >= _MIN_CREDITS and len({cell[:_CREDIT_PREFIX_LENGTH] for cell in cells}) == 1
    if is_constant or are_credits:
        return False
    identifiers = [cell for cell in cells if _IDENTIFIER.fullmatch(cell)]
    return len(identifiers) <= len(cells) / 2


def _are_scripts_swapped(sources: list[str], targets: list[str], sides: Sides) -> bool:
    """Tell whether each column is written in the other language's script."""
    fit_as_is = share_in_script(sources, sides.source) + share_in_script(targets, sides.target)
    fit_if_swapped = share_in_script(targets, sides.source) + share_in_script(sources, sides.target)
    return fit_if_swapped > fit_as_is + _SCRIPT_MARGIN


def _other_languages_in(codes: list[str], ours: set[str]) -> set[str]:
    """Return the other languages that a label stands for, given the code of each of its words or an empty string.

    A code counts if it is the whole label, or stands next to one of our two languages. Any other code is likely a word.
    """
    if len(codes) == 1:
        return set(codes) - ours - {""}
    languages = set()
    for left, right in pairwise(codes):
        if left and right and (left in ours or right in ours):
            languages |= {left, right}
    return languages - ours
