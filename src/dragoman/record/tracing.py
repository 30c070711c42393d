"""Find out which source each existing translation was made for, and by whom."""

from typing import NamedTuple

from dragoman.documents.segments import FileMark
from dragoman.record.entries import Guidance, RecordEntry, Status
from dragoman.record.history import History
from dragoman.record.units import Existing, UnitView

# It stands for the matches that release 778c690 used, of which its marks say only that there were some.
_UNKNOWN_MATCHES = Guidance(matches="unknown")


class Trace(NamedTuple):
    """A trace is what is known of an existing translation."""

    existing: Existing
    entry: RecordEntry  # Its source, which may be `UNKNOWN_SOURCE`, and its status.
    is_recorded: bool = True  # The record knows the text, or the place where it stands.
    is_new_text: bool = False  # The record has never seen this text here.
    was_put_here: bool = False  # Since the last run, someone wrote it or brought it back in place of another text.


def trace(existing: Existing, view: UnitView, history: History) -> Trace:
    """Return what is known of a translation. The file's own marks outrank the record."""
    recorded = _trace_in_record(existing, view, history)
    entry = recorded.entry
    if existing.mark is FileMark.APPROVED:
        if view.has_names and _may_have_outlived_source(existing, entry):
            return recorded._replace(entry=entry._replace(source=existing.source).as_stale())
        if entry.status is Status.APPROVED and entry.source == existing.source:
            return recorded
        approved = RecordEntry(existing.name, existing.source, existing.hash, Status.APPROVED)
        return recorded._replace(entry=approved, is_new_text=True)
    if existing.mark is FileMark.OURS and recorded.is_new_text:
        guidance = _UNKNOWN_MATCHES if existing.has_approved else Guidance()
        return Trace(existing, RecordEntry(existing.name, existing.source, existing.hash, Status.MACHINE, guidance))
    is_mark_its_own = recorded.is_new_text or not existing.has_unapproved_neighbour
    if existing.is_marked_unreviewed and entry.status is Status.APPROVED and is_mark_its_own:
        return recorded._replace(entry=entry._replace(status=Status.UNVERIFIED))
    return recorded


def _may_have_outlived_source(existing: Existing, entry: RecordEntry) -> bool:
    """Tell whether a text's source has changed under it. Its mark may be new, or be left from the old source."""
    return bool(existing.unit) and entry in existing.recorded and (entry.is_stale or entry.source != existing.source)


def _trace_in_record(existing: Existing, view: UnitView, history: History) -> Trace:
    source = existing.unit.source if existing.unit else existing.source
    in_its_place = [entry for entry in existing.recorded if entry.translation == existing.hash]
    for entry in in_its_place:
        if entry.source == source:
            return Trace(existing, entry)

    known = _entry_for_source(existing, source, history)
    if not known and in_its_place:
        known = in_its_place[0]
    known = known or view.entry_for_other_source(existing, history)
    if known:
        has_come_back = bool(existing.recorded) and not in_its_place
        return Trace(existing, known._replace(is_past=False), was_put_here=has_come_back)
    if existing.recorded:
        return Trace(existing, _entry_of_edit(existing, view, history), is_new_text=True, was_put_here=True)
    unverified = RecordEntry(existing.name, source, existing.hash, Status.UNVERIFIED)
    return Trace(existing, unverified, is_recorded=False, is_new_text=True)


def _entry_for_source(existing: Existing, source: str, history: History) -> RecordEntry | None:
    """Return an entry of this very text for this very source, from anywhere in the project."""
    for index in (history.file, history.language):
        for entry in index.with_translation(existing.hash):
            if entry.source == source:
                return entry
    return None


def _entry_of_edit(existing: Existing, view: UnitView, history: History) -> RecordEntry:
    """Return the entry of a text that a person wrote, for the source of the text that it replaced."""
    sources = [entry.source for entry in existing.recorded]
    edited = RecordEntry(existing.name, sources[0], existing.hash, Status.APPROVED)
    # After a merge or a kill, the record may have two sources for one place, and the text may be of either.
    if existing.unit and (len(set(sources)) > 1 or view.may_have_come_back(existing, history)):
        return edited._replace(source=existing.unit.source).as_stale()
    return edited
