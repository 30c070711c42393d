"""What the editor and the server send each other."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from dragoman.protect.markers import MARKER
from dragoman.protect.spans.variables import has_branches
from dragoman.results import Match, Origin, Reason, TranslatedSentence, Translation
from dragoman.review.checks.spans import find_code
from dragoman.review.keys import CarriedState
from dragoman.review.rows import ReviewRow
from dragoman.server.schemas import LanguagePairRequest, NearestMatch, Reply, UploadRequest

MAX_GUIDES = 64
MAX_TYPED_CHARACTERS = 2000

DownloadKind = Literal["document", "xlsx", "xlf"]


class Draft(Reply):
    """A draft is a translation that no person has touched, with what is known of it."""

    text: str
    confidence: int = Field(ge=0, le=100)
    origin: Origin
    reasons: list[Reason]
    match: NearestMatch | None
    chips: list[str] = []  # Its tags and placeholders, which the editor keeps whole.

    @classmethod
    def of(cls, text: str, judged: TranslatedSentence | Translation, shows_pairs: bool) -> Self:
        return cls(
            text=text,
            confidence=judged.confidence,
            origin=judged.origin,
            reasons=list(judged.reasons),
            match=NearestMatch.of(judged.match, shows_pairs),
            chips=find_chips(text),
        )


def find_chips(text: str) -> list[str]:
    """Return the tags and placeholders of a text."""
    if has_branches(text):  # A person must be able to write within the branches of an ICU message.
        return MARKER.findall(text)
    return find_code(text)


class Row(Reply):
    """A row is one of a review file's, with what the editor needs to show it."""

    segment: int  # The number of its segment, in the order of the document.
    line: int
    place: str
    context: str
    source: str
    source_chips: list[str]
    draft: Draft
    labels: dict[str, str]  # What a reader sees of its markers.
    is_kept: bool  # The file had this translation already.
    can_redraft: bool  # Its source can be translated again without the document.


class ReviewedRow(Reply):
    """A reviewed row is a row as the editor sends it back."""

    number: int  # As the editor shows it.
    segment: int
    line: int
    place: str = Field(pattern=r"^[0-9a-f]{16}\.[0-9]{1,7}$")
    context: str
    source: str
    draft: Draft
    edit: str | None = None  # What a person has written or approved, for this row or an equal one.
    is_confirmed: bool = False

    @property
    def text(self) -> str:
        """Return the translation that the row shows."""
        return self.draft.text if self.edit is None else self.edit

    def as_review_row(self, place_noun: str) -> ReviewRow:
        """Return the row as a review file would have it, once a person had done the same there."""
        draft = self.draft
        match = None
        if draft.match and draft.match.source and draft.match.target:
            match = Match(draft.match.source, draft.match.target, draft.match.similarity, file="")
        sentence = TranslatedSentence(
            source=(0, len(self.source)),
            target=(0, len(draft.text)),
            confidence=draft.confidence,
            reasons=tuple(draft.reasons),
            origin=draft.origin,
            match=match,
        )
        row = ReviewRow(self.line, self.place, self.context, self.source, draft.text, sentence, place_noun=place_noun)
        row = row._replace(is_settled=True)
        if self.edit is None:
            return row
        carried: CarriedState = "confirmed" if self.is_confirmed else "approved"
        return row._replace(target=self.edit.strip(), shown=draft.text, carried=carried)


class EditorLimits(Reply):
    file_mib: int


class Opening(Reply):
    """The first line of a document's reply says how the file was read."""

    source: str
    target: str
    place_noun: str
    segment_count: int


class Block(Reply):
    """Each further line has the rows of the next segments, and says where to begin again if the reply breaks off."""

    rows: list[Row]
    next_segment: int


class Closing(Reply):
    """The last line has what could be known only once all of the document was translated."""

    revised_rows: list[Row]  # All the rows of each segment that has changed.
    warnings: list[str]
    looks_wrapped: bool


class RowsRequest(UploadRequest):
    start: int = Field(0, ge=0)  # The segments before this one have their rows already.


class DownloadRequest(UploadRequest):
    rows: str  # A list of `ReviewedRow`, as JSON. It is parsed once there is memory for it.
    kind: DownloadKind = "document"


class Text(BaseModel):
    source: str
    context: str = ""


class Pair(Text):
    target: str


class GuidedRequest(LanguagePairRequest):
    guides: Annotated[list[Pair], Field(max_length=MAX_GUIDES)] = []  # The nearest rows that a person has confirmed.

    @property
    def texts(self) -> list[str]:
        """Return all the texts that count against the limits of a request."""
        return [guide.source + guide.context + guide.target for guide in self.guides]


class DraftsRequest(GuidedRequest):
    rows: list[Text]
    alternatives: int = Field(0, ge=0)

    @property
    def texts(self) -> list[str]:
        return super().texts + [row.source + row.context for row in self.rows]


class CompletionRequest(GuidedRequest):
    row: Text
    typed: str = Field(max_length=MAX_TYPED_CHARACTERS)

    @property
    def texts(self) -> list[str]:
        return [*super().texts, self.row.source + self.row.context + self.typed]


class CheckRequest(LanguagePairRequest):
    row: Pair


class Term(Reply):
    source: str
    target: str


class Suggestions(Reply):
    drafts: list[Draft]  # The best is first.
    terms: list[Term]


class Completion(Reply):
    rest: str  # What follows the typed text. It is empty if the model has nothing to add.


class Problems(Reply):
    reasons: list[Reason]
