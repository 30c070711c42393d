"""The key of a review file's row, and the names of its columns.

Each row has a key, which holds its sentence's review place (an id; see `places`), checksums of what the row showed, and
its translation's origin and confidence. So any tool that keeps the key will do, and an edited row can be told from an
unedited row.

A row that the page's editor wrote is settled, until someone changes it. The editor has already given each edit to the
rows that it should reach, so settled rows don't change each other.
"""

import re
import zlib
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self, cast

from dragoman.results import Origin
from dragoman.text.lines import tidy

APPROVED = "Approved"
CONFIDENCE = "Confidence"
CONTEXT = "Context"
KEY = "Row key"
LINE = "Line"
REASONS = "Reasons"
# These columns describe a sentence. A person has no need to change them, and a key has their checksum.
DETAIL_COLUMNS = (
    "File",
    LINE,
    "Review",
    CONFIDENCE,
    CONTEXT,
    REASONS,
    "Origin",
    "Similarity",
    "Nearest match",
    "Its translation",
)
MIXED_PLACES = "Place"  # The heading of the `LINE` column in a sheet that has both lines and slides, say.
# These headings stand for a column of another name. "Warnings" is in review files of release 778c690.
_OTHER_HEADINGS = {"paragraph": LINE, "slide": LINE, MIXED_PLACES.casefold(): LINE, "warnings": REASONS}
XLIFF_CONTEXT = "x-msgctxt"  # The `context-type` under which an XLIFF review file has a row's context.
DOCUMENT_DIGITS = 8  # A review place begins with this many hex digits for its document, and as many for its segment.

CarriedState = Literal["", "approved", "confirmed", "corrected", "rejected", "joined"]
"""What a person made of a row's sentence in an earlier review file, which the row carries on.

The first three are all approved. A `confirmed` row was approved unchanged while it was marked, so the checks leave it
alone. A `corrected` row fails a check, and waits for someone to confirm it.
"""

_ROW_KEY = re.compile(
    r"""
    row
    -(?P<place> [0-9a-f]{16} \. \d{1,7} )
    -(?P<target> [0-9a-f]{8} )
    -(?P<draft> (?:model|guided|memory) - \d{1,3} - [01] )
    (?: -(?P<source> [0-9a-f]{8} ) (?P<details> [0-9a-f]{8} ) )?
    (?: -(?P<carried> approved|confirmed|corrected|rejected|joined ) )?
    (?: -settled-(?P<settled> [0-9a-f]{8} ) )?
    """,
    re.VERBOSE,
)
_NOT_PRINTED = re.compile(r"[\s\x00-\x1f\ufffe\uffff]")


class Draft(NamedTuple):
    """A draft says how to judge a row that holds only at its own place, and is no approved pair for other texts."""

    origin: Origin
    confidence: int
    review: bool
    is_rejected: bool = False  # The reviewer has said that it isn't approved, or has emptied its whole paragraph.
    is_joined: bool = False  # The reviewer has emptied it or a row near it, so its text may not be its own source's.
    explanation: str = ""  # The reasons that the row showed. A row's key doesn't have them.

    def __str__(self) -> str:
        text = f"{self.origin}-{self.confidence}-{self.review:d}"
        if self.is_rejected:
            text += "-rejected"
        if self.is_joined:
            text += "-joined"
        if self.explanation:
            text += f" {self.explanation}"
        return text

    @classmethod
    def parse(cls, text: str) -> Self:
        state, _, explanation = text.partition(" ")
        origin, confidence, review, *flags = state.split("-")
        return cls(
            origin=cast(Origin, origin),
            confidence=min(100, int(confidence)),
            review=review == "1",
            is_rejected="rejected" in flags,
            is_joined="joined" in flags,
            explanation=explanation,
        )

    @property
    def note_start(self) -> str:
        """Return what the row's note in XLIFF says before any reasons."""
        text = f"Confidence {self.confidence}. Origin: {self.origin}."
        if self.review:
            return f"Needs review. {text}"
        return text

    @property
    def is_untouched(self) -> bool:
        return not self.is_rejected and not self.is_joined


class RowKey(NamedTuple):
    """A row's key records what the row was when it was written."""

    place: str
    target_checksum: str
    draft: Draft
    # The keys of release 778c690 end here.
    source_checksum: str = ""
    details_checksum: str = ""  # It is of what the row says about its sentence, such as the reasons.
    carried: CarriedState = ""
    settled_checksum: str = ""  # Of the translation that the row had when it left the editor.

    def __str__(self) -> str:
        text = f"row-{self.place}-{self.target_checksum}-{self.draft}-{self.source_checksum}{self.details_checksum}"
        if self.carried:
            text += f"-{self.carried}"
        if self.settled_checksum:
            text += f"-settled-{self.settled_checksum}"
        return text

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return the key that a cell or an id holds, or None if it holds none."""
        match = _ROW_KEY.fullmatch(text.strip())
        if not match:
            return None
        parts = match.groupdict(default="")
        return cls(
            place=parts["place"],
            target_checksum=parts["target"],
            draft=Draft.parse(parts["draft"]),
            source_checksum=parts["source"],
            details_checksum=parts["details"],
            carried=cast(CarriedState, parts["carried"]),
            settled_checksum=parts["settled"],
        )


def column_name(heading: str) -> str:
    """Return the name of the column that a heading stands for."""
    heading = heading.strip()
    return _OTHER_HEADINGS.get(heading.casefold(), heading)


def text_checksum(text: str) -> str:
    """Return a checksum that an editor's changes to line ends and spaces leave alone."""
    return f"{zlib.crc32(tidy(text).encode()):08x}"


def printed_checksum(texts: Iterable[str]) -> str:
    """Return a checksum of some texts without their spaces and control characters, which tools alter or drop."""
    return text_checksum(_NOT_PRINTED.sub("", "".join(texts)))
