"""The rows of a review file as a person has returned them, from a spreadsheet or from XLIFF."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from dragoman.formats.pairs import Pair
from dragoman.formats.table_rows import TableRow
from dragoman.review.keys import (
    APPROVED,
    CONFIDENCE,
    CONTEXT,
    DETAIL_COLUMNS,
    KEY,
    REASONS,
    XLIFF_CONTEXT,
    RowKey,
    column_name,
    printed_checksum,
    text_checksum,
)
from dragoman.review.rows import ReviewRow
from dragoman.text.lines import tidy

if TYPE_CHECKING:  # The module brings lxml, which tables don't need.
    from dragoman.formats.xliff import XliffSegment

_YES = re.compile(r"[xyj1✓✔☑✅+]\ufe0f?|yes|ok(ay)?|true|approved|ja|wahr|oui|vrai|s[iíì]|sim|да|예|네|はい|是")
_CARRIED_VERDICTS = {"approved": True, "confirmed": True, "rejected": False}


@dataclass(frozen=True)
class ReturnedRow:
    """A returned row has its two sides in the file's own order, and the key that says what it first showed."""

    source: str
    target: str
    context: str
    key: RowKey | None  # None if the person added the row, or damaged its key.
    verdict: bool | None  # True if it is marked as approved, False if as rejected, and None if it isn't marked.
    confidence: str = ""  # The cell of a spreadsheet.
    explanation: str = ""  # The reasons that the row showed. It is empty if anyone may have edited them.

    @classmethod
    def from_cells(cls, pair: Pair, row: TableRow, columns: dict[str, int]) -> Self:
        """Read a row of a table. `columns` is from `find_review_columns`."""
        cells = {heading: row.cell(column).strip() for heading, column in columns.items()}
        key = RowKey.parse(cells.get(KEY, ""))
        explanation = cells.get(REASONS, "")
        if explanation and not _has_details(key, [cells.get(heading, "") for heading in DETAIL_COLUMNS]):
            explanation = ""
        return cls(
            source=pair.source.strip(),
            target=pair.target.strip(),
            context=cells.get(CONTEXT, ""),
            key=key,
            verdict=_parse_verdict(cells.get(APPROVED, "")),
            confidence=cells.get(CONFIDENCE, ""),
            explanation=explanation,
        )

    @classmethod
    def from_segment(cls, segment: "XliffSegment") -> Self:
        source, target = segment.undivided_pair()
        key = RowKey.parse(segment.unit_id)
        note = segment.element.findtext("{*}note") or ""
        explanation = ""
        if key and _has_details(key, [note]):
            explanation = tidy(note).removeprefix(key.draft.note_start).strip()
        return cls(source, target, segment.context(XLIFF_CONTEXT), key, segment.verdict, explanation=explanation)

    @classmethod
    def from_row(cls, row: ReviewRow) -> Self:
        """Return a row as it would be read from a review file that it was written to."""
        verdict = _CARRIED_VERDICTS.get(row.carried)
        return cls(row.source, row.target, row.context, row.key(details=[]), verdict, explanation=row.explanation)

    @cached_property
    def is_changed(self) -> bool:
        """Tell whether the translation differs from the one that the row showed."""
        return self.key is not None and text_checksum(self.target) != self.key.target_checksum

    @property
    def is_settled(self) -> bool:
        """Tell whether the row is as the editor left it, in its translation and its verdict."""
        if not self.key or not self.key.settled_checksum or self.new_verdict is not None:
            return False
        return text_checksum(self.target) == self.key.settled_checksum

    @property
    def carried(self) -> str:
        return self.key.carried if self.key else ""

    @property
    def new_verdict(self) -> bool | None:
        """Return the verdict, unless it is the one that the row was written with."""
        if self.verdict == _CARRIED_VERDICTS.get(self.carried):
            return None
        return self.verdict

    @property
    def is_emptied(self) -> bool:
        """Tell whether a person has deleted the translation, in this file or in an earlier one."""
        return not self.target and (self.is_changed or bool(self.carried))

    @property
    def is_approved(self) -> bool:
        """Tell whether a person has confirmed the translation or, with no verdict, has changed it."""
        if not self.source or not self.target:
            return False
        if self.new_verdict is not None:
            return self.new_verdict
        return self.is_changed or self.carried in ("approved", "confirmed", "corrected")

    @property
    def is_confirmed(self) -> bool:
        """Tell whether a person has seen why this very translation is marked, and has approved it."""
        if self.is_settled:
            return self.carried == "confirmed"
        if not self.key or self.is_changed or not self.is_approved:
            return False
        return self.carried == "confirmed" or (self.key.draft.review and self.new_verdict is True)

    @property
    def is_rejected(self) -> bool:
        if self.new_verdict is not None:
            return not self.new_verdict
        return self.carried == "rejected" and not self.is_changed


def find_review_columns(headings: Sequence[str]) -> dict[str, int]:
    """Return the index of each column that a review file is read by, or nothing if this is another kind of table.

    A review file has the key column, or both `Approved` and `Confidence`.
    """
    columns = {}
    for column, text in enumerate(headings):
        for heading in (APPROVED, KEY, *DETAIL_COLUMNS):
            if column_name(text).casefold() == heading.casefold():
                columns[heading] = column
    if KEY in columns or (APPROVED in columns and CONFIDENCE in columns):
        return columns
    return {}


def _has_details(key: RowKey | None, details: list[str]) -> bool:
    """Tell whether these are the details that a row was written with."""
    return key is not None and printed_checksum(details) == key.details_checksum


def _parse_verdict(cell: str) -> bool | None:
    """Return whether the `Approved` cell says yes, or None if it is blank."""
    if not cell:
        return None
    return bool(_YES.fullmatch(cell.casefold().rstrip(".!")))
