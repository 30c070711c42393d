"""Our comments on a PO entry: why it needs review, and a checksum by which we know that nobody has touched it."""

import re
import zlib
from collections.abc import Sequence
from textwrap import wrap
from typing import NamedTuple

import polib

from dragoman.documents.po.editor import COMMENT_WIDTH, extent, translations_of
from dragoman.documents.segments import REVIEW_NOTE, Provenance
from dragoman.formats.po import Catalogue, Lines

_SOURCES = {"model": "the model", "guided": "the model and near matches", "memory": "the memory"}
_MIXED = "the memory and the model"
_FILLED = re.compile(r"dragoman: From ([a-z ]+) \(([0-9a-f]{8})\)\.")


class Notes(NamedTuple):
    lines: range
    has_approved: bool  # Some of the entry's translation came from a memory.


def notes_for(entry: polib.POEntry, outcomes: Sequence[Provenance], values: list[str] | None) -> list[str]:
    """Return the lines to put above an entry. `values` are its translations, or None if some are a person's."""
    doubt = max((outcome.doubt for outcome in outcomes), key=len, default="")
    lines = wrap(f"{REVIEW_NOTE} {doubt}", COMMENT_WIDTH) if doubt else []
    if values is None:
        return lines
    origin = next((name for name in _SOURCES if any(each.origin == name for each in outcomes)), "model")
    is_mixed = origin != "memory" and any(each.has_approved for each in outcomes)
    return [*lines, f"dragoman: From {_MIXED if is_mixed else _SOURCES[origin]} ({_checksum(entry, values, lines)})."]


def our_notes(catalogue: Catalogue, entry: polib.POEntry, place: Lines) -> Notes | None:
    """Return our comments on an entry, if it and they are still as we wrote them."""
    lines = range(extent(catalogue, place).start, place.first) if entry.fuzzy else range(0)
    comments = [catalogue.lines[index].lstrip("\ufeff#").strip() for index in lines]
    for last, comment in enumerate(comments):
        if filled := _FILLED.fullmatch(comment):
            first = next((index for index in range(last) if comments[index].startswith(REVIEW_NOTE)), last)
            if filled[2] == _checksum(entry, translations_of(entry), comments[first:last]):
                return Notes(lines[first : last + 1], "memory" in filled[1])
    return None


def _checksum(entry: polib.POEntry, values: list[str], notes: list[str]) -> str:
    parts = entry.msgid, *values, "".join("".join(notes).split())  # A tool may wrap comments anew.
    return format(zlib.crc32("\0".join(parts).encode()), "08x")
