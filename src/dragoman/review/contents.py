"""The contents of a review file, with a person's work told apart from what we wrote."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dragoman.formats.pairs import Entry
from dragoman.review.keys import printed_checksum
from dragoman.review.reading import row_records
from dragoman.review.returned import ReturnedRow
from dragoman.text.languages import Languages, language_code


@dataclass
class ReviewContents:
    """What a review file holds, in all its directions."""

    is_review_file: bool = False
    entries: dict[Languages, list[Entry]] = field(default_factory=dict)  # Every row, as a memory reads it.
    has_approvals: bool = False  # A person has corrected or confirmed a row of this file.
    has_carried_work: bool = False  # It was written with the corrections or rejections of an earlier review file.
    other_work: list[str] = field(default_factory=list)  # Whatever else a new file would erase, as "a comment in C3".

    def add_rows(self, languages: Languages, rows: Sequence[ReturnedRow], locations: Sequence[str]) -> None:
        """Take in the rows of one direction. Each has a location, such as "in row 4"."""
        source, target = map(language_code, languages)
        entries = self.entries.setdefault((source, target), [])
        entries += [record for record in row_records(rows) if isinstance(record, Entry)]
        for row, location in zip(rows, locations, strict=True):
            self.has_approvals |= row.is_approved and (row.is_changed or bool(row.new_verdict))
            self.has_carried_work |= bool(row.carried)
            self.other_work += [f"{work} {location}" for work in _other_work_in(row)]


def _other_work_in(row: ReturnedRow) -> list[str]:
    if not row.key:
        return ["added text"]
    work = []
    if row.new_verdict is False:
        work.append("a rejection")
    if row.is_emptied and row.is_changed:
        work.append("an emptied translation")
    source_checksum = row.key.source_checksum
    if not row.source or (source_checksum and printed_checksum([row.source]) != source_checksum):
        work.append("a changed source")
    return work
