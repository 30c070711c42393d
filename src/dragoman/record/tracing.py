"""Find out which source each existing translation was made for, and by whom."""

from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.segments import FileMark
from dragoman.record.entries import Guidance, RecordEntry, Status
from dragoman.record.history import History
from dragoman.record.units import Existing

# It stands for the matches that release 778c690 used, of which its marks say only that there were some.
_UNKNOWN_MATCHES = Guidance(matches="unknown")


class Trace(NamedTuple):
    """A trace is what is known of an existing translation."""

    existing: Existing
    entry: RecordEntry  # Its source, which is empty if that isn't known, and its status.
    is_recorded: bool = True  # The record knows the text, or the place where it stands.
    is_new_text: bool = False  # The record has never seen this text here.
    was_put_here: bool = False  # Since the last run, someone wrote it or brought it back in place of another text.


def trace(existing: Existing, history: History, has_names: bool) -> Trace:
    """Return what is known of a translation. The file's own marks outrank the record."""
    recorded = _trace_in_record(existing, history, has_names)
    entry = recorded.entry
    if existing.mark is FileMark.APPROVED:
        if entry.status is Status.APPROVED and entry.source == existing.source:
            return recorded
        approved = RecordEntry(existing.name, existing.source, existing.hash, Status.APPROVED)
        return recorded._replace(entry=approved, is_new_text=True)
    if existing.mark is FileMark.OURS and recorded.is_new_text:
        guidance = _UNKNOWN_MATCHES if existing.has_approved else Guidance()
        return Trace(existing, RecordEntry(existing.name, existing.source, existing.hash, Status.MACHINE, guidance))
    if existing.mark is not FileMark.NONE and entry.status is Status.APPROVED:
        return recorded._replace(entry=entry._replace(status=Status.UNVERIFIED))
    return recorded


def _trace_in_record(existing: Existing, history: History, has_names: bool) -> Trace:
    source = existing.unit.source if existing.unit else existing.source
    for entry in existing.recorded:
        if entry.translation == existing.hash and entry.source == source:
            return Trace(existing, entry)

    is_in_its_place = any(entry.translation == existing.hash for entry in existing.recorded)
    for entry in _entries_of_text(existing, source, history, has_names):
        has_come_back = bool(existing.recorded) and not is_in_its_place
        return Trace(existing, entry._replace(is_earlier=False), was_put_here=has_come_back)

    if not existing.recorded:
        unverified = RecordEntry(existing.name, source, existing.hash, Status.UNVERIFIED)
        return Trace(existing, unverified, is_recorded=False, is_new_text=True)
    recorded_sources = [entry.source for entry in existing.recorded]
    if source not in recorded_sources:
        source = recorded_sources[0]
    edited = RecordEntry(existing.name, source, existing.hash, Status.APPROVED)
    is_prose = not has_names and not existing.source
    if is_prose and history.file.with_translation(existing.hash):
        # Another paragraph has this text. A person may have typed it here too, or git may have brought it back.
        edited = edited.as_stale()
    return Trace(existing, edited, is_new_text=True, was_put_here=True)


def _entries_of_text(existing: Existing, source: str, history: History, has_names: bool) -> Iterator[RecordEntry]:
    """Yield the entries that can explain a text, the surest first.

    A person may well give one unit the very words that we gave another. So an entry for another source explains a text
    only if it is of the same unit, or if the text has no entry of its own.
    """
    in_file = history.file.with_translation(existing.hash)
    in_language = history.language.with_translation(existing.hash)
    for entry in (*in_file, *in_language):
        if entry.source == source:
            yield entry
    for entry in existing.recorded:
        if entry.translation == existing.hash:
            yield entry

    if existing.recorded:
        private = history.private.with_translation(existing.hash)
        for entry in (*in_file, *private):
            if _may_be_of_same_unit(entry, existing, history, has_names):
                yield entry
    elif has_names:
        yield from (entry for entry in in_file if entry.name == existing.name)
    else:
        yield from in_file
        if not existing.source:
            yield from in_language


def _may_be_of_same_unit(entry: RecordEntry, existing: Existing, history: History, has_names: bool) -> bool:
    if has_names:
        return entry.name == existing.name
    if existing.source:
        return entry.source == existing.source
    return all(other.is_earlier for other in history.file.with_translation(existing.hash))
