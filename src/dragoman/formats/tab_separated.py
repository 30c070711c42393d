"""Read and write the rows of tab-separated text, in which a quote mark may be a spreadsheet's or the sentence's own."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from dragoman.formats.columns import TableRow

MAX_CELL_LINES = 200

QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_CELL = re.compile(rf"{QUOTED.pattern}(?=\t|$)|[^\t\n]*")
_LEFT_OPEN = re.compile(r'(?:^|\t)"(?:[^"]|"")*+$')


def tab_rows(
    lines: Iterable[str], sample: list[str], is_from_spreadsheet: bool, joins_lines: bool
) -> Iterator[TableRow]:
    """Make each line a row. Quote marks come off only where a spreadsheet plainly put them."""
    cells = [cell for line in sample for cell in line.split("\t") if cell.strip()]
    all_quoted = all(QUOTED.fullmatch(cell) or cell.isdigit() for cell in cells)

    def unquoted(cell: str) -> str:
        match = QUOTED.fullmatch(cell)
        is_plain = match and (is_from_spreadsheet or all_quoted or '""' in match[1] or "\n" in cell)
        return match[1].replace('""', '"') if match and is_plain else cell

    rows = _joined(lines, _usual_width(sample)) if joins_lines else enumerate((each.split("\t") for each in lines), 1)
    return (TableRow(number, list(map(unquoted, cells))) for number, cells in rows)


def is_from_spreadsheet(lines: Iterable[str], sample: list[str]) -> bool:
    """Tell whether a whole file is quoted as by Excel: just the cells with a comma, a quote mark or a line end."""
    has_quotes = False
    for _, cells in _joined(lines, _usual_width(sample)):
        for cell in cells:
            quoted = QUOTED.fullmatch(cell)
            needs_quotes = bool(re.search('[,"\n\t]', quoted[1] if quoted else cell))
            if needs_quotes != bool(quoted):
                return False
            has_quotes |= needs_quotes
    return has_quotes


def as_cell(text: str) -> str:
    """Write text so that a spreadsheet takes it for no formula, and our reader gives it back with its quote marks."""
    text = f" {text}" if text.lstrip('"').startswith(tuple("=+-@")) else text
    return '"{}"'.format(text.replace('"', '""')) if text.startswith('"') else text


def _usual_width(sample: list[str]) -> int:
    widths = Counter(line.count("\t") + 1 for line in sample if "\t" in line and not line.count('"') % 2)
    return max(widths, key=widths.__getitem__, default=2)


def _joined(lines: Iterable[str], width: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells. A quoted cell holds tabs or line ends if only that gives a row its `width`."""
    remaining, ahead = enumerate(lines, start=1), deque[tuple[int, str]]()
    while first := ahead.popleft() if ahead else next(remaining, None):
        number, line = first
        cells = line.split("\t")
        if '"' in line and (len(cells) != width or _LEFT_OPEN.search(line)):
            ahead.extend(islice(remaining, MAX_CELL_LINES - len(ahead)))
            text, taken = line, 0
            while _LEFT_OPEN.search(text) and taken < len(ahead) and text.count("\t") < 2 * width:
                text, taken = f"{text}\n{ahead[taken][1]}", taken + 1
            is_ragged = any(each.count("\t") + 1 != width for each in text.split("\n"))
            if is_ragged and len(whole := _cells(text)) == width:
                cells = whole
                for _ in range(taken):
                    ahead.popleft()
        yield number, cells


def _cells(row: str) -> list[str]:
    """Return the cells of one row, or none if a line end lies outside its quote marks."""
    cells, at = [], 0
    while match := at <= len(row) and _CELL.match(row, at):
        if row.startswith("\n", match.end()):
            return []
        cells.append(match[0])
        at = match.end() + 1
    return cells
