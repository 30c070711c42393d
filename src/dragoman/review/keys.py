"""The key of a review file's row, and the names of its columns.

Each row has a key, which holds its sentence's review place (an id; see `places`), a checksum of the translation that
was shown, and that translation's origin and confidence. So any tool that keeps the key will do, and an edited row can
be told from an unedited row.
"""

import re
import zlib
from typing import NamedTuple, Self, cast

from dragoman.results import Origin
from dragoman.text.lines import tidy

APPROVED = "Approved"
CONFIDENCE = "Confidence"
CONTEXT = "Context"
KEY = "Row key"
XLIFF_CONTEXT = "x-msgctxt"  # The `context-type` under which an XLIFF review file has a row's context.
DOCUMENT_DIGITS = 8  # A review place begins with this many hex digits for its document, and as many for its segment.

ROW_KEY = re.compile(
    r"""
    row
    -(?P<place> [0-9a-f]{16} \. \d{1,7} )
    -(?P<checksum> [0-9a-f]{8} )
    -(?P<draft> (?:model|guided|memory) - \d{1,3} - [01] )
    """,
    re.VERBOSE,
)


class Draft(NamedTuple):
    """A draft records the origin and confidence that a translation had when it was written to a review file."""

    origin: Origin
    confidence: int
    review: bool
    is_rejected: bool = False  # The reviewer has said that it isn't approved.

    def __str__(self) -> str:
        text = f"{self.origin}-{self.confidence}-{self.review:d}"
        if self.is_rejected:
            text += "-rejected"
        return text

    @classmethod
    def parse(cls, text: str) -> Self:
        origin, confidence, review, *rejected = text.split("-")
        return cls(cast(Origin, origin), min(100, int(confidence)), review=review == "1", is_rejected=bool(rejected))


def row_key(place: str, target: str, draft: Draft) -> str:
    return f"row-{place}-{text_checksum(target)}-{draft}"


def is_row_key(text: str) -> bool:
    return bool(ROW_KEY.fullmatch(text))


def text_checksum(text: str) -> str:
    """Return a checksum that an editor's changes to line ends and spaces leave alone."""
    return f"{zlib.crc32(tidy(text).encode()):08x}"
