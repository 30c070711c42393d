"""Recognise and read the rows of a review file, which `translate --review` wrote and a person has gone through.

A review file is a spreadsheet or XLIFF, so all spreadsheets and XLIFF files are read through this module. Rows that
aren't a review file's give the records that their format gives.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from dragoman.formats.columns import Table
from dragoman.formats.pairs import Entry, Pair, Reading, Reason, Record
from dragoman.review.keys import (
    APPROVED,
    CONFIDENCE,
    CONTEXT,
    KEY,
    ROW_KEY,
    XLIFF_CONTEXT,
    Draft,
    is_row_key,
    text_checksum,
)

if TYPE_CHECKING:  # The module brings lxml, which tables don't need.
    from dragoman.formats.xliff import XliffReading, XliffSegment

_YES = re.compile(r"[xyj1✓✔☑✅+]\ufe0f?|yes|ok(ay)?|true|approved|ja|wahr|oui|vrai|s[iíì]|sim|да|예|네|はい|是")


def read_tables(tables: Iterator[Table]) -> Reading:
    """Return the records of a file's tables, of which there is at least one."""
    first = next(tables)
    records = chain.from_iterable(map(_table_records, chain([first], tables)))
    return Reading(first.layout, records, first.names_languages)


def read_xliff(xliff: "XliffReading", verbatim: bool) -> Reading:
    """Return the records of an XLIFF file's segments."""
    return Reading(xliff.layout, _segment_records(xliff.segments, verbatim), xliff.names_languages)


def _table_records(table: Table) -> Iterator[Record]:
    """Yield a table's records. It is a review file if it has the key column, or both `Approved` and `Confidence`."""
    columns = _find_review_columns(table)
    is_review_file = KEY in columns or (APPROVED in columns and CONFIDENCE in columns)
    for row in table.rows:
        record: Record = table.record(row)
        if is_review_file and isinstance(record, Pair):
            cells = {heading: row.cell(column).strip() for heading, column in columns.items()}
            verdict = _parse_verdict(cells.get(APPROVED, ""))
            record = _row_record(record, context=cells.get(CONTEXT, ""), key=cells.get(KEY, ""), verdict=verdict)
        yield record


def _find_review_columns(table: Table) -> dict[str, int]:
    """Return the index of each of a review file's own columns that the table has."""
    columns = {}
    for column, text in enumerate(table.headings):
        for heading in (APPROVED, CONFIDENCE, CONTEXT, KEY):
            if text.strip().casefold() == heading.casefold():
                columns[heading] = column
    return columns


def _parse_verdict(cell: str) -> bool | None:
    """Return whether the `Approved` cell says yes, or None if it is blank."""
    if not cell:
        return None
    return bool(_YES.fullmatch(cell.casefold().rstrip(".!")))


def _segment_records(segments: Iterable["XliffSegment | Reason"], verbatim: bool) -> Iterator[Record]:
    """Yield the segments' records. A segment is a review file's row if the id of its unit is a row's key."""
    for segment in segments:
        if isinstance(segment, str):
            yield segment
        elif is_row_key(segment.unit_id):
            context = segment.context(XLIFF_CONTEXT)
            yield _row_record(segment.undivided_pair(), context=context, key=segment.unit_id, verdict=segment.verdict)
        else:
            yield from segment.records(verbatim)


def _row_record(pair: Pair, *, context: str, key: str, verdict: bool | None) -> Record:
    """Return a row's entry. With no `verdict` from the person, it is approved if they changed its translation."""
    source = pair.source.strip()
    target = pair.target.strip()
    if not source or not target:
        return "untranslated"

    key_parts = ROW_KEY.fullmatch(key.strip())
    if not key_parts:
        if verdict:
            return Entry(source, target, context)
        return "unreviewed"

    place = key_parts["place"]
    shown_checksum = key_parts["checksum"]
    is_approved = verdict
    if verdict is None:
        is_approved = text_checksum(pair.target) != shown_checksum
    if is_approved:
        return Entry(source, target, context, place=place, shown_checksum=shown_checksum)
    draft = Draft.parse(key_parts["draft"])._replace(is_rejected=verdict is False)
    return Entry(source, target, context, place=place, draft=str(draft), shown_checksum=shown_checksum)
