"""What is kept of a page beside its segments."""

from typing import NamedTuple

from dragoman.documents.html.tokens import Token
from dragoman.text.encodings import DecodedText


class AttributePlace(NamedTuple):
    token_index: int
    name: str


class HtmlSkeleton(NamedTuple):
    decoded: DecodedText
    declared_encoding: str | None
    is_ascii_only: bool  # A browser may read the page in another encoding, so what is added must mean the same in any.
    line_end: str | None  # None unless all lines end alike.
    tokens: list[Token]
    # Where each segment comes from: an attribute, or a range of tokens. The attributes are first, as a run's codes are
    # written with their attributes translated.
    attributes: list[AttributePlace]
    runs: list[range]
