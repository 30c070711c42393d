"""Write a review file, in which a person corrects a document's sentences with a spreadsheet or a translator's tool."""

import logging
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from dragoman.review.rows import ReviewRow
from dragoman.runtime.files import atomic_writer
from dragoman.text.languages import Languages

log = logging.getLogger(__name__)

ENDINGS = (".xlsx", ".xlf", ".xliff")
_UNDETERMINED = ("und", "und")  # Both formats need languages even for a file with no rows.


def write_review_file(path: Path, rows_by_languages: Mapping[Languages, Sequence[ReviewRow]]) -> None:
    """Write each direction's rows as a spreadsheet or as XLIFF, as the file's ending says.

    The file may go to someone who shouldn't see a memory, so the memories whose pairs it quotes are logged.
    """
    with atomic_writer(path) as file:
        write_review(file, rows_by_languages, as_workbook=is_workbook(path))

    matches = [row.sentence.match for row in chain.from_iterable(rows_by_languages.values())]
    quoted_files = sorted({match.file for match in matches if match and match.file})
    if quoted_files:
        log.info(f"Whoever reads {path} sees the pairs that it quotes from: {', '.join(quoted_files)}.")


def write_review(file: BinaryIO, rows_by_languages: Mapping[Languages, Sequence[ReviewRow]], as_workbook: bool) -> None:
    """Write each direction's rows to an open file, and to no other."""
    # Each writer brings a library that most commands never need.
    if as_workbook:
        from dragoman.review.workbook import write_rows
    else:
        from dragoman.review.xliff import write_rows
    write_rows(file, rows_by_languages or {_UNDETERMINED: []})


def log_how_to_return(path: Path) -> None:
    """Say how `translate` takes a review file back."""
    log.info(f"The sentences are listed in {path}. Correct or approve them there, and then give it as --memory.")


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"
