"""Check where a translation and its review file are to be written, so that nothing of the user's is lost."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS
from dragoman.errors import DragomanError
from dragoman.memory.memory import Memory
from dragoman.review.inspecting import inspect_review_file
from dragoman.review.writing import ENDINGS
from dragoman.runtime.files import check_writable, user_path
from dragoman.runtime.outputs import check_output, open_output, would_replace_file
from dragoman.text.lines import COMPRESSIONS, format_suffix

_REMEDY = "Give -o another name, or add --force."


def check_destination(out: Path, file: Path, format: str, glossary: object, force: bool) -> None:
    """Refuse an output whose name belies its format, or that would replace something other than an earlier output."""
    named_format = FORMAT_OF_ENDING.get(format_suffix(out), format)
    if format == "docx" and str(out) == "-" and sys.stdout.isatty():
        raise DragomanError("A Word document can't be shown in a terminal. Give -o the name of a file.")
    if format not in ("text", "wrapped") and named_format != format:
        raise DragomanError(f"{out} is named as {named_format}, but the translation stays {format}. Change its ending.")
    if force:
        return
    if named_format != format and FORMATS[named_format].is_merged and would_replace_file(out):
        raise DragomanError(f"Plain text would replace {out}, whose translations would be lost. {_REMEDY}")

    inputs = []
    if not FORMATS[format].is_bilingual:  # A bilingual file may be filled in place.
        inputs.append(file)
    if isinstance(glossary, str | Path):
        inputs.append(user_path(glossary))
    check_output(out, inputs, _REMEDY)


def check_against_memory(out: Path, file: Path, format: str, review: Path | None, memory: Memory, force: bool) -> None:
    """Refuse an output or a review file that would replace one of a memory's files, other than by filling it in."""
    if not force and not FORMATS[format].is_bilingual:
        check_output(out, memory.paths, _REMEDY)
    if review:
        _check_review_file(review, [file, out, *memory.paths], memory, force)


@contextmanager
def output_stream(path: Path) -> Iterator[BinaryIO]:
    """Open a file for writing, compressed as its name says. `-` is standard output."""
    open_compressed = COMPRESSIONS.get(path.suffix.lower())
    with open_output(path) as file:
        if not open_compressed:
            yield file
            return
        with open_compressed(file, "wb") as compressed:
            yield compressed


def _check_review_file(path: Path, other_files: list[Path], memory: Memory, force: bool) -> None:
    """Refuse a name that no review file can have, or that would overwrite another file or corrections."""
    if path.suffix.lower() not in ENDINGS:
        raise DragomanError(f"A review file is a spreadsheet or XLIFF, and {path} is neither. End it in .xlsx or .xlf.")
    if "und" in memory.languages:  # ISO 639's "undetermined".
        raise DragomanError("A review file needs languages, which this model doesn't name. Give --from and --to.")
    if any(path.resolve() == other.resolve() for other in other_files):
        raise DragomanError(f"{path} is also an input or the output. Give --review another name.")
    if path.exists() and not force:
        _check_untouched(path, memory)
    check_writable(path)


def _check_untouched(path: Path, memory: Memory) -> None:
    """Refuse to replace anything but a review file in which nobody has worked."""
    contents = inspect_review_file(path)
    loses_carried_work = contents.has_carried_work and not memory.reviewed
    if not contents.is_review_file or contents.has_approvals or loses_carried_work:
        raise DragomanError(
            f"{path} holds corrections or other text, which would be lost. To use them, give it as --memory. "
            "Otherwise give --review another name, or add --force."
        )
    if contents.other_work:
        raise DragomanError(f"{path} holds {contents.other_work[0]}, which would be lost. Give --review another name.")
