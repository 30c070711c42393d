"""The rows of `variations` and `own`: the paper's Table 3 scaled to a base, and users' own."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dragoman.config import (
    BUDGET_KEYS,
    OPTIMIZERS,
    Layer,
    Record,
    Settings,
    check_keys,
    describe_validation_error,
    flatten,
    load_toml,
)
from dragoman.errors import DragomanError
from dragoman.runtime.files import PathLike, user_path
from dragoman.studies.design import check_not_fixed, group_of_row
from dragoman.studies.trials import Expectation
from dragoman.training.schedule import peak_rate

BASE = "base"
MAX_USER_ROWS = 200
_ROW_NAME = re.compile(r"\w[\w-]{0,39}")
_DESCRIPTION_KEYS = ("claim", "expect", "paper")  # The rest of a row's table is settings.
_SHARED_KEYS = (*BUDGET_KEYS, "training.seed", "vocabulary.", "corpus.")  # No row's key may begin with one of these.


class Published(Record):
    """A row's figures in the paper."""

    perplexity: float
    bleu: float
    millions: int | None = None  # Of parameters.


class StudyRow(Record):
    """A change to the base model, with what is claimed of it."""

    changes: Layer = {}
    claim: str = ""
    expect: Expectation | None = None
    paper: Published | None = None


def papers_rows() -> dict[str, StudyRow]:
    path = Path(__file__).with_name("table3.toml")
    return _parse_rows(load_toml(path), str(path))


def read_user_rows(source: PathLike | Mapping[str, Any], given_names: Iterable[str]) -> dict[str, StudyRow]:
    """Read and check a user's rows: a TOML file, or the same tables as a mapping. The study has the given names."""
    if isinstance(source, Mapping):
        where = "add_rows"
        rows = _parse_rows(source, where)
    else:
        where = str(user_path(source))
        rows = _parse_rows(load_toml(user_path(source)), where)
    if not 1 <= len(rows) <= MAX_USER_ROWS:
        raise DragomanError(f"{where} has {len(rows):,} rows. Give it 1 to {MAX_USER_ROWS}, each under a [name].")
    taken = set()
    for name in given_names:
        taken |= {name.lower(), group_of_row(name)}
    for name, row in rows.items():
        if not isinstance(name, str) or not _ROW_NAME.fullmatch(name):
            raise DragomanError(f"{where} has a row named {name!r}. Use up to 40 letters, digits, _ and -.")
        if name.lower() in taken:
            raise DragomanError(f"The name of row {name} in {where} is taken, in any letter case. Choose another.")
        _check_changes(row.changes, f"Row {name} of {where}")
        taken.add(name.lower())
    return rows


def _check_changes(changes: Layer, row_label: str) -> None:
    for key in changes:
        if key.startswith(_SHARED_KEYS):
            raise DragomanError(f"{row_label} sets {key}, which all rows must share. Use --set for it.")
    check_not_fixed(changes)
    if not changes:
        raise DragomanError(f"{row_label} changes nothing. Give it a setting, as in model.heads = 2.")


def scale_row(row: StudyRow, base: Settings) -> StudyRow:
    """Adapt one of the paper's rows, so that it differs from our base as it does from the paper's base.

    A size keeps its ratio to the base's value. A rate, such as dropout, keeps its difference from the base's value.
    """
    our_base = base.layer()
    papers_base = Settings().layer()
    changes = dict(row.changes)
    for key, value in row.changes.items():
        if isinstance(value, int):
            changes[key] = max(1, round(value * our_base[key] / papers_base[key]))
        elif isinstance(value, float) and value:  # A rate of zero stays zero.
            halfway_to_one = (1 + our_base[key]) / 2
            changes[key] = round(min(our_base[key] + value - papers_base[key], halfway_to_one), 6)
    return row.model_copy(update={"changes": changes})


def settings_of(row: StudyRow, base: Settings) -> Settings:
    """Return a row's settings. As in the paper, the heads divide d_model, and the rate goes with 1 / √d_model.

    Another optimiser gets a learning rate and a warm-up that suit it.
    """
    as_written = base.with_layers(row.changes)
    config = as_written.model
    implied: Layer = {}
    if config.d_model != base.model.d_model or config.heads != base.model.heads:
        head_size = max(1, config.d_model // config.heads)
        implied["model.d_k"] = head_size
        implied["model.d_v"] = head_size
    if base.training.learning_rate:
        implied["training.learning_rate"] = base.training.learning_rate * math.sqrt(base.model.d_model / config.d_model)
    if as_written.training.optimizer != base.training.optimizer:
        old = OPTIMIZERS[base.training.optimizer]
        new = OPTIMIZERS[as_written.training.optimizer]
        rate = peak_rate(as_written.with_layers(implied))
        implied["training.learning_rate"] = rate * new.learning_rate / old.learning_rate
        implied["training.warmup_share"] = max(new.warmup_share, base.training.warmup_share)
    return base.with_layers(implied | row.changes)


def _parse_rows(tables: Mapping[str, Any], where: str) -> dict[str, StudyRow]:
    rows = {}
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise DragomanError(f"{where} sets {name} outside any row. Put it under a [name].")
        description = {key: value for key, value in table.items() if key in _DESCRIPTION_KEYS}
        if isinstance(description.get("expect"), str):
            description["expect"] = description["expect"].strip().lower()
        changes = flatten({key: value for key, value in table.items() if key not in _DESCRIPTION_KEYS})
        check_keys(changes, f" in row {name} of {where}")
        try:
            rows[name] = StudyRow(changes=changes, **description)
        except ValidationError as error:
            raise DragomanError(f"In row {name} of {where}, {describe_validation_error(error)}.") from error
    return rows
