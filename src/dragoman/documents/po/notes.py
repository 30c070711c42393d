"""Our comments on a PO entry: why it needs review, and a checksum by which we know that nobody has touched it."""

import re
import zlib
from collections.abc import Sequence
from textwrap import wrap
from typing import NamedTuple

from dragoman.documents.po.editor import COMMENT_WIDTH, lines_with_comments
from dragoman.documents.segments import REVIEW_NOTE, Provenance
from dragoman.formats.po_syntax import BYTE_ORDER_MARK, Catalogue, PoEntry

_SIGNATURE = re.compile(r"dragoman: From (?P<origin>[a-z ]+) \((?P<checksum>[0-9a-f]{8})\)\.")


class OurNotes(NamedTuple):
    """The comments that we wrote above an entry, where nobody has since edited the entry or the comments."""

    lines: range
    has_approved: bool  # Some of the entry's translation came from a memory.


def review_note(provenances: Sequence[Provenance]) -> list[str]:
    """Return the lines of a comment that says why an entry needs review, or none if it doesn't."""
    doubt = max((provenance.doubt for provenance in provenances), key=len, default="")
    if not doubt:
        return []
    return wrap(f"{REVIEW_NOTE} {doubt}", COMMENT_WIDTH)


def signature(entry: PoEntry, translations: list[str], provenances: Sequence[Provenance], note: list[str]) -> str:
    """Return the comment that follows the `review_note` of an entry whose translations are all ours."""
    return f"dragoman: From {_describe_origin(provenances)} ({_checksum(entry, translations, note)})."


def find_our_notes(catalogue: Catalogue, entry: PoEntry) -> OurNotes | None:
    """Return our comments on an entry, if it and they are still as we wrote them."""
    if not entry.is_fuzzy:
        return None
    indices = range(lines_with_comments(catalogue, entry).start, entry.first_line)
    comments = [catalogue.lines[index].lstrip(f"{BYTE_ORDER_MARK}#").strip() for index in indices]
    for position, comment in enumerate(comments):
        signed = _SIGNATURE.fullmatch(comment)
        if not signed:
            continue
        start = _start_of_review_note(comments[:position])
        if signed["checksum"] == _checksum(entry, entry.translations, comments[start:position]):
            return OurNotes(lines=indices[start : position + 1], has_approved="memory" in signed["origin"])
    return None


def _describe_origin(provenances: Sequence[Provenance]) -> str:
    origins = {provenance.origin for provenance in provenances}
    if origins == {"memory"}:
        return "the memory"
    if any(provenance.has_approved for provenance in provenances):
        return "the memory and the model"
    if "guided" in origins and "model" not in origins:
        return "the model and near matches"
    return "the model"


def _start_of_review_note(comments: list[str]) -> int:
    """Return the position of the review note's first line, which is past the end if there is none."""
    for position, comment in enumerate(comments):
        if comment.startswith(REVIEW_NOTE):
            return position
    return len(comments)


def _checksum(entry: PoEntry, translations: list[str], note: list[str]) -> str:
    note_without_spaces = "".join("".join(note).split())  # A tool may wrap comments anew.
    content = "\0".join([entry.msgid, *translations, note_without_spaces])
    return f"{zlib.crc32(content.encode()):08x}"
