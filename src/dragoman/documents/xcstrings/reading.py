"""Make segments of the entries of a string catalogue."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dragoman.documents.date_patterns import is_date_pattern
from dragoman.documents.document import InputFile, Orphan
from dragoman.documents.segments import EarlierTranslation, FileMark, Segment, first_state
from dragoman.documents.xcstrings.messages import read_slot
from dragoman.documents.xcstrings.slots import Filling, Slot, plan_filling
from dragoman.formats.pairs import Entry
from dragoman.formats.xcstrings.catalogue import Catalogue, localizations_of
from dragoman.formats.xcstrings.localizations import (
    Leaf,
    LeafPath,
    has_text,
    leaves_of,
    name_of,
    plural_category,
    source_of,
)
from dragoman.formats.xcstrings.patching import JsonObject
from dragoman.warnings import TranslationWarning, WarningKind

_PLURAL_WARNINGS = (TranslationWarning(WarningKind.PLURAL_FORMS),)


class WantedString(NamedTuple):
    """A wanted string is an entry of the catalogue that is for translation."""

    key: str
    source: JsonObject
    filling: Filling
    segment_indices: range  # For each of its slots, the index in `Document.segments`.


@dataclass(frozen=True)
class CatalogueSkeleton:
    catalogue: Catalogue  # The input or, if there is an earlier file, that file.
    entries: dict[str, JsonObject]  # Its entries, as the input has updated them.
    language: str  # The target language, as the file spells it.
    strings: list[WantedString] = field(default_factory=list)
    dropped: dict[str, set[str]] = field(default_factory=dict)  # For each key that the input lacks, its orphans' ids.


class EntryReader:
    """A reader gathers the parts of a document, an entry at a time."""

    def __init__(self, file: InputFile, source: Catalogue, skeleton: CatalogueSkeleton) -> None:
        self._file = file
        self._source = source
        self.skeleton = skeleton
        self.segments: list[Segment[str]] = []
        self.orphans: list[Orphan] = []
        self.approved: list[Entry] = []
        self.keys_without_text: list[str] = []
        self.untranslated_keys: list[str] = []
        self.kept_count = 0

    def read_entry(self, key: str) -> None:
        entry = self.skeleton.entries[key]
        target = localizations_of(entry).get(self.skeleton.language, {})
        if key not in self._source.entries:
            self._add_dropped(key, target)
            return

        source = source_of(key, entry, self._source.source_language)
        filling = plan_filling(key, source, target, self._file.target, self._file.recorded_names)
        self.kept_count += len(filling.translations)
        if entry.get("shouldTranslate") is False:
            return
        is_in_use = entry.get("extractionState") != "stale"  # The app's code no longer has a stale string.
        if not has_text(key, entry, self._source.source_language):
            if is_in_use and not filling.translations:
                self.keys_without_text.append(key)
            return

        segments = [_make_segment(key, slot, filling, self._source.lines[key]) for slot in filling.slots]
        self.approved += _approved_entries(segments)
        has_new_pattern = any(is_date_pattern(slot.source) for slot in filling.slots) and not filling.translations
        if is_in_use and (filling.has_gaps or has_new_pattern):
            self.untranslated_keys.append(key)
        if is_in_use and any(slot.source.strip() for slot in filling.slots):
            self._add_wanted(key, source, filling, segments)

    def _add_wanted(self, key: str, source: JsonObject, filling: Filling, segments: list[Segment[str]]) -> None:
        start = len(self.segments)
        self.segments += segments
        self.skeleton.strings.append(WantedString(key, source, filling, range(start, len(self.segments))))
        self.kept_count -= len([segment for segment in segments if segment.earlier])
        for path, leaf in filling.outdated.items():
            self.orphans.append(self._orphan(key, path, leaf)._replace(must_go=True))

    def _add_dropped(self, key: str, target: JsonObject) -> None:
        orphans = [self._orphan(key, path, leaf) for path, leaf in leaves_of(target).items() if leaf.text.strip()]
        if orphans:
            self.orphans += orphans
            self.skeleton.dropped[key] = {orphan.id for orphan in orphans}
            self.kept_count += len(orphans)

    def _orphan(self, key: str, path: LeafPath, leaf: Leaf) -> Orphan:
        catalogue = self.skeleton.catalogue
        entry = catalogue.entries.get(key, {})
        source = leaves_of(source_of(key, entry, catalogue.source_language)).get(path)
        return Orphan(
            id=repr((key, *path)),
            line=catalogue.lines.get(key, 1),
            name=name_of(key, path),
            translation=_as_earlier(leaf),
            source=source.text if source else "",
        )


def _make_segment(key: str, slot: Slot, filling: Filling, line: int) -> Segment[str]:
    fragment, message = read_slot(slot)
    leaf = filling.translations.get(slot.path)
    earlier = _as_earlier(leaf) if leaf else None
    segment_key = repr((key, *slot.path))
    segment = Segment(
        line=line,
        source=fragment,
        context=slot.context,
        key=segment_key,
        name=name_of(key, slot.path),
        message=message,
        forms=slot.forms,
        earlier=earlier,
        id=segment_key,
        state=first_state(earlier),
    )
    if plural_category(slot.path):
        return replace(segment, warnings=_PLURAL_WARNINGS)
    return segment


def _as_earlier(leaf: Leaf) -> EarlierTranslation:
    return EarlierTranslation(leaf.text, FileMark.APPROVED if leaf.is_reviewed else FileMark.UNREVIEWED)


def _approved_entries(segments: list[Segment[str]]) -> Iterator[Entry]:
    """Yield the reviewed translations, except any that would break the program, as it would be its own exact match."""
    for segment in segments:
        assert segment.message
        earlier = segment.earlier
        if earlier and earlier.mark is FileMark.APPROVED and not segment.message.breaks_program(earlier.text):
            yield Entry(segment.message.typed, earlier.text, segment.context)
