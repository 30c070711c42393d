"""Tell users what a plan keeps and changes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from dragoman.documents.coded_text import CodedText
from dragoman.documents.codes import readable_text
from dragoman.documents.document import DocumentWarning
from dragoman.documents.segments import State
from dragoman.memory.memory import Memory
from dragoman.protect.markers import without_tags
from dragoman.record.entries import RecordEntry, Status
from dragoman.record.plan import FilePlan
from dragoman.record.units import Existing, SegmentPair, Unit
from dragoman.results import Origin, Reason, Translation, to_reasons
from dragoman.review.rows import ReviewRow, whole_row
from dragoman.translation.document_jobs import segment_sources
from dragoman.translation.documents import SegmentReport
from dragoman.warnings import TranslationWarning, WarningKind


@dataclass(frozen=True)
class UnitCounts:
    """Counts of units, which are strings and paragraphs. Text that is only copied, such as code, isn't counted."""

    new: int = 0
    changed: int = 0  # Translated again, or corrected in a review file.
    kept: int = 0  # They stay as they were, even if they have moved.
    removed: int = 0
    review: int = 0  # They are marked for review, whether in this run or before.
    unverified: int = 0  # A person may have written them, and nobody has confirmed them.
    unused: int = 0  # They have no source, and stay because they aren't ours to remove.

    def __add__(self, other: Self) -> Self:
        sums = {field.name: getattr(self, field.name) + getattr(other, field.name) for field in fields(self)}
        return type(self)(**sums)


def count_units(plans: Sequence[FilePlan], entries: Sequence[Sequence[RecordEntry]]) -> list[UnitCounts]:
    """Count the units of each plan, given the entries that its file has once the plan is carried out."""
    reused: set[Existing] = set()
    for plan in plans:
        reused.update(trace.existing for trace in (*plan.kept.values(), *plan.predecessors.values()))

    counts = []
    for plan, file_entries in zip(plans, entries, strict=True):
        units = [unit for unit in plan.view.units if unit.segments]
        changed = [unit for unit in units if _is_changed(unit, plan)]
        new = [unit for unit in units if unit not in plan.kept and unit not in plan.predecessors]
        current = [entry for entry in file_entries if not entry.is_past]
        counts.append(
            UnitCounts(
                new=len(new),
                changed=len(changed),
                kept=len(units) - len(new) - len(changed),
                removed=len([trace for trace in plan.removed if trace.existing not in reused]),
                review=len([entry for entry in current if entry.needs_review]),
                unverified=len([unit for unit in units if _is_unverified(unit, plan)]),
                unused=len(plan.staying),
            )
        )
    return counts


def kept_warnings(plan: FilePlan) -> list[DocumentWarning]:
    """Return the warnings about the units that no translator sees."""
    warnings = []
    for unit, doubts in plan.doubts.items():
        warnings += [DocumentWarning(doubt, unit.line) for doubt in doubts]
    for unit in plan.view.units:
        is_marked = unit in plan.replacing_persons or (unit in plan.kept and plan.kept[unit].entry.replaces_person)
        if is_marked and not unit.segments:
            warnings.append(DocumentWarning(TranslationWarning(WarningKind.REPLACES_PERSON), unit.line))
    return warnings


def kept_reports(plan: FilePlan) -> list[SegmentReport]:
    """Return a report for each segment that keeps its translation."""
    reports = []
    for unit in plan.kept:
        for pair in plan.pairs(unit):
            translation = _as_translation(pair.target, unit, plan)
            source = readable_text(pair.segment.source)
            reports.append(SegmentReport.of(pair.segment.line, source, _readable_target(pair), translation))
    return reports


def kept_rows(plan: FilePlan, units: Sequence[Unit], memory: Memory) -> list[ReviewRow]:
    """Return a row of a review file for each segment of these kept units."""
    if not units:
        return []
    sources = segment_sources(plan.view.document, memory)
    rows = []
    for unit in units:
        for pair in plan.pairs(unit):
            source = sources[pair.segment.id].typed
            translation = _as_translation(pair.target, unit, plan)
            translation = translation.with_warnings(translation.warnings)  # So an unverified row says why it is there.
            row = whole_row(pair.segment.line, source.text, translation, source.place, source.context)
            rows.append(row._replace(segment_id=pair.segment.id))
    return rows


def units_to_confirm(plan: FilePlan) -> list[Unit]:
    """Return the kept units that are marked, and those that are unverified."""
    return [unit for unit, kept in plan.kept.items() if kept.entry.needs_review or _is_unverified(unit, plan)]


def _readable_target(pair: SegmentPair) -> str:
    translated = CodedText(pair.segment).with_translation(pair.target)
    if translated.state is State.FAILED:
        return without_tags(pair.target)
    return readable_text(translated.target_or_source)


def _is_changed(unit: Unit, plan: FilePlan) -> bool:
    return unit in plan.corrected or (unit in plan.predecessors and unit not in plan.redone)


def _is_unverified(unit: Unit, plan: FilePlan) -> bool:
    return unit in plan.kept and plan.kept[unit].entry.status is Status.UNVERIFIED


def _as_translation(text: str, unit: Unit, plan: FilePlan) -> Translation:
    entry = plan.kept[unit].entry
    warnings = tuple(plan.doubts.get(unit, ()))
    if not warnings and entry.status is Status.UNVERIFIED:
        warnings = (TranslationWarning(WarningKind.UNVERIFIED),)
    reasons: tuple[Reason, ...] = ()
    if entry.needs_review:
        reasons = to_reasons(warnings or [TranslationWarning(WarningKind.MARKED_EARLIER)])
    origin: Origin = "model" if entry.is_machine else "memory"
    confidence = 100 if entry.status is Status.APPROVED else 0
    return Translation(text, score=0.0, warnings=warnings, confidence=confidence, reasons=reasons, origin=origin)
