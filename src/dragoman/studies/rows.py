"""The rows of `variations`: the paper's Table 3 scaled to a base, and users' own."""

import math
import re
from pathlib import Path

from pydantic import ValidationError

from dragoman.config import BUDGET_KEYS, OPTIMIZERS, Layer, Record, Settings, check_keys, explain, flatten, load_toml
from dragoman.errors import DragomanError
from dragoman.studies.design import check_not_fixed
from dragoman.studies.trials import Expectation
from dragoman.training.schedule import peak_rate

BASE = "base"
MAX_OWN_ROWS = 200
_SHARED_KEYS = (*BUDGET_KEYS, "training.seed", "vocabulary.", "corpus.")


class Published(Record):
    perplexity: float
    bleu: float
    millions: int | None = None  # Of parameters.


class StudyRow(Record):
    changes: Layer = {}
    claim: str = ""
    expect: Expectation | None = None
    paper: Published | None = None


def papers_rows() -> dict[str, StudyRow]:
    return _read(Path(__file__).with_name("table3.toml"))


def own_rows(path: Path) -> dict[str, StudyRow]:
    rows = _read(path)
    if not 1 <= len(rows) <= MAX_OWN_ROWS:
        raise DragomanError(f"{path} has {len(rows):,} rows. Give it 1 to {MAX_OWN_ROWS}, each under a [name].")
    taken = {name.lower().rstrip(digits) for name in papers_rows() for digits in ("", "0123456789")}
    for name, row in rows.items():
        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            raise DragomanError(f"{path} has a row named {name!r}. Use up to 40 letters, digits, _ and -.")
        if name.lower() in taken:
            raise DragomanError(f"The name of row {name} in {path} is taken, whatever its letter case. Choose another.")
        if shared := [key for key in row.changes if key.startswith(_SHARED_KEYS)]:
            raise DragomanError(f"Row {name} of {path} sets {shared[0]}, which all rows must share. Use --set for it.")
        check_not_fixed(row.changes)
        if not row.changes:
            raise DragomanError(f"Row {name} of {path} changes nothing. Give it a setting, as in model.heads = 2.")
        taken.add(name.lower())
    return rows


def scaled(row: StudyRow, base: Settings) -> StudyRow:
    """Move a row of the paper's as far from our base as from its own: a size by ratio, and dropout by difference."""
    ours, papers = base.layer(), Settings().layer()
    changes = dict(row.changes)
    for key, value in row.changes.items():
        if isinstance(value, int):
            changes[key] = max(1, round(value * ours[key] / papers[key]))
        elif isinstance(value, float) and value:  # None at all stays none at all.
            changes[key] = round(min(ours[key] + value - papers[key], (1 + ours[key]) / 2), 6)
    return row.model_copy(update={"changes": changes})


def settings_of(row: StudyRow, base: Settings) -> Settings:
    """Return a row's settings. As in the paper, the heads divide d_model, and the rate goes with 1 / √d_model.

    Another optimiser gets a learning rate and a warm-up that suit it.
    """
    plain = base.changed(row.changes)
    shape, optimizer = plain.model, plain.training.optimizer
    implied: Layer = {}
    if (shape.d_model, shape.heads) != (base.model.d_model, base.model.heads):
        implied |= dict.fromkeys(("model.d_k", "model.d_v"), max(1, shape.d_model // shape.heads))
    if rate := base.training.learning_rate:
        implied["training.learning_rate"] = rate * math.sqrt(base.model.d_model / shape.d_model)
    if optimizer != base.training.optimizer:
        (old_rate, _), (new_rate, warmup_share) = OPTIMIZERS[base.training.optimizer], OPTIMIZERS[optimizer]
        implied["training.learning_rate"] = peak_rate(plain.changed(implied)) * new_rate / old_rate
        implied["training.warmup_share"] = max(warmup_share, base.training.warmup_share)
    return base.changed(implied | row.changes)


def _read(path: Path) -> dict[str, StudyRow]:
    rows = {}
    for name, table in load_toml(path).items():
        if not isinstance(table, dict):
            raise DragomanError(f"{path} sets {name} outside any row. Put it under a [name].")
        about = {key: table.pop(key) for key in ("claim", "expect", "paper") if key in table}
        if isinstance(about.get("expect"), str):
            about["expect"] = about["expect"].strip().lower()
        changes = flatten(table)
        check_keys(changes, f" in row {name} of {path}")
        try:
            rows[name] = StudyRow(changes=changes, **about)
        except ValidationError as error:
            raise DragomanError(f"In row {name} of {path}, {explain(error)}.") from error
    return rows
