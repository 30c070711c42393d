"""Say what keeps a project from being up to date, without a model and without writing."""

from collections.abc import Iterator
from textwrap import shorten

from dragoman.documents import render
from dragoman.documents.registry import FORMATS
from dragoman.record.plan import FilePlan
from dragoman.record.units import Unit
from dragoman.record.updating import has_only_kept_units, hash_archive, prepare_document
from dragoman.warnings import WarningKind
from dragoman.workflows.sync.planner import PlannedFile
from dragoman.workflows.sync.report import Problem, ProblemKind

_SHOWN_CHARACTERS = 60


def find_problems(file: PlannedFile) -> list[Problem]:
    """Return all that a run would have to change in a file, and what only a person can."""
    plan = file.plan
    if file.is_gone:
        return [Problem("stale", plan.path, f"{plan.path} is the translation of {file.source}, which has gone.")]
    if file.old_content is None:
        return [Problem("missing", plan.path, f"{plan.path} is missing.")]
    problems = list(_unit_problems(plan))
    if not problems and _differs_in_structure(plan):
        message = f"{plan.path} differs from {file.source} outside its text, or in the order of its paragraphs."
        problems.append(Problem("stale", plan.path, message))
    return problems + find_lasting_problems(plan)


def find_lasting_problems(plan: FilePlan) -> list[Problem]:
    """Return the problems that no run can solve, and that a person must."""
    advice = "was edited while its source changed. Edit it again, or confirm it with --confirm or --review."
    problems = [_problem("unconfirmed", plan, unit, advice) for unit, kept in plan.kept.items() if kept.entry.is_stale]
    for warning, _ in plan.view.document.warnings:
        if warning.kind is WarningKind.NOT_MERGED:
            problems.append(Problem("error", plan.path, f"{plan.path}: {warning} Make them alike, or delete them."))
    return problems


def _unit_problems(plan: FilePlan) -> Iterator[Problem]:
    for unit in plan.view.units:
        kept = plan.kept.get(unit)
        if unit in plan.broken:
            yield _problem("placeholders", plan, unit, "has other placeholders than its source.")
        elif unit in plan.predecessors or unit in plan.corrected:
            yield _problem("stale", plan, unit, "is out of date.")
        elif not kept or (plan.view.has_keys and kept.existing.unit is not unit):
            yield _problem("missing", plan, unit, "is missing.")
    replaced = {trace.existing for trace in plan.predecessors.values()}
    for trace in plan.removed:
        if trace.existing not in replaced and not trace.existing.unit:
            yield Problem("stale", plan.path, f"{plan.label}, {trace.existing.place}: its source has gone.")


def _differs_in_structure(plan: FilePlan) -> bool:
    """Tell whether prose has to be written again, though each of its paragraphs stays."""
    if plan.view.has_keys or not plan.file.earlier:
        return False
    if not has_only_kept_units(plan):
        return True
    if FORMATS[plan.file.format].is_archive:
        return plan.history.archive_hash not in ("", hash_archive(plan))
    return not plan.view.is_equivalent(render(prepare_document(plan)))


def _problem(kind: ProblemKind, plan: FilePlan, unit: Unit, predicate: str) -> Problem:
    subject = unit.name or f"the text at {plan.file.place(unit.line)}"
    if not unit.name and plan.view.has_keys:
        subject = repr(shorten(unit.text, _SHOWN_CHARACTERS))
    return Problem(kind, plan.path, f"{plan.label}: the translation of {subject} {predicate}")
