"""Read a glossary: a table like any corpus, but one in which no row may be dropped unnoticed."""

import logging
from collections import defaultdict
from pathlib import Path

from dragoman.data.bilingual_files import reader_for
from dragoman.errors import DragomanError
from dragoman.formats.columns import Table
from dragoman.formats.pairs import Sides
from dragoman.formats.table_rows import TableRow
from dragoman.protect.glossary import MAX_TERM_CHARACTERS, MAX_TERMS, Glossary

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
        collector.add_table(table)
    if not collector.translations:
        raise DragomanError(f"{path} has no terms. Put a term and its translation in each row.")
    return Glossary(collector.translations, source)


class _TermCollector:
    """Gathers the terms of a file's tables."""

    def __init__(self, path: Path) -> None:
        self.translations: dict[str, str] = {}
        self._path = path
        self._first_rows: dict[str, int] = {}  # The number of the row in which each term first stands.

    def add_table(self, table: Table) -> None:
        rows_left_out: dict[str, list[int]] = defaultdict(list)
        for row in table.rows:
            reason = self._add_row(table, row)
            if reason:
                rows_left_out[reason].append(row.number)
            if len(self.translations) > MAX_TERMS:  # `Glossary` refuses more than `MAX_TERMS` terms.
                break
        for reason, numbers in rows_left_out.items():
            log.warning(
                f"Rows of {self._path} left out for {reason}: {len(numbers):,}, the first being row {numbers[0]}."
            )
        log.info(f"Read the glossary {self._path} as {table.layout}.")

    def _add_row(self, table: Table, row: TableRow) -> str | None:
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
        if max(len(term), len(translation)) > MAX_TERM_CHARACTERS:
            raise DragomanError(
                f"{self._path}, row {row.number}: a term may have 1 to {MAX_TERM_CHARACTERS} characters."
            )
        first_row = self._first_rows.setdefault(term, row.number)
        if not term or not translation:
            return "a blank side, or two separators in a row"
        if self.translations.setdefault(term, translation) != translation:
            raise DragomanError(
                f"{self._path} gives {term!r} two translations, in rows {first_row} and {row.number}. Keep one."
            )
        return None
