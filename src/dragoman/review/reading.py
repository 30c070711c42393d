"""Read the rows of a review file, which `translate --review` wrote and a person has gone through."""

import re
from collections.abc import Iterator

from dragoman.formats.columns import Table
from dragoman.formats.pairs import Entry, Pair, Record
from dragoman.review.keys import APPROVED, CONFIDENCE, CONTEXT, KEY, ROW_KEY, Draft, checksum

_YES = re.compile(r"[xyj1✓✔☑✅+]\ufe0f?|yes|ok(ay)?|true|approved|ja|wahr|oui|vrai|s[iíì]|sim|да|예|네|はい|是")


def row_unit(pair: Pair, context: str, key: str, verdict: bool | None) -> Record:
    """Return a row's entry. With no `verdict` from the person, it is approved if they changed its translation."""
    if not all(sides := (pair.source.strip(), pair.target.strip())):
        return "untranslated"
    if not (found := ROW_KEY.fullmatch(key.strip())):
        return Entry(*sides, context) if verdict else "unreviewed"
    is_approved = found[2] != checksum(pair.target) if verdict is None else verdict
    draft = "" if is_approved else str(Draft.parse(found[3])._replace(is_rejected=verdict is False))
    return Entry(*sides, context, place=found[1], draft=draft, shown=found[2])


def table_units(table: Table) -> Iterator[Record]:
    """Yield a table's units. It is a review file if it has the keys, or else the two other columns of one."""
    columns = {heading.strip().casefold(): index for index, heading in enumerate(table.headings)}
    places = {
        name: columns[name.casefold()] for name in (APPROVED, CONFIDENCE, CONTEXT, KEY) if name.casefold() in columns
    }
    is_review = KEY in places or {APPROVED, CONFIDENCE} <= places.keys()
    for row in table.rows:
        if isinstance(unit := table.unit(row), Pair) and is_review:
            cells = {name: row.cell(place).strip() for name, place in places.items()}
            word = cells.get(APPROVED, "").casefold().rstrip(".!")
            verdict = bool(_YES.fullmatch(word)) if cells.get(APPROVED) else None
            unit = row_unit(unit, cells.get(CONTEXT, ""), cells.get(KEY, ""), verdict)
        yield unit
