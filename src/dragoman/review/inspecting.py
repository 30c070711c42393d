"""Find out what a person has put into a review file, before it is taken back or replaced."""

from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.review.contents import ReviewContents
from dragoman.review.writing import is_workbook


def inspect_review_file(path: Path) -> ReviewContents:
    """Read a review file in all its directions. A file that is missing, damaged or of another kind isn't one."""
    # Each inspector brings a library that most commands never need.
    if is_workbook(path):
        from dragoman.review.inspect_workbook import inspect
    else:
        from dragoman.review.inspect_xliff import inspect

    try:
        return inspect(path)
    except DragomanError:
        return ReviewContents()
