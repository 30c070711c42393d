"""The plan for one file, which `rules.begin_plan` and `deciding.finish_plans` fill in before any model is loaded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from dragoman.documents import extract
from dragoman.documents.document import InputFile
from dragoman.documents.registry import FORMATS
from dragoman.formats.pairs import Entry
from dragoman.record.entries import Guidance, RecordEntry, Status
from dragoman.record.history import History
from dragoman.record.keyed import KeyedView
from dragoman.record.prose import ProseView
from dragoman.record.tracing import Trace
from dragoman.record.units import Existing, SegmentPair, Unit, UnitView
from dragoman.text.languages import spell_tag
from dragoman.warnings import TranslationWarning


class Redo(Enum):
    """Which untouched machine translations are made again, though nothing that bears on them has changed."""

    NONE = auto()
    MARKED = auto()  # A review file's rows need their warnings, which only translating gives.
    ALL = auto()


@dataclass(frozen=True)
class Policy:
    """A policy is what differs between `sync` and `translate`."""

    # In a project, units whose source has gone are removed, and a memory that lacks a pair has lost it. Elsewhere, the
    # memory and the glossary are options of one command, and leaving one out undoes nothing.
    is_project: bool = False
    redo: Redo = Redo.NONE


@dataclass(eq=False)
class FilePlan:
    """A plan says what becomes of each unit and each existing translation. A unit that isn't kept is translated."""

    path: str  # Of the translated file.
    view: UnitView
    history: History
    traces: dict[Existing, Trace] = field(default_factory=dict)
    kept: dict[Unit, Trace] = field(default_factory=dict)  # Each trace's entry is the one that the unit is to have.

    # These are about units that are kept.
    confirmed: set[Unit] = field(default_factory=set)  # A person has just approved them, in a review or by --confirm.
    corrected: set[Unit] = field(default_factory=set)  # They get texts from `corrections`, in place of their own.
    corrections: dict[str, str] = field(default_factory=dict)  # By the ids of segments.
    doubts: dict[Unit, list[TranslationWarning]] = field(default_factory=dict)  # Why they are marked.
    refusals: dict[Unit, list[TranslationWarning]] = field(default_factory=dict)  # Of corrections that don't fit them.

    # These are about units that are translated.
    predecessors: dict[Unit, Trace] = field(default_factory=dict)  # What they had before.
    broken: set[Unit] = field(default_factory=set)  # That had other placeholders than their sources.
    redone: set[Unit] = field(default_factory=set)  # That would have done, but for the policy.
    replacing_persons: set[Unit] = field(default_factory=set)  # A person may have written it, so they are marked.
    guidance: dict[Unit, Guidance] = field(default_factory=dict)
    reviewed_pairs: list[Entry] = field(default_factory=list)  # The approved rows of a review file that they will use.
    confirmed_pairs: list[Entry] = field(default_factory=list)  # Those of them that the reviewer has confirmed.

    # These are the translations whose sources have gone from this file.
    removed: list[Trace] = field(default_factory=list)
    staying: list[Trace] = field(default_factory=list)  # They aren't ours to remove.

    @property
    def file(self) -> InputFile:
        return self.view.file

    @property
    def label(self) -> str:
        """Return what messages call the translation."""
        if FORMATS[self.file.format].is_multilingual:
            return f"{self.path} ({spell_tag(self.file.target)})"
        return self.path

    @property
    def units_to_translate(self) -> list[Unit]:
        return [unit for unit in self.view.units if unit not in self.kept]

    def keep(self, unit: Unit, trace: Trace) -> None:
        entry = trace.entry
        if entry.name != unit.name or entry.source != unit.source:
            trace = trace._replace(entry=entry._replace(name=unit.name, source=unit.source))
        self.kept[unit] = trace

    def give_up(self, unit: Unit) -> None:
        """Have a unit translated, after all."""
        self.predecessors[unit] = self.kept.pop(unit)

    def set_entry(self, unit: Unit, entry: RecordEntry) -> None:
        self.kept[unit] = self.kept[unit]._replace(entry=entry)

    def approve(self, unit: Unit) -> None:
        self.set_entry(unit, RecordEntry(unit.name, unit.source, self.kept[unit].entry.translation, Status.APPROVED))

    def confirm(self, unit: Unit) -> None:
        self.approve(unit)
        self.confirmed.add(unit)

    def pairs(self, unit: Unit) -> list[SegmentPair]:
        """Return a kept unit's segments with their translations, as far as the two can be paired."""
        pairs = self.view.pairs(unit, self._kept_translation)
        if unit in self.corrected:
            return [pair._replace(target=self.corrections[pair.segment.id]) for pair in pairs]
        return pairs

    def _kept_translation(self, unit: Unit) -> Existing | None:
        if unit in self.kept:
            return self.kept[unit].existing
        return None


def with_earlier(file: InputFile, content: bytes | None, name: str) -> InputFile:
    """Return a source with the translation that its output file has, unless that is blank or just a copy of it.

    A multilingual file is its own translation.
    """
    if not content or not content.strip():
        return file
    if content.strip() == file.content.strip() and not FORMATS[file.format].is_multilingual:
        return file
    return file._replace(earlier=InputFile(content, name, file.format, file.source, file.target, site=file.site))


def open_view(file: InputFile, history: History, is_skipped: Callable[[str], bool] | None = None) -> UnitView:
    """Read a source, and the translation at `file.earlier` if there is one."""
    if not FORMATS[file.format].has_keys:
        return ProseView(file)
    recorded_names = {entry.name for entry in history.entries}
    return KeyedView(extract(file._replace(recorded_names=recorded_names)), is_skipped)


def open_view_without_source(translation: InputFile, history: History) -> UnitView:
    """Read a translation whose source file has gone. It has no units."""
    file = translation
    if not FORMATS[file.format].is_bilingual:
        file = translation._replace(source=translation.target, earlier=translation)
    view = open_view(file, history)
    view.units = []
    for existing in view.existing:
        existing.unit = None
    return view
