"""Find the columns of a glossary that give each row's status, in the forms that term bases export."""

import logging
import re
from collections import defaultdict
from enum import Enum, auto

from dragoman.errors import DragomanError
from dragoman.formats.columns import Table
from dragoman.formats.headings import language_named
from dragoman.formats.pairs import Sides
from dragoman.formats.table_rows import TableRow
from dragoman.protect.term_status import KNOWN_STATUSES, TermStatus, parse_status
from dragoman.text.languages import same_language
from dragoman.text.lines import tidy

log = logging.getLogger(__name__)


class _Kind(Enum):
    STATUS = auto()  # Each cell is a status, or is blank.
    FLAGS = auto()  # Each cell is a list of flags, of which only one that forbids matters.
    FORBIDDEN = auto()  # Each cell says yes or no, or lists forbidden translations.
    NOTES = auto()


_HEADINGS = {
    _Kind.STATUS: re.compile(r"(?:term |usage |administrative )?status|normative authori[sz]ation"),
    _Kind.FLAGS: re.compile(r"flags|term info"),
    _Kind.FORBIDDEN: re.compile(r"(?:is )?(?:forbidden|deprecated|do not use|avoid)(?: (?:term|translation|word)s?)?"),
    _Kind.NOTES: re.compile(r"(?:note|comment|remark|description|definition|context|explanation)s?"),
}
_WORD_OF_HEADING = re.compile(r"[A-Z]?[a-z]+|[^\W_]+")
_LIST_SEPARATOR = re.compile(r"[,;|\n]")
_YES = {"yes", "y", "true", "x", "1", "ja", "oui", "wahr", "vrai", "✓"}
_NO = {"no", "n", "false", "0", "nein", "non", "falsch", "faux", "-", ""}


class StatusColumns:
    """These are the columns of one table that bear on the status of its translations."""

    def __init__(self, table: Table, rows: list[TableRow], sides: Sides, name: str) -> None:
        self._name = name
        self._kinds = _headed_columns(table, sides)
        body = [row for row in rows if row.number > table.header_row]
        if table.columns and not table.header_row:
            self._refuse_statuses_as_terms([row.cell(table.columns.target) for row in body])
        for column in _other_columns(table, body, sides):
            self._inspect(column, body)

    def status_of(self, row: TableRow) -> TermStatus:
        """Return the strictest status that a row's cells give. With none, its translation is preferred."""
        statuses = {self._status_in(row, column) for column in self._kinds}
        for status in (TermStatus.FORBIDDEN, TermStatus.ADMITTED):
            if status in statuses:
                return status
        return TermStatus.PREFERRED

    def forbidden_words(self, row: TableRow) -> list[str]:
        """Return the forbidden translations that a row lists beside its own translation."""
        words: list[str] = []
        for column, kind in self._kinds.items():
            cell = row.cell(column).strip()
            if kind is _Kind.FORBIDDEN and not _says_yes(cell) and cell.casefold() not in _NO:
                words += map(tidy, _LIST_SEPARATOR.split(cell))
        return [word for word in words if word]

    def _status_in(self, row: TableRow, column: int) -> TermStatus | None:
        kind = self._kinds[column]
        cell = row.cell(column).strip()
        if kind is _Kind.STATUS and cell:
            status = parse_status(cell)
            if status is None:
                raise DragomanError(
                    f"{self._name}, row {row.number} has the unknown status {cell!r}. {KNOWN_STATUSES} "
                    "If the column holds notes, head it Notes."
                )
            return status
        if kind is _Kind.FLAGS and any(map(_forbids, _LIST_SEPARATOR.split(cell))):
            return TermStatus.FORBIDDEN
        if kind is _Kind.FORBIDDEN and _says_yes(cell):
            return TermStatus.FORBIDDEN
        return None

    def _refuse_statuses_as_terms(self, translations: list[str]) -> None:
        if all(parse_status(cell) for cell in translations if cell.strip()) and any(map(_forbids, translations)):
            raise DragomanError(
                f"{self._name} has no header, and has statuses where its translations should be. Head three columns "
                "with the two languages' codes and Status."
            )

    def _inspect(self, column: int, rows: list[TableRow]) -> None:
        """Take a column that holds nothing but statuses for a status column, unless it is headed as notes.

        Notes are ignored, with a warning if one seems to forbid its row.
        """
        statuses = {cell: parse_status(cell) for cell in {row.cell(column) for row in rows} if cell.strip()}
        if column not in self._kinds and all(statuses.values()):
            self._kinds[column] = _Kind.STATUS
            return
        for row in rows:
            if statuses.get(row.cell(column)) is TermStatus.FORBIDDEN:
                log.warning(
                    f"{self._name}, row {row.number} has {row.cell(column)!r} among notes, which are ignored. "
                    "To forbid its translation, put that in a column headed Status."
                )
                return


def _forbids(cell: str) -> bool:
    return parse_status(cell) is TermStatus.FORBIDDEN


def _says_yes(cell: str) -> bool:
    return cell.casefold() in _YES or _forbids(cell)


def _headed_columns(table: Table, sides: Sides) -> dict[int, _Kind]:
    """Return the kind of each column that is headed as one, and is about the translation or the whole row."""
    columns_by_kind: dict[_Kind, list[int]] = defaultdict(list)
    kinds = {}
    for column, heading in enumerate(table.headings):
        kind, language = _read_heading(heading, sides)
        if kind and not language:
            columns_by_kind[kind].append(column)
        elif kind and same_language(language, sides.target):
            kinds[column] = kind

    for kind, columns in columns_by_kind.items():
        if len(columns) > 1:  # Each language has its own, after its terms.
            columns = [column for column in columns if not _follows_other_language(column, table, sides)]
        kinds |= dict.fromkeys(columns, kind)
    return kinds


def _read_heading(heading: str, sides: Sides) -> tuple[_Kind | None, str]:
    """Return the kind that a heading names, and any language that it is about, as `Status [de]` is."""
    words = " ".join(_WORD_OF_HEADING.findall(heading)).casefold()
    for kind, pattern in _HEADINGS.items():
        match = re.search(rf"\b(?:{pattern.pattern})\b", words)
        if not match:
            continue
        qualifier = (words[: match.start()] + words[match.end() :]).strip()
        if not qualifier:
            return kind, ""
        side_languages = {"source": sides.source, "target": sides.target}
        language = side_languages.get(qualifier) or language_named(qualifier, sides.languages)
        if language:
            return kind, language
    return None, ""


def _follows_other_language(column: int, table: Table, sides: Sides) -> bool:
    """Tell whether the nearest column of terms before a column isn't the translation's."""
    assert table.columns
    for earlier in reversed(range(column)):
        if earlier in table.columns or language_named(table.headings[earlier], sides.languages):
            return earlier != table.columns.target
    return False


def _other_columns(table: Table, rows: list[TableRow], sides: Sides) -> list[int]:
    """Return the columns that hold notes, and those whose heading doesn't say what they hold."""
    header = TableRow(table.header_row, list(table.headings))
    columns = []
    for column in range(max((len(row.cells) for row in rows), default=0)):
        heading = header.cell(column)
        kind, _ = _read_heading(heading, sides)
        has_terms = column in (table.columns or ()) or language_named(heading, sides.languages)
        if kind in (None, _Kind.NOTES) and not has_terms:
            columns.append(column)
    return columns
