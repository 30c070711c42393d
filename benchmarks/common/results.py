"""A benchmark that takes hours appends each result to a CSV file as it comes, so that a second run resumes."""

import csv
from collections.abc import Callable
from pathlib import Path

Figures = dict[str, float]


def measure_once(path: Path, name: str, measure: Callable[[], Figures]) -> Figures:
    """Return the file's row with this name. If there is no such row, first call `measure` and append its figures."""
    if name not in _read_rows(path):
        _append_row(path, name, measure())
    return _read_rows(path)[name]


def _read_rows(path: Path) -> dict[str, Figures]:
    if not path.exists():
        return {}
    rows = {}
    for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
        name = row.pop("name")
        rows[name] = {key: float(cell) for key, cell in row.items()}
    return rows


def _append_row(path: Path, name: str, figures: Figures) -> None:
    is_new = not path.exists()
    with path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if is_new:
            writer.writerow(["name", *figures])
        writer.writerow([name, *(f"{figure:.5g}" for figure in figures.values())])
