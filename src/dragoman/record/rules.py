"""Decide which translation each unit keeps. docs/projects.md has these rules as a table."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby

from dragoman.record.entries import UNKNOWN_SOURCE, Status
from dragoman.record.history import History
from dragoman.record.languages import find_source_copies
from dragoman.record.plan import FilePlan, Policy
from dragoman.record.prose import PlacementError
from dragoman.record.tracing import Trace, trace
from dragoman.record.units import Existing, Unit, UnitView

_SourceKey = tuple[str, str]  # A format, and the hash of a source.


def begin_plan(path: str, view: UnitView, history: History) -> FilePlan:
    """Trace a file's translations, and keep each one that stands in its place and was made for the source there."""
    plan = FilePlan(path, view, history)
    view.place(history)
    for existing in view.existing:
        plan.traces[existing] = trace(existing, view, history)
    _forget_source_copies(plan)
    for existing, existing_trace in plan.traces.items():
        if existing.unit and existing.unit.source == existing_trace.entry.source:
            _keep_in_place(plan, existing.unit, existing_trace)
    if not view.has_keys:
        _approve_whole_sentences(plan)
    return plan


def find_moves(plans: Sequence[FilePlan]) -> None:
    """Give the remaining units the translations that were made for their sources under other keys or in other files."""
    wanted = {_key(plan, unit.source) for plan in plans for unit in plan.units_to_translate}
    if not wanted:
        return
    spare: dict[_SourceKey, deque[Trace]] = defaultdict(deque)
    for plan in plans:
        for unused in _unused_traces(plan):
            key = _key(plan, unused.entry.source)
            if key in wanted:
                spare[key].append(unused)
            else:
                _keep_if_both_changed(plan, unused)

    for plan in plans:
        for unit in plan.units_to_translate:
            candidates = spare.get(_key(plan, unit.source))
            if candidates and plan.view.can_keep(unit, candidates[0].existing):
                plan.keep(unit, _after_move(candidates.popleft(), plan.view))


def settle_the_rest(plans: Sequence[FilePlan], policy: Policy) -> None:
    """Say what each unit to translate had before, and what becomes of the translations that no unit has a use for."""
    moved = {kept.existing for plan in plans for unit, kept in plan.kept.items() if kept.existing.unit is not unit}
    for plan in plans:
        for unused in _unused_traces(plan):
            existing = unused.existing
            if existing.unit and existing.unit not in plan.kept and existing not in moved:
                plan.predecessors.setdefault(existing.unit, unused)
            elif existing.unit or existing.must_go or (policy.is_project and unused.is_recorded):
                plan.removed.append(unused)
            else:
                plan.staying.append(unused)
        _follow_rewordings(plan, moved)


def _forget_source_copies(plan: FilePlan) -> None:
    """Take the texts that are in the source language for translations of no source, so that they are replaced."""
    file = plan.file
    new_texts = [existing for existing, existing_trace in plan.traces.items() if existing_trace.is_new_text]
    if not new_texts or not file.earlier:
        return
    for copy in find_source_copies(new_texts, len(plan.traces), (file.source, file.target), file.earlier.name):
        assert copy.unit
        status = Status.MACHINE if copy.text == copy.unit.text else Status.UNVERIFIED  # The source needn't be saved.
        entry = plan.traces[copy].entry._replace(source=UNKNOWN_SOURCE, status=status)
        plan.traces[copy] = Trace(copy, entry, is_recorded=False, is_new_text=True)


def _keep_in_place(plan: FilePlan, unit: Unit, own: Trace) -> None:
    if plan.view.can_keep(unit, own.existing):
        plan.keep(unit, own)
    elif not own.entry.is_machine:
        assert plan.file.earlier
        raise PlacementError(
            f"{plan.file.earlier.place(own.existing.line)} has a change that can't be carried into a new "
            f"translation of {plan.file.name}."
        )


def _approve_whole_sentences(plan: FilePlan) -> None:
    """Approve all the cues of a sentence of which a person has corrected one, so that it is never divided anew."""
    for unit in [unit for unit, kept in plan.kept.items() if kept.entry.status is Status.APPROVED]:
        for sharer in plan.view.units_sharing(unit):
            if sharer in plan.kept and plan.kept[sharer].entry.is_machine:
                plan.approve(sharer)


def _keep_if_both_changed(plan: FilePlan, unused: Trace) -> None:
    """Keep a person's text that was put in its place while the source changed. Nobody knows which source it is of."""
    unit = unused.existing.unit
    if unit and unused.was_put_here and not unused.entry.is_machine and plan.view.can_keep(unit, unused.existing):
        plan.keep(unit, _as_stale(unused))


def _after_move(moved: Trace, view: UnitView) -> Trace:
    """Return the trace of a translation that has moved. One that was just edited may be of what took its place."""
    if moved.is_new_text and moved.existing.unit and view.has_names:
        return _as_stale(moved)
    return moved


def _as_stale(kept: Trace) -> Trace:
    return kept._replace(entry=kept.entry.as_stale())


def _follow_rewordings(plan: FilePlan, moved: set[Existing]) -> None:
    """Mark each new translation of a source that a person had translated before it changed."""
    for _, group in groupby(plan.units_to_translate, key=lambda unit: id(unit.may_follow)):
        units = list(group)
        earlier = [plan.traces[existing] for existing in units[0].may_follow if existing not in moved]
        unclaimed = [candidate for candidate in earlier if not candidate.existing.unit]
        plan.predecessors.update(
            zip([unit for unit in units if unit not in plan.predecessors], unclaimed, strict=False)
        )
        if any(map(_is_or_replaced_persons, earlier)):
            plan.replacing_persons.update(units)
    for unit, predecessor in plan.predecessors.items():
        if _is_or_replaced_persons(predecessor):
            plan.replacing_persons.add(unit)


def replace_broken(plan: FilePlan) -> None:
    """Have each message translated again whose translation has other placeholders than its source."""
    for unit, kept in list(plan.kept.items()):
        message = unit.segments[0].message if unit.segments else None
        if message and unit not in plan.corrected and message.breaks_program(kept.existing.text):
            plan.give_up(unit)
            plan.broken.add(unit)


def _is_or_replaced_persons(earlier: Trace) -> bool:
    """Tell whether a person may have written a translation, or the one before it, which nobody has compared it with."""
    if earlier.entry.is_machine:
        return earlier.entry.replaces_person
    return earlier.entry.source != UNKNOWN_SOURCE


def _unused_traces(plan: FilePlan) -> list[Trace]:
    """Return the traces of the translations that their own units don't keep."""
    unused = []
    for existing, existing_trace in plan.traces.items():
        kept = plan.kept.get(existing.unit) if existing.unit else None
        if not kept or kept.existing is not existing:
            unused.append(existing_trace)
    return unused


def _key(plan: FilePlan, source: str) -> _SourceKey:
    return plan.file.format, source
