"""Recognise and read the rows of a review file, which `translate --review` wrote and a person has gone through.

A review file is a spreadsheet or XLIFF, so all spreadsheets and XLIFF files are read through this module. Rows that
aren't a review file's give the records that their format gives.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from dragoman.errors import DragomanError
from dragoman.formats.columns import Table
from dragoman.formats.directions import choose_direction
from dragoman.formats.pairs import Entry, Pair, Reading, Record
from dragoman.review.joins import find_joined_rows
from dragoman.review.keys import KEY, Draft, RowKey, text_checksum
from dragoman.review.returned import ReturnedRow, find_review_columns
from dragoman.review.sorting import are_parted_from_keys
from dragoman.text.languages import Languages

if TYPE_CHECKING:  # The module brings lxml, which tables don't need.
    from dragoman.formats.xliff import XliffReading

_WRITTEN_BY_PERSON = Draft("memory", confidence=100, review=False)
# An approved entry counts as confirmed if it has the checksum of its own translation, so other unchanged rows get this.
_NOTHING_SHOWN = text_checksum("")


def read_tables(tables: Iterator[Table], name: str) -> Reading:
    """Return the records of a file's tables, of which there is at least one. `name` is for messages."""
    first = next(tables)
    records = chain.from_iterable(_table_records(table, name) for table in chain([first], tables))
    return Reading(first.layout, records, first.names_languages)


def read_xliff(xliff: "XliffReading", name: str) -> Reading:
    """Return the records of an XLIFF file's segments. `name` is for messages."""
    return Reading(xliff.layout, _segment_records(xliff, name), xliff.names_languages)


def row_records(rows: Sequence[ReturnedRow]) -> list[Record]:
    """Return a record for each of one direction's rows."""
    joined = find_joined_rows(rows)
    return [_row_record(row, is_joined=index in joined) for index, row in enumerate(rows)]


def _table_records(table: Table, name: str) -> Iterator[Record]:
    review_columns = find_review_columns(table.headings)
    if not review_columns:
        yield from map(table.record, table.rows)
        return

    is_reversed = _is_read_in_reverse(table)
    rows = []
    for row in table.rows:
        record = table.record(row)
        if isinstance(record, Pair):
            pair = record.in_order("reversed") if is_reversed else record
            rows.append(ReturnedRow.from_cells(pair, row, review_columns))
        else:
            yield record
    if are_parted_from_keys(rows):
        raise DragomanError(
            f"The rows of {name} no longer stand beside their keys, as happens when a sheet is sorted without its "
            f"column {KEY!r}. Undo the sort, or delete that column and mark each right row as Approved."
        )
    yield from _directed_records(rows, is_reversed)


def _is_read_in_reverse(table: Table) -> bool:
    """Tell whether the source that was asked for is the column of a review file's translations."""
    assert table.columns
    return table.headings[table.columns.source].strip().casefold().startswith("target (")


def _segment_records(xliff: "XliffReading", name: str) -> Iterator[Record]:
    """Yield the segments' records. A segment is a review file's row if the id of its unit is a row's key."""
    rows: dict[Languages, list[ReturnedRow]] = defaultdict(list)
    for segment in xliff.segments:
        if RowKey.parse(segment.unit_id):
            rows[segment.languages].append(ReturnedRow.from_segment(segment))
        else:
            yield from segment.records(xliff.sides)

    direction = choose_direction(rows, xliff.sides, name)
    if direction:
        yield from _directed_records(rows[direction], is_reversed=xliff.sides.order_of(*direction) == "reversed")


def _directed_records(rows: Sequence[ReturnedRow], is_reversed: bool) -> Iterator[Record]:
    """Yield the rows' records. For the opposite direction, only the approved pairs mean anything."""
    for record in row_records(rows):
        if not is_reversed or not isinstance(record, Entry):
            yield record
        elif record.draft:
            yield "unreviewed"
        else:
            yield Entry(record.target, record.source, record.context)


def _row_record(row: ReturnedRow, is_joined: bool) -> Record:
    """Return a row's entry, which has a draft unless it is an approved translation of just its own source."""
    if not row.source or not (row.target or row.is_emptied):
        return "untranslated"
    if not row.key:
        if row.is_approved:
            return Entry(row.source, row.target, row.context)
        return "unreviewed"

    entry = Entry(row.source, row.target, row.context, place=row.key.place, shown_checksum=row.key.target_checksum)
    if row.is_settled:
        entry = entry._replace(is_settled=True, is_confirmed=row.is_confirmed)
    if row.is_approved and not is_joined:
        if not row.is_changed and not row.is_confirmed:
            return entry._replace(shown_checksum=_NOTHING_SHOWN)
        return entry
    draft = row.key.draft._replace(explanation=row.explanation)
    if row.is_approved:
        draft = _WRITTEN_BY_PERSON
    is_rejected = row.is_rejected
    if row.is_emptied:
        is_rejected = not is_joined
    return entry._replace(draft=str(draft._replace(is_rejected=is_rejected, is_joined=is_joined)))
