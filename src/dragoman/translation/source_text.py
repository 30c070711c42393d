"""A text to translate, with what its document knows about it."""

from typing import NamedTuple

from dragoman.memory.memory import Memory


class SourceText(NamedTuple):
    """A source text is a line, paragraph or message to translate, with what a memory needs to look it up."""

    text: str
    context: str = ""  # Such as gettext's msgctxt.
    place: str = ""  # Its review place: the id by which a review file knows this text of this document.
    memory: Memory | None = None  # If it is set, it is asked in place of the translator's memory.

    @classmethod
    def of(cls, text: "str | SourceText") -> "SourceText":
        if isinstance(text, SourceText):
            return text
        return cls(text)
