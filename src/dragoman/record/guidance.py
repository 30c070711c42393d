"""Check the translations that a plan keeps against their sources, the memory and the glossary."""

from functools import cached_property

from dragoman.formats.pairs import Entry
from dragoman.memory.memory import ExactMatch, Memory
from dragoman.project.settings import MEMORY_FILE
from dragoman.protect.glossary import Glossary
from dragoman.record.entries import NO_GUIDANCE, Guidance, RecordEntry, Status, text_hash
from dragoman.record.kept_text import KeptTextCheck
from dragoman.record.match_filter import MatchFilter
from dragoman.record.plan import FilePlan, Policy, Redo
from dragoman.record.tracing import Trace
from dragoman.record.units import SegmentPair, Unit
from dragoman.text.lines import tidy
from dragoman.translation.document_jobs import SegmentSources, find_exact_matches, find_unusable_match, segment_sources
from dragoman.translation.look_up import ExactMatches, whole_match
from dragoman.warnings import TranslationWarning, WarningKind


class GuidanceCheck:
    """Compares what bears on each unit of a file now with what bore on it when it was translated."""

    def __init__(
        self, plan: FilePlan, memory: Memory, glossary: Glossary | None, policy: Policy, match_filter: MatchFilter
    ) -> None:
        self._match_filter = match_filter
        self._plan = plan
        self._memory = memory
        self._glossary = glossary
        self._policy = policy
        self._kept_text_check = KeptTextCheck(plan, memory)

    def run(self) -> None:
        plan = self._plan
        for unit, kept in list(plan.kept.items()):
            if kept.entry.is_machine:
                self._check_machine_text(unit, kept.entry)
        for unit, kept in list(plan.kept.items()):  # A person's text is compared only with text that stays.
            if not kept.entry.is_machine:
                self._check_persons_text(unit, kept)
        for unit in plan.units_to_translate:
            plan.guidance[unit] = self._guidance(unit)

    def _check_machine_text(self, unit: Unit, entry: RecordEntry) -> None:
        if self._is_outdated(entry.guidance, self._guidance(unit)) or self._differs_from_settled_rows(unit):
            self._plan.give_up(unit)
        elif self._is_to_be_redone(unit, entry):
            self._plan.give_up(unit)
            self._plan.redone.add(unit)

    def _is_outdated(self, old: Guidance, new: Guidance) -> bool:
        if old == new or self._policy.is_project:
            return old != new
        if old.matches and not new.matches:
            return False  # It has approved text, which this command wasn't given.
        return new.matches not in ("", old.matches) or new.terms not in ("", old.terms)

    def _differs_from_settled_rows(self, unit: Unit) -> bool:
        """Tell whether the editor has shown other text for a unit, even if only as a draft."""
        if not self._memory.reviewed:
            return False
        for pair in self._plan.pairs(unit):
            for matches in find_exact_matches(self._sources[pair.segment.id], self._memory):
                for match in filter(None, [matches.whole, *matches.sentences]):
                    is_own_row = match.is_settled and match.rank.is_in_place and match.translation.has_markup
                    if is_own_row and tidy(match.translation.text) not in tidy(pair.target):
                        return True
        return False

    def _is_to_be_redone(self, unit: Unit, entry: RecordEntry) -> bool:
        redo = self._policy.redo
        if redo is Redo.NONE or (redo is Redo.MARKED and not entry.needs_review):
            return False
        has_keys = self._plan.view.has_keys
        return not (has_keys and entry.guidance.matches and not self._guidance(unit).matches)

    def _check_persons_text(self, unit: Unit, kept: Trace) -> None:
        """Mark a person's text that fails a check. It stays, and once it is confirmed it is marked no more."""
        plan = self._plan
        entry = kept.entry
        is_approved = entry.status is Status.APPROVED
        guidance = Guidance(terms=self._terms(unit)) if is_approved else self._guidance(unit)
        doubts = list(plan.refusals.get(unit, ()))
        has_changed = kept.is_new_text or unit in plan.corrected or guidance != entry.guidance
        if not (doubts or has_changed or entry.needs_review):
            return
        if unit not in plan.confirmed:
            doubts += self._doubts(unit, entry)
        if self._kept_text_check.applies_to(unit):
            doubts += self._kept_text_check.run(unit)
        plan.doubts[unit] = doubts
        plan.set_entry(unit, entry._replace(guidance=guidance, needs_review=bool(doubts)))

    def _doubts(self, unit: Unit, entry: RecordEntry) -> list[TranslationWarning]:
        doubts = []
        if entry.is_stale:
            doubts.append(TranslationWarning(WarningKind.BOTH_CHANGED))
        for pair in self._plan.pairs(unit):
            if self._glossary:
                doubts += self._glossary.check(pair.source, pair.target, self._plan.file.target)
            match = self._equal_match(pair) if entry.status is Status.UNVERIFIED else None
            if match and tidy(match.translation.text) != tidy(pair.target):
                doubts.append(TranslationWarning(WarningKind.MEMORY_DIFFERS, match.translation.text))
        return doubts

    def _equal_match(self, pair: SegmentPair) -> ExactMatch | None:
        if not self._memory:
            return None
        match = whole_match(self._sources[pair.segment.id].typed, self._memory)
        if match and match.is_approved:
            return match
        return None

    def _guidance(self, unit: Unit) -> Guidance:
        if unit.is_skipped:
            return Guidance(is_skipped=True)
        if not self._memory and not self._glossary:
            return NO_GUIDANCE
        return Guidance(matches=self._matches(unit), terms=self._terms(unit))

    def _matches(self, unit: Unit) -> str:
        """Return a hash of a unit's exact matches. Near ones don't count, or each correction would change much else."""
        if not self._memory or not self._match_filter.may_match(unit, self._plan.file.format, self._memory):
            return ""
        texts = []
        for segment in unit.segments:
            sources = self._sources[segment.id]
            for matches in find_exact_matches(sources, self._memory):
                if matches.is_empty:
                    continue
                texts += _describe_matches(matches)
                if self._memory.reviewed and not find_unusable_match(sources, self._memory):
                    self._note_reviewed_pairs(matches, segment.context)
        return _hash_all(texts)

    def _note_reviewed_pairs(self, matches: ExactMatches, context: str) -> None:
        """Note the pairs that a reviewer has approved among some matches."""
        for match in filter(None, [matches.whole, *matches.sentences]):
            if match.is_approved and match.rank.is_in_place:
                pair = Entry(match.match.source, match.match.target, context, shown_checksum=match.shown)
                self._plan.reviewed_pairs.append(pair)
                if match.match.is_confirmed:
                    self._plan.confirmed_pairs.append(pair)

    def _terms(self, unit: Unit) -> str:
        if not self._glossary:
            return ""
        rules = []
        for segment in unit.segments:
            rules += self._glossary.rules_for(segment.text)
        return _hash_all(rules)

    @cached_property
    def _sources(self) -> dict[str, SegmentSources]:
        return segment_sources(self._plan.view.document, self._memory, self._glossary)


def _describe_matches(matches: ExactMatches) -> list[str]:
    """Return texts that change if the matches do."""
    texts = [target for join in matches.joins for target in join.targets]
    if matches.is_emptied:
        texts.append("")
    for match in filter(None, [matches.whole, *matches.sentences]):
        is_of_other_context = match.has_other_context and match.match.file == MEMORY_FILE
        if not match.is_untouched_draft and not is_of_other_context:
            state = str(match.draft._replace(explanation="")) if match.draft else ""
            texts += [match.translation.text, state]
    return texts


def _hash_all(texts: list[str]) -> str:
    if not texts:
        return ""
    return text_hash("\0".join(texts))
