"""Put what people have written into the memory, before any of it is replaced or removed."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from dragoman.documents.segments import FileMark
from dragoman.formats.pairs import Entry
from dragoman.memory.written import WrittenMemory
from dragoman.protect.glossary import Glossary
from dragoman.protect.markers import MARKER
from dragoman.record.entries import Status
from dragoman.record.plan import FilePlan, Policy
from dragoman.record.tracing import Trace
from dragoman.record.units import Existing, Unit
from dragoman.record.verdicts import ReturnedRows
from dragoman.review.checks import check_translation
from dragoman.review.keys import text_checksum
from dragoman.text.languages import Languages
from dragoman.text.words import WORD, has_letters

log = logging.getLogger(__name__)


def confirm_from_memory(plans: Sequence[FilePlan], written: WrittenMemory, language: str) -> None:
    """Approve each unverified translation that the memory has for that very source, as after the lock was lost."""
    approved = {_plain(entry) for entry in written.entries(language)}
    if not approved:
        return
    for plan in plans:
        for unit, kept in plan.kept.items():
            if kept.entry.status is not Status.UNVERIFIED or kept.existing.is_marked_unreviewed:
                continue
            entries = _entries_of(plan, unit)
            if entries and approved.issuperset(map(_plain, entries)):
                plan.approve(unit)


def confirm_unverified(plan: FilePlan) -> None:
    """Approve all of a file's translations that aren't ours, since a person has vouched for them."""
    for unit, kept in plan.kept.items():
        is_ours_to_review = kept.entry.is_machine and bool(unit.segments)
        if is_ours_to_review or not (kept.entry.status is Status.UNVERIFIED or kept.entry.needs_review):
            continue
        plan.confirm(unit)


def learn_rows(returned: ReturnedRows, plans: Sequence[FilePlan], written: WrittenMemory, language: str) -> list[Entry]:
    """Add the review's rows that no unit took directly, and return those of them that a person has confirmed.

    A row that was added before doesn't undo a later correction.
    """
    rows, unusable_rows = returned.sort_the_rest(plans)
    sources = {(entry.source.strip(), entry.context) for entry in written.entries(language)}
    new_rows = []
    for row in rows:
        if not written.has_text(language, row.target) or (row.source, row.context) not in sources:
            new_rows.append(row)
    approve_pairs(written, language, new_rows, overruled=new_rows)
    for row in unusable_rows:
        written.set_aside(language, row.target, "A review's correction that couldn't be used.", row.source)
        log.warning(
            f"A correction isn't used, as it has other placeholders or markers than its source, or someone has edited "
            f"that translation since. It is saved in {written.path.name}: {row.target!r}"
        )
    return [row for row in rows if row.is_confirmed or row.shown_checksum == text_checksum(row.target)]


def learn_approved(plans: Sequence[FilePlan], written: WrittenMemory, language: str, policy: Policy) -> None:
    """Add the approved pairs, and withdraw those that a person has just put another text in the place of."""
    in_use = []
    overruled = []
    for plan in plans:
        for unit, kept in plan.kept.items():
            has_changed = unit in plan.confirmed or (kept.is_recorded and (kept.is_new_text or kept.was_put_here))
            if kept.entry.status is Status.APPROVED:
                # Outside a project only corrections are kept, and not all that a bilingual file came with.
                if policy.is_project or has_changed:
                    in_use += _entries_of(plan, unit)
                if has_changed:
                    overruled += _entries_of(plan, unit)
            elif kept.was_put_here and _replaces_approved(kept, unit):
                overruled += _entries_of(plan, unit)
    approve_pairs(written, language, in_use, overruled)


def find_confirmed_pairs(plans: Sequence[FilePlan]) -> list[Entry]:
    """Return the marked translations that a person has just approved unchanged, in a review or in their own file."""
    pairs = []
    for plan in plans:
        for unit, kept in plan.kept.items():
            is_just_approved = unit in plan.confirmed or (kept.is_new_text and kept.existing.mark is FileMark.APPROVED)
            if is_just_approved and unit not in plan.corrected and _was_marked(kept.existing):
                pairs += _entries_of(plan, unit)
    return pairs


def note_confirmations(
    written: WrittenMemory, pairs: Sequence[Entry], languages: Languages, glossary: Glossary | None
) -> None:
    """Note which of these confirmed pairs fail a check, so that they aren't marked again wherever they are used."""
    _, language = languages
    for pair in pairs:
        breaks_glossary = glossary and glossary.check(pair.source, pair.target, language)
        if breaks_glossary or check_translation(pair.source, pair.target, languages):
            written.confirm(language, pair)


def approve_pairs(written: WrittenMemory, language: str, pairs: Sequence[Entry], overruled: Sequence[Entry]) -> None:
    """Add pairs to the memory. Its other translations of the `overruled` pairs' sources are approved no longer."""
    if overruled:
        kept_pairs = set(map(_plain, pairs))
        entries_by_source = defaultdict(list)
        for entry in written.entries(language):
            if _plain(entry) not in kept_pairs:
                entries_by_source[entry.source.strip(), entry.context].append(entry)
        for pair in overruled:
            for entry in entries_by_source.pop((pair.source.strip(), pair.context), ()):
                written.withdraw(language, entry, note="Replaced by a later translation.")
    for pair in pairs:
        written.approve(language, pair)


def save_outgoing(plans: Sequence[FilePlan], written: WrittenMemory, language: str) -> None:
    """Save each text that a person may have written and that is about to go, unless the memory has it as a pair."""
    kept = {trace.existing for plan in plans for unit, trace in plan.kept.items() if unit not in plan.corrected}
    outgoing = []
    for plan in plans:
        corrected = [plan.kept[unit] for unit in plan.corrected]
        for trace in (*plan.predecessors.values(), *plan.removed, *corrected):
            if trace.existing not in kept and not _was_machine_text(trace, plan) and trace.existing.text.strip():
                outgoing.append((plan, trace))
    if not outgoing:
        return

    approved_words = {_words(entry.target) for entry in written.entries(language)}
    for plan, trace in outgoing:
        existing = trace.existing
        was_learned = (
            trace.entry.status is Status.APPROVED and not trace.is_new_text and existing.unit not in plan.corrected
        )
        if was_learned and not existing.comment and _words(existing.text) in approved_words:
            continue
        note = f"Taken out of {plan.path}, {existing.place}. {existing.comment}"
        written.set_aside(language, existing.text, note.strip())


def _was_marked(existing: Existing) -> bool:
    return any(entry.needs_review and entry.translation == existing.hash for entry in existing.recorded)


def _was_machine_text(trace: Trace, plan: FilePlan) -> bool:
    """Tell whether a text was ours when it was read. A review file may have changed its unit's entry since."""
    return plan.traces.get(trace.existing, trace).entry.is_machine


def _replaces_approved(kept: Trace, unit: Unit) -> bool:
    return any(entry.status is Status.APPROVED and entry.source == unit.source for entry in kept.existing.recorded)


def _entries_of(plan: FilePlan, unit: Unit) -> list[Entry]:
    if unit.is_skipped:
        return []
    entries = []
    for pair in plan.pairs(unit):
        if has_letters(pair.segment.text) and pair.target.strip():
            entries.append(Entry(pair.source, pair.target, pair.segment.context))
    return entries


def _plain(entry: Entry) -> tuple[str, str, str]:
    return entry.source.strip(), entry.target.strip(), entry.context


def _words(text: str) -> tuple[str, ...]:
    """Return a text's words, which are the same in a file's markup and in a memory's markers."""
    return tuple(word for word in WORD.findall(MARKER.sub(" ", text)) if word.isalnum())
