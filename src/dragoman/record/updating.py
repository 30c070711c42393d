"""Carry out a plan: prepare its document for the translator, and then make the new file and its record."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dragoman.documents import render
from dragoman.documents.coded_text import with_text
from dragoman.documents.document import Document
from dragoman.documents.registry import FORMATS
from dragoman.documents.segments import Provenance, Segment, State
from dragoman.record.entries import NO_GUIDANCE, FileRecord, RecordEntry, Status, bytes_hash
from dragoman.record.plan import FilePlan
from dragoman.record.prose import SUBTITLE_FORMATS, read_text
from dragoman.record.tracing import Trace
from dragoman.record.units import Changes, Unit, WrittenHashes
from dragoman.translation.document_jobs import needs_translation
from dragoman.warnings import TranslationWarning, WarningKind

_NO_SOURCE = "-"  # No unit has it, so a text with such an entry is always made again.


class UpdatedFile(NamedTuple):
    content: bytes
    entries: list[RecordEntry]


def prepare_document(plan: FilePlan) -> Document[Any, Any]:
    """Return a plan's document with all that it keeps. The segments that are NEW are to be translated."""
    changes = Changes(removed=[trace.existing for trace in plan.removed if not _stays_as_note(trace, plan)])
    for unit, kept in plan.kept.items():
        if unit not in plan.corrected:
            changes.kept[unit] = kept.existing
        if kept.entry.status is Status.APPROVED:
            changes.approved.add(unit)
    document = plan.view.apply(changes)

    segments = {segment.id: segment for segment in document.segments}
    changed = []
    for unit in plan.corrected:
        provenance = Provenance(origin="memory", is_approved=unit in changes.approved)
        for segment in unit.segments:
            changed.append(replace(with_text(segment, plan.corrections[segment.id]), provenance=provenance))
    for unit in plan.units_to_translate:
        changed += [_with_reasons(segments[segment.id], unit, plan) for segment in unit.segments]
    return document.with_segments(changed)


def count_new_texts(document: Document[Any, Any]) -> int:
    """Return how many segments of a prepared document need a translator."""
    languages = (document.file.source, document.file.target)
    new_segments = [segment for segment in document.segments if segment.state is State.NEW]
    return len([segment for segment in new_segments if needs_translation(segment, languages)])


def may_lose_other_text(plan: FilePlan, content: bytes) -> bool:
    """Tell whether the earlier file has words, outside the units that the record sees, that the new one lacks."""
    earlier = plan.file.earlier
    if not earlier:
        return False
    if plan.view.has_keys:
        return any(trace.existing.comment for trace in plan.removed)
    if FORMATS[plan.file.format].is_archive:
        return True
    words = _count_words(read_text(earlier.content, plan.file)) - _count_words(read_text(content, plan.file))
    corrected = [plan.kept[unit] for unit in plan.corrected]
    for trace in (*plan.predecessors.values(), *plan.removed, *corrected):
        words -= _count_words(trace.existing.text)
    return any(not word.isdigit() or plan.file.format in SUBTITLE_FORMATS for word in words)


def _count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def has_only_kept_units(plan: FilePlan) -> bool:
    """Tell whether each of a file's translations stays where it is, and no other is added."""
    kept = [plan.kept[unit].existing for unit in plan.view.units if unit in plan.kept]
    return len(kept) == len(plan.view.units) and kept == plan.view.existing and not plan.corrected


def hash_archive(plan: FilePlan) -> str:
    """Return a hash of a whole source file if it is an archive, whose layout can't be compared in any other way."""
    if not FORMATS[plan.file.format].is_archive:
        return ""
    return bytes_hash(plan.file.content)


def make_record(plan: FilePlan, source: str, entries: list[RecordEntry]) -> FileRecord:
    """Return the record that a file has once its plan is carried out."""
    return FileRecord(source, plan.file.target, entries, hash_archive(plan))


def finish_file(plan: FilePlan, document: Document[Any, Any]) -> UpdatedFile:
    """Render a plan's translated document, and return it with the entries that describe it."""
    content = render(document)
    earlier = plan.file.earlier
    if earlier and (content == earlier.content or _may_stay(plan, content)):
        content = earlier.content
        written = WrittenHashes({existing.unit: existing.hash for existing in plan.view.existing if existing.unit})
    else:
        written = plan.view.hashes_in(content)

    doubted_ids = {segment.id for segment in document.segments if segment.provenance.doubt}
    entries = []
    for unit in plan.view.units:
        if unit in written.of_units:
            entries.append(_entry_of(unit, written.of_units[unit], plan, doubted_ids))
    entries += [trace.entry for trace in plan.staying if trace.is_recorded]
    return UpdatedFile(content, _with_history(entries, [*plan.history.entries, *_unmatched_entries(plan, written)]))


def _may_stay(plan: FilePlan, content: bytes) -> bool:
    """Tell whether the earlier file differs from a newly rendered one only in what people are free to change."""
    if plan.history.archive_hash and plan.history.archive_hash == hash_archive(plan):
        return has_only_kept_units(plan) or _has_same_texts(plan, content)
    return has_only_kept_units(plan) and plan.view.is_equivalent(content)


def _has_same_texts(plan: FilePlan, content: bytes) -> bool:
    """Tell whether each unit either keeps its translation, or was translated again with the same result."""
    if [existing.unit for existing in plan.view.existing] != plan.view.units:
        return False
    new_hashes = plan.view.hashes_in(content).of_units
    for unit, existing in zip(plan.view.units, plan.view.existing, strict=True):
        is_kept = unit in plan.kept and plan.kept[unit].existing is existing and unit not in plan.corrected
        if not is_kept and new_hashes.get(unit) != existing.hash:
            return False
    return True


def _stays_as_note(removed: Trace, plan: FilePlan) -> bool:
    """Tell whether a bilingual file is to quote a person's translation in the unit that has taken its id."""
    return FORMATS[plan.file.format].is_bilingual and removed.existing.must_go and not removed.entry.is_machine


def _with_reasons(segment: Segment[Any], unit: Unit, plan: FilePlan) -> Segment[Any]:
    """Tell a segment why its new translation will need review, and whether it replaces a person's."""
    predecessor = plan.predecessors.get(unit)
    if predecessor and predecessor.existing.unit is unit and not predecessor.entry.is_machine:
        segment = replace(segment, provenance=Provenance(replaces_person=True))
    if unit in plan.replacing_persons:
        segment = replace(segment, warnings=(*segment.warnings, TranslationWarning(WarningKind.REPLACES_PERSON)))
    return segment


def _entry_of(unit: Unit, translation: str, plan: FilePlan, doubted_ids: set[str]) -> RecordEntry:
    if unit in plan.kept:
        entry = plan.kept[unit].entry
        if entry.translation == translation:
            return entry
        return entry._replace(translation=translation)
    needs_review = any(segment.id in doubted_ids for segment in unit.segments)
    if not unit.segments:  # Such as front matter, which a person had translated and is now the source's again.
        needs_review = unit in plan.replacing_persons
    guidance = plan.guidance.get(unit, NO_GUIDANCE)
    replaces_person = needs_review and unit in plan.replacing_persons
    return RecordEntry(unit.name, unit.source, translation, Status.MACHINE, guidance, needs_review, replaces_person)


def _unmatched_entries(plan: FilePlan, written: WrittenHashes) -> list[RecordEntry]:
    """Return entries for written texts that have no unit, so that they are never taken for a person's."""
    if not written.others:
        return []
    kept = {trace.entry.translation: trace.entry for trace in plan.kept.values()}
    return [kept.get(text) or RecordEntry("", _NO_SOURCE, text, Status.MACHINE) for text in written.others]


def _with_history(entries: list[RecordEntry], old_entries: Sequence[RecordEntry]) -> list[RecordEntry]:
    """Add the old entries that no longer hold. Each stays where it stood, so that the lock's diff is small."""
    if entries == old_entries:
        return entries
    indices_by_identity: dict[tuple[str, str, str], deque[int]] = defaultdict(deque)
    index_by_name = {}
    for index, entry in enumerate(entries):
        indices_by_identity[entry.identity].append(index)
        if entry.name:
            index_by_name[entry.name] = index

    # A paragraph has no name, so its past texts must stay in its place, even those that another paragraph has now.
    seen = {entry.identity for entry in entries if entry.name}
    past_after: dict[int, list[RecordEntry]] = defaultdict(list)
    anchor = -1  # The index of the new entry that the old entries at hand follow.
    for old in old_entries:
        if not old.is_past and indices_by_identity.get(old.identity):
            anchor = indices_by_identity[old.identity].popleft()
        elif old.identity not in seen:
            seen.add(old.identity)
            anchor = index_by_name.get(old.name, anchor)
            past_after[anchor].append(old._replace(is_past=True))

    merged = list(past_after[-1])
    for index, entry in enumerate(entries):
        merged.append(entry)
        merged += past_after.get(index, ())
    return merged
