"""Run the checks on finished text over the translations that people wrote, which no translator sees."""

from collections import defaultdict
from functools import cached_property

from dragoman.documents.coded_text import with_text
from dragoman.documents.segments import FileMark
from dragoman.memory.memory import Memory
from dragoman.protect.spans import find_spans
from dragoman.record.plan import FilePlan
from dragoman.record.units import SegmentPair, Unit
from dragoman.review.checks import check_translation
from dragoman.review.checks.consistency import Occurrence, check_consistency
from dragoman.text.lines import tidy
from dragoman.warnings import TranslationWarning, WarningKind


class KeptTextCheck:
    """Checks a plan's kept units. Each is checked when it is new, and then only for as long as it is marked."""

    def __init__(self, plan: FilePlan, memory: Memory) -> None:
        self._plan = plan
        self._memory = memory
        self._inconsistencies: dict[str, dict[Unit, list[TranslationWarning]]] = {}  # By the hash of the source.

    def applies_to(self, unit: Unit) -> bool:
        plan = self._plan
        kept = plan.kept[unit]
        if unit.is_skipped:
            return False
        if unit in plan.corrected:
            return True
        if unit in plan.confirmed:
            return False
        if kept.existing.mark is FileMark.APPROVED:  # What a bilingual file came with has had its own tool's checks.
            return kept.entry.needs_review or kept.was_put_here
        return kept.entry.needs_review or kept.is_new_text

    def run(self, unit: Unit) -> list[TranslationWarning]:
        """Return a warning for each check that a unit fails."""
        warnings = []
        for pair in self._plan.pairs(unit):
            failures = self._check_pair(pair)
            if failures and not self._is_confirmed(pair):
                warnings += failures
        if unit.source not in self._inconsistencies:
            self._inconsistencies[unit.source] = self._compare(self._units_by_source[unit.source])
        return warnings + self._inconsistencies[unit.source].get(unit, [])

    def _check_pair(self, pair: SegmentPair) -> list[TranslationWarning]:
        """Check a pair. A message's variables are left to a check of their own, which knows its plural forms."""
        warnings = []
        for warning in check_translation(pair.source, pair.target, self._memory.languages):
            if warning.kind is not WarningKind.MATCH_SPANS or not pair.segment.message:
                warnings.append(warning)
                continue
            other_spans = [text for text in warning.words if not _is_variable(text)]
            if other_spans:
                warnings.append(TranslationWarning(WarningKind.MATCH_SPANS, *other_spans))
        if pair.segment.limits:
            warnings += with_text(pair.segment, pair.target).size_warnings
        return warnings

    def _is_confirmed(self, pair: SegmentPair) -> bool:
        """Tell whether a person has confirmed this very pair, in any place."""
        exact = self._memory.exact(pair.source, pair.segment.context)
        return exact is not None and exact.match.is_confirmed and tidy(exact.translation.text) == tidy(pair.target)

    def _compare(self, twins: list[Unit]) -> dict[Unit, list[TranslationWarning]]:
        """Compare the translations of units that have the same source."""
        if len(twins) == 1:
            return {}
        units = []
        occurrences = []
        for unit in twins:
            for pair in self._plan.pairs(unit):
                units.append(unit)
                occurrences.append(Occurrence(pair.source, pair.target, unit.line, pair.segment.context))
        warnings = defaultdict(list)
        for index, warning in check_consistency(occurrences, self._plan.file.place_noun).items():
            warnings[units[index]].append(warning)
        return warnings

    @cached_property
    def _units_by_source(self) -> dict[str, list[Unit]]:
        units = defaultdict(list)
        for unit in self._plan.view.units:
            if unit in self._plan.kept and not unit.is_skipped:
                units[unit.source].append(unit)
        return units


def _is_variable(text: str) -> bool:
    return any(span.role == "variable" for span in find_spans(text))
