"""Read and write the rows of tab-separated text, in which a quote mark may be a spreadsheet's or the sentence's own."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from dragoman.formats.table_rows import TableRow

MAX_CELL_LINES = 200
SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
SEPARATOR_DECLARATION = re.compile(r"sep=(?P<separator>[\t,;|])\s*")  # Excel takes it as a first line.

QUOTED = re.compile(r'"(?P<text>(?:[^"]|"")*+)"')
NEEDS_QUOTES = re.compile(r'^ *"|[\t\n]')
QUOTED_BY_EXCEL = re.compile(r'[,"\t\n]')
_CELL = re.compile(rf"{QUOTED.pattern}(?=\t|$)|[^\t\n]*")
_ENDS_IN_OPEN_CELL = re.compile(r'(?:^|\t)"(?:[^"]|"")*+$')
_FORMULA_STARTS = ("=", "+", "-", "@")

_NumberedLine = tuple[int, str]


def tab_rows(lines: Iterable[str], sample: list[str], is_from_spreadsheet: bool) -> Iterator[TableRow]:
    """Yield the rows. Quote marks come off only where a spreadsheet plainly put them."""
    quotes_are_markup = is_from_spreadsheet or are_all_cells_quoted(sample)
    for number, cells in _split_rows(lines, _usual_width(sample)):
        yield TableRow(number, [unquote(cell, quotes_are_markup) for cell in cells])


def unquote(cell: str, quotes_are_markup: bool) -> str:
    """Take the quote marks off a cell if they are known to be markup, or if its own text shows that they are."""
    quoted = QUOTED.fullmatch(cell)
    if quoted and (quotes_are_markup or '""' in quoted["text"] or "\n" in cell):
        return quoted["text"].replace('""', '"')
    return cell


def are_all_cells_quoted(lines: list[str]) -> bool:
    """Tell whether every cell is in quote marks, except for numbers and blanks."""
    for line in lines:
        for cell in line.split("\t"):
            if cell.strip() and not cell.isdigit() and not QUOTED.fullmatch(cell):
                return False
    return True


def is_from_spreadsheet(lines: Iterable[str], sample: list[str]) -> bool:
    """Tell whether a whole file is quoted as by Excel: just the cells with a comma, a quote mark or a line end."""
    has_quotes = False
    for _, cells in _split_rows(lines, _usual_width(sample)):
        for cell in cells:
            quoted = QUOTED.fullmatch(cell)
            if quoted:
                has_quotes = True
                if not QUOTED_BY_EXCEL.search(quoted["text"]):
                    return False
            elif QUOTED_BY_EXCEL.search(cell):
                return False
    return has_quotes


def as_cell(text: str, needs_quotes: re.Pattern[str] = NEEDS_QUOTES) -> str:
    """Write text so that a spreadsheet doesn't take it for a formula, and so that our reader keeps its quote marks."""
    if text.lstrip('"').startswith(_FORMULA_STARTS):
        text = f" {text}"
    if needs_quotes.search(text):
        escaped = text.replace('"', '""')
        return f'"{escaped}"'
    return text


def _usual_width(sample: list[str]) -> int:
    """Return the commonest number of cells, among the lines that have a tab and leave no quote mark open."""
    whole_rows = [line for line in sample if "\t" in line and line.count('"') % 2 == 0]
    row_counts = Counter(line.count("\t") + 1 for line in whole_rows)
    return max(row_counts, key=lambda width: row_counts[width], default=2)


def _split_rows(lines: Iterable[str], width: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells.

    A quoted cell may hold tabs or line ends, but only where the row would otherwise not have `width` cells.
    """
    unread = enumerate(lines, start=1)
    lookahead = deque[_NumberedLine]()
    for number, line in _with_lookahead(unread, lookahead):
        cells = line.split("\t")
        if '"' in line and (len(cells) != width or _ENDS_IN_OPEN_CELL.search(line)):
            lookahead.extend(islice(unread, MAX_CELL_LINES - len(lookahead)))
            cells = _take_quoted_row(line, lookahead, width) or cells
        yield number, cells


def _with_lookahead(unread: Iterator[_NumberedLine], lookahead: deque[_NumberedLine]) -> Iterator[_NumberedLine]:
    """Yield the lines in order, while the caller moves some of them from `unread` to `lookahead`."""
    for numbered_line in unread:
        yield numbered_line
        while lookahead:
            yield lookahead.popleft()


def _take_quoted_row(line: str, lookahead: deque[_NumberedLine], width: int) -> list[str] | None:
    """Return the cells of a row whose quote marks hold it together, and take its later lines from `lookahead`.

    Return None if its lines have the right width as they are, or if the quote marks don't give it that width.
    """
    row = line
    later_lines = 0
    for _, next_line in lookahead:
        if not _ENDS_IN_OPEN_CELL.search(row) or row.count("\t") >= 2 * width:
            break
        row = f"{row}\n{next_line}"
        later_lines += 1
    if all(part.count("\t") + 1 == width for part in row.split("\n")):
        return None
    cells = _split_quoted_cells(row)
    if len(cells) != width:
        return None
    for _ in range(later_lines):
        lookahead.popleft()
    return cells


def _split_quoted_cells(row: str) -> list[str]:
    """Return the cells of one row, or none if a line end lies outside its quote marks."""
    cells = []
    start = 0
    while start <= len(row):
        cell = _CELL.match(row, start)
        assert cell  # The pattern can match an empty cell.
        if row.startswith("\n", cell.end()):
            return []
        cells.append(cell[0])
        start = cell.end() + 1
    return cells
