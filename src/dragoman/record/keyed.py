"""The units of a file with keys, in which each translation stands under its source's key."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from dragoman.documents.coded_text import CodedText, with_text
from dragoman.documents.document import Document, Orphan
from dragoman.documents.registry import FORMATS
from dragoman.documents.segments import Segment, State
from dragoman.documents.verifying import read_back
from dragoman.record.entries import RecordEntry, Status, text_hash
from dragoman.record.history import History
from dragoman.record.sequences import line_up
from dragoman.record.units import Changes, Existing, KeptTranslation, SegmentPair, Unit, UnitView, WrittenHashes
from dragoman.text.lines import tidy

_LIST_INDEX = re.compile(r"(?<![^.])\d+(?![^.])")


class KeyedView(UnitView):
    has_keys = True

    def __init__(self, document: Document[Any, Any], is_skipped: Callable[[str], bool] | None = None) -> None:
        self.file = document.file
        self.document = document
        format = FORMATS[document.file.format]
        self._is_bilingual = format.is_bilingual
        self.has_names = format.is_multilingual or not format.is_bilingual
        self.units = []
        self.existing = []
        for segment in self.document.segments:
            self._add_segment(segment, is_skipped=bool(is_skipped and is_skipped(segment.name)))
        for orphan in self.document.orphans:
            self._add_orphan(orphan)

    def place(self, history: History) -> None:
        if not self.has_names:
            self._place_by_source(history.current)
            self._find_shared_marks()
            return
        entries_by_name = defaultdict(list)
        for entry in history.current:
            entries_by_name[entry.name].append(entry)
        for existing in self.existing:
            existing.recorded = entries_by_name.get(existing.name, ())

    def entry_for_other_source(self, existing: Existing, history: History) -> RecordEntry | None:
        in_file = history.file.with_translation(existing.hash)
        if existing.recorded:
            entries = [*in_file, *history.private.with_translation(existing.hash)]
            candidates = [entry for entry in entries if self._is_of_same_unit(entry, existing)]
            candidates += [entry for entry in in_file if self._has_shifted(entry, existing)]
        else:  # Its key or its file may have been renamed.
            candidates = [entry for entry in in_file if self._has_left_its_place(entry, existing)]
            candidates += history.gone.with_translation(existing.hash)
        return candidates[0] if candidates else None

    def can_keep(self, unit: Unit, existing: Existing) -> bool:
        if existing.unit is unit:
            return True
        return with_text(unit.segments[0], existing.text).state is not State.FAILED

    def pairs(self, unit: Unit, kept: KeptTranslation) -> list[SegmentPair]:
        existing = kept(unit)
        if not existing:
            return []
        return [SegmentPair(unit.segments[0], unit.text, existing.text)]

    def apply(self, changes: Changes) -> Document[Any, Any]:
        unapproved_owners = set()
        if self._is_bilingual:
            unapproved_owners = {_mark_owner(unit) for unit in self.units if unit not in changes.approved}
        segments = []
        for unit in self.units:
            (segment,) = unit.segments
            existing = changes.kept.get(unit)
            is_approved = unit in changes.approved
            clears_mark = is_approved and _mark_owner(unit) not in unapproved_owners
            if not existing:
                segments.append(replace(segment, state=State.SKIPPED if unit.is_skipped else State.NEW))
            elif existing.unit is not unit or (clears_mark and existing.is_marked_unreviewed):
                provenance = segment.provenance._replace(is_approved=is_approved)
                segments.append(replace(with_text(segment, existing.text), provenance=provenance))
        removed_ids = {existing.original.id for existing in changes.removed if isinstance(existing.original, Orphan)}
        return replace(self.document.with_segments(segments), removed_orphans=removed_ids)

    def hashes_in(self, output: bytes) -> WrittenHashes:
        translations = {segment.id: segment.earlier for segment in read_back(self.document, output).segments}
        hashes = {}
        for unit in self.units:
            translation = translations.get(unit.segments[0].id)
            if translation:
                hashes[unit] = self._hash(translation.text)
        return WrittenHashes(hashes)

    def _add_segment(self, segment: Segment[Any], is_skipped: bool) -> None:
        text = segment.message.typed if segment.message else CodedText(segment).text
        earlier = segment.earlier
        if not earlier and not text.strip():
            return
        name = segment.name if self.has_names else ""
        unit = Unit(name, segment.line, self._source_hash(text, segment.context), text, (segment,), is_skipped)
        self.units.append(unit)
        if earlier:
            translation = self._hash(earlier.text)
            existing = Existing(name, segment.line, translation, earlier.text, earlier.mark, earlier.has_approved, unit)
            if self._is_bilingual:
                existing.source = unit.source
            self.existing.append(existing)

    def _add_orphan(self, orphan: Orphan) -> None:
        translation = orphan.translation
        existing = Existing(
            name=orphan.name if self.has_names else "",
            line=orphan.line,
            hash=self._hash(translation.text),
            text=translation.text,
            mark=translation.mark,
            has_approved=translation.has_approved,
            comment=orphan.comment,
            must_go=orphan.must_go,
            original=orphan,
        )
        if self._is_bilingual:
            existing.source = self._source_hash(orphan.source, orphan.context)
        self.existing.append(existing)

    def _place_by_source(self, entries: list[RecordEntry]) -> None:
        """Give each translation of a bilingual file an entry with its source. Equal sources keep their order."""
        equals = line_up([existing.source for existing in self.existing], [entry.source for entry in entries]).equals
        for index, entry_index in equals.items():
            self.existing[index].recorded = (entries[entry_index],)

        # A source that was reworded is a new unit here, where the old one stood.
        orphans = {existing.source: existing for existing in self.existing if not existing.unit}
        for gap in line_up([entry.source for entry in entries], [unit.source for unit in self.units]).gaps:
            old_sources = [entries[index].source for index in gap.left]
            replaced = [orphans[source] for source in old_sources if source in orphans]
            for position, unit_index in enumerate(gap.right):
                is_one_for_one = len(replaced) == len(gap.right)
                self.units[unit_index].may_follow = [replaced[position]] if is_one_for_one else replaced

    def _find_shared_marks(self) -> None:
        """Tell each translation whether the record knows of an unapproved one under the same mark."""
        unapproved_owners = set()
        for existing in self.existing:
            if existing.unit and any(entry.status is not Status.APPROVED for entry in existing.recorded):
                unapproved_owners.add(_mark_owner(existing.unit))
        for existing in self.existing:
            if existing.unit:
                existing.has_unapproved_neighbour = _mark_owner(existing.unit) in unapproved_owners

    def _is_of_same_unit(self, entry: RecordEntry, existing: Existing) -> bool:
        if self.has_names:
            return entry.name == existing.name
        return entry.source == existing.source

    def _has_shifted(self, entry: RecordEntry, existing: Existing) -> bool:
        """Tell whether a text is that of another item of its list, which has moved up or down."""
        if not self.has_names or _LIST_INDEX.sub("", entry.name) != _LIST_INDEX.sub("", existing.name):
            return False
        return self._has_left_its_place(entry, existing)

    def _has_left_its_place(self, entry: RecordEntry, existing: Existing) -> bool:
        if self._is_of_same_unit(entry, existing):
            return True
        return not entry.is_past and (entry.name or entry.source, entry.translation) not in self._standing

    @cached_property
    def _standing(self) -> set[tuple[str, str]]:
        """Return the place and the hash of each translation that stands under a unit."""
        return {(existing.name or existing.source, existing.hash) for existing in self.existing if existing.unit}

    def _source_hash(self, text: str, context: str) -> str:
        if context:
            text = f"{context}\0{text}"
        return self._hash(text)

    def _hash(self, text: str) -> str:
        """Return the hash of a text. A message's spaces count, but tools indent and wrap XLIFF as they please."""
        if self.document.file.format == "xliff":
            text = tidy(text)
        return text_hash(text)


def _mark_owner(unit: Unit) -> tuple[int, str]:
    """Return what a bilingual file puts a unit's mark on. The forms of a plural share one."""
    return unit.line, unit.segments[0].name
