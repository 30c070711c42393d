"""Finish the plans of all the files of one language. This needs no model, and writes nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from dragoman.documents.document import Document
from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.memory.written import WrittenMemory
from dragoman.project.settings import MEMORY_FILE
from dragoman.protect.glossary import Glossary
from dragoman.record.guidance import GuidanceCheck
from dragoman.record.history import History
from dragoman.record.keyed import KeyedView
from dragoman.record.learning import (
    confirm_from_memory,
    confirm_unverified,
    find_confirmed_pairs,
    learn_approved,
    learn_rows,
    note_confirmations,
    save_outgoing,
)
from dragoman.record.match_filter import MatchFilter
from dragoman.record.overruling import find_reviewed_again, log_overruled_matches
from dragoman.record.plan import FilePlan, Policy
from dragoman.record.rules import begin_plan, find_moves, replace_broken, settle_the_rest
from dragoman.record.verdicts import ReturnedRows, apply_memory_edits, apply_review_memories
from dragoman.review.keys import text_checksum


@dataclass(frozen=True)
class LanguageInputs:
    """These are what the files of one language are translated with, apart from the model."""

    policy: Policy
    written: WrittenMemory  # What people have written in these files. Planning adds to it.
    memory: Memory  # The user's other memories.
    glossary: Glossary | None = None
    returned_rows: ReturnedRows | None = None  # A project's review file.
    confirmed_paths: Collection[str] = ()  # A person vouches for the unverified text of these files.
    match_filter: MatchFilter = field(default_factory=MatchFilter)


def finish_plans(plans: Sequence[FilePlan], inputs: LanguageInputs) -> Memory:
    """Complete plans that `rules.begin_plan` made, and return the memory to translate their units with."""
    _, language = inputs.memory.languages
    find_moves(plans)
    _apply_verdicts(plans, inputs, language)
    for plan in plans:
        replace_broken(plan)
        if plan.path in inputs.confirmed_paths:
            confirm_unverified(plan)
    confirm_from_memory(plans, inputs.written, language)
    learn_approved(plans, inputs.written, language, inputs.policy)
    note_confirmations(inputs.written, find_confirmed_pairs(plans), inputs.memory.languages, inputs.glossary)

    memory = _with_written_pairs(plans, inputs, language)
    for plan in plans:
        GuidanceCheck(plan, memory, inputs.glossary, inputs.policy, inputs.match_filter).run()
    settle_the_rest(plans, inputs.policy)
    save_outgoing(plans, inputs.written, language)
    return memory


def plan_without_record(document: Document[Any, Any], memory: Memory, glossary: Glossary | None) -> FilePlan | None:
    """Plan a file that no record knows, such as an upload, by its own marks. Return None if it has no translations."""
    if not any(segment.earlier for segment in document.segments):
        return None
    plan = begin_plan(document.file.name, KeyedView(document), History())
    if memory.reviewed:
        apply_review_memories(plan, memory)
    replace_broken(plan)
    GuidanceCheck(plan, memory, glossary, Policy(), MatchFilter()).run()
    settle_the_rest([plan], Policy())
    return plan


def _apply_verdicts(plans: Sequence[FilePlan], inputs: LanguageInputs, language: str) -> None:
    if inputs.policy.is_project:
        apply_memory_edits(plans, inputs.written, language)
    for plan in plans:
        if inputs.returned_rows:
            inputs.returned_rows.apply(plan, inputs.memory)
        elif inputs.memory.reviewed and not inputs.policy.is_project:
            apply_review_memories(plan, inputs.memory)
    if inputs.returned_rows:
        confirmed_rows = learn_rows(inputs.returned_rows, plans, inputs.written, language)
        note_confirmations(inputs.written, confirmed_rows, inputs.memory.languages, inputs.glossary)


def _with_written_pairs(plans: Sequence[FilePlan], inputs: LanguageInputs, language: str) -> Memory:
    """Add what people wrote to the memory. It wins, except over a review file that `translate` is given."""
    memory = inputs.memory
    written = inputs.written
    winners = written.entries(language)
    if not inputs.policy.is_project:
        reviewed_again = find_reviewed_again(winners, plans, memory)
        winners = [entry for entry in winners if entry not in reviewed_again]
        log_overruled_matches(winners, memory)
        if reviewed_again:
            memory = memory.with_entries(_as_memory_entries(reviewed_again, written, language), MEMORY_FILE)
    if not winners:
        return memory
    return memory.with_entries(_as_memory_entries(winners, written, language), MEMORY_FILE, wins=True)


def _as_memory_entries(pairs: Collection[Entry], written: WrittenMemory, language: str) -> list[Entry]:
    entries = sorted(pairs)  # Of two rivals the last wins, and it must be so in every run.
    for index, entry in enumerate(entries):
        if written.is_confirmed(language, entry):  # It counts as a review's row that was approved unchanged.
            entries[index] = entry._replace(shown_checksum=text_checksum(entry.target))
    return entries
