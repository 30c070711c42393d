"""The key of a review file's row, and the names of its columns.

Each row has a key, which holds its sentence's place, a checksum of the translation that was shown, and how that was
made. So any tool that keeps the key will do, and a row that has changed can be told from one that hasn't.
"""

import re
import zlib
from typing import Literal, NamedTuple, Self, cast

from dragoman.text.lines import tidy

Origin = Literal["model", "guided", "memory"]
"""A translation is the model's own, or the model's as guided by near matches, or an approved one from a memory."""

APPROVED, CONFIDENCE, CONTEXT, KEY = "Approved", "Confidence", "Context", "Row key"
DOCUMENT_DIGITS = 8  # With which a place begins. As many again tell its text from the document's others.
XLIFF_CONTEXT = "x-msgctxt"

ROW_KEY = re.compile(r"row-([0-9a-f]{16}\.\d{1,7})-([0-9a-f]{8})-((?:model|guided|memory)-\d{1,3}-[01])")


class Draft(NamedTuple):
    """A draft is what was said of a translation when it was written to a review file."""

    origin: Origin
    confidence: int
    review: bool
    is_rejected: bool = False  # The person has said that it isn't approved.

    def __str__(self) -> str:
        return f"{self.origin}-{self.confidence}-{self.review:d}" + "-rejected" * self.is_rejected

    @classmethod
    def parse(cls, text: str) -> Self:
        origin, confidence, review, *rejected = text.split("-")
        return cls(cast(Origin, origin), min(100, int(confidence)), review == "1", bool(rejected))


def row_key(place: str, target: str, draft: Draft) -> str:
    return f"row-{place}-{checksum(target)}-{draft}"


def is_row_key(text: str) -> bool:
    return bool(ROW_KEY.fullmatch(text))


def checksum(text: str) -> str:
    """Return a checksum that an editor's changes to line ends and spaces leave alone."""
    return f"{zlib.crc32(tidy(text).encode()):08x}"
