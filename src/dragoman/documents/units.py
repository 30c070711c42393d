"""What a format's `extract` takes and gives."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.review.keys import Origin
from dragoman.text.languages import language_code, same_language
from dragoman.warnings import TranslationWarning

REVIEW_NOTE = "dragoman: Needs review."
EARLIER_NOTE = "dragoman: Earlier, “{}” was translated as “{}”."

Payload = TypeVar("Payload")
Skeleton = TypeVar("Skeleton")
CodeRole = Literal["open", "close", "point", "note", "word", "line end", "wrap", "divider", "verbatim"]
"""A code's role is the opening or closing tag of a pair; a point, such as an image; a note, such as a footnote's mark,
which stays after its word; a word, such as a field, which is read as part of the sentence; a wrap, which is a line
break within a sentence; a divider, which ends one; or a line end, which may be either. A verbatim code is a
whole approved translation of a unit's `Message`."""
_BREAKS = ("line end", "wrap", "divider")


class InputFile(NamedTuple):
    content: bytes
    name: str  # For messages.
    format: str
    source: str  # The languages that it is to be translated from and to.
    target: str
    earlier: "InputFile | None" = None  # For a bilingual format: the file that the result replaces, to be kept whole.
    encoding: str | None = None  # It overrules what the file declares, but not a byte-order mark.


def is_other_language(declared: str | None, own: str) -> bool:
    return bool(declared and own != "und" and not same_language(language_code(declared), own))


def has_languages(file: InputFile, source: str | None, target: str | None) -> bool:
    """Tell whether translations that declare these languages are in the direction that a file is translated in."""
    return not (is_other_language(source, file.source) or is_other_language(target, file.target))


def check_language(file: InputFile, declared: str | None) -> None:
    """Refuse to merge the translations of a file that has another target language."""
    if is_other_language(declared, file.target):
        raise DragomanError(
            f"{file.name} holds translations into {declared}, not {file.target}. Give -o another name, or add "
            "--force to replace it."
        )


class Code(NamedTuple, Generic[Payload]):
    """An inline code is a tag, a field or a line break within a unit's text."""

    role: CodeRole
    payload: Payload  # What the format wants back.
    name: object = None  # What an opening and a closing code have in common.
    keeps_order: bool = False  # It is or holds a variable such as %s, which can't change places with another.
    text: str = ""  # What a reader sees of it, such as a variable's name. Formatting has none.


Pieces = list[str | Code[Payload]]
Translations = Sequence[Pieces[Payload] | None]
"""What `merge` is given: the new pieces of each unit, or None for one that stays as it is."""


def readable(pieces: Pieces[Payload]) -> str:
    """Return a unit's text as a person would read it: with its fields, and without its formatting."""
    parts = (each if isinstance(each, str) else each.text or " " * (each.role in _BREAKS) for each in pieces)
    return re.sub("  +", " ", "".join(parts)).strip()


class Message(NamedTuple, Generic[Payload]):
    """A message is a unit that its file holds as one string, which is how a memory and a reviewer know it."""

    typed: str
    written: Callable[[Pieces[Payload]], str]  # It gives a translation as the file would hold it.
    may_hold: Callable[[str], bool]  # It tells whether the file could hold a translation just as it is.


def message_text(unit: "Unit[Payload]", pieces: Pieces[Payload] | None) -> str:
    """Return what a message's place is to hold: its translation, or else its earlier one, or else its source."""
    assert unit.message
    if unit.earlier_fill and not unit.outcome:
        return unit.earlier_fill.text
    return unit.message.written(pieces) if pieces else unit.message.typed


class Outcome(NamedTuple):
    """An outcome says how a unit was translated, for the formats that can record that."""

    origin: Origin = "model"
    similarity: int = 0  # Of its matches, from 0 to 100.
    doubt: str = ""  # Why it needs review, if it does.
    has_approved: bool = False  # At least one of its sentences is from a memory.


class Fill(NamedTuple):
    """A fill is a translation that we wrote into a bilingual file, and that nobody has touched since."""

    text: str
    has_approved: bool
    is_surely_ours: bool = True  # Otherwise its format can't say, and only a review file that showed this text can.


@dataclass(slots=True)
class Unit(Generic[Payload]):
    """A unit is a stretch of text that is translated as one, such as a paragraph, a cue or a message."""

    line: int
    pieces: Pieces[Payload] = field(default_factory=list)
    context: str = ""
    key: str = ""  # In a bilingual file, whose units come and go: what tells it from the others.
    message: Message[Payload] | None = None
    earlier_fill: Fill | None = None  # It stays, unless the unit gets an outcome.
    warnings: tuple[TranslationWarning, ...] = ()  # Those that hold unless its translation is approved as it stands.
    outcome: Outcome | None = None  # It is set before `merge`.

    @property
    def text(self) -> str:
        return "".join(piece for piece in self.pieces if isinstance(piece, str))


class DocumentWarning(NamedTuple):
    warning: TranslationWarning
    line: int | None = None  # None for one about the whole document.

    def message(self, name: str) -> str:
        return f"{name}, line {self.line}: {self.warning}" if self.line else self.warning


@dataclass(frozen=True)
class Document(Generic[Payload, Skeleton]):
    """A document is a file taken apart into its units and the skeleton that `merge` puts them back into, once."""

    file: InputFile
    units: list[Unit[Payload]]
    skeleton: Skeleton
    languages: Sequence[tuple[str | None, str | None]] = ()  # Each source and target that the file declares.
    warnings: Sequence[DocumentWarning] = ()
    approved: Sequence[Entry] = ()  # The reviewed translations that it has already.
    all_keys: Sequence[str] = ()  # If its units have keys: one for each text of its input, translated or not.
    kept: int = 0  # The translations that it has already, but for those that are a unit's earlier fill.
