"""Units and their existing translations, which are how the record sees a document of any format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dragoman.documents.document import Document, InputFile
from dragoman.documents.segments import FileMark, Segment
from dragoman.record.entries import RecordEntry
from dragoman.record.history import History


@dataclass(eq=False, slots=True)
class Unit:
    """A unit is a part of the source that has one entry in the record: a string, or a block of prose."""

    name: str  # As in `RecordEntry`.
    line: int
    source: str  # The hash of its source.
    text: str  # Its source, in the form of `Existing.text`.
    segments: Sequence[Segment[Any]]  # Text that is only copied, such as a block of code, has none.
    is_skipped: bool = False  # The settings say that it is to be copied.
    may_follow: Sequence["Existing"] = ()  # The translations of the sources that it may be a rewording of.
    is_aside: bool = False  # As in `Block`.


@dataclass(eq=False, slots=True)
class Existing:
    """An existing translation is one that the output file has before we write it."""

    name: str
    line: int
    hash: str
    text: str  # As the file has it, for a person to copy back.
    mark: FileMark = FileMark.NONE
    has_approved: bool = False  # The file's own mark says that some of it came from a memory.
    unit: Unit | None = None  # The unit in whose place it stands. None if that is gone, or isn't known.
    source: str = ""  # The hash of the source beside it, in a bilingual file.
    has_unapproved_neighbour: bool = False  # It shares its mark, as plural forms do, with a text that isn't approved.
    comment: str = ""  # What people wrote beside it, if that goes when it goes.
    must_go: bool = False  # It can't stay unless a unit keeps it.
    recorded: Sequence[RecordEntry] = ()  # What the record says stands in its place. A conflict leaves several entries.
    original: object = None  # The block or the orphan that it is.

    @property
    def place(self) -> str:
        """Say where in its file the translation is."""
        return self.name or f"line {self.line}"

    @property
    def is_marked_unreviewed(self) -> bool:
        return self.mark in (FileMark.UNREVIEWED, FileMark.OURS)


KeptTranslation = Callable[[Unit], Existing | None]
"""It returns the translation that a unit keeps, if there is one."""


class WrittenHashes(NamedTuple):
    """The hashes of a rendered file's translations, as they are when it is read again."""

    of_units: dict[Unit, str]
    others: Sequence[str] = ()  # They couldn't be matched with units, as the translation changed the file's structure.


class SegmentPair(NamedTuple):
    """A segment with a translation, both written as a memory or a reviewer has them."""

    segment: Segment[Any]
    source: str
    target: str


@dataclass
class Changes:
    """Changes are what is to be done to a document before its new segments are translated."""

    kept: dict[Unit, Existing] = field(default_factory=dict)  # Each may come from another place, or another file.
    removed: list[Existing] = field(default_factory=list)
    approved: set[Unit] = field(default_factory=set)  # A bilingual file is to mark these as reviewed.


class UnitView(ABC):
    """A view gives the units of a document, and the translations that its output file has."""

    file: InputFile  # Its `earlier` is the output file, if that is there and is to be kept.
    document: Document[Any, Any]
    units: list[Unit]
    existing: list[Existing]
    has_keys: bool
    has_names: bool  # A unit keeps its name when its source changes.

    @abstractmethod
    def place(self, history: History) -> None:
        """Tell each existing translation its unit and its entries. Raise `DragomanError` if that can't be done."""

    @abstractmethod
    def entry_for_other_source(self, existing: Existing, history: History) -> RecordEntry | None:
        """Return an entry which shows that a text was made for another source, and only stands here by accident.

        A person may well give one unit the very words that another has, so not every entry with its hash will do.
        """

    def may_have_come_back(self, existing: Existing, history: History) -> bool:
        """Tell whether a text that no entry explains may still be one of another unit's, and not a correction."""
        return False

    def units_sharing(self, unit: Unit) -> Sequence[Unit]:
        """Return the units that show a unit's segments. Only the cues of one sentence are several."""
        return [unit]

    def is_equivalent(self, output: bytes) -> bool:
        """Tell whether a rendered file says what the earlier one does, in the same structure."""
        return self.file.earlier is not None and output == self.file.earlier.content

    @abstractmethod
    def can_keep(self, unit: Unit, existing: Existing) -> bool:
        """Tell whether a translation can be written in a unit's place with nothing lost."""

    @abstractmethod
    def pairs(self, unit: Unit, kept: KeptTranslation) -> list[SegmentPair]:
        """Return a unit's segments with the translations that they keep, as far as the two can be paired."""

    @abstractmethod
    def apply(self, changes: Changes) -> Document[Any, Any]:
        """Return the document with its kept translations in it. The segments to translate are NEW."""

    @abstractmethod
    def hashes_in(self, output: bytes) -> WrittenHashes:
        """Read a rendered file again, since escaping and wrapping may have changed its texts."""
