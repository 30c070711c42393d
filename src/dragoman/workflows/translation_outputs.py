"""The destinations of `translate`: the translation, and its review file."""

import logging
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS
from dragoman.errors import DragomanError
from dragoman.memory.memory import Memory
from dragoman.record.plan import FilePlan
from dragoman.record.updating import may_lose_other_text
from dragoman.review.inspecting import inspect_review_file
from dragoman.review.writing import ENDINGS
from dragoman.runtime.files import check_writable, user_path
from dragoman.runtime.state import save_copy, written_kind
from dragoman.text.lines import format_suffix
from dragoman.workflows.destinations import Destination, IfEdited

log = logging.getLogger(__name__)


def translation_destination(
    out: Path, file: Path, format: str, glossary: object, force: bool, endings: Collection[str] = ()
) -> Destination:
    """Return where a file's translation goes, unless its name belies its format or it would replace something else.

    `endings` are those that suit the output besides its format's own.
    """
    named_format = FORMAT_OF_ENDING.get(format_suffix(out), format)
    if FORMATS[format].is_archive and str(out) == "-" and sys.stdout.isatty():
        raise DragomanError("A Word or PowerPoint file can't be shown in a terminal. Give -o the name of a file.")
    if format not in ("text", "wrapped") and named_format != format:
        raise DragomanError(f"{out} is named as {named_format}, but the translation stays {format}. Change its ending.")

    inputs = []
    if not FORMATS[format].is_bilingual:  # A bilingual file may be filled in place.
        inputs.append(file)
    if isinstance(glossary, str | Path):
        inputs.append(user_path(glossary))
    destination = Destination(out, format, {*FORMATS[format].endings, format_suffix(file), *endings}, inputs, force)
    destination.check()
    return destination


def check_against_memory(destination: Destination, file: Path, review: Path | None, memory: Memory) -> None:
    """Refuse an output or a review file that would replace one of a memory's files, other than by filling it in."""
    if not FORMATS[destination.kind].is_bilingual:
        replace(destination, inputs=memory.paths).check()
    if not review:
        return
    if "und" in memory.languages:  # ISO 639's "undetermined".
        raise DragomanError("A review file needs languages, which this model doesn't name. Give --from and --to.")
    check_review_name(review, [file, destination.path, *memory.paths])
    if review.exists():
        _protect_review_work(review, memory, bool(destination.force))


def write_update(destination: Destination, plan: FilePlan, content: bytes, is_at_risk: bool = False) -> None:
    """Write the file that a plan has led to, and save a copy of the old one if it has what the plan can't see."""
    earlier = plan.file.earlier
    if earlier and earlier.content == content:
        return
    if_edited = IfEdited.REPLACE
    if not earlier or is_at_risk or may_lose_other_text(plan, content):
        if_edited = IfEdited.SAVE_COPY
    has_edits = any(not trace.entry.is_machine for trace in (*plan.kept.values(), *plan.staying))
    if earlier and plan.view.has_keys and not written_kind(destination.path):
        has_edits = True  # Its comments and its layout stay, and may be a person's.
    destination.write(content, if_edited, has_edits)


def check_review_name(path: Path, other_files: Sequence[Path]) -> None:
    """Refuse a name that no review file can have, or that is another file's."""
    if path.suffix.lower() not in ENDINGS:
        raise DragomanError(f"A review file is a spreadsheet or XLIFF, and {path} is neither. End it in .xlsx or .xlf.")
    if path.resolve() in {other.resolve() for other in other_files}:
        raise DragomanError(f"{path} is also an input or the output. Give --review another name.")
    check_writable(path)


def _protect_review_work(path: Path, memory: Memory, force: bool) -> None:
    """Refuse to replace anything but a review file in which nobody has worked, or with `force` save a copy of it.

    No message advises --force, which would also erase the translations that the output has.
    """
    contents = inspect_review_file(path)
    loses_carried_work = contents.has_carried_work and not memory.reviewed
    if contents.other_work:
        problem = f"{contents.other_work[0]}, which would be lost. Give --review another name"
    elif not contents.is_review_file or contents.has_approvals or loses_carried_work:
        problem = "corrections or other text, which would be lost. Give it as --memory, and --review another name"
    else:
        return
    if not force:
        raise DragomanError(f"{path} holds {problem}.")
    log.info(f"What {path} held is saved as {save_copy(path)}.")
