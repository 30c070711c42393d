"""A text to translate, with what its document knows about it."""

from typing import NamedTuple

from dragoman.memory.memory import Memory
from dragoman.protect.counts import Field
from dragoman.text.plurals import TargetForm


class SourceText(NamedTuple):
    """A source text is a line, paragraph or message to translate, with what tells it from an equal text elsewhere."""

    text: str
    context: str = ""  # Such as gettext's msgctxt.
    place: str = ""  # Its review place: the id by which a review file knows this text of this document.
    memory: Memory | None = None  # If it is set, it is asked in place of the translator's memory.
    fields: tuple[Field, ...] = ()  # The variables that its markers stand for.
    forms: tuple[TargetForm, ...] = ()  # The plural form that it is to become. Nested plurals give it several.

    @classmethod
    def of(cls, text: "str | SourceText") -> "SourceText":
        if isinstance(text, SourceText):
            return text
        return cls(text)
