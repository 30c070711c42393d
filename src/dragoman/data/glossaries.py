"""Read a glossary: a table like any corpus, but one in which no row may be dropped unnoticed."""

import logging
from collections import defaultdict
from itertools import chain, islice
from pathlib import Path

from dragoman.data.bilingual_files import reader_for
from dragoman.data.status_columns import StatusColumns
from dragoman.errors import DragomanError
from dragoman.formats.columns import Table
from dragoman.formats.pairs import Sides
from dragoman.formats.table_rows import TableRow
from dragoman.protect.glossary import ANY_SOURCE, MAX_TERM_CHARACTERS, MAX_TERMS, Glossary
from dragoman.protect.term_status import TermStatus

log = logging.getLogger(__name__)


def read_glossary(path: Path, source: str, target: str, must_name_languages: bool = False) -> Glossary:
    reader = reader_for(path)
    if not hasattr(reader, "tables"):
        raise DragomanError(f"{path} can't be a glossary. Save it as TSV, CSV or xlsx.")
    sides = Sides(source, target, remedy=f"Head one column {source}, and one {target}.")
    collector = _TermCollector(path)
    for table in reader.tables(path, sides):
        if must_name_languages and not table.names_languages:
            raise DragomanError(
                f"{path} serves several languages, and doesn't name them. Head each column with its code."
            )
        collector.add_table(table, sides)
    if not collector.entries:
        raise DragomanError(f"{path} has no terms. Put a term and its translation in each row.")
    return Glossary(collector.entries, source)


class _TermCollector:
    """Gathers the terms of a file's tables."""

    def __init__(self, path: Path) -> None:
        self.entries: dict[str, dict[str, TermStatus]] = defaultdict(dict)
        self._path = path
        self._first_rows: dict[tuple[str, str], int] = {}  # The first row of each term with each translation.

    def add_table(self, table: Table, sides: Sides) -> None:
        first_rows = list(islice(table.rows, MAX_TERMS))
        status_columns = StatusColumns(table, first_rows, sides, str(self._path))
        rows_left_out: dict[str, list[int]] = defaultdict(list)
        for row in chain(first_rows, table.rows):
            reason = self._add_row(table, row, status_columns)
            if reason:
                rows_left_out[reason].append(row.number)
            if len(self.entries) > MAX_TERMS:  # `Glossary` refuses more than `MAX_TERMS` terms.
                break
        for reason, numbers in rows_left_out.items():
            log.warning(
                f"Rows of {self._path} left out for {reason}: {len(numbers):,}, the first being row {numbers[0]}."
            )
        log.info(f"Read the glossary {self._path} as {table.layout}.")

    def _add_row(self, table: Table, row: TableRow, status_columns: StatusColumns) -> str | None:
        """Add a row's term, or return the reason for leaving it out."""
        record = table.record(row)
        if record == "above_header":
            return "being above the header"
        if isinstance(record, str):  # A string is the reason why the row gave no pair.
            raise DragomanError(
                f"{self._path}, row {row.number} has more cells than the others. Take the extra ones out, or put a "
                "term that has a comma in quote marks."
            )

        term, translation = record.tidy()
        status = status_columns.status_of(row)
        forbidden_words = status_columns.forbidden_words(row)
        for word in forbidden_words:
            self._add(term, word, TermStatus.FORBIDDEN, row)
        if translation and (term != ANY_SOURCE or status is TermStatus.FORBIDDEN):
            self._add(term, translation, status, row)
        elif translation or not forbidden_words:
            return "a blank side, or two separators in a row"
        return None

    def _add(self, term: str, translation: str, status: TermStatus, row: TableRow) -> None:
        if max(len(term), len(translation)) > MAX_TERM_CHARACTERS:
            raise DragomanError(
                f"{self._path}, row {row.number}: a term may have 1 to {MAX_TERM_CHARACTERS} characters."
            )
        statuses = self.entries[term]
        first_row = self._first_rows.setdefault((term, translation), row.number)
        if statuses.setdefault(translation, status) is not status:
            raise DragomanError(
                f"{self._path} has {translation!r} as {statuses[translation]} in row {first_row}, and as {status} in "
                f"row {row.number}. Keep one."
            )
        if status is not TermStatus.PREFERRED:
            return
        for rival, rival_status in statuses.items():
            if rival != translation and rival_status is TermStatus.PREFERRED:
                raise DragomanError(
                    f"{self._path} gives {term!r} two translations, in rows {self._first_rows[term, rival]} and "
                    f"{row.number}. Keep one, or mark one as admitted in a column headed Status."
                )
