"""Segments, which are the stretches of a document's text that are translated as one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Generic, NamedTuple

from dragoman.documents.codes import Fragment, Payload
from dragoman.documents.sizes import SizeLimit
from dragoman.results import Origin
from dragoman.text.plurals import TargetForm
from dragoman.warnings import TranslationWarning, WarningKind

REVIEW_NOTE = "dragoman: Needs review."
EARLIER_NOTE = "dragoman: Earlier, “{}” was translated as “{}”."


class State(StrEnum):
    """A segment's state says what has become of it, and so what `render` writes in its place."""

    NEW = "new"  # It hasn't been translated yet. The source is written.
    SKIPPED = "skipped"  # It has no words to translate. The source is written.
    KEPT = "kept"  # The file has a translation of it already, which stays.
    TRANSLATED = "translated"  # The target is written.
    UNCHANGED = "unchanged"  # Its translation equals its source, which stays exactly as the file has it.
    FAILED = "failed"  # Its translation lost or repeated an inline code. The source is written.


class Message(NamedTuple, Generic[Payload]):
    """A message is a segment that its file holds as one string, which is how a memory and a reviewer know it."""

    typed: str  # The source as its author typed it, with its variables and markup.
    # It turns a translated fragment into the string that the file is to hold.
    write: Callable[[Fragment[Payload]], str]
    may_hold: Callable[[str], bool]  # It tells whether the file could hold a string just as it is.
    # It tells whether a string has other placeholders than the source, so that it would break the program.
    breaks_program: Callable[[str], bool] = lambda translation: False


class Provenance(NamedTuple):
    """A translation's provenance says how it was made, for the formats that can record that."""

    origin: Origin = "model"
    similarity: int = 0  # The mean similarity of its sentences' matches, from 0 to 100.
    doubt: str = ""  # Why it needs review. It is empty if it doesn't.
    has_approved: bool = False  # At least one of its sentences is from a memory.
    is_approved: bool = False  # A person has approved all of it for this segment, so it isn't marked as unreviewed.
    replaces_person: bool = False  # A person may have written the translation that it replaces, which stays as a note.


_NO_PROVENANCE = Provenance()


class FileMark(StrEnum):
    """A file's mark is what the file itself says about one of its translations."""

    NONE = "none"  # Its format has no review state.
    APPROVED = "approved"  # As is a PO entry that isn't fuzzy.
    UNREVIEWED = "unreviewed"
    OURS = "ours"  # It is unreviewed, and the checksum that release 778c690 put beside it shows it to be untouched.


class EarlierTranslation(NamedTuple):
    """An earlier translation is one that a file of keys holds already for a segment."""

    text: str  # A message as it was typed. Any other text is coded with its source's markers.
    mark: FileMark = FileMark.NONE
    has_approved: bool = False  # The mark is OURS, and says that some of the text came from a memory.


@dataclass(frozen=True, slots=True)
class Segment(Generic[Payload]):
    """A segment is a paragraph, a cue, a message or the like, with its state and its translation."""

    # These come from the format.
    line: int
    source: Fragment[Payload] = field(default_factory=list)
    offset: int = 0  # It orders the segments of one line, in a format that extracts them out of order.
    context: str = ""  # Such as gettext's msgctxt.
    key: str = ""  # What tells it from the file's other segments, in the formats that have keys.
    name: str = ""  # Its key as people write it, such as `menu.open`.
    message: Message[Payload] | None = None
    forms: tuple[TargetForm, ...] = ()  # The plural form that it is to become, if it is one that shows its number.
    limits: tuple[SizeLimit, ...] = ()
    earlier: EarlierTranslation | None = None
    warnings: tuple[TranslationWarning, ...] = ()  # They apply unless its translation is approved as it stands.
    # These are set by `documents.extract`, unless the format has set them.
    id: str = ""
    state: State = State.NEW
    # These are set when it is translated.
    target: Fragment[Payload] = field(default_factory=list)  # It is empty unless the state is TRANSLATED.
    provenance: Provenance = _NO_PROVENANCE

    @property
    def position(self) -> tuple[int, int]:
        """Return what sorts segments into the order of their file."""
        return self.line, self.offset

    @property
    def text(self) -> str:
        """Return the source without its inline codes."""
        return "".join(part for part in self.source if isinstance(part, str))

    @property
    def is_translated(self) -> bool:
        return self.state is State.TRANSLATED

    @property
    def was_attempted(self) -> bool:
        """Tell whether a translation was made for the segment, even one that failed or that equals its source."""
        return self.state in (State.TRANSLATED, State.UNCHANGED, State.FAILED)

    @property
    def size_warnings(self) -> list[TranslationWarning]:
        """Return a warning of the first limit that the translation passes, if it passes any."""
        for limit in self.limits:
            if not limit.allows(self.target_or_source):
                return [TranslationWarning(WarningKind.TOO_WIDE, limit.describe_excess(self.target_or_source))]
        return []

    @property
    def target_or_source(self) -> Fragment[Payload]:
        """Return the target if the segment is translated, and otherwise the source."""
        if self.is_translated:
            return self.target
        return self.source


def message_text(segment: Segment[Payload]) -> str:
    """Return the string that the file is to hold for a segment that is a `Message`."""
    assert segment.message
    if segment.state is State.TRANSLATED:
        return segment.message.write(segment.target)
    if segment.state is State.KEPT:
        assert segment.earlier
        return segment.earlier.text
    return segment.message.typed


def initialize_segments(segments: list[Segment[Payload]]) -> list[Segment[Payload]]:
    """Give the segments of a file their ids and their first states, unless their format has done so."""
    if all(segment.id for segment in segments):
        return segments
    ids = make_ids(segment.key or segment.text for segment in segments)
    return [
        replace(segment, id=segment_id, state=first_state(segment.earlier))
        for segment, segment_id in zip(segments, ids, strict=True)
    ]


def make_ids(keys: Iterable[str]) -> list[str]:
    """Return the ids of a file's segments, given the key of each, or its text if it has no key.

    An id stays the same when other segments are added, removed or moved. Equal keys are numbered in the file's order.
    """
    occurrences: dict[str, int] = {}
    ids = []
    for key in keys:
        occurrences[key] = occurrences.get(key, 0) + 1
        ids.append(f"{key}-{occurrences[key]}")
    return ids


def first_state(earlier: EarlierTranslation | None) -> State:
    return State.KEPT if earlier else State.NEW
