"""These functions summarise several runs, and print the figures as Markdown."""

import statistics
from collections.abc import Iterable, Sequence

Row = dict[str, object]
"""A table's row, which maps each column's heading to its cell."""


def spread(values: Sequence[float], format: str = ",.1f") -> str:
    """Return the median, with the range in brackets if there are several values."""
    median = f"{statistics.median(values):{format}}"
    if len(values) == 1:
        return median
    return f"{median} ({min(values):{format}} to {max(values):{format}})"


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> str:
    """Return the spread of the ratios of runs that were next to each other in time."""
    quotients = [above / below for above, below in zip(numerators, denominators, strict=True)]
    return spread(quotients, ".2f")


def percentage(part: float, whole: float) -> str:
    """Return a share in per cent, or an empty cell if there was nothing to count."""
    if not whole:
        return ""
    return f"{part / whole:.1%}"


def print_table(rows: Sequence[Row]) -> None:
    """Print a Markdown table. A row that lacks a column has an empty cell there."""
    headings: list[str] = []
    for row in rows:
        headings += [heading for heading in row if heading not in headings]
    _print_cells(headings)
    _print_cells(["---"] * len(headings))
    for row in rows:
        _print_cells(row.get(heading, "") for heading in headings)
    print(flush=True)


def _print_cells(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|")
