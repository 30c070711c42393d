"""The description of a kind of span, which each other file of this folder gives."""

from typing import Literal, NamedTuple

SpanRole = Literal["variable", "literal", "symbol", "tag"]
"""A variable, which a program fills in, and a literal become placeholders, which the model reads as words. A symbol,
such as an emoji, and a tag are taken out. A variable or a tag that the model makes up is deleted; other spans stay."""


class SpanKind(NamedTuple):
    """A kind of span: how to find one, and what becomes of it."""

    role: SpanRole
    # A verbose pattern for `regex`, so escape # and spaces. To keep time linear, bound each repetition, or anchor it at
    # the start of a word.
    pattern: str
    # A prefilter: text with no clue isn't searched. A key is the inside of a character class, and its value a pattern
    # for `re` that must follow that character, or "" for anything. A hashtag's clues would be {"#": r"\w"}.
    clues: dict[str, str]
