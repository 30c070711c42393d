"""Write a review file, in which a person corrects a document's sentences with a spreadsheet or a translator's tool."""

import logging
from collections.abc import Sequence
from pathlib import Path

from dragoman.review.rows import ReviewRow
from dragoman.runtime.files import atomic_writer
from dragoman.text.languages import Languages

log = logging.getLogger(__name__)

ENDINGS = (".xlsx", ".xlf", ".xliff")


def write_review_file(path: Path, rows: Sequence[ReviewRow], languages: Languages) -> None:
    """Write the rows as a spreadsheet or as XLIFF, as the file's ending says."""
    # Each writer brings a library that most commands never need.
    if path.suffix.lower() == ".xlsx":
        from dragoman.review.workbook import write_rows
    else:
        from dragoman.review.xliff import write_rows

    with atomic_writer(path) as file:
        write_rows(file, rows, languages)
    log.info(f"The sentences are listed in {path}. Correct or approve them there, and then give it as --memory.")
