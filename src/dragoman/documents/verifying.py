"""Read a translated document back, and find the translations that would change its structure.

Each format's writer escapes what it writes, so this should find nothing. It is the net below them all.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dragoman.documents import blocks, extract, render
from dragoman.documents.codes import Code
from dragoman.documents.document import Document
from dragoman.documents.registry import FORMATS
from dragoman.documents.segments import State
from dragoman.errors import DragomanError

MAX_TRIALS = 100  # Each reads the whole document. After so many, a group with a fault is given up whole.


class _Outline(NamedTuple):
    """An outline is what a document has in common with every sound translation of it."""

    units: list[str]  # The kind of each block, or the id of each string.
    fields: Counter[str]  # In prose, the variables, pieces of code and addresses of images.


def find_malformed(document: Document[Any, Any], segment_ids: Sequence[str]) -> set[str]:
    """Return those of these translated segments that must keep their sources for the document to be sound."""
    if not segment_ids:
        return set()
    written = _outline_without(document, ())
    if written == _outline_of(document):
        return set()
    # The difference may be a person's, in a paragraph that is kept from an earlier translation.
    expected = _outline_without(document, segment_ids)
    if expected is None:
        raise DragomanError(f"The translation of {document.file.name} would be malformed, so it isn't written.")
    if written == expected:
        return set()
    return _search(document, segment_ids, expected)


def read_back(document: Document[Any, Any], output: bytes) -> Document[Any, Any]:
    """Extract a document's rendered translation. In a format with keys, its texts are each segment's `earlier`."""
    file = document.file
    format = FORMATS[file.format]
    written = file._replace(content=output, earlier=None, encoding=file.encoding if format.keeps_encoding else None)
    if not format.has_keys:
        return extract(written._replace(source=file.target))
    if format.is_bilingual:
        return extract(written)
    # Only the source says which of a file's strings are for translation.
    return extract(file._replace(earlier=written, recorded_names={segment.name for segment in document.segments}))


def _search(document: Document[Any, Any], segment_ids: Sequence[str], expected: _Outline) -> set[str]:
    """Put the translations in a group at a time, and halve each group that breaks the document."""
    left_out = set(segment_ids)
    groups = [segment_ids]
    for _ in range(MAX_TRIALS):
        if not groups:
            break
        group = groups.pop(0)
        if _outline_without(document, left_out.difference(group)) == expected:
            left_out.difference_update(group)
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return left_out


def _outline_without(document: Document[Any, Any], segment_ids: Collection[str]) -> _Outline | None:
    """Return the outline of the file in which some segments keep their sources, or None if it can't be read."""
    left_out = set(segment_ids)
    failed = [
        replace(segment, state=State.FAILED, target=[]) for segment in document.segments if segment.id in left_out
    ]
    output = render(document.with_segments(failed))
    try:
        return _outline_of(read_back(document, output))
    except DragomanError:
        return None


def _outline_of(document: Document[Any, Any]) -> _Outline:
    if FORMATS[document.file.format].has_keys:
        return _Outline([segment.id for segment in document.segments], Counter())
    fields = Counter[str]()
    for segment in document.segments:
        codes = [part for part in segment.source if isinstance(part, Code)]
        fields.update(" ".join(code.text.split()) for code in codes if code.role == "word")
        fields.update(code.address for code in codes if code.address and code.role == "point")
    return _Outline([block.kind for block in blocks(document)], fields)
