"""Read the rows of a review file, which `translate --review` wrote and a person has gone through.

Each row has a key, which holds its sentence's place, a checksum of the translation that was shown, and how that was
made. So any tool that keeps the key will do, and a row that has changed can be told from one that hasn't.
"""

import re
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple, Self, cast

from dragoman.data.formats.columns import Table
from dragoman.data.pairs import Entry, Pair, Unit
from dragoman.text.lines import tidy

Origin = Literal["model", "guided", "memory"]
"""A translation is the model's own, or the model's as guided by near matches, or an approved one from a memory."""

APPROVED, CONFIDENCE, CONTEXT, KEY = "Approved", "Confidence", "Context", "Row key"
DOCUMENT_DIGITS = 8  # With which a place begins. As many again tell its text from the document's others.
XLIFF_CONTEXT = "x-msgctxt"

_YES = re.compile(r"[xyj1✓✔☑✅+]\ufe0f?|yes|ok(ay)?|true|approved|ja|wahr|oui|vrai|s[iíì]|sim|да|예|네|はい|是")
_KEY = re.compile(r"row-([0-9a-f]{16}\.\d{1,7})-([0-9a-f]{8})-((?:model|guided|memory)-\d{1,3}-[01])")


class Draft(NamedTuple):
    """A draft is what was said of a translation when it was written to a review file."""

    origin: Origin
    confidence: int
    review: bool
    is_rejected: bool = False  # The person has said that it isn't approved.

    def __str__(self) -> str:
        return f"{self.origin}-{self.confidence}-{self.review:d}" + "-rejected" * self.is_rejected

    @classmethod
    def parse(cls, text: str) -> Self:
        origin, confidence, review, *rejected = text.split("-")
        return cls(cast(Origin, origin), min(100, int(confidence)), review == "1", bool(rejected))


def row_key(place: str, target: str, draft: Draft) -> str:
    return f"row-{place}-{checksum(target)}-{draft}"


def is_row_key(text: str) -> bool:
    return bool(_KEY.fullmatch(text))


def checksum(text: str) -> str:
    """Return a checksum that an editor's changes to line ends and spaces leave alone."""
    return f"{zlib.crc32(tidy(text).encode()):08x}"


def row_unit(pair: Pair, context: str, key: str, verdict: bool | None) -> Unit:
    """Return a row's entry. With no `verdict` from the person, it is approved if they changed its translation."""
    if not all(sides := (pair.source.strip(), pair.target.strip())):
        return "untranslated"
    if not (found := _KEY.fullmatch(key.strip())):
        return Entry(*sides, context) if verdict else "unreviewed"
    is_approved = found[2] != checksum(pair.target) if verdict is None else verdict
    draft = "" if is_approved else str(Draft.parse(found[3])._replace(is_rejected=verdict is False))
    return Entry(*sides, context, place=found[1], draft=draft, shown=found[2])


def table_units(table: Table) -> Iterator[Unit]:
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
